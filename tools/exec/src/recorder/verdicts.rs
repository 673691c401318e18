//! Gives the tests of a pass the verdicts of their runner.

use std::cell::RefCell;
use std::collections::BTreeMap;

use spectrace_model::Result;
use spectrace_model::run::{Doubt, Outcome, Verdict};

use crate::recorder::job::JobResult;
use crate::recorder::session::Session;
use crate::recorder::{FinishedTest, Observer, Purpose, RunnerResult};
use crate::runners::{EntryId, RunnerCommand, RunnerPass, VerdictSource};

impl<O: Observer> Session<'_, '_, O> {
    pub fn judge(&mut self, runner: &RunnerCommand, mut pass: RunnerPass, is_retry: bool) -> Result<RunnerResult> {
        let has_succeeded = pass.status.success();
        if !has_succeeded && !pass.has_tests {
            return Err(pass.failure(runner, self.purpose != Purpose::Fixed).into());
        }
        let mut is_explained = !pass.report.unstarted.is_empty();
        self.fail_unstarted(&mut pass)?;

        let mut entries: BTreeMap<EntryId, Vec<usize>> = BTreeMap::new();
        for &index in self.pass_state.ended.keys() {
            entries.entry(self.registry.tests[index].entry.id).or_default().push(index);
        }
        for (id, indices) in &entries {
            let reported = pass.report.verdicts.get(&id.index).copied();
            self.judge_entry(indices, reported, has_succeeded)?;
        }
        for (index, failure) in std::mem::take(&mut self.pass_state.earlier_failures) {
            let Some(last) = self.pending.get_mut(&index) else { continue };
            if last.verdict == Verdict::Failed && self.pass_state.ended[&index] != Verdict::Failed {
                // The runner repeated it, and counts the attempt that failed.
                *last = FinishedTest { is_flaky: true, ..failure };
            } else if failure.is_judged && !is_retry {
                // It ran again only because another test needs it, and a failure stands.
                self.revise(index, Verdict::Failed)?;
                self.pending.insert(index, failure);
            } else if last.verdict != Verdict::Failed {
                // The next command may allow no second try.
                self.distrust(index, Doubt::Flaky)?;
            }
        }
        let ran = entries.into_values().flatten().collect::<Vec<_>>();
        ran.iter().for_each(|index| _ = self.pending.entry(*index).and_modify(|it| it.is_judged = true));
        is_explained |= ran.iter().any(|index| self.pending[index].verdict == Verdict::Failed);

        let mut end = RunnerResult { has_tests: pass.has_tests, is_thorough: pass.is_thorough, failure: None };
        if !has_succeeded && !is_explained {
            // The fault may be in any of them, and must not be skipped next time.
            ran.into_iter().try_for_each(|index| self.distrust(index, Doubt::Unjudged))?;
            let outcome = pass.status.code().map_or_else(|| Outcome::Signal(signal_of(&pass)), Outcome::Exit);
            end.failure = Some(FinishedTest::failure(outcome, Vec::from(pass.tail).join("\n").into()));
        }
        Ok(end)
    }

    /// `indices` are the entry's tests that ran.
    fn judge_entry(&mut self, indices: &[usize], reported: Option<Verdict>, has_succeeded: bool) -> Result<()> {
        let any_failed = indices.iter().any(|index| self.pass_state.ended[index] == Verdict::Failed);
        for &index in indices {
            let (test, own, finished) =
                (&self.registry.tests[index], self.pass_state.ended[&index], &self.pending[&index]);
            let limit = self.shared.options.timeout_for(test);
            let is_overdue = finished.outcome == Outcome::TimedOut && finished.time >= limit;
            let (is_split, verdict_source) = (test.split_from().is_some(), test.entry.verdict_source);
            let verdict = match reported {
                _ if is_overdue || test.why_unstartable().is_some() && own == Verdict::Failed => Verdict::Failed,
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
            self.revise(index, verdict)?;
            // Beside a case that failed, the output of another may have failed the entry too.
            if is_split && verdict_source != VerdictSource::Status && any_failed && verdict != Verdict::Failed {
                self.distrust(index, Doubt::Unjudged)?;
            }
        }
        Ok(())
    }

    /// Fails the tests that the runner could not start, and those that were chosen and that it left out.
    fn fail_unstarted(&mut self, pass: &mut RunnerPass) -> Result<()> {
        let mut unstarted = BTreeMap::new();
        for test in std::mem::take(&mut pass.report.unstarted) {
            let known = self.registry.of_entry(test.entry.id).to_vec();
            let indices = if known.is_empty() { self.registry.update(vec![test]) } else { known };
            let counts = |index: &usize| self.purpose != Purpose::Fixed || self.pass_state.due.contains(index);
            let why = "its runner could not start it, for want of its program, a file or a fixture";
            unstarted.extend(indices.into_iter().filter(counts).map(|index| (index, why)));
        }
        let Self { pass_state, registry, purpose, .. } = &*self;
        let was_due = |index: &&usize| match purpose {
            Purpose::Fixed => true,
            _ => pass.status.success() && !pass_state.launched.contains(index) && !registry.gone.contains(index),
        };
        for &index in pass_state.due.iter().filter(|index| !pass_state.ended.contains_key(index)).filter(was_due) {
            unstarted.entry(index).or_insert("its runner listed it, and then did not start it");
        }
        for (index, why) in unstarted {
            let (ended, content) = (JobResult::unstarted(why), RefCell::new(Vec::new()));
            let (test, send) = (&self.registry.tests[index], |message| content.borrow_mut().push(message));
            pass.report.verdicts.insert(test.entry.id.index, Verdict::Failed);
            let run = self.shared.recording.bare_run(test, &ended, Some(Doubt::Unrecordable), &send);
            content.take().into_iter().try_for_each(|message| self.run_writer.add_content(message))?;
            self.end(
                FinishedTest { is_unstarted: true, ..FinishedTest::new(index, ended, Verdict::Failed) },
                Some(run),
            )?;
        }
        Ok(())
    }

    /// The test keeps its verdict, and is not skipped next time.
    fn distrust(&mut self, index: usize, doubt: Doubt) -> Result<()> {
        self.pending.entry(index).and_modify(|finished| _ = finished.doubt.get_or_insert(doubt.clone()));
        let name = &self.registry.tests[index].name;
        Ok(self.run_writer.amend(index, name, |run| _ = run.doubt.get_or_insert(doubt))?)
    }
}

fn signal_of(pass: &RunnerPass) -> i32 {
    std::os::unix::process::ExitStatusExt::signal(&pass.status).unwrap_or(libc::SIGKILL)
}
