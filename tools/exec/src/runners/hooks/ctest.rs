//! CTest. `preload.c` and `prelude.cmake` put the launcher in, and its own list gives each test's properties.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs, process};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use spectrace_model::Unrecordable;
use spectrace_model::run::Verdict;

use super::{
    Hook, Identified, LauncherCall, NOT_CHOSEN, RunnerReport, SkipResponse, strange_call, values, with_options,
};
use crate::runners::folder::HookFolder;
use crate::runners::{RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test, TestCommand, VerdictSource, tool};

const SETUP: &str = "FIXTURES_SETUP";
const REQUIRED: &str = "FIXTURES_REQUIRED";
const CLEANUP: &str = "FIXTURES_CLEANUP";
/// These do not bear on a result, or the launcher sees their effect. `DEPENDS` counts as the entry's needs.
const HARMLESS: &str = "COST LABELS DEF_SOURCE_LINE DEPENDS ENVIRONMENT ENVIRONMENT_MODIFICATION WORKING_DIRECTORY";
/// With no other properties than these, status 0 is a pass, for the whole as for each case.
const NOT_VERDICT_SOURCE: &str = "TIMEOUT TIMEOUT_SIGNAL_NAME TIMEOUT_SIGNAL_GRACE_PERIOD RUN_SERIAL RESOURCE_LOCK PROCESSORS \
    PROCESSOR_AFFINITY RESOURCE_GROUPS REQUIRED_FILES ATTACHED_FILES ATTACHED_FILES_ON_FAIL MEASUREMENT \
    FIXTURES_SETUP FIXTURES_REQUIRED FIXTURES_CLEANUP SKIP_RETURN_CODE";
/// To compare a binary for the first time could take a good part of a shorter limit.
const SHORT_TIMEOUT: f64 = 30.0;
/// Some file systems keep times no finer than this.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// What `--show-only=json-v1` says of the tests that the command would run.
#[derive(Debug)]
pub struct CtestListing {
    by_name: HashMap<String, Vec<Listed>>,
    /// The names of the tests that have each value of each fixture property.
    holders: HashMap<(&'static str, String), BTreeSet<String>>,
    /// The names that some test depends on.
    needed: BTreeSet<String>,
}

#[derive(Debug, Deserialize)]
struct Listed {
    name: String,
    /// Empty if the program has not been built.
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Debug, Deserialize)]
struct Property {
    name: String,
    value: Value,
}

/// Whether the command runs the folder's tests as they are. A dashboard step may build, or put valgrind around the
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

impl CtestListing {
    pub fn read(words: &[String], directory: &Path) -> Result<Self, SuiteError> {
        #[derive(Deserialize)]
        struct Top {
            tests: Vec<Listed>,
        }

        let output = tool::output(&mut tool::command(&with_options(words, ["--show-only=json-v1".into()]), directory))?;
        // Other lines may come before and after it.
        let mut starts = [0].into_iter().chain(output.match_indices("\n{").map(|(at, _)| at));
        let parse = |at| serde_json::Deserializer::from_str(&output[at..]).into_iter::<Top>().next()?.ok();
        let top = starts.find_map(parse).ok_or_else(|| SuiteError::not_understood("CTest's list", "it is no JSON"))?;
        let mut listing = Self { by_name: HashMap::new(), holders: HashMap::new(), needed: BTreeSet::new() };
        for test in top.tests {
            for role in [SETUP, REQUIRED, CLEANUP] {
                for fixture in test.list(role) {
                    listing.holders.entry((role, fixture.into())).or_default().insert(test.name.clone());
                }
            }
            listing.needed.extend(test.list("DEPENDS").map(String::from));
            listing.by_name.entry(test.name.clone()).or_default().push(test);
        }
        Ok(listing)
    }

    /// A prerequisite starts before the tests that would bring it, and namesakes are numbered together.
    pub fn needs_dry_run(&self) -> bool {
        let is_hurried =
            |test: &Listed| test.value("TIMEOUT").as_f64().is_some_and(|it| it > 0.0 && it < SHORT_TIMEOUT);
        !self.needed.is_empty()
            || !self.holders.is_empty()
            || self.by_name.values().any(|tests| tests.len() > 1 || is_hurried(&tests[0]))
    }

