//! Makes sccache's key for a compilation cover all that its probes and its model depend on.
//!
//! For Rust, sccache runs below the wrapper and hashes the arguments, which name the sysroot. For C and C++ it runs
//! above, and hashes what the wrapper prints for `-E`. In neither case does it hash the plugin's variables.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs, iter};

use spectrace_model::Fingerprinter;

use crate::arguments::ClangArguments;
use crate::{Sysroot, ToolchainError, flags, plugin_environment, process};

/// The name of sccache's program.
pub const NAME: &str = "sccache";
/// sccache adds these to `-E`, so that moving a line is no miss. But a model holds line numbers.
const HIDE_LINES: [&str; 2] = ["-P", "-fminimize-whitespace"];

/// Says whether the program is sccache, or a link to it.
pub fn is_program(program: &Path) -> bool {
    let is_named = |path: &Path| path.file_name() == Some(NAME.as_ref());
    is_named(program) || which::which(program).is_ok_and(|path| path.canonicalize().is_ok_and(|real| is_named(&real)))
}

/// Says whether sccache runs this command for its own ends, and does not just pass on the user's `-E`.
pub fn is_caller() -> bool {
    let parent = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    // A script may stand between the two.
    iter::successors(Some(std::os::unix::process::parent_id()), parent).any(|process| {
        let lists = |file: &str, entry: &[u8]| {
            let entries = fs::read(format!("/proc/{process}/{file}")).unwrap_or_default();
            entries.split(|byte| b"\0\n".contains(byte)).any(|found| found == entry)
        };
        // The server has this variable under any name. With `SCCACHE_CLIENT_SIDE`, the client does its work.
        lists("environ", b"SCCACHE_START_SERVER=1") || lists("comm", NAME.as_bytes()) && !lists("cmdline", b"-E")
    })
}

/// Preprocesses for sccache's key. Returns only if that fails.
pub fn preprocess(
    sysroot: &Sysroot,
    compiler: &Path,
    implicit_options: impl Iterator<Item = String>,
    words: &[OsString],
    arguments: &ClangArguments,
) -> ToolchainError {
    let mut command = Command::new(compiler);
    command.args(words.iter().filter(|word| !HIDE_LINES.iter().any(|option| word == option)));
    let print_key = || {
        let mut key = Fingerprinter::default();
        key.part(plugin_environment::fingerprint(&command))
            .bytes(sysroot.name().as_encoded_bytes())
            .bytes(flags::for_code(arguments));
        // sccache hashes only `spectrace-cc`, which starts this command.
        key.bytes(sysroot.digest(&env::current_exe()?)?).bytes(sysroot.digest(compiler)?);
        implicit_options.for_each(|option| _ = key.bytes(option));
        command.get_args().for_each(|word| _ = key.bytes(word.as_encoded_bytes()));
        // No such file exists. That also keeps sccache from noting a result that it could find without running `-E`.
        writeln!(io::stdout(), "# 1 \"/dev/null/spectrace-{:016x}\"", key.finish().0)
    };
    match print_key() {
        Ok(()) => process::exec(&mut command),
        Err(cause) => ToolchainError::NoCache { folder: sysroot.folder.clone(), cause },
    }
}
