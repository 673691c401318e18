//! Hooks into `meson test`. `meson.py` puts the launcher in, describes each test to it, and notes each verdict.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::{fs, process};

use regex::Regex;
use serde::Deserialize;
use spectrace_model::run::Verdict;

use crate::runners::folder::HookFolder;
use crate::runners::hook::{Hook, Identified, LauncherCall, RunnerReport, SKIP_STATUS, SkipResponse, unexpected_call};
use crate::runners::words::{is_in, with_options};
use crate::runners::{RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test, TestCommand, VerdictSource, tool};

/// With no other properties than these, the protocol says how a test is judged.
const PROTOCOL_ONLY: &str =
    "protocol timeout repeat is_parallel is_cross_built needs_exe_wrapper cmd_is_built cmd_is_exe MALLOC_PERTURB_";

pub struct Meson<'a> {
    pub runner_command: &'a RunnerCommand,
    pub folder: &'a HookFolder,
}

/// Holds what `meson.py` says of a test.
#[derive(Deserialize)]
struct Description {
    index: usize,
    name: String,
    unique_name: String,
    takes_globs: bool,
    wrapper_len: usize,
    /// Those that are not empty, zero or false.
    properties: BTreeMap<String, String>,
}

impl Hook for Meson<'_> {
    fn command(&self, options: &RunnerOptions) -> Result<(process::Command, Vec<String>), SuiteError> {
        let script = self.folder.write("hook.py", include_str!("meson.py"))?;
        let jobs = options.jobs.map(|jobs| format!("--num-processes={jobs}"));
        let no_limit = options.overrides_timeout.then(|| "--timeout-multiplier=0".into());
        let mut words = with_options(&self.runner_command.words, jobs.into_iter().chain(no_limit));
        words.splice(1..1, ["runpython".into(), script.to_string_lossy().into()]);
        let mut command = self.runner_command.command(&words);
        command.env("PYTHONUNBUFFERED", "1");
        Ok((command, vec!["PYTHONUNBUFFERED".into()]))
    }

    fn volatile_variables(&self) -> &[&str] {
        &["MALLOC_PERTURB_", "MESON_TEST_ITERATION"]
    }

    fn identify(&self, call: &LauncherCall) -> Result<Identified, SuiteError> {
        let (json, words) = call.words.split_first().ok_or_else(|| unexpected_call(call))?;
        let Description { index, name, unique_name, takes_globs, wrapper_len, properties } =
            serde_json::from_str(json).map_err(|_| unexpected_call(call))?;
        let protocol = properties.get("protocol").map_or("", String::as_str);
        let verdict_source = match protocol {
            _ if properties.keys().any(|name| !is_in(PROTOCOL_ONLY, name)) => VerdictSource::Whole,
            "exitcode" | "gtest" => VerdictSource::Status,
            "rust" => VerdictSource::StatusAndOutput,
            _ => VerdictSource::Whole,
        };
        let skip = SkipResponse::by_convention(protocol == "tap");
        let escape =
            |letter: char| if takes_globs && "[*?".contains(letter) { format!("[{letter}]") } else { letter.into() };
        let entry = RunnerEntry {
            verdict_source,
            wrapper_len,
            skip_status: Some(SKIP_STATUS),
            is_serial: !properties.contains_key("is_parallel"),
            filter: name.chars().map(escape).collect(),
            properties,
            ..RunnerEntry::new(self.runner_command, index, &name)
        };
        Ok(Identified::Test(Test::whole(unique_name, TestCommand::from_words(words.into()), entry).into(), skip))
    }

    fn hides(&self, line: &str) -> bool {
        static NOISE: LazyLock<Regex> = LazyLock::new(|| tool::pattern(r"^ *\d+/\d+ .* (OK|SKIP) +[\d.]+s"));
        NOISE.is_match(line)
    }

    fn report(&self, _: &[usize], _: bool) -> RunnerReport {
        let text = fs::read_to_string(self.folder.path().join("verdicts")).unwrap_or_default();
        let mut report = RunnerReport::default();
        for (index, verdict) in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            // With `--repeat`, one failure is enough.
            let known = report.verdicts.entry(index).or_insert(verdict);
            if verdict == Verdict::Failed {
                *known = verdict;
            }
        }
        report
    }
}
