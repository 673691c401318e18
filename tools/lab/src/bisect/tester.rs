//! Runs tests on versions, unless an earlier run proves what would happen.

use std::collections::HashMap;
use std::time::Duration;

use spectrace_analyzer::selection::Technique;
use spectrace_engine::{LastRuns, SelectionOptions};
use spectrace_exec::inputs::InputScope;
use spectrace_exec::interrupt;
use spectrace_exec::recorder::{FinishedTest, RunOptions};
use spectrace_exec::runners::{RunnerEntry, Test, TestCommand, TestList};
use spectrace_model::run::{Digest, Outcome, Run};
use spectrace_model::{Error, Result, TestId};
use spectrace_store::Store;

use crate::bisect::builds::BuildCache;
use crate::bisect::oracle::Oracle;
use crate::bisect::{BisectOptions, BisectTests, ResultClass};
use crate::versions::OrProblem;

/// How many of a test's last runs are asked whether they hold for another version.
const MAX_EARLIER_RUNS: usize = 3;

/// What is known of one test on one version.
#[derive(Clone)]
pub struct Observation {
    pub class: ResultClass,
    /// Why the test could not run.
    pub problem: Option<String>,
    /// The run on this very version. There is none if the class was inferred from another version's.
    pub run: Option<Run>,
    /// The title of that other version.
    pub inferred_from: Option<String>,
}

/// A tree, and what to call it.
#[derive(Clone, Copy)]
pub struct NamedTree<'a> {
    pub tree: &'a str,
    pub title: &'a str,
}

/// Runs tests on versions, and remembers what it has seen.
pub struct Tester<'a> {
    pub builds: BuildCache<'a>,
    pub store: &'a Store,
    pub options: &'a BisectOptions,
    pub runs: usize,
    pub skipped_runs: usize,
    known: HashMap<(String, String), Observation>,
    /// For each test, the trees that it has run on. Each names a recording.
    tested_trees: HashMap<String, Vec<String>>,
    /// The title of each of those trees.
    titles: HashMap<String, String>,
    /// The end of what each test printed on each tree, for each result that it had there.
    outputs: HashMap<(String, String, Outcome, Digest), Vec<u8>>,
}

/// A version's tests, and which of them is wanted.
pub struct PreparedTest {
    tests: TestList,
    id: TestId,
    scope: InputScope,
}

impl<'a> Tester<'a> {
    pub fn new(builds: BuildCache<'a>, store: &'a Store, options: &'a BisectOptions) -> Self {
        let (known, tested_trees, titles, outputs) = Default::default();
        Self { builds, store, options, runs: 0, skipped_runs: 0, known, tested_trees, titles, outputs }
    }

    /// Gives the end of what a test printed in one of its runs on a tree.
    pub fn output(&self, tree: &str, test: &str, run: &Run) -> String {
        let output = self.outputs.get(&(tree.into(), test.into(), run.outcome, run.output));
        output.map(|output| String::from_utf8_lossy(output).into_owned()).unwrap_or_default()
    }

    /// Classifies a test on a version. With `needs_run`, the class is never inferred from another version's run.
    pub fn observe(&mut self, version: NamedTree, test: &str, oracle: &Oracle, needs_run: bool) -> Result<Observation> {
        let key = (version.tree.to_owned(), test.to_owned());
        if let Some(known) = self.known.get(&key).filter(|known| !needs_run || known.run.is_some()) {
            return Ok(known.clone());
        }
        let observation = match self.prepare(version, test)? {
            Err(problem) => {
                Observation { class: ResultClass::NoOutput, problem: Some(problem), run: None, inferred_from: None }
            }
            Ok(prepared) => match if needs_run { None } else { self.infer_class(&prepared)? } {
                Some((class, title)) => Observation { class, problem: None, run: None, inferred_from: Some(title) },
                None => {
                    let runs =
                        self.run(version, &prepared, self.options.repeat.get(), Some(oracle.limit()), |run| {
                            oracle.is_decisive(run)
                        })?;
                    return self.save_observation(version.tree, test, oracle, runs);
                }
            },
        };
        self.known.insert(key, observation.clone());
        Ok(observation)
    }

