//! What cargo runs in place of rustc.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use spectrace_model::{Mode, PassSettings};

use crate::arguments::ClangArguments;
use crate::linking::{LinkStep, runtime_root};
use crate::response_files::Expansion;
use crate::sysroot::RUNTIME;
use crate::{Sysroot, ToolchainError, coverage, flags, plugin_environment, process, sccache};

/// The name under which the command is this wrapper.
pub const ALIAS: &str = "spectrace-rustc";
/// Holds the user's wrapper while `RUSTC_WRAPPER` names spectrace.
pub(crate) const USER_WRAPPER_VARIABLE: &str = "SPECTRACE_INTERNAL_RUSTC_WRAPPER";
pub(crate) const NIGHTLY_VARIABLE: &str = "SPECTRACE_INTERNAL_NIGHTLY";
/// Rustdoc sets this for the compiler of a doctest.
const DOCTEST_VARIABLE: &str = "UNSTABLE_RUSTDOC_TEST_PATH";
/// Cargo does not tell a wrapper what it builds for build scripts and proc macros. This odd setting, near their
/// default of 256, marks all that and keeps cargo from sharing it with the program.
pub(crate) const HOST_CODEGEN_UNITS: &str = "251";
/// The code generation options that only name files and symbols, or add debug information.
const HARMLESS: [&str; 7] =
    ["metadata", "extra-filename", "incremental", "debuginfo", "split-debuginfo", "strip", "embed-bitcode"];

/// Runs rustc with the plugin and the runtime, and notes what it linked. The first argument is the real compiler, or
/// the user's workspace wrapper, which the compiler then follows.
pub fn run(arguments: &[OsString]) -> Result<ExitCode, ToolchainError> {
    // The user's wrapper runs below this one, so that a cache sees the arguments that rustc gets.
    let wrapper = env::var_os(USER_WRAPPER_VARIABLE).filter(|wrapper| !wrapper.is_empty());
    let arguments: Vec<OsString> = wrapper.into_iter().chain(arguments.iter().cloned()).collect();
    let mut command = Command::new(arguments.first().map_or("rustc".as_ref(), OsString::as_os_str));
    // That wrapper may lead back here, where there is then nothing more to add.
    command.args(arguments.iter().skip(1)).env_remove(USER_WRAPPER_VARIABLE);
    let words = words(&arguments);
    if words.contains(&runtime_argument()) {
        return Err(process::exec(&mut command));
    }
    let sysroot = Sysroot::unpack()?;

    // Cargo rebuilds all when this answer changes, and notices nothing else about a wrapper.
    if words.iter().any(|word| word == "-vV") {
        let status = process::run(&mut command)?;
        let _ = writeln!(std::io::stdout(), "spectrace: {}", sysroot.name().display());
        return Ok(process::exit_code(status));
    }
    let options: Vec<&str> = values(&words, "-C").chain(values(&words, "--codegen")).collect();
    if !wants_probes(&words, &options) {
        // A build script or a macro may link probes after all: those in the C of a `-sys` crate, or in a package whose
        // own settings hide the mark. The linker takes the runtime only then.
        if env::var_os("CARGO_CRATE_NAME").is_some() && !is_other_target(&words) {
            bundle_runtime(&mut command, &sysroot);
        }
        return Err(process::exec(&mut command));
    }

    command.arg(format!("-Zllvm-plugins={}", sysroot.plugin().display()));
    command.args(["-Zinline-mir=no", "-Csymbol-mangling-version=v0"]);
    if env::var_os("RUSTC_BOOTSTRAP").or(env::var_os(NIGHTLY_VARIABLE)).is_none() {
        command.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
    }
    let debug_level = options.iter().rev().find_map(|option| option.strip_prefix("debuginfo="));
    if matches!(debug_level, None | Some("0" | "none")) && !words.iter().any(|word| word == "-g") {
        let level = if sysroot.settings.mode == Mode::Values { "2" } else { "line-tables-only" };
        command.arg(format!("-Cdebuginfo={level}")).env(PassSettings::DROP_LINES_VARIABLE, "1");
    }
    coverage::pass_prefix_maps(values(&words, "--remap-path-prefix").map(String::from), &mut command);
    coverage::ask_rustc(&words, &options, env::var_os(DOCTEST_VARIABLE).is_some(), &mut command);
    let wrappers = wrappers(&arguments);
    let (code_flags, link_flags) = counted_flags(&words, &options, wrapper_digests(wrappers, &sysroot)?);
    command.env(PassSettings::FLAGS_VARIABLE, code_flags);
    if !wrappers.is_empty() {
        // Any of them may be a cache, or start one. An option that no code asks about changes nothing but the key.
        command.arg(format!("--cfg=spectrace_{:016x}", plugin_environment::fingerprint(&command).0));
    }

    bundle_runtime(&mut command, &sysroot);
    let link = LinkStep::new(link_flags)?;
    let kinds = || values(&words, "--crate-type").flat_map(|kinds| kinds.split(','));
    // A test, with a harness or without, names no kind.
    let is_program = words.iter().any(|word| word == "--test") || kinds().next().is_none();
    if is_program || !kinds().all(|kind| ["lib", "rlib", "staticlib"].contains(&kind)) {
        command.args([runtime_root(), link.linker_argument()].map(|argument| format!("-Clink-arg=-Wl,{argument}")));
    }
    let status = process::run(&mut command)?;
    if status.success() {
        if let Some(library) = static_library(&words, &options).filter(|_| kinds().any(|kind| kind == "staticlib")) {
            crate::image::seal(&library).map_err(ToolchainError::CannotNote)?;
        }
        if let Some((output, inputs)) = link.files() {
            let inputs = Vec::from_iter(inputs.into_iter().map(|input| original_of(input, &words)));
            // A doctest's binary is never compared with another, and a note is a tenth of what it costs to build.
            let is_doctest = env::var_os(DOCTEST_VARIABLE).is_some();
            if is_doctest { LinkStep::check(&output, &inputs) } else { link.note(&output, &inputs) }?;
        }
    }
    Ok(process::exit_code(status))
}

