//! Hooks into CTest. `preload.c` and `prelude.cmake` put the launcher in, and CTest's list gives each test's
//! properties.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::{env, fs, process};

use regex::Regex;
use spectrace_model::Unrecordable;
use spectrace_model::run::Verdict;

use crate::runners::ctest_listing::{CLEANUP, CtestListing, ListedTest, Property, REQUIRED, SETUP};
use crate::runners::ctest_logs::CtestLogs;
use crate::runners::ctest_numbers::CtestNumbers;
use crate::runners::folder::HookFolder;
use crate::runners::hook::{Hook, Identified, LauncherCall, NOT_CHOSEN, RunnerReport, SkipResponse, unexpected_call};
use crate::runners::words::{is_in, values, with_options};
use crate::runners::{RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test, TestCommand, VerdictSource, tool};

/// These do not bear on a result, or the launcher sees their effect. `DEPENDS` counts as the entry's needs.
const HARMLESS: &str = "COST LABELS DEF_SOURCE_LINE DEPENDS ENVIRONMENT ENVIRONMENT_MODIFICATION WORKING_DIRECTORY";
/// With no other properties than these, status 0 is a pass, for the whole as for each case.
const STATUS_ONLY: &str = "TIMEOUT TIMEOUT_SIGNAL_NAME TIMEOUT_SIGNAL_GRACE_PERIOD RUN_SERIAL RESOURCE_LOCK PROCESSORS \
    PROCESSOR_AFFINITY RESOURCE_GROUPS REQUIRED_FILES ATTACHED_FILES ATTACHED_FILES_ON_FAIL MEASUREMENT \
    FIXTURES_SETUP FIXTURES_REQUIRED FIXTURES_CLEANUP SKIP_RETURN_CODE";

/// Says whether the command runs the folder's tests as they are. A dashboard step may build, or put valgrind around the
/// launcher, where it would not see the test.
pub fn only_tests(words: &[String]) -> bool {
    let other_modes = [
        "-S",
        "--script",
        "-D",
        "--dashboard",
        "--build-and-test",
        "-N",
        "--show-only",
        "--print-labels",
        "--help",
        "--version",
    ];
    let is_other_step = |(at, word): (usize, &String)| {
        let step = ["--test-action", "-T"].iter().find_map(|option| word.strip_prefix(option));
        let step = step.map(|step| if step.is_empty() { words.get(at + 1).map_or("", |next| next) } else { step });
        step.is_some_and(|step| !step.trim_start_matches('=').eq_ignore_ascii_case("test"))
    };
    !words.iter().any(|word| other_modes.iter().any(|mode| word.starts_with(mode)))
        && !words.iter().enumerate().any(is_other_step)
}

/// Fills in an entry from the properties and fixtures of the listed `tests` that it may be.
fn describe(listing: &CtestListing, tests: &[&ListedTest], entry: RunnerEntry) -> RunnerEntry {
    let mut properties: BTreeMap<String, String> = BTreeMap::new();
    for Property { name, value } in tests.iter().flat_map(|test| &test.properties) {
        if !is_in(HARMLESS, name) {
            *properties.entry(name.clone()).or_default() += &value.to_string();
        }
    }
    let judging = Vec::from_iter(properties.keys().filter(|name| !is_in(STATUS_ONLY, name)));
    let verdict_source = match judging[..] {
        [] => VerdictSource::Status,
        [only] if only == "FAIL_REGULAR_EXPRESSION" => VerdictSource::StatusAndOutput,
        _ => VerdictSource::Whole,
    };
    let own = |role| tests.iter().flat_map(move |test| test.list(role));
    let find = |role, theirs| -> BTreeSet<String> {
        own(role).filter_map(|fixture| listing.holders.get(&(theirs, fixture.into()))).flatten().cloned().collect()
    };
    // CTest adds a fixture's users to its clean-up's `DEPENDS`, but one of them must not bring all the others.
    let depends = &own("DEPENDS").map(String::from).collect() - &find(CLEANUP, REQUIRED);
    let needs = Vec::from_iter(&(&depends | &find(REQUIRED, SETUP)) | &find(CLEANUP, SETUP));
    RunnerEntry {
        verdict_source,
        skip_status: properties.get("SKIP_RETURN_CODE").and_then(|status| status.parse().ok()),
        stays_whole: properties.contains_key(SETUP),
        is_serial: ["RUN_SERIAL", "RESOURCE_LOCK", "RESOURCE_GROUPS"].iter().any(|it| properties.contains_key(*it)),
        is_related: !needs.is_empty() || listing.needed.contains(&entry.name),
        cleanups: Vec::from_iter(&find(REQUIRED, CLEANUP) | &find(SETUP, CLEANUP)),
        needs,
        properties,
        ..entry
    }
}

