//! Stands between cargo and rustdoc, and between rustdoc and each doctest's compiler and binary.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use spectrace_model::Unrecordable;
use spectrace_model::run::{Digest, Verdict};

use crate::runners::doctests::listing::{ListedDoctest, can_be_split, definition, list, merges};
use crate::runners::doctests::{CargoArtifacts, Libraries};
use crate::runners::folder::HookFolder;
use crate::runners::hook::{Identified, LauncherCall, SkipResponse};
use crate::runners::words::values;
use crate::runners::{
    DOCTEST_CRATE, Doctest, DoctestStage, FunctionBody, RunnerCommand, RunnerEntry, SuiteError, Test, TestCommand,
    VerdictSource,
};

/// The name under which the launcher stands in for rustdoc.
pub const RUSTDOC_ALIAS: &str = "rustdoc";
/// The name under which it stands in for a doctest's compiler.
pub const COMPILER_ALIAS: &str = "doctest-compiler";
/// The options that name the program which starts each doctest, and its arguments.
const RUNNER_OPTIONS: [&str; 2] = ["--test-runtool", "--test-runtool-arg"];
/// The options that do not bear on a doctest's result. Each has a value.
const HARMLESS: [&str; 6] =
    [RUNNER_OPTIONS[0], RUNNER_OPTIONS[1], "--test-args", "--color", "--error-format", "--json"];
/// What the wrapper that adds probes reads.
const WRAPPER_VARIABLES: [&str; 2] = ["SPECTRACE_PROBES", "SPECTRACE_INTERNAL_NIGHTLY"];
const PANIC_STATUS: i32 = 101;
/// To compile about four doctests one by one takes as long as to compile them all merged, and every other change chooses
/// them all. So if rustdoc would merge more than this many, it may.
const MAX_UNMERGED: usize = 8;

/// Follows the doctests of one `cargo test`. Cargo runs rustdoc for one package at a time.
#[derive(Default)]
pub struct Rustdoc {
    package: Option<Package>,
    /// The doctests that have been compiled, by their binaries.
    compiled: HashMap<PathBuf, (Test, SkipResponse, Instant)>,
    /// Each doctest's index, by rustdoc's name for it.
    indices: HashMap<String, usize>,
    failed: HashSet<usize>,
    is_in_failures: bool,
}

struct Package {
    /// Those that rustdoc has not come to yet, each with its test's name.
    waiting: Vec<(ListedDoctest, String)>,
    /// What all their entries have in common.
    entry: RunnerEntry,
    bodies: Arc<[FunctionBody]>,
    /// Whether the user's toolchain would refuse unstable features.
    is_stable: bool,
    library_folders: Vec<PathBuf>,
}

