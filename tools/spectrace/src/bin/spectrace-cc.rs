//! `spectrace cc` as one word, for `CC=` and CMake.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let spectrace = std::env::current_exe().unwrap_or_default().with_file_name("spectrace");
    let cause = Command::new(&spectrace).arg("cc").args(std::env::args_os().skip(1)).exec();
    eprintln!(
        "error: cannot start {}: {cause}\n  Install spectrace and spectrace-cc in one folder.",
        spectrace.display()
    );
    ExitCode::from(3)
}
