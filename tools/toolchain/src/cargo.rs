//! Runs cargo with this command between it and rustc.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::llvm::{self, NEWEST_RUST, OLDEST_RUST};
use crate::{Driver, Sysroot, ToolchainError, cargo_settings, process, rustc, sccache};

/// Checks that the rustc which cargo would run with these arguments in a folder can load the plugin, and describes it.
/// Rustup picks it as it does cargo: by a first argument `+NAME`, or by the folder's `rust-toolchain.toml`.
pub fn check_rustc(arguments: &[OsString], folder: &Path) -> Result<String, ToolchainError> {
    let mut command = Command::new(cargo_settings::rustc(arguments, folder).unwrap_or_else(|| "rustc".into()));
    command.envs(toolchain(arguments).and_then(|name| Some(("RUSTUP_TOOLCHAIN", name.to_str()?.strip_prefix('+')?))));
    let output = command
        .current_dir(folder)
        .arg("-vV")
        .output()
        .map_err(|cause| ToolchainError::cannot_start(&command, cause))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let line = said.lines().find_map(|line| line.strip_prefix("error: ")).or(said.lines().next());
        return Err(ToolchainError::NoRust(line.map_or_else(|| output.status.to_string(), Into::into)));
    }
    let answer = String::from_utf8_lossy(&output.stdout);
    let compiler = answer.lines().next().unwrap_or("rustc").to_owned();
    match llvm::check(answer.lines().find_map(|line| line.strip_prefix("LLVM version: "))) {
        Ok(version) => Ok(format!("{compiler} with LLVM {version}")),
        Err(mismatch) => {
            let other =
                format!("Use a Rust from {OLDEST_RUST} to {NEWEST_RUST}, as in `spectrace cargo +{NEWEST_RUST} ...`");
            Err(ToolchainError::UnusableCompiler { compiler, mismatch, next_step: mismatch.next_step(&other) })
        }
    }
}

/// Gives rustup's `+NAME`.
fn toolchain(arguments: &[OsString]) -> Option<&OsString> {
    arguments.first().filter(|first| first.as_encoded_bytes().starts_with(b"+"))
}

/// Replaces this process with cargo, set up to build with probes. Returns only if that fails.
pub fn run(arguments: &[OsString]) -> Result<ExitCode, ToolchainError> {
    let sysroot = Sysroot::unpack()?;
    if sysroot.folder.to_string_lossy().contains(char::is_whitespace) {
        return Err(ToolchainError::SpaceInCache(sysroot.folder));
    }
    let folder = env::current_dir().unwrap_or_else(|_| ".".into());
    let version = check_rustc(arguments, &folder)?;

    let mut cargo = Command::new("cargo");
    let wrapper = cargo_settings::wrapper(arguments, &folder);
    // Cargo remembers what rustc answered, failures too, until the wrapper that it knows of changes.
    let variant = wrapper.as_ref().map(|wrapper| format!("{wrapper:?}{:?}", sysroot.digest(wrapper).ok()));
    cargo.args(arguments).env("RUSTC_WRAPPER", sysroot.alias(rustc::ALIAS, &variant.unwrap_or_default())?);
    match &wrapper {
        Some(wrapper) => cargo.env(rustc::USER_WRAPPER_VARIABLE, wrapper),
        None => cargo.env_remove(rustc::USER_WRAPPER_VARIABLE),
    };
    if version.contains("-nightly") || version.contains("-dev") {
        cargo.env(rustc::NIGHTLY_VARIABLE, "1");
    }
    for profile in ["DEV", "RELEASE"] {
        cargo.env(format!("CARGO_PROFILE_{profile}_BUILD_OVERRIDE_CODEGEN_UNITS"), rustc::HOST_CODEGEN_UNITS);
    }
    if let Some(folder) = own_target_directory(arguments) {
        cargo.env("CARGO_TARGET_DIR", folder);
    }
    // The `cc` crate prefers these to `CC`, so they are left alone if the user has chosen a compiler.
    for (chosen, preferred, driver) in [("CC", "HOST_CC", Driver::C), ("CXX", "HOST_CXX", Driver::Cpp)] {
        if env::var_os(chosen).or(env::var_os(preferred)).is_none() && driver.find(&sysroot).is_ok() {
            cargo.env(preferred, with_launcher(wrapper.as_deref(), sysroot.alias(driver.alias(), "")?));
        }
    }
    Err(process::exec(&mut cargo))
}

/// Puts sccache before the C compiler if it is the user's wrapper. The `cc` crate uses sccache for C if `RUSTC_WRAPPER`
/// names it, or if it is the first of the compiler's words.
fn with_launcher(wrapper: Option<&Path>, compiler: PathBuf) -> OsString {
    let is_one_word = |wrapper: &&Path| !wrapper.to_string_lossy().contains(char::is_whitespace);
    match wrapper.filter(|wrapper| wrapper.ends_with(sccache::NAME)).filter(is_one_word) {
        Some(wrapper) => [wrapper.as_os_str(), compiler.as_os_str()].join(" ".as_ref()),
        None => compiler.into(),
    }
}

/// Keeps builds with probes apart from plain ones, unless the user has named a directory.
fn own_target_directory(arguments: &[OsString]) -> Option<String> {
    let own: Vec<_> =
        arguments.iter().map(|argument| argument.to_string_lossy()).take_while(|word| word != "--").collect();
    let is_named = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].iter().any(|name| env::var_os(name).is_some());
    if is_named || own.iter().any(|word| word.starts_with("--target-dir")) {
        return None;
    }
    let mut metadata = Command::new("cargo");
    metadata.args(toolchain(arguments)).args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    if let Some(index) = own.iter().position(|word| word.starts_with("--manifest-path")) {
        metadata.args(arguments[index..].iter().take(if own[index].contains('=') { 1 } else { 2 }));
    }
    // Outside a workspace this fails, and cargo itself will say why.
    let workspace: serde_json::Value = serde_json::from_str(&process::stdout_of(&mut metadata).ok()?).ok()?;
    Some(format!("{}/spectrace", workspace["target_directory"].as_str()?))
}
