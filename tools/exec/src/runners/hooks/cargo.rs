//! Hooks into `cargo test`. The launcher is cargo's `runner`, and cargo's messages say which target each binary is.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, process};

use cargo_config2::Config;
use cargo_metadata::{Artifact, Message, MetadataCommand, Package, PackageId, Target};
use spectrace_toolchain::cargo::check_rustc;

use super::rustdoc::{COMPILER_ALIAS, RUSTDOC_ALIAS, Rustdoc};
use crate::runners::doctests::CargoArtifacts;
use crate::runners::folder::HookFolder;
use crate::runners::hook::{Hook, Identified, LauncherCall, RunnerReport, SkipResponse, unexpected_call};
use crate::runners::words::{is_in, own_words, values, with_options};
use crate::runners::{RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test, TestCommand};

/// The options before cargo's or nextest's subcommand that take the next word.
const CARGO_OPTIONS: &str = "--config --color -Z --manifest-path --config-file --tool-config-file -P --profile";
/// The kinds of target, as the tables of a manifest are named. Of targets that share a name, the first kind keeps it.
const KINDS: [&str; 5] = ["lib", "bin", "test", "example", "bench"];
const MESSAGE_FORMAT: &str = "--message-format";
/// What `spectrace cargo` and a study set for the build. A test that runs cargo itself must not get half of it.
const BUILD_VARIABLES: [&str; 9] = [
    "RUSTC_WRAPPER",
    "CARGO_TARGET_DIR",
    "CARGO_TERM_QUIET",
    "CARGO_PROFILE_DEV_BUILD_OVERRIDE_CODEGEN_UNITS",
    "CARGO_PROFILE_RELEASE_BUILD_OVERRIDE_CODEGEN_UNITS",
    "HOST_CC",
    "HOST_CXX",
    "SPECTRACE_PROBES",
    "SPECTRACE_INTERNAL_",
];

/// Gives the first two of cargo's arguments that are no options.
pub fn subcommands(arguments: &[String]) -> Vec<&str> {
    let (mut words, mut found) = (own_words(arguments).iter(), Vec::new());
    while let Some(word) = words.next().filter(|_| found.len() < 2) {
        if is_in(CARGO_OPTIONS, word) {
            words.next();
        } else if !word.starts_with(['-', '+']) {
            found.push(word.as_str());
        }
    }
    found
}

/// Says whether `--config` may set a runner, which is then unknown here and must not be displaced.
pub fn sets_runner(words: &[String], directory: &Path) -> bool {
    let text = |value: &str| fs::read_to_string(directory.join(value)).unwrap_or(value.into());
    values(own_words(words), "--config").any(|value| text(value).contains("runner"))
}

/// Makes the launcher cargo's `runner`, and keeps the user's own for the launcher to call.
pub struct TargetRunner<'a> {
    runner_command: &'a RunnerCommand,
    folder: &'a HookFolder,
    /// Each target's triple, with the user's runner for it. The launcher's first argument is an index into this.
    targets: Vec<(String, Vec<String>)>,
    /// The user's own rustdoc, or else the usual one.
    rustdoc: String,
}

impl<'a> TargetRunner<'a> {
    pub fn new(runner_command: &'a RunnerCommand, folder: &'a HookFolder) -> Result<Self, SuiteError> {
        let words = own_words(&runner_command.words);
        // Below cargo, this refusal would look like a failed build. Plain cargo, which is one word, takes any compiler.
        if runner_command.cargo.len() > 1 {
            check_rustc(&Vec::from_iter(words[1..].iter().map(Into::into)), &runner_command.directory)?;
        }
        let read = || -> Result<_, cargo_config2::Error> {
            let config = Config::load_with_cwd(&runner_command.directory)?;
            let mut targets = Vec::new();
            for target in config.build_target_for_config(values(words, "--target"))? {
                let runner = config.runner(&target)?;
                let words = runner
                    .iter()
                    .flat_map(|it| [it.path.as_os_str()].into_iter().chain(it.args.iter().map(|it| &**it)));
                targets.push((target.triple().into(), words.map(|word| word.to_string_lossy().into()).collect()));
            }
            Ok((targets, config.build.rustdoc.map_or("rustdoc".into(), |own| own.display().to_string())))
        };
        let (targets, rustdoc) = read().map_err(|cause| SuiteError::not_understood("cargo's configuration", cause))?;
        Ok(Self { runner_command, folder, targets, rustdoc })
    }

