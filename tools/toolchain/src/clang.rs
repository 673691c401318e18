//! Runs clang so that the C and C++ that it compiles and links have probes.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use spectrace_abi::names;
use spectrace_model::{Mode, PassSettings};

use crate::arguments::{ClangArguments, Language, is_ir};
use crate::driver::{ASKING_VARIABLE, Driver};
use crate::linking::{LinkStep, runtime_root};
use crate::response_files::Expansion;
use crate::{Sysroot, ToolchainError, ccache, cmake_tools, coverage, flags, plugin_environment, process, sccache};

/// Gives the flags that add probes, for a build without the wrappers.
pub fn compile_flags(sysroot: &Sysroot) -> Vec<String> {
    plugin_flags(sysroot).into_iter().chain([debug_level(sysroot).into()]).collect()
}

fn plugin_flags(sysroot: &Sysroot) -> Vec<String> {
    // When it optimizes, clang would otherwise replace each variable's declaration before the pass can read it.
    // And it would only declare a class, such as `std::string`, that it expects another file to describe.
    let for_values = ["-Xclang", "-fexperimental-assignment-tracking=disabled", "-fstandalone-debug"].map(String::from);
    let for_values = for_values.into_iter().filter(|_| sysroot.settings.mode == Mode::Values);
    [format!("-fpass-plugin={}", sysroot.plugin().display())].into_iter().chain(for_values).collect()
}

fn debug_level(sysroot: &Sysroot) -> &'static str {
    if sysroot.settings.mode == Mode::Values { "-g" } else { "-gline-tables-only" }
}

/// Gives the flags that link the runtime.
pub fn link_flags(sysroot: &Sysroot) -> [String; 4] {
    ["-Xlinker".into(), runtime_root(), "-Xlinker".into(), sysroot.runtime().display().to_string()]
}