    /// Of namesakes, those that may be the test which was started.
    fn find(&self, name: &str, arguments: &[String], directory: &Path) -> Vec<&Listed> {
        let all = Vec::from_iter(self.by_name.get(name).into_iter().flatten());
        let is_here = |test: &Listed| {
            let own = test.value("WORKING_DIRECTORY").as_str().and_then(|own| fs::canonicalize(own).ok());
            own.is_some_and(|own| own == directory) && test.command.get(1..).is_none_or(|own| own == arguments)
        };
        let alike = Vec::from_iter(all.iter().copied().filter(|test| all.len() > 1 && is_here(test)));
        if alike.is_empty() { all } else { alike }
    }

    fn describe(&self, tests: &[&Listed], entry: RunnerEntry) -> RunnerEntry {
        let is_in = |list: &str, name: &str| list.split(' ').any(|known| known == name);
        let mut properties: BTreeMap<String, String> = BTreeMap::new();
        for Property { name, value } in tests.iter().flat_map(|test| &test.properties) {
            if !is_in(HARMLESS, name) {
                *properties.entry(name.clone()).or_default() += &value.to_string();
            }
        }
        let verdict_source = Vec::from_iter(properties.keys().filter(|name| !is_in(NOT_VERDICT_SOURCE, name)));
        let verdict_source = match verdict_source[..] {
            [] => VerdictSource::Status,
            [only] if only == "FAIL_REGULAR_EXPRESSION" => VerdictSource::StatusAndOutput,
            _ => VerdictSource::Whole,
        };
        let own = |role| tests.iter().flat_map(move |test| test.list(role));
        let find = |role, theirs| -> BTreeSet<String> {
            own(role).filter_map(|fixture| self.holders.get(&(theirs, fixture.into()))).flatten().cloned().collect()
        };
        // CTest adds a fixture's users to its clean-up's `DEPENDS`, but one of them must not bring all the others.
        let depends = &own("DEPENDS").map(String::from).collect() - &find(CLEANUP, REQUIRED);
        let needs = Vec::from_iter(&(&depends | &find(REQUIRED, SETUP)) | &find(CLEANUP, SETUP));
        RunnerEntry {
            verdict_source,
            skip_status: properties.get("SKIP_RETURN_CODE").and_then(|status| status.parse().ok()),
            stays_whole: properties.contains_key(SETUP),
            is_serial: ["RUN_SERIAL", "RESOURCE_LOCK", "RESOURCE_GROUPS"].iter().any(|it| properties.contains_key(*it)),
            is_related: !needs.is_empty() || self.needed.contains(&entry.name),
            cleanups: Vec::from_iter(&find(REQUIRED, CLEANUP) | &find(SETUP, CLEANUP)),
            needs,
            properties,
            ..entry
        }
    }
}

impl Listed {
    fn value(&self, name: &str) -> &Value {
        self.properties.iter().find(|property| property.name == name).map_or(&Value::Null, |property| &property.value)
    }

    fn list<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value(name).as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

pub struct Ctest<'a> {
    runner_command: &'a RunnerCommand,
    listing: &'a CtestListing,
    folder: &'a HookFolder,
    /// The indices of the tests that CTest's summary calls skipped.
    skipped: Mutex<BTreeSet<usize>>,
    settings: OnceLock<String>,
}

impl<'a> Ctest<'a> {
    pub fn new(runner_command: &'a RunnerCommand, listing: &'a CtestListing, folder: &'a HookFolder) -> Self {
        Self { runner_command, listing, folder, skipped: Mutex::default(), settings: OnceLock::new() }
    }

    /// No test prints this by itself, since the folder's name is random.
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