pub struct Ctest<'a> {
    runner_command: &'a RunnerCommand,
    listing: &'a CtestListing,
    folder: &'a HookFolder,
    /// The number and the name of each test that CTest's summary calls skipped.
    skipped: Mutex<Vec<(usize, String)>>,
    settings: OnceLock<String>,
}

impl<'a> Ctest<'a> {
    pub fn new(runner_command: &'a RunnerCommand, listing: &'a CtestListing, folder: &'a HookFolder) -> Self {
        Self { runner_command, listing, folder, skipped: Mutex::default(), settings: OnceLock::new() }
    }

    /// Gives the line that makes CTest skip a test. No test prints this by itself, since the folder's name is random.
    fn skip_line(&self) -> String {
        format!("{NOT_CHOSEN} {}", self.folder.id())
    }

    /// What limits or repeats every test, from the command, its presets and the build folder.
    fn settings(&self) -> String {
        let RunnerCommand { words, directory, .. } = self.runner_command;
        let flags = ["--timeout", "--test-timeout", "--repeat", "--repeat-until-fail"];
        let given = flags.iter().flat_map(|option| values(words, option).map(move |value| format!("{option} {value}")));
        let build = PathBuf::from(fs::read_to_string(self.folder.path().join("build-folder")).unwrap_or_default());
        let presets = ["CMakePresets.json", "CMakeUserPresets.json"].map(|name| directory.join(name));
        let presets = presets.into_iter().filter(|_| values(words, "--preset").next().is_some());
        let files = ["DartConfiguration.tcl", "CTestConfiguration.ini"].map(|name| build.join(name));
        let text = String::from_iter(files.into_iter().chain(presets).filter_map(|file| fs::read_to_string(file).ok()));
        let lines = text.lines().filter(|line| line.starts_with("TimeOut:") || line.contains("\"timeout\""));
        given.chain(lines.map(String::from)).collect()
    }

    fn logs(&self) -> Option<CtestLogs> {
        CtestLogs::of(&self.folder.path().join("build-folder"))
    }

    /// Gives each launched test its verdict, or gives `None` if a failure cannot be placed.
    fn judge(&self, launched: &[usize], has_succeeded: bool) -> Option<RunnerReport> {
        let logs = self.logs()?;
        let failures = if has_succeeded { Vec::new() } else { logs.failures()? };
        let names = String::from_utf8_lossy(&fs::read(self.folder.path().join("names")).ok()?).into_owned();
        let is_listed = |name: &str| self.listing.by_name.contains_key(name);
        let numbers = CtestNumbers::new(names.split_terminator(&self.skip_line()).map(String::from), is_listed);
        let logged = LazyCell::new(|| logs.launched_indices(&self.folder.launcher()));
        let find = |number, name: &str| match numbers.indices(number, name) {
            several if several.len() > 1 => logged.get(&number).map_or(several, |&index| vec![index]),
            indices => indices,
        };
        let mut verdicts = HashMap::from_iter(launched.iter().map(|&index| (index, Verdict::Passed)));
        for (number, name) in &*self.skipped.lock().unwrap_or_else(PoisonError::into_inner) {
            if let [index] = find(*number, name)[..] {
                verdicts.entry(index).and_modify(|verdict| *verdict = Verdict::Skipped);
            }
        }
        let mut unstarted = Vec::new();
        for (number, name) in failures {
            let indices = find(number, &name);
            // Of namesakes that cannot be told apart, none is known to have passed.
            let started = Vec::from_iter(indices.iter().filter(|index| launched.contains(index)));
            verdicts.extend(started.iter().map(|&&index| (index, Verdict::Failed)));
            if started.is_empty() {
                let index = indices.into_iter().find(|index| !verdicts.contains_key(index))?;
                verdicts.insert(index, Verdict::Failed);
                let listed = Vec::from_iter(self.listing.by_name.get(&name).into_iter().flatten());
                let entry = describe(self.listing, &listed, RunnerEntry::new(self.runner_command, index, &name));
                unstarted.push(Test::whole(name, TestCommand::missing(), entry));
            }
        }
        Some(RunnerReport { verdicts, unstarted })
    }
}