    /// Gives cargo's command with the launcher as its runner, and the variables that tests are not to see.
    pub fn command(&self, words: &[String]) -> (process::Command, Vec<String>) {
        let mut command = self.runner_command.command(&[&self.runner_command.cargo, &words[1..]].concat());
        let mut own = Vec::from(BUILD_VARIABLES.map(String::from));
        for (index, (triple, _)) in self.targets.iter().enumerate() {
            let name = format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_"));
            command.env(&name, format!("{} {index}", self.folder.launcher().display()));
            own.push(name);
        }
        (command, own)
    }

    /// Gives the launcher's words with the user's runner before the binary, and that runner's length.
    pub fn wrap(&self, words: &[String]) -> (Vec<String>, usize) {
        let own = words.first().and_then(|index| self.targets.get(index.parse::<usize>().ok()?));
        let own = own.map_or(&[][..], |(_, runner)| runner);
        ([own, words.get(1..).unwrap_or_default()].concat(), own.len())
    }
}

pub struct Cargo<'a> {
    runner_command: &'a RunnerCommand,
    runner: TargetRunner<'a>,
    keeps_whole: bool,
    build: Mutex<Build>,
}

/// What cargo has said about the build.
#[derive(Default)]
struct Build {
    built: CargoArtifacts,
    packages: HashMap<PackageId, Package>,
    rustdoc: Rustdoc,
}

impl<'a> Cargo<'a> {
    pub fn new(runner_command: &'a RunnerCommand, runner: TargetRunner<'a>, keeps_whole: bool) -> Self {
        Self { runner_command, runner, keeps_whole, build: Mutex::default() }
    }

    fn build(&self) -> MutexGuard<'_, Build> {
        self.build.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn user_wants_json(&self) -> bool {
        values(own_words(&self.runner_command.words), MESSAGE_FORMAT).any(|format| format.contains("json"))
    }
}

