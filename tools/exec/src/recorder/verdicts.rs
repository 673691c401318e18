//! Gives the tests of a pass the verdicts of their runner.

use std::cell::RefCell;
use std::collections::BTreeMap;

use spectrace_model::run::{Doubt, Verdict};
use spectrace_model::{Result, TestId};

use crate::recorder::job::JobResult;
use crate::recorder::session::Session;
use crate::recorder::{FinishedTest, Purpose, RunnerResult};
use crate::runners::{EntryId, RunnerCommand, RunnerPass, VerdictSource};

impl Session<'_, '_> {
    /// Revises the pending results of a pass by what its runner reported.
    pub fn judge(&mut self, runner: &RunnerCommand, mut pass: RunnerPass, is_retry: bool) -> Result<RunnerResult> {
        let has_succeeded = pass.has_succeeded();
        if !has_succeeded && !pass.has_tests {
            return Err(pass.failure(runner, self.purpose != Purpose::Fixed).into());
        }
        let mut is_explained = !pass.report.unstarted.is_empty();
        self.fail_unstarted(&mut pass)?;

        let mut entries: BTreeMap<EntryId, Vec<TestId>> = BTreeMap::new();
        for &test_id in self.pass_state.ended.keys() {
            entries.entry(self.registry.tests[test_id].entry.id).or_default().push(test_id);
        }
        for (id, test_ids) in &entries {
            let reported = pass.report.verdicts.get(&id.index).copied();
            self.judge_entry(test_ids, reported, has_succeeded)?;
        }
        for (test_id, failure) in std::mem::take(&mut self.pass_state.earlier_failures) {
            let Some(last) = self.pending.get_mut(&test_id) else { continue };
            if last.verdict == Verdict::Failed && self.pass_state.ended[&test_id] != Verdict::Failed {
                // The runner repeated it, and counts the attempt that failed.
                *last = FinishedTest { is_flaky: true, ..failure };
            } else if failure.is_judged && !is_retry {
                // It ran again only because another test needs it, and a failure stands.
                self.revise(test_id, Verdict::Failed)?;
                self.pending.insert(test_id, failure);
            } else if last.verdict != Verdict::Failed {
                // The next command may allow no second try.
                self.distrust(test_id, Doubt::Flaky)?;
            }
        }
        let ran = entries.into_values().flatten().collect::<Vec<_>>();
        ran.iter().for_each(|test_id| _ = self.pending.entry(*test_id).and_modify(|it| it.is_judged = true));
        is_explained |= ran.iter().any(|test_id| self.pending[test_id].verdict == Verdict::Failed);

        let mut runner_result =
            RunnerResult { has_tests: pass.has_tests, reached_all_tests: pass.reached_all_tests, failure: None };
        if !has_succeeded && !is_explained {
            // The fault may be in any of them, and must not be skipped next time.
            ran.into_iter().try_for_each(|test_id| self.distrust(test_id, Doubt::Unjudged))?;
            runner_result.failure = Some(FinishedTest::failure(pass.outcome, Vec::from(pass.tail).join("\n").into()));
        }
        Ok(runner_result)
    }

    /// Revises the verdicts of one entry's tests that ran.
    fn judge_entry(&mut self, test_ids: &[TestId], reported: Option<Verdict>, has_succeeded: bool) -> Result<()> {
        let any_failed = test_ids.iter().any(|test_id| self.pass_state.ended[test_id] == Verdict::Failed);
        for &test_id in test_ids {
            let (test, own) = (&self.registry.tests[test_id], self.pass_state.ended[&test_id]);
            let (is_split, verdict_source) = (test.split_from().is_some(), test.entry.verdict_source);
            let verdict = match reported {
                _ if self.hit_own_timeout(test_id) || test.why_unstartable().is_some() && own == Verdict::Failed => {
                    Verdict::Failed
                }
                // An entry that fails for more than its cases' statuses fails them all.
                Some(Verdict::Failed) if !any_failed => Verdict::Failed,
                _ if is_split => own,
                Some(Verdict::Passed) if own == Verdict::Skipped => own,
                Some(verdict) => verdict,
                None if has_succeeded && (own == Verdict::Failed || verdict_source == VerdictSource::Whole) => {
                    Verdict::Passed
                }
                None if has_succeeded || verdict_source == VerdictSource::Status => own,
                None => Verdict::Failed,
            };
            self.revise(test_id, verdict)?;
            // Beside a case that failed, the output of another may have failed the entry too.
            if is_split && verdict_source != VerdictSource::Status && any_failed && verdict != Verdict::Failed {
                self.distrust(test_id, Doubt::Unjudged)?;
            }
        }
        Ok(())
    }

    /// Fails the tests that the runner could not start, and those that were chosen and that it left out.
    fn fail_unstarted(&mut self, pass: &mut RunnerPass) -> Result<()> {
        let mut unstarted = BTreeMap::new();
        for test in std::mem::take(&mut pass.report.unstarted) {
            let known = self.registry.of_entry(test.entry.id).to_vec();
            let test_ids = if known.is_empty() { self.registry.update(vec![test]) } else { known };
            let counts = |test_id: &TestId| self.purpose != Purpose::Fixed || self.pass_state.due.contains(test_id);
            let why = "its runner could not start it, for want of its program, a file or a fixture";
            unstarted.extend(test_ids.into_iter().filter(counts).map(|test_id| (test_id, why)));
        }
        let Self { pass_state, registry, purpose, .. } = &*self;
        let was_due = |test_id: &&TestId| match purpose {
            Purpose::Fixed => true,
            _ => pass.has_succeeded() && !pass_state.launched.contains(test_id) && !registry.gone.contains(test_id),
        };
        for &test_id in pass_state.due.iter().filter(|test_id| !pass_state.ended.contains_key(test_id)).filter(was_due)
        {
            unstarted.entry(test_id).or_insert("its runner listed it, and then did not start it");
        }
        for (test_id, why) in unstarted {
            let (result, content) = (JobResult::unstarted(why), RefCell::new(Vec::new()));
            let (test, send) = (&self.registry.tests[test_id], |piece| content.borrow_mut().push(piece));
            pass.report.verdicts.insert(test.entry.id.index, Verdict::Failed);
            let run = self.context.recorder.bare_run(test, &result, Some(Doubt::Unrecordable), &send);
            content.take().into_iter().try_for_each(|piece| self.run_writer.add_content(piece))?;
            self.end(FinishedTest { is_unstarted: true, ..FinishedTest::new(test_id, result, Verdict::Failed) }, run)?;
        }
        Ok(())
    }

    /// Adds a doubt to a test's run. The test keeps its verdict, and is not skipped next time.
    fn distrust(&mut self, test_id: TestId, doubt: Doubt) -> Result<()> {
        self.pending.entry(test_id).and_modify(|finished| _ = finished.doubt.get_or_insert(doubt.clone()));
        let name = &self.registry.tests[test_id].name;
        Ok(self.run_writer.amend(test_id, name, |run| _ = run.doubt.get_or_insert(doubt))?)
    }
}