impl Hook for Ctest<'_> {
    fn command(&self, options: &RunnerOptions) -> Result<(process::Command, Vec<String>), SuiteError> {
        let (folder, skip) = (self.folder.path().display(), self.skip_line());
        let RunnerOptions { overrides_timeout, is_dry_run, .. } = options;
        let settings = format!(
            "set(spectrace_folder {folder})\nset(spectrace_skip \"{skip}\")\n\
             set(spectrace_times_tests {overrides_timeout})\nset(spectrace_is_dry_run {is_dry_run})\n"
        );
        self.folder.write("prelude.cmake", settings + include_str!("prelude.cmake"))?;
        let library = self.folder.write("preload.so", include_bytes!(concat!(env!("OUT_DIR"), "/preload.so")))?;
        let mut preload = library.into_os_string();
        preload.extend(env::var_os("LD_PRELOAD").into_iter().flat_map(|own| [":".into(), own]));
        let jobs = options.jobs.map(|jobs| format!("-j{jobs}"));
        let mut command = self.runner_command.command(&with_options(&self.runner_command.words, jobs));
        command.env("LD_PRELOAD", preload);
        Ok((command, Vec::new()))
    }

    fn volatile_variables(&self) -> &[&str] {
        &["CTEST_RESOURCE_GROUP_"]
    }

    fn identify(&self, call: &LauncherCall) -> Result<Identified, SuiteError> {
        let [index, name, program, arguments @ ..] = call.words else { return Err(unexpected_call(call)) };
        let listed = self.listing.find(name, arguments, call.directory);
        // CTest's list has the program as CTest would find it, unless an earlier test is to make it.
        let known = listed.iter().filter_map(|test| test.command.first()).map(PathBuf::from);
        let known = known.filter(|known| known.file_name() == Path::new(program).file_name());
        let given = Path::new(program).is_absolute().then(|| program.into());
        let program = given.into_iter().chain(known).chain([call.directory.join(program)]).find(|path| path.is_file());
        let words = program.map(|program| [&[program.to_string_lossy().into()], arguments].concat());
        let entry = RunnerEntry::new(self.runner_command, index.parse().map_err(|_| unexpected_call(call))?, name);
        let mut entry = describe(self.listing, &listed, entry);
        let settings = self.settings.get_or_init(|| self.settings());
        entry.properties.extend((!settings.is_empty()).then(|| ("--timeout or --repeat".into(), settings.clone())));
        let mut test =
            Test::whole(name.clone(), words.map_or_else(TestCommand::missing, TestCommand::from_words), entry);
        test.unrecordable = listed.is_empty().then_some(Unrecordable::Unlisted);
        Ok(Identified::Test(test.into(), SkipResponse { output: self.skip_line() + "\n", ..SkipResponse::default() }))
    }

    fn hides(&self, line: &str) -> bool {
        static SKIPPED: LazyLock<Regex> = LazyLock::new(|| tool::pattern(r"^\t *(\d+) - (.*) \(Skipped\)"));
        static NOISE: LazyLock<Regex> = LazyLock::new(|| {
            tool::pattern(
                &[
                    r"^ +Start +\d+: ",
                    r"^ *(\d+/\d+ )?Test +#\d+: .*(   Passed|\*\*\*Skipped) +[\d.]+ sec$",
                    r"^The following tests did not run:",
                    r"^\t.* \(Disabled\)",
                ]
                .join("|"),
            )
        });
        let skipped = SKIPPED.captures(line).and_then(|found| Some((found[1].parse().ok()?, found[2].into())));
        let is_hidden = skipped.is_some() || NOISE.is_match(line);
        self.skipped.lock().unwrap_or_else(PoisonError::into_inner).extend(skipped);
        is_hidden
    }

    fn report(&self, launched: &[usize], has_succeeded: bool) -> RunnerReport {
        self.judge(launched, has_succeeded).unwrap_or_default()
    }
}

impl Drop for Ctest<'_> {
    /// A test can fail in a dry run for want of its fixture, and that must not change what `--rerun-failed` runs.
    fn drop(&mut self) {
        let saved = self.folder.path().join("failures");
        if let Some(logs) = self.logs().filter(|_| saved.exists()) {
            let _ = logs.restore_failures(&saved);
        }
    }
}
