//! The commands whose arguments are another program's. They are found before any parsing, which would eat a `--`.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use spectrace_toolchain::{Driver, ToolchainError, cargo, clang, cmake_tools, rustc};

/// Runs a compiler or cargo, or gives `None` if this process is not a wrapper.
pub fn run() -> Option<Result<ExitCode, ToolchainError>> {
    let arguments: Vec<OsString> = env::args_os().collect();
    let name = Path::new(arguments.first()?).file_name()?;
    if let Some(driver) = [Driver::C, Driver::Cpp].into_iter().find(|driver| name == driver.alias()) {
        return Some(clang::run(driver, &arguments[1..]));
    }
    if name == rustc::ALIAS {
        return Some(rustc::run(&arguments[1..]));
    }
    if let Some(tool) = cmake_tools::of_alias(name) {
        return Some(cmake_tools::run(tool, &arguments[1..]));
    }
    match arguments.get(1)?.to_str()? {
        "cc" => Some(clang::run(Driver::C, &arguments[2..])),
        "c++" => Some(clang::run(Driver::Cpp, &arguments[2..])),
        "cargo" => Some(cargo::run(&arguments[2..])),
        _ => None,
    }
}

/// Links `spectrace-c++` to this command where it may, since cargo cannot install a program with `+` in its name.
pub fn link_cpp_alias() {
    if let Ok(command) = env::current_exe()
        && command.with_file_name(Driver::C.alias()).exists()
    {
        let _ = std::os::unix::fs::symlink("spectrace", command.with_file_name(Driver::Cpp.alias()));
    }
}