    /// CTest writes this log only when a test fails, so an old one may be there.
    fn failures(&self) -> Option<Vec<(usize, String)>> {
        let note = self.folder.path().join("build-folder");
        let (started, build) = (fs::metadata(&note).ok()?.modified().ok()?, fs::read_to_string(note).ok()?);
        let logs = fs::read_dir(Path::new(&build).join("Testing/Temporary")).ok()?.flatten();
        let logs = logs.filter(|log| log.file_name().to_string_lossy().starts_with("LastTestsFailed"));
        let (written, log) = logs.filter_map(|log| Some((log.metadata().ok()?.modified().ok()?, log.path()))).max()?;
        let is_coarse = written.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
        let text = fs::read(log).ok().filter(|_| written >= started || is_coarse && written + CLOCK_TICK >= started)?;
        let failure = |line: &str| {
            let (number, name) = line.split_once(':')?;
            Some((number.parse::<usize>().ok()?.checked_sub(1)?, name.into()))
        };
        Some(String::from_utf8_lossy(&text).lines().filter_map(failure).collect())
    }
}

impl Hook for Ctest<'_> {
    fn command(&self, options: &RunnerOptions) -> Result<(process::Command, Vec<String>), SuiteError> {
        let (folder, skip, times_tests) = (self.folder.path().display(), self.skip_line(), options.times_tests);
        let settings = format!(
            "set(spectrace_folder {folder})\nset(spectrace_skip \"{skip}\")\nset(spectrace_times_tests {times_tests})\n"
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
        let [index, name, program, arguments @ ..] = call.words else { return Err(strange_call(call)) };
        let listed = self.listing.find(name, arguments, call.directory);
        // CTest's list has the program as CTest would find it, unless an earlier test is to make it.
        let known = listed.iter().filter_map(|test| test.command.first()).map(PathBuf::from);
        let known = known.filter(|known| known.file_name() == Path::new(program).file_name());
        let given = Path::new(program).is_absolute().then(|| program.into());
        let program = given.into_iter().chain(known).chain([call.directory.join(program)]).find(|path| path.is_file());
        let words = program.map(|program| [&[program.to_string_lossy().into()], arguments].concat());
        let entry = self.runner_command.entry(index.parse().map_err(|_| strange_call(call))?, name);
        let mut entry = self.listing.describe(&listed, entry);
        let settings = self.settings.get_or_init(|| self.settings());
        entry.properties.extend((!settings.is_empty()).then(|| ("--timeout or --repeat".into(), settings.clone())));
        let mut test = Test::whole(name.clone(), TestCommand::from_words(words.unwrap_or_default()), entry);
        test.unrecordable = listed.is_empty().then_some(Unrecordable::Unlisted);
        Ok(Identified::Test(test.into(), SkipResponse { output: self.skip_line() + "\n", ..SkipResponse::default() }))
    }

    fn hides(&self, line: &str) -> bool {
        static SKIPPED: LazyLock<Regex> = LazyLock::new(|| tool::pattern(r"^\t *(\d+) - .* \(Skipped\)"));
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
        let number = SKIPPED.captures(line).and_then(|found| found[1].parse::<usize>().ok());
        self.skipped.lock().unwrap_or_else(PoisonError::into_inner).extend(number.and_then(|it| it.checked_sub(1)));
        number.is_some() || NOISE.is_match(line)
    }

    fn report(&self, launched: &[usize], has_succeeded: bool) -> RunnerReport {
        let Some(failures) = (if has_succeeded { Some(Vec::new()) } else { self.failures() }) else {
            return RunnerReport::default();
        };
        let skipped = self.skipped.lock().unwrap_or_else(PoisonError::into_inner);
        let verdict = |index| if skipped.contains(index) { Verdict::Skipped } else { Verdict::Passed };
        let mut report =
            RunnerReport { verdicts: launched.iter().map(|it| (*it, verdict(it))).collect(), unstarted: vec![] };
        for (index, name) in failures {
            if report.verdicts.insert(index, Verdict::Failed).is_none() {
                let listed = Vec::from_iter(self.listing.by_name.get(&name).into_iter().flatten());
                let entry = self.listing.describe(&listed, self.runner_command.entry(index, &name));
                report.unstarted.push(Test::whole(name, TestCommand::from_words(Vec::new()), entry));
            }
        }
        report
    }
}
