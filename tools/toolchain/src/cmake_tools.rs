//! Stands in for the tools that CMake looks for beside a clang. It takes `spectrace-` for a cross compiler's prefix, and
//! looks for them under no other name.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::process::{Command, ExitCode};
use std::{env, fs};

use crate::{Driver, Sysroot, ToolchainError, process};

const PREFIX: &str = "spectrace-";
const TOOLS: [&str; 3] = ["llvm-ar", "llvm-ranlib", "clang-scan-deps"];

/// Gives the tool that the command is under this name, if any.
pub fn of_alias(name: &OsStr) -> Option<&'static str> {
    TOOLS.into_iter().find(|&tool| name.to_str().and_then(|name| name.strip_prefix(PREFIX)) == Some(tool))
}

/// Links the tools' names to this command. Where no link can be made, the user can name the tools.
pub(crate) fn link() {
    let Ok(command) = env::current_exe() else { return };
    for link in TOOLS.map(|tool| command.with_file_name(format!("{PREFIX}{tool}"))) {
        if fs::read_link(&link).is_ok_and(|target| target != *"spectrace") {
            let _ = fs::remove_file(&link);
        }
        let _ = symlink("spectrace", link);
    }
}

/// Replaces this process with the tool of the same version as the compiler. Returns only if that fails.
pub fn run(tool: &str, arguments: &[OsString]) -> Result<ExitCode, ToolchainError> {
    let sysroot = Sysroot::unpack()?;
    let clang = Driver::C.find(&sysroot).or_else(|error| Driver::Cpp.find(&sysroot).map_err(|_| error))?;
    let beside = clang.path.canonicalize().unwrap_or(clang.path).with_file_name(tool);
    let versioned = format!("{tool}-{}", clang.llvm);
    // GNU's `ar` and `ranlib` serve for all but link-time optimization.
    let others = [&*versioned, tool.trim_start_matches("llvm-")];
    let program = which::which(beside).ok().or_else(|| others.into_iter().find_map(|name| which::which(name).ok()));
    Err(process::exec(Command::new(program.unwrap_or_else(|| versioned.into())).args(arguments)))
}
