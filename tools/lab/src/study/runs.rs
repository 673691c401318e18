//! Runs the tests of a version that is built, and tells those whose results vary.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::time::Duration;

use spectrace_exec::interrupt;
use spectrace_exec::recorder::{RecorderError, RunOptions};
use spectrace_exec::runners::Test;
use spectrace_model::run::{Outcome, Run};
use spectrace_model::{IdVec, Mode, Result, TestId};
use spectrace_store::{Store, StoreError, StoreProblem};

use crate::study::StudyEvent;
use crate::study::base::Base;
use crate::study::context::{BuiltVersion, Study};
use crate::study::stability::{ObservedRun, second_recording};
use crate::study::subject::{Release, Version};
use crate::study::trials::SafeSelections;
use crate::versions::OrProblem;

/// A fault may make a test so many times slower before it counts as a hang.
const SLOWDOWN: u32 = 10;
const LEAST_LIMIT: Duration = Duration::from_secs(2);

impl Study<'_> {
    /// Runs the tests that have not run yet. Those of a release run twice, and a fault's again if their result is new.
    pub fn observe(
        &self,
        store: &Store,
        built: &mut BuiltVersion,
        base: Option<(&Base, &SafeSelections)>,
        is_release: bool,
        jobs: usize,
    ) -> OrProblem<Vec<ObservedRun>> {
        let earlier = |test: &Test| base.and_then(|(base, _)| base.get(&test.name));
        for test in built.tests.iter_mut().filter(|_| !is_release) {
            let limit = |run: &Run| {
                Duration::from_micros(run.micros) * if run.outcome == Outcome::TimedOut { 0 } else { SLOWDOWN }
            };
            test.timeout = earlier(test).map(|(run, _)| limit(run).max(LEAST_LIMIT));
        }
        let (name, tests) = (&built.name, &built.tests);
        let reusable = |index: TestId| {
            let is_skipped =
                base.is_some_and(|(_, selections)| self.options.running.reuses && !selections.is_chosen(index)[0]);
            earlier(&tests[index]).filter(|&(_, is_unstable)| is_skipped && !is_unstable).map(|(run, _)| run)
        };
        let mut writer = store.writer(name, &[])?;
        for (index, run) in tests.keys().filter_map(|index| Some((index, reusable(index)?))) {
            writer.add_run(index.into(), &tests[index].name, run)?;
        }
        writer.content.commit()?;
        // Only a base's files are ever asked about.
        let options = RunOptions {
            jobs: (self.options.jobs.is_some() || jobs < self.jobs).then(|| NonZeroUsize::new(jobs)).flatten(),
            timeout: self.options.running.timeout,
            watches_files: is_release && self.subject.inputs.inputs.is_none(),
            ..RunOptions::default()
        };
        let runs = match self.run_missing(store, built, name, &Vec::from_iter(tests.keys()), &options) {
            Err(ref error) if let Some(RecorderError::NoProbes { program }) = error.cause() => {
                return Ok(Err(format!("no test ran code with probes, starting with `{program:.80}`")));
            }
            runs => IdVec::from(runs?),
        };
        let is_new = |index: TestId| {
            is_release || earlier(&tests[index]).is_none_or(|(old, _)| !self.subject.oracle.is_same(old, &runs[index]))
        };
        let doubted: Vec<TestId> = tests.keys().filter(|&index| reusable(index).is_none() && is_new(index)).collect();
        let again = self.run_missing(
            store,
            built,
            &second_recording(name),
            &doubted,
            // Forked runs share their addresses, which would hide a result that depends on those.
            &RunOptions { watches_files: false, forks: false, ..options },
        )?;
        let observed = |(index, run)| ObservedRun { run, is_unstable: false, is_reused: reusable(index).is_some() };
        let mut observed: IdVec<TestId, ObservedRun> = runs.into_iter_enumerated().map(observed).collect();
        for (index, again) in doubted.into_iter().zip(again) {
            observed[index].is_unstable = !self.subject.oracle.is_same(&observed[index].run, &again);
        }
        Ok(Ok(observed.raw))
    }

    /// Records a release with `values` probes. Gives the name of the recording, which does not exist if the release
    /// does not build with those probes.
    pub fn record_values(&self, store: &Store, release: &Release) -> Result<String> {
        let version = Version { name: format!("{} values", release.version.name), ..release.version.clone() };
        if store.tests_of(&version.name)?.len() == store.tests_of(&release.version.name)?.len() {
            return Ok(version.name);
        }
        let study = self.with_probes(Mode::Values)?;
        if let Ok(built) = study.build(&version, release, None)? {
            let options = RunOptions {
                jobs: self.options.jobs,
                timeout: self.options.running.timeout,
                watches_files: false,
                ..RunOptions::default()
            };
            study.run_missing(store, &built, &version.name, &Vec::from_iter(built.tests.keys()), &options)?;
        }
        Ok(version.name)
    }

    /// Runs those of the `wanted` tests that the recording lacks, and gives the run of each.
    fn run_missing(
        &self,
        store: &Store,
        built: &BuiltVersion,
        name: &str,
        wanted: &[TestId],
        options: &RunOptions,
    ) -> Result<Vec<Run>> {
        let stored: HashSet<String> = store.tests_of(name)?.into_iter().map(|test| test.name).collect();
        let missing: Vec<TestId> =
            wanted.iter().copied().filter(|&index| !stored.contains(&built.tests[index].name)).collect();
        if !missing.is_empty() {
            let mut writer = store.writer(name, &[])?;
            let (tests, settings) = ((&built.tests, &missing[..]), (options, &built.scope));
            spectrace_exec::recorder::record(tests, settings, (&mut writer, true), |_| {
                (self.progress)(StudyEvent::Ran)
            })?;
            interrupt::check()?;
            writer.finish(built.tests.iter().map(|test| test.name.as_str()))?;
        }
        let Some(recording) = store.recording_if_any(name)? else { return Ok(Vec::new()) };
        let damaged = || StoreError { folder: store.folder().into(), problem: StoreProblem::Damaged };
        wanted.iter().map(|&index| Ok(recording.run(&built.tests[index].name)?.ok_or_else(damaged)?)).collect()
    }
}
