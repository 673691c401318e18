//! How an error reaches the user.

use std::io::{self, Write};
use std::process::ExitCode;

use spectrace_model::{Error, ErrorKind};

pub fn report(error: &Error) -> ExitCode {
    if error.kind != ErrorKind::ClosedPipe {
        note(&format!("error: {}", error.to_string().replace('\n', "\n  ")));
    }
    ExitCode::from(status(error))
}

/// Gives the exit status that the manual promises for the error.
pub fn status(error: &Error) -> u8 {
    match error.kind {
        // Whoever closed the pipe has all that they wanted.
        ErrorKind::ClosedPipe => 0,
        ErrorKind::BadInput => 2,
        ErrorKind::Failure | ErrorKind::Interrupted => 3,
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