impl Hook for Cargo<'_> {
    fn command(&self, options: &RunnerOptions) -> Result<(process::Command, Vec<String>), SuiteError> {
        let mut words = self.runner_command.words.clone();
        let mut flags = Vec::new();
        if !self.user_wants_json() {
            let is_short = values(own_words(&words), MESSAGE_FORMAT).any(|format| format == "short");
            if let Some(at) = own_words(&words).iter().position(|word| word.starts_with(MESSAGE_FORMAT)) {
                let len = if words[at] == MESSAGE_FORMAT { 2 } else { 1 };
                words.drain(at..words.len().min(at + len));
            }
            let short = if is_short { ",json-diagnostic-short" } else { "" };
            flags.push(format!("{MESSAGE_FORMAT}=json-render-diagnostics{short}"));
        }
        if options.keeps_going && !own_words(&words).iter().any(|word| word == "--no-fail-fast") {
            flags.push("--no-fail-fast".into());
        }
        let (mut command, mut own) = self.runner.command(&with_options(&words, flags));
        self.runner.folder.alias(COMPILER_ALIAS)?;
        command.env("RUSTDOC", self.runner.folder.alias(RUSTDOC_ALIAS)?);
        own.extend(["RUSTDOC", "RUSTC_BOOTSTRAP"].map(String::from));
        Ok((command, own))
    }

    fn volatile_variables(&self) -> &[&str] {
        &["CARGO_MAKEFLAGS", "UNSTABLE_RUSTDOC_TEST_"]
    }

    fn identify(&self, call: &LauncherCall) -> Result<Identified, SuiteError> {
        let (build, folder) = (&mut *self.build(), self.runner.folder);
        if call.alias == RUSTDOC_ALIAS {
            let words = [std::slice::from_ref(&self.runner.rustdoc), call.words].concat();
            return Ok(build.rustdoc.start(
                (self.runner_command, folder, &build.built),
                call,
                words,
                (!self.keeps_whole, &self.runner.targets),
            ));
        }
        if call.alias == COMPILER_ALIAS {
            return build.rustdoc.compile(self.runner_command, folder, call);
        }
        let (words, wrapper_len) = self.runner.wrap(call.words);
        let binary = call.directory.join(words.get(wrapper_len).ok_or_else(|| unexpected_call(call))?);
        if let Some(doctest) = build.rustdoc.run(&binary, &words, wrapper_len) {
            return Ok(doctest);
        }
        let is_it = |artifact: &&Artifact| artifact.executable.as_ref().is_some_and(|path| *path == binary);
        let Some(artifact) = build.built.artifacts.iter().find(is_it).cloned() else {
            return Ok(Identified::Other(words));
        };
        let package = build.package(&artifact)?;
        let name = target_name(package, &artifact.target);
        let index = self.runner_command.number(&binary.to_string_lossy());
        let entry = RunnerEntry {
            wrapper_len,
            filter: nextest_id(package, &artifact.target),
            ..RunnerEntry::new(self.runner_command, index, &name)
        };
        Ok(Identified::Test(Test::whole(name, TestCommand::from_words(words), entry).into(), SkipResponse::default()))
    }

    fn hides(&self, line: &str) -> bool {
        let Some(message) = line.starts_with("{\"reason\":").then(|| serde_json::from_str(line).ok()).flatten() else {
            return self.build().rustdoc.hides(line);
        };
        match message {
            Message::CompilerArtifact(artifact) => self.build().built.artifacts.push(artifact),
            Message::BuildScriptExecuted(script) => self.build().built.scripts.push(script),
            _ => {}
        }
        !self.user_wants_json()
    }

    fn report(&self, _: &[usize], _: bool) -> RunnerReport {
        RunnerReport { verdicts: self.build().rustdoc.verdicts(), unstarted: Vec::new() }
    }
}

impl Build {
    fn package(&mut self, artifact: &Artifact) -> Result<&Package, SuiteError> {
        let not_understood = |cause: String| SuiteError::not_understood("cargo's metadata", cause);
        if !self.packages.contains_key(&artifact.package_id) {
            let manifest: &Path = artifact.manifest_path.as_ref();
            let metadata = MetadataCommand::new().cargo_path("cargo").manifest_path(manifest).no_deps().exec();
            let packages = metadata.map_err(|cause| not_understood(cause.to_string()))?.packages;
            self.packages.extend(packages.into_iter().map(|package| (package.id.clone(), package)));
        }
        // A package from a registry has another id when it is asked about by its path.
        let by_path = || self.packages.values().find(|package| package.manifest_path == artifact.manifest_path);
        let package = self.packages.get(&artifact.package_id).or_else(by_path);
        package.ok_or_else(|| not_understood(format!("it lacks {}", artifact.package_id)))
    }
}

/// An index into [`KINDS`]. A library's own kind is its crate type.
fn rank(target: &Target) -> usize {
    KINDS.iter().position(|name| target.kind.iter().any(|kind| kind.to_string() == *name)).unwrap_or(0)
}

fn target_name(package: &Package, target: &Target) -> String {
    if package.targets.iter().any(|other| other.name == target.name && rank(other) < rank(target)) {
        format!("{}::{}/{}", package.name, KINDS[rank(target)], target.name)
    } else {
        format!("{}::{}", package.name, target.name)
    }
}

fn nextest_id(package: &Package, target: &Target) -> String {
    match KINDS[rank(target)] {
        "lib" => package.name.to_string(),
        "test" => format!("{}::{}", package.name, target.name),
        kind => format!("{}::{kind}/{}", package.name, target.name),
    }
}
