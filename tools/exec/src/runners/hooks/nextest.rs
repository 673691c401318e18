//! Hooks into `cargo nextest run`, which starts each case through cargo's `runner` and goes by its exit status.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, process};

use regex::Regex;
use spectrace_model::run::Digest;

use super::cargo::TargetRunner;
use crate::runners::frameworks::Libtest;
use crate::runners::hook::{Hook, Identified, LauncherCall, SkipResponse};
use crate::runners::words::{own_words, values, with_options};
use crate::runners::{Case, RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test, TestCommand, tool};

/// The flags that make nextest stop after failures.
pub const FAIL_FAST: [&str; 3] = ["--fail-fast", "--ff", "--max-fail"];
/// The flags that make it go on.
pub const NO_FAIL_FAST: [&str; 2] = ["--no-fail-fast", "--nff"];

pub struct Nextest<'a> {
    runner_command: &'a RunnerCommand,
    runner: TargetRunner<'a>,
    /// The digest of nextest's settings, which hold its limits, wrappers and rules.
    settings: Digest,
}

impl<'a> Nextest<'a> {
    pub fn new(runner_command: &'a RunnerCommand, runner: TargetRunner<'a>) -> Self {
        Self {
            runner_command,
            runner,
            settings: Digest::of(settings(&runner_command.words, &runner_command.directory).as_bytes()),
        }
    }
}

/// Says whether a wrapper script would get the launcher, so that a checker like valgrind would never see the test.
pub fn wraps_runner(words: &[String], directory: &Path) -> bool {
    settings(words, directory).contains("within-wrapper")
}

/// The text of every file of settings that the command may read.
fn settings(words: &[String], directory: &Path) -> String {
    let words = own_words(words);
    let manifest = directory.join(values(words, "--manifest-path").next().unwrap_or_default());
    let usual = manifest.ancestors().map(|folder| folder.join(".config/nextest.toml"));
    let of_tools = values(words, "--tool-config-file").filter_map(|it| Some(it.split_once(':')?.1));
    let named = values(words, "--config-file").chain(of_tools).map(|path| directory.join(path));
    usual.chain(named).filter_map(|path| fs::read_to_string(path).ok()).collect()
}

impl Hook for Nextest<'_> {
    fn command(&self, options: &RunnerOptions) -> Result<(process::Command, Vec<String>), SuiteError> {
        let words = &self.runner_command.words;
        let says_when = own_words(words)
            .iter()
            .any(|word| FAIL_FAST.iter().chain(&NO_FAIL_FAST).any(|flag| word.starts_with(flag)));
        let keep_going = (options.keeps_going && !says_when).then(|| "--no-fail-fast".into());
        let (mut command, own) = self.runner.command(&with_options(words, keep_going));
        command.envs(options.jobs.map(|jobs| ("NEXTEST_TEST_THREADS", jobs.to_string())));
        Ok((command, own))
    }

    /// The case's name is in its command too.
    fn volatile_variables(&self) -> &[&str] {
        &[
            "NEXTEST_RUN_ID",
            "NEXTEST_ATTEMPT",
            "NEXTEST_TOTAL_ATTEMPTS",
            "NEXTEST_STRESS_CURRENT",
            "NEXTEST_TEST_NAME",
            "NEXTEST_TEST_THREADS",
            "NEXTEST_TEST_GLOBAL_SLOT",
            "NEXTEST_TEST_GROUP_SLOT",
            "__NEXTEST_ATTEMPT",
        ]
    }

    fn identify(&self, call: &LauncherCall) -> Result<Identified, SuiteError> {
        let (words, wrapper_len) = self.runner.wrap(call.words);
        let variable = |name: &str| call.environment.get(name);
        let (Some(binary), Some(case)) = (variable("NEXTEST_BINARY_ID"), variable("NEXTEST_TEST_NAME")) else {
            return Ok(Identified::Other(words));
        };
        // A library's id is only its package. Its file is called `NAME-HASH`.
        let file = words.get(wrapper_len).and_then(|path| Path::new(path).file_name()?.to_str()?.rsplit_once('-'));
        let target = file.filter(|_| !binary.contains("::")).map_or(binary.clone(), |it| format!("{binary}::{}", it.0));
        let name = format!("{target}::{case}");
        let entry = RunnerEntry {
            wrapper_len,
            filter: binary.clone(),
            properties: [("nextest.toml".into(), self.settings.to_string())].into(),
            ..RunnerEntry::new(self.runner_command, self.runner_command.number(&name), &target)
        };
        let case = Case::alone(&Libtest, case, words.get(..=wrapper_len).unwrap_or_default());
        let test = Test { case: Some(case), ..Test::whole(name, TestCommand::from_words(words), entry) };
        Ok(Identified::Test(test.into(), SkipResponse::default()))
    }

    fn hides(&self, line: &str) -> bool {
        static NOISE: LazyLock<Regex> =
            LazyLock::new(|| tool::pattern(r"^ +PASS \[|^info: using target runner `\S+/launcher "));
        NOISE.is_match(line)
    }
}