/// The programs before the compiler. Cargo starts the compiler's own arguments with an option or a response file.
fn wrappers(arguments: &[OsString]) -> &[OsString] {
    let is_program = |word: &&OsString| !matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@'));
    &arguments[..arguments.iter().take_while(is_program).count().saturating_sub(1)]
}

/// A wrapper may add options that are not seen here, so its content counts as one. sccache adds none.
fn wrapper_digests(wrappers: &[OsString], sysroot: &Sysroot) -> Result<Vec<String>, ToolchainError> {
    let describe = |wrapper: &Path| {
        let digest =
            sysroot.digest(wrapper).map_err(|cause| ToolchainError::CannotStart { program: wrapper.into(), cause })?;
        Ok(format!("wrapper#{digest}"))
    };
    wrappers.iter().map(Path::new).filter(|wrapper| !sccache::is_program(wrapper)).map(describe).collect()
}

/// The options that can change the machine code without changing the IR, and those for the linker.
fn counted_flags(words: &[String], options: &[&str], wrappers: Vec<String>) -> (String, Vec<String>) {
    let (mut for_code, mut for_driver) = (wrappers, Vec::new());
    for option in options {
        match option.split_once('=').unwrap_or((option, "")) {
            ("link-arg", word) => for_driver.push(word.into()),
            ("link-args", list) => for_driver.extend(list.split_whitespace().map(OsString::from)),
            (name, _) if HARMLESS.contains(&name) => {}
            _ => for_code.push(flags::with_named_file(option)),
        }
    }
    // The rest of the line names the crate, its configuration and its dependencies, which all show in the IR.
    let others = values(words, "-Z")
        .chain(values(words, "--target"))
        .chain(words.iter().map(String::as_str).filter(|&word| word == "-O"));
    for_code.extend(others.map(flags::with_named_file));
    let mut for_link = flags::for_link(&ClangArguments::parse(&Expansion::new(&for_driver).words));
    for_link.extend(values(words, "-l").map(Into::into).chain(for_code.clone()));
    (for_code.join(" "), for_link)
}

fn static_library(words: &[String], options: &[&str]) -> Option<PathBuf> {
    let suffix = options.iter().find_map(|option| option.strip_prefix("extra-filename=")).unwrap_or("");
    let name = format!("lib{}{suffix}.a", values(words, "--crate-name").next()?);
    Some(Path::new(values(words, "--out-dir").next()?).join(name))
}

/// Finds the rlib of which an input is a copy. With link-time optimization, rustc links a temporary copy of each rlib
/// that holds C objects.
fn original_of(input: PathBuf, words: &[String]) -> PathBuf {
    let is_copy = input.extension().is_some_and(|extension| extension == "rlib") && !input.exists();
    let folders = values(words, "-L").map(|folder| folder.split_once('=').map_or(folder, |(_, path)| path));
    let mut originals =
        folders.filter(|_| is_copy).filter_map(|folder| Some(Path::new(folder).join(input.file_name()?)));
    originals.find(|original| original.exists()).unwrap_or_else(|| input.clone())
}

/// Each library holds the runtime, so that whatever links it, such as rustdoc or a C build, has one.
fn bundle_runtime(command: &mut Command, sysroot: &Sysroot) {
    command.arg("-L").arg(&sysroot.folder).arg(runtime_argument());
}

fn runtime_argument() -> String {
    format!("-lstatic={RUNTIME}")
}

fn wants_probes(words: &[String], options: &[&str]) -> bool {
    // A build script that tries out the compiler does not have this variable.
    let Ok(name) = env::var("CARGO_CRATE_NAME") else { return false };
    let is_for_host = name.starts_with("build_script_")
        || options.contains(&format!("codegen-units={HOST_CODEGEN_UNITS}").as_str())
        || values(words, "--crate-type").any(|kind| kind == "proc-macro");
    !is_for_host && !is_other_target(words) && values(words, "--emit").any(|kinds| kinds.contains("link"))
}

fn is_other_target(words: &[String]) -> bool {
    values(words, "--target").any(|target| !target.starts_with("x86_64-unknown-linux-") || target.ends_with("x32"))
}

/// Expands rustc's response files. Cargo moves a long command line to a file, one argument a line.
fn words(arguments: &[OsString]) -> Vec<String> {
    let expand = |argument: &OsString| {
        let word = argument.to_string_lossy();
        let file = word.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok());
        file.map_or_else(|| vec![word.to_string()], |file| file.lines().map(Into::into).collect())
    };
    arguments.iter().flat_map(expand).collect()
}

/// Gives the values of an option, whether joined to it or in the next word.
pub(crate) fn values<'a>(words: &'a [String], option: &'a str) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(option)? {
        "" => words.get(index + 1).map(String::as_str),
        joined if option.starts_with("--") => joined.strip_prefix('='),
        joined => Some(joined),
    })
}
