//! Runs clang so that the C and C++ that it compiles and links have probes.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use spectrace_abi::names;
use spectrace_model::{Fingerprint, Mode, PassSettings};

use crate::arguments::{ClangArguments, Language, is_ir};
use crate::linking::{LinkStep, runtime_root};
use crate::llvm::LLVM;
use crate::response_files::Expansion;
use crate::{Sysroot, ToolchainError, ccache, coverage, flags, plugin_environment, process, sccache};

/// Set for a compiler that is asked for its version, so that one which leads back here does not ask again for ever.
const ASKING_VARIABLE: &str = "SPECTRACE_INTERNAL_ASKING";
/// CMake takes `spectrace-` for a cross compiler's prefix, and looks for these under no other name.
const CMAKE_TOOLS: [&str; 3] = ["llvm-ar", "llvm-ranlib", "clang-scan-deps"];

/// Which of clang's two drivers a wrapper stands for.
#[derive(Clone, Copy)]
pub enum Driver {
    C,
    Cpp,
}

impl Driver {
    /// Gives the name under which the command is this driver.
    pub fn alias(self) -> &'static str {
        match self {
            Driver::C => "spectrace-cc",
            Driver::Cpp => "spectrace-c++",
        }
    }

    /// Finds the compiler, and checks its version once for each sysroot.
    pub fn find(self, sysroot: &Sysroot) -> Result<PathBuf, ToolchainError> {
        let (variable, plain) = match self {
            Driver::C => ("SPECTRACE_CC", "clang"),
            Driver::Cpp => ("SPECTRACE_CXX", "clang++"),
        };
        let names = match env::var(variable) {
            Ok(name) if !name.is_empty() => vec![name],
            _ => vec![format!("{plain}-{LLVM}"), plain.into()],
        };
        let path = names.iter().find_map(|name| behind_sccache(which::which(name).ok()?));
        let path = path.ok_or_else(|| ToolchainError::NoCompiler { name: names[0].clone(), variable })?;

        let stamp = fs::metadata(&path).map(|file| (file.ino(), file.ctime(), file.size())).ok();
        let approval =
            sysroot.folder.join(format!("approved-{:016x}", Fingerprint::of(format!("{path:?}{stamp:?}")).0));
        if !approval.exists() {
            let found = version(&path)?;
            if !found.contains(&format!("clang version {LLVM}.")) {
                return Err(ToolchainError::OtherClang { path, found: format!("`{found}`"), variable });
            }
            let _ = fs::write(approval, "");
        }
        Ok(path)
    }
}

/// Passes over a link to sccache that has the compiler's name. Below the wrapper, its key would lack line numbers.
fn behind_sccache(compiler: PathBuf) -> Option<PathBuf> {
    if !sccache::is_program(&compiler) {
        return Some(compiler);
    }
    which::which_all(compiler.file_name()?).ok()?.find(|other| !sccache::is_program(other))
}

/// Gives the first line that the compiler prints for `--version`.
pub fn version(compiler: &Path) -> Result<String, ToolchainError> {
    Ok(process::stdout_of(Command::new(compiler).arg("--version").env(ASKING_VARIABLE, "1"))?
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}

/// Gives the flags that add probes, for a build without the wrappers.
pub fn compile_flags(sysroot: &Sysroot) -> Vec<String> {
    plugin_flags(sysroot).into_iter().chain([debug_level(sysroot).into()]).collect()
}

fn plugin_flags(sysroot: &Sysroot) -> Vec<String> {
    // When it optimizes, clang would otherwise replace each variable's declaration before the pass can read it.
    let for_values = ["-Xclang", "-fexperimental-assignment-tracking=disabled"].map(String::from);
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
    let compiler = driver.find(&sysroot)?;
    let expansion = Expansion::new(given);
    let given = if expansion.replaces_files { &expansion.words } else { given };
    let arguments = ClangArguments::parse(&expansion.words);
    if arguments.has("-E") && arguments.compiles() && sccache::is_caller() {
        return Err(sccache::preprocess(&sysroot, &compiler, &expansion.words, &arguments));
    }
    let mut command = Command::new(&compiler);
    let mut added: Vec<String> = Vec::new();
    if ccache::asks_for_version(given) {
        return ccache::print_version(&sysroot, command.args(given));
    }

    if arguments.inputs(Language::Compiled).any(|(source, _)| source.contains("CompilerId.")) {
        link_tools_for_cmake(&compiler);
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
        command.env(PassSettings::FLAGS_VARIABLE, flags::for_code(&arguments));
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
        .then(|| LinkStep::new(flags::for_link(&arguments)))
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
            inputs.extend(assemble_again(&compiler, &arguments, link)?);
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

/// Links LLVM's tools beside this command, under the names that CMake looks for. CMake identifies a compiler before it
/// looks for the tools. Where no link can be made, the user can name them.
fn link_tools_for_cmake(compiler: &Path) {
    let (Ok(command), Ok(compiler)) = (env::current_exe(), compiler.canonicalize()) else { return };
    for name in CMAKE_TOOLS {
        let tool = which::which(compiler.with_file_name(name)).or_else(|_| which::which(format!("{name}-{LLVM}")));
        let link = command.with_file_name(format!("spectrace-{name}"));
        if let Some(tool) = tool.ok().filter(|_| !link.exists()) {
            // It may lead to a compiler that is gone.
            let _ = fs::remove_file(&link);
            let _ = symlink(tool, link);
        }
    }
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