/// Runs clang with the plugin and the runtime, then seals its objects and notes what it linked.
pub fn run(driver: Driver, given: &[OsString]) -> Result<ExitCode, ToolchainError> {
    if env::var_os(ASKING_VARIABLE).is_some() {
        let _ = writeln!(io::stdout(), "a wrapper that leads back to spectrace");
        return Ok(ExitCode::SUCCESS);
    }
    let sysroot = Sysroot::unpack()?;
    let clang = driver.find(&sysroot)?;
    let compiler = &clang.path;
    let expansion = Expansion::new(given);
    let given = if expansion.replaces_files { &expansion.words } else { given };
    let arguments = ClangArguments::parse(&expansion.words);
    if arguments.has("-E") && arguments.compiles() && sccache::is_caller() {
        return Err(sccache::preprocess(&sysroot, compiler, clang.implicit_options(), &expansion.words, &arguments));
    }
    let mut command = Command::new(compiler);
    let mut added: Vec<String> = Vec::new();
    if ccache::asks_for_version(given) {
        return ccache::print_version(&sysroot, command.args(given));
    }

    if arguments.inputs(Language::Compiled).any(|(source, _)| source.contains("CompilerId.")) {
        cmake_tools::link();
    }
    if arguments.compiles() && ccache::needs_header(&arguments) {
        added.extend([
            "-include".into(),
            sysroot.ccache_header(plugin_environment::fingerprint(&command))?.display().to_string(),
        ]);
    }
    if arguments.makes_code() && arguments.compiles() {
        if arguments.emulates_thread_locals() {
            return Err(ToolchainError::EmulatedThreadLocals);
        }
        // A version of sccache that caches such a file names its language, and hashes it without running `-E`.
        let preprocessed = arguments.inputs(Language::Compiled).find(|(_, given)| given.ends_with("cpp-output"));
        if let Some((source, _)) = preprocessed.filter(|_| sccache::is_caller()) {
            return Err(ToolchainError::PreprocessedForSccache(source.into()));
        }
        added.extend(plugin_flags(&sysroot));
        let counted = Vec::from_iter([flags::for_code(&arguments)].into_iter().chain(clang.implicit_options()));
        command.env(PassSettings::FLAGS_VARIABLE, counted.join(" "));
        if !arguments.has_debug_information() {
            added.push(debug_level(&sysroot).into());
            // The pass of gcov comes later, and writes nothing for code without lines.
            if !["--coverage", "-coverage", "-ftest-coverage", "-fprofile-arcs"].iter().any(|flag| arguments.has(flag))
            {
                command.env(PassSettings::DROP_LINES_VARIABLE, "1");
            }
        }
        added.extend(coverage::ask_clang(&arguments, &mut command));
        if arguments.has("-shared") {
            command.env(PassSettings::SHARED_VARIABLE, "1");
        }
    }
    let link = (arguments.makes_code() && arguments.links())
        .then(|| LinkStep::new(flags::for_link(&arguments).into_iter().chain(clang.implicit_options()).collect()))
        .transpose()?;
    if let Some(link) = &link {
        // The runtime comes first, so that the C library follows it wherever the user has put that.
        command.args(link_flags(&sysroot));
        added.extend(["-Xlinker".into(), link.linker_argument()]);
        // Linkers refuse a script without a version's name beside any other.
        if arguments.has("-shared") && !arguments.may_name_versions() {
            added.extend(["-Xlinker".into(), format!("--version-script={}", sysroot.version_script().display())]);
        }
    }

    let (options, inputs) = given.split_at(given.iter().position(|argument| argument == "--").unwrap_or(given.len()));
    command.args(options).args(added).args(inputs);
    let objects = if arguments.makes_code() { arguments.objects() } else { Vec::new() };
    if link.is_none() && objects.is_empty() {
        return Err(process::exec(&mut command));
    }
    let status = process::run(&mut command)?;
    if status.success() {
        objects.iter().try_for_each(|object| crate::image::seal(object)).map_err(ToolchainError::CannotNote)?;
        if let Some((link, (output, mut inputs))) = link.as_ref().and_then(|link| Some((link, link.files()?))) {
            inputs.extend(assemble_again(compiler, &arguments, link)?);
            // IR may have got its probes earlier, and been edited since.
            inputs.extend(
                arguments.inputs(Language::Compiled).filter(|&input| is_ir(input)).map(|(path, _)| path.into()),
            );
            link.note(&output, &inputs)?;
        }
    } else if arguments.has("-shared") {
        // The plain compiler often links such an object, and the linker's message names only a symbol of the runtime.
        let mut inputs = arguments.inputs(Language::Linked).map(|(path, _)| path);
        let suspect = inputs.find(|path| crate::image::segment::is_only_for_executables(path.as_ref()));
        // That message went straight to the user, so the link is repeated to see whether this was its cause.
        let names_runtime =
            |output: std::process::Output| String::from_utf8_lossy(&output.stderr).contains(names::THREAD);
        if let Some(input) = suspect.filter(|_| command.output().is_ok_and(names_runtime)) {
            return Err(ToolchainError::NotPositionIndependent(input.into()));
        }
    }
    Ok(process::exit_code(status))
}

/// Assembles the command's assembly once more, for the link's note. Assembly has no probes, and the objects that clang
/// made of it are gone by the time that it exits.
fn assemble_again(
    compiler: &Path,
    arguments: &ClangArguments,
    link: &LinkStep,
) -> Result<Vec<PathBuf>, ToolchainError> {
    let assemble = |(index, (source, language))| {
        let object = link.scratch.path().join(format!("{index}.o"));
        // A pipe has been read already. The object that is then missing leaves the link without a note.
        if !Path::new(source).is_file() {
            return Ok(object);
        }
        let mut command = Command::new(compiler);
        command.args(arguments.common_options()).args(["-Qunused-arguments", "-c", "-x", language, source, "-o"]);
        process::run(command.arg(&object).stdin(Stdio::null()).stderr(Stdio::null())).map(|_| object)
    };
    arguments.inputs(Language::Assembly).enumerate().map(assemble).collect()
}