impl Rustdoc {
    /// Handles cargo's call of rustdoc. `words` start with the real rustdoc. Unless it can list the doctests and
    /// `may_split`, they are one test.
    pub fn start(
        &mut self,
        (runner_command, folder, built): (&RunnerCommand, &HookFolder, &CargoArtifacts),
        call: &LauncherCall,
        words: Vec<String>,
        (may_split, user_runners): (bool, &[(String, Vec<String>)]),
    ) -> Identified {
        let variable = |name: &str| call.environment.get(name).filter(|value| !value.is_empty());
        let Some(package) = variable("CARGO_PKG_NAME").filter(|_| words.iter().any(|word| word == "--test")) else {
            return Identified::Other(words);
        };
        let name = format!("{package}::doctests");
        let entry = RunnerEntry {
            filter: package.clone(),
            ..RunnerEntry::new(runner_command, runner_command.number(&name), &name)
        };
        let unstable =
            [&["env".into(), "RUSTC_BOOTSTRAP=1".into()], &words[..], &["-Zunstable-options".into()]].concat();
        let is_stable = variable("RUSTC_BOOTSTRAP").or(variable(WRAPPER_VARIABLES[1])).is_none();
        // A stable rustdoc is to refuse the user's own unstable options.
        let may_split = may_split && !(is_stable && words.iter().any(|word| word.starts_with("-Z")));
        let rustdoc_merges = merges(&words);
        let unmerged =
            [unstable.clone(), Vec::from_iter(rustdoc_merges.then(|| "--merge-doctests=no".into()))].concat();
        // An older rustdoc refuses that option, and a still older one cannot list at all.
        let listing = || match list(call, &unmerged) {
            Some(listed) => Some((listed.iter().filter(|one| one.can_be_merged()).count() > MAX_UNMERGED, listed)),
            None => Some((true, rustdoc_merges.then(|| list(call, &unstable))??)),
        };
        let (may_merge, listed) = (may_split && !runner_command.whole.is_match(&name)).then(listing).flatten().unzip();
        let is_merged = rustdoc_merges && may_merge == Some(true);
        let Some(listed) = listed.filter(|listed| is_merged || can_be_split(listed, rustdoc_merges)) else {
            // With the launcher as its runner, an older rustdoc would run all merged doctests in one process.
            let command = TestCommand::from_words(with_user_runner(&words, user_runners));
            let whole = Test::whole(name, command, RunnerEntry { stays_whole: true, ..entry });
            return Identified::Test(
                Test { unrecordable: Some(Unrecordable::Doctests), ..whole }.into(),
                SkipResponse::default(),
            );
        };
        if listed.is_empty() {
            return Identified::Other(vec!["true".into()]);
        }

        let has_all_probes = variable("SPECTRACE_INCLUDE").or(variable("SPECTRACE_EXCLUDE")).is_none();
        let Libraries { mut properties, bodies } =
            Libraries::of(package, built, call.directory, has_all_probes && !is_merged);
        properties.insert("rustdoc command".into(), format!("{:?}", without(&words, &HARMLESS)));
        properties.insert("runner".into(), format!("{user_runners:?}"));
        let searched = values(&words, "-L").filter_map(|it| it.strip_prefix("dependency="));
        let library_folders = Vec::from_iter(searched.map(PathBuf::from));
        if is_merged {
            let doctest = Some(Doctest::merged(library_folders));
            let words = with_user_runner(&words, user_runners);
            properties.insert("filter".into(), format!("{:?}", Vec::from_iter(values(&words, "--test-args"))));
            let command = TestCommand { line: "rustdoc --test".into(), words: Some(words), input: None };
            let entry = RunnerEntry { properties, doctest, stays_whole: true, ..entry };
            return Identified::Test(Test::whole(name, command, entry).into(), SkipResponse::default());
        }

        // A line is no part of a name, so that a doctest keeps its history when it moves.
        let mut counts: HashMap<String, usize> = HashMap::new();
        let mut name_of = |listed: ListedDoctest| {
            let item =
                listed.name.rsplit_once("(line ").map_or(&*listed.name, |(item, _)| item).trim_end_matches([' ', '-']);
            let own = match counts.entry(item.into()).and_modify(|count| *count += 1).or_insert(1) {
                1 => format!("{name}::{item}"),
                count => format!("{name}::{item} #{count}"),
            };
            self.indices.insert(listed.name.clone(), runner_command.number(&own));
            (listed, own)
        };
        let waiting = listed.into_iter().map(&mut name_of).collect();
        let directory = values(&words, "--test-run-directory").next().map(|own| call.directory.join(own));
        self.package = Some(Package {
            waiting,
            entry: RunnerEntry { properties, directory: directory.or(Some(call.directory.into())), ..entry },
            bodies: bodies.into(),
            is_stable,
            library_folders,
        });
        let compiler = format!("--test-builder-wrapper={}", folder.path().join(COMPILER_ALIAS).display());
        Identified::Other([unmerged, vec![compiler]].concat())
    }

    /// Handles rustdoc's call of the compiler. The call's words are the compiler's, and its input is the doctest as a
    /// program.
    pub fn compile(
        &mut self,
        runner_command: &RunnerCommand,
        folder: &HookFolder,
        call: &LauncherCall,
    ) -> Result<Identified, SuiteError> {
        let not_understood = |cause: &str| SuiteError::not_understood("how rustdoc compiles a doctest", cause);
        let mut source = String::new();
        { call.input }.read_to_string(&mut source).map_err(|cause| not_understood(&cause.to_string()))?;
        let package = self.package.as_mut().ok_or_else(|| not_understood("it has not listed any"))?;
        let (listed, name) = package.take(call, &source).ok_or_else(|| not_understood("it has not listed this one"))?;
        let binary =
            values(call.words, "-o").next().map(PathBuf::from).ok_or_else(|| not_understood("it has no -o"))?;
        let (index, attributes) = (runner_command.number(&name), &listed.doctest_attributes);
        let stage =
            if attributes.no_run || attributes.compile_fail { DoctestStage::Check } else { DoctestStage::Build };

        let mut words = call.words.to_vec();
        // The wrapper adds probes only where it sees that code is made.
        words.extend((values(call.words, "--emit").next().is_none()).then(|| "--emit=link".into()));
        let codes = String::from_iter(attributes.error_codes.iter().map(|code| format!("error[{code}]\n")));
        // Cargo is plain for a search that needs no probes.
        let wrapper = call.environment.get("RUSTC_WRAPPER").filter(|wrapper| wrapper.ends_with("/spectrace-rustc"));
        if stage == DoctestStage::Build && wrapper.is_some() {
            let variable = |name: &str| call.environment.get(name).map_or("", String::as_str);
            // The lines of its own functions are not those of its file, and its text is compared anyway.
            let excluded = format!("SPECTRACE_EXCLUDE={}\ncrate:{DOCTEST_CRATE}", variable("SPECTRACE_EXCLUDE"));
            let kept = WRAPPER_VARIABLES.iter().filter(|name| !variable(name).is_empty());
            let start =
                ["env".into(), excluded].into_iter().chain(kept.map(|name| format!("{name}={}", variable(name))));
            words.splice(..0, start.chain(wrapper.cloned()));
        } else if package.is_stable {
            // Rustdoc passes its unstable option on, and now checks the codes of errors. Neither is to show.
            let script = r#"RUSTC_BOOTSTRAP=1 "$@" -Zallow-features= || ! printf %s "$0" >&2"#;
            words.splice(..0, ["sh", "-c", script, &codes].map(String::from));
        }
        let input = folder.write(&format!("{index}.rs"), &source)?.to_string_lossy().into();
        let command = TestCommand { line: definition(&listed, &source), words: Some(words), input: Some(input) };

        let mut entry = package.entry.clone();
        entry.id.index = index;
        entry.verdict_source = if attributes.should_panic || attributes.compile_fail {
            VerdictSource::Whole
        } else {
            VerdictSource::Status
        };
        if attributes.compile_fail {
            // The error may be one that only an instance of a generic function has.
            let digests = Vec::from_iter(package.bodies.iter().flat_map(|body| body.digest.0));
            entry.properties.insert("view of the functions".into(), Digest::of(&digests).to_string());
        }
        let (bodies, compiling) = (package.bodies.clone(), Duration::ZERO);
        entry.doctest = Some(Doctest {
            stage,
            bodies,
            binary: binary.clone(),
            compiling,
            library_folders: package.library_folders.clone(),
        });
        let test = Test::whole(name, command, entry);
        let status = if attributes.should_panic { PANIC_STATUS } else { 0 };
        if stage == DoctestStage::Build {
            self.compiled
                .insert(binary, (test.clone(), SkipResponse { status, ..SkipResponse::default() }, Instant::now()));
        }
        let failure = SkipResponse { errors: codes, status: 1, ..SkipResponse::default() };
        Ok(Identified::Test(test.into(), if attributes.compile_fail { failure } else { SkipResponse::default() }))
    }