    /// Classifies a version by its runs, and stores the deciding one so that other versions can be inferred from it.
    pub fn save_observation(
        &mut self,
        tree: &str,
        test: &str,
        oracle: &Oracle,
        mut runs: Vec<Run>,
    ) -> Result<Observation> {
        let run = runs.swap_remove(oracle.deciding(&runs));
        let mut writer = self.store.writer(tree, &[])?;
        writer.add_run(0, test, &run)?;
        writer.content.commit()?;
        self.tested_trees.entry(test.into()).or_default().push(tree.into());
        let observation =
            Observation { class: oracle.classify(&run), problem: None, run: Some(run), inferred_from: None };
        self.known.insert((tree.into(), test.into()), observation.clone());
        Ok(observation)
    }

    /// Activates a version's build, and finds the test in it. The inner error says why the test cannot run on the
    /// version.
    pub fn prepare(&mut self, version: NamedTree, test: &str) -> OrProblem<PreparedTest> {
        if let Err(problem) = self.builds.activate(version.tree, version.title)? {
            return Ok(Err(format!("does not build: {problem}")));
        }
        let folder = self.builds.folder();
        let tests: TestList = match &self.options.tests {
            BisectTests::Commands(_) => {
                let entry = RunnerEntry { directory: Some(folder), ..RunnerEntry::default() };
                vec![Test::whole(test.into(), TestCommand::from_line(test), entry)].into()
            }
            BisectTests::Named(suites, _) => self.builds.builder.list_tests(suites, &folder)?.unwrap_or_default(),
        };
        interrupt::check()?;
        let scope = InputScope::at(&self.builds.root(), Default::default(), self.store.folder())?;
        let id = tests.position(|listed| listed.name == test && listed.why_unstartable().is_none());
        Ok(id.map(|id| PreparedTest { tests, id, scope }).ok_or_else(|| "has no such test".into()))
    }

    /// Gives the class of an earlier run that reaches nothing which differs on this version, and the title of its own.
    fn infer_class(
        &mut self,
        PreparedTest { tests, id, scope }: &PreparedTest,
    ) -> Result<Option<(ResultClass, String)>> {
        let (test, options) = (&tests[*id], SelectionOptions::changed_only(Technique::Dejavu));
        // What a fixture leaves behind is no part of the test's own run.
        for tree in
            self.tested_trees[&test.name].iter().rev().take(MAX_EARLIER_RUNS).filter(|_| test.entry.needs.is_empty())
        {
            let last_runs = LastRuns::Stored(self.store.recording(tree)?);
            if !spectrace_engine::select_tests(self.store, last_runs, (&vec![test.clone()].into(), scope), options)?
                .has(TestId(0))
            {
                self.skipped_runs += 1;
                return Ok(Some((self.known[&(tree.clone(), test.name.clone())].class, self.titles[tree].clone())));
            }
        }
        Ok(None)
    }

    /// Runs the test up to `times` times, or until one run is enough.
    pub fn run(
        &mut self,
        version: NamedTree,
        prepared: &PreparedTest,
        times: usize,
        limit: Option<Duration>,
        is_enough: impl Fn(&Run) -> bool,
    ) -> Result<Vec<Run>> {
        let PreparedTest { tests, id, scope } = prepared;
        (self.builds.environment.progress)(format!("testing {}", version.title));
        let options = RunOptions { timeout: self.options.timeout, ..RunOptions::default() };
        self.titles.entry(version.tree.into()).or_insert(version.title.into());
        let mut runs: Vec<Run> = Vec::new();
        let mut tests = tests.clone();
        tests[*id].timeout = limit;
        while runs.len() < times && !runs.last().is_some_and(&is_enough) {
            let mut writer = self.store.writer(version.tree, &[])?;
            let mut output = Vec::new();
            let keep = |ended: &FinishedTest| _ = (ended.test_id == *id).then(|| output.clone_from(&ended.output));
            spectrace_exec::recorder::record((&tests, &[*id]), (&options, scope), (&mut writer, false), keep)?;
            interrupt::check()?;
            let run = self.store.recording(version.tree)?.run(&tests[*id].name)?.ok_or(Error::interrupted())?;
            self.outputs.insert((version.tree.into(), tests[*id].name.clone(), run.outcome, run.output), output);
            runs.push(run);
        }
        self.runs += runs.len();
        Ok(runs)
    }
}
