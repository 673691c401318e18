//! Makes ccache's key for a compilation cover all that its probes and its model depend on.
//!
//! ccache hashes neither the plugin nor its environment. On a hit in its direct mode it runs nothing but its
//! `compiler_check`. If that asks for the version, the answer names both. Otherwise a header does, and turns that mode off.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use crate::arguments::ClangArguments;
use crate::{Sysroot, ToolchainError, plugin_environment, process};

const VERSION_FLAGS: [&str; 2] = ["--version", "-v"];

/// Says whether ccache runs this command as its `compiler_check`.
pub fn asks_for_version(given: &[OsString]) -> bool {
    is_caller() && matches!(given, [flag] if VERSION_FLAGS.iter().any(|known| flag == known))
}

/// Prints the compiler's version, and then what stands for the plugin and its environment.
pub fn print_version(sysroot: &Sysroot, compiler: &mut Command) -> Result<ExitCode, ToolchainError> {
    let status = process::run(compiler)?;
    let environment = plugin_environment::fingerprint(compiler);
    let _ = writeln!(io::stdout(), "spectrace: {} {:016x}", sysroot.name().display(), environment.0);
    Ok(process::exit_code(status))
}

/// Says whether ccache is about to hash this command's output, and knows nothing of the plugin yet. It hashes what `-E`
/// prints or, in its depend mode, the files that `-MD` lists.
pub fn needs_header(arguments: &ClangArguments) -> bool {
    let lists_files = arguments.has("-MD") || arguments.has("-MMD");
    let has_asked =
        || setting("compiler_check").strip_prefix("%compiler% ").is_some_and(|it| VERSION_FLAGS.contains(&it));
    is_caller() && (arguments.has("-E") || lists_files && setting("depend_mode") == "true") && !has_asked()
}

fn is_caller() -> bool {
    // ccache sets this for its children.
    env::var_os("CCACHE_DISABLE").is_some()
}

fn setting(name: &str) -> String {
    process::stdout_of(Command::new("ccache").args(["--get-config", name])).unwrap_or_default().trim().into()
}