    /// Handles rustdoc's call of a binary. Gives `None` if the binary is no doctest's.
    pub fn run(&mut self, binary: &Path, words: &[String], wrapper_len: usize) -> Option<Identified> {
        let (mut test, skip, started) = self.compiled.remove(binary)?;
        (test.command.words, test.command.input) = (Some(words.into()), None);
        let entry = Arc::make_mut(&mut test.entry);
        entry.wrapper_len = wrapper_len;
        entry
            .doctest
            .iter_mut()
            .for_each(|doctest| (doctest.stage, doctest.compiling) = (DoctestStage::Run, started.elapsed()));
        Some(Identified::Test(test.into(), skip))
    }

    /// Says whether to hide a line, and notes the names of the failed doctests, with which rustdoc ends.
    pub fn hides(&mut self, line: &str) -> bool {
        if ["failures:", "successes:"].contains(&line) {
            self.is_in_failures = line == "failures:";
        }
        let named = line.strip_prefix("    ").filter(|_| self.is_in_failures);
        self.failed.extend(named.and_then(|name| self.indices.get(name)));
        self.package.is_some() && line.starts_with("test ") && line.ends_with(" ... ok")
    }

    pub fn verdicts(&self) -> HashMap<usize, Verdict> {
        let verdict = |index| if self.failed.contains(index) { Verdict::Failed } else { Verdict::Passed };
        self.indices.values().map(|index| (*index, verdict(index))).collect()
    }
}

impl Package {
    /// Removes the waiting doctest that is being compiled. Rustdoc names the file, and the line at which the program
    /// would start if it stood there.
    fn take(&mut self, call: &LauncherCall, source: &str) -> Option<(ListedDoctest, String)> {
        let file = call.environment.get("UNSTABLE_RUSTDOC_TEST_PATH")?;
        let start: i64 = call.environment.get("UNSTABLE_RUSTDOC_TEST_LINE")?.parse().ok()?;
        let distance = |listed: &ListedDoctest| {
            let at = listed.doctest_code.as_ref().and_then(|code| source.rfind(code.code.trim()));
            (
                &listed.file != file,
                at.is_none(),
                (listed.line - start - source[..at.unwrap_or(0)].lines().count() as i64).abs(),
            )
        };
        let nearest = (0..self.waiting.len()).min_by_key(|&at| distance(&self.waiting[at].0))?;
        Some(self.waiting.remove(nearest))
    }
}

/// Leaves out some options, each with its value.
fn without<'a>(words: &'a [String], options: &[&str]) -> Vec<&'a str> {
    let is_option = |word: &String| options.contains(&word.split('=').next().unwrap_or(word));
    let is_value = |at: usize| at > 0 && options.contains(&words[at - 1].as_str());
    let kept = words.iter().enumerate().filter(|&(at, word)| !is_option(word) && !is_value(at));
    kept.map(|(_, word)| word.as_str()).collect()
}

/// Gives rustdoc's words with the user's own runner, if any, in place of the launcher.
fn with_user_runner(words: &[String], user_runners: &[(String, Vec<String>)]) -> Vec<String> {
    // The launcher's argument is the target's index.
    let target =
        values(words, RUNNER_OPTIONS[1]).next().and_then(|index| user_runners.get(index.parse::<usize>().ok()?));
    let own = target.into_iter().flat_map(|(_, runner)| runner);
    let options = [RUNNER_OPTIONS[0]].into_iter().chain(std::iter::repeat(RUNNER_OPTIONS[1]));
    let added = options.zip(own).map(|(option, word)| format!("{option}={word}"));
    without(words, &RUNNER_OPTIONS).into_iter().map(String::from).chain(added).collect()
}
