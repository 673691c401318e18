//! Decides whether one test must run. A test is skipped only if every question below finds nothing.

use spectrace_model::run::{Doubt, Run, Verdict};
use spectrace_model::{InputChange, Result, Unrecordable};

use super::{BinaryDiff, ReachedChanges, Reason};
use crate::changes::OutsideChange;
use crate::{Execution, RunError};

/// What is to become of a test.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Decision {
    #[default]
    Skip,
    Run(Reason),
}

/// What the suite and the user's settings say about a test.
#[derive(Clone, Copy, Default)]
pub struct TestFacts {
    pub unrecordable: Option<Unrecordable>,
    pub always_runs: bool,
    /// A failure last time is no reason by itself, as under `--changed-only`.
    pub ignores_last_result: bool,
    /// The test is a single binary that passed by its exit status alone, so nothing looked at what it printed.
    pub passed_by_status_alone: bool,
}

/// A test's last run, and how its binaries have changed since.
pub struct Evidence<'a> {
    pub run: &'a Run,
    pub diff: &'a BinaryDiff,
    /// The run with its models, and what [`BinaryDiff::reached_by`] found. Neither is needed if `diff` has no images.
    pub code: Option<(&'a Execution<'a>, Result<ReachedChanges, RunError>)>,
}

/// The questions about a test that only files or processes can answer. Each costs time, so it is asked only if nothing
/// has chosen the test yet.
pub trait OtherChanges {
    /// Finds a change in its definition, its environment or the files that it used.
    fn changed_input(&mut self) -> Result<Option<InputChange>>;

    /// Finds a file that it makes, that is gone, and that another test uses.
    fn lost_output(&mut self) -> Result<Option<Reason>>;

    /// Says whether it starts this binary for just one case, so that the binary's list of cases cannot matter.
    fn runs_one_case(&mut self, binary: &str) -> bool;

    /// Finds a symbol that a rebuilt binary now imports or exports, and that the files which it loads do not match.
    fn broken_link(&mut self) -> Option<Reason>;

    /// Finds a change in the source that it ran, if it is a doctest.
    fn changed_doctest(&mut self) -> Result<Option<Reason>>;
}

/// Gives the first reason to run a test that has a recording. One that has none runs as [`Reason::New`].
pub fn decide(
    test: TestFacts,
    Evidence { run, diff, code }: Evidence,
    other: &mut impl OtherChanges,
) -> Result<Decision> {
    let has_failed = run.verdict == Verdict::Failed;
    macro_rules! run_if {
        ($reason:expr) => {
            if let Some(reason) = $reason {
                return Ok(Decision::Run(reason));
            }
        };
    }

    run_if!(test.unrecordable.map(Reason::Unrecordable));
    run_if!(run.doubt.clone().map(Reason::Doubtful));
    run_if!(diff.reason.clone());
    if let Some((execution, reached)) = code {
        run_if!(match reached.and_then(|reached| changed_code(test, execution, diff, &reached)) {
            Err(RunError::NoSuchProbe) => Some(Reason::Doubtful(Doubt::Overwritten)),
            reason => reason?,
        });
    }
    run_if!(other.changed_input()?.map(Reason::Input));
    run_if!(other.lost_output()?);
    let with_other_list =
        diff.images.iter().find(|image| image.has_other_case_list && !other.runs_one_case(&image.path));
    run_if!(with_other_list.map(|image| image.outside(OutsideChange::TestList)));
    run_if!(other.broken_link());
    run_if!((has_failed && !test.ignores_last_result).then_some(Reason::LastResult(run.outcome)));
    run_if!(diff.reason_for_failures.clone().filter(|_| has_failed));
    run_if!(test.always_runs.then_some(Reason::AlwaysRun));
    run_if!(other.changed_doctest()?);
    Ok(Decision::Skip)
}

fn changed_code(
    test: TestFacts,
    execution: &Execution,
    diff: &BinaryDiff,
    reached: &ReachedChanges,
) -> Result<Option<Reason>, RunError> {
    let Some(&(image, first)) = reached.first() else { return moved_line(test, execution, diff) };
    Ok(Some(Reason::Reaches { change: diff.images[image].targets.changes[first].clone(), total: reached.len() }))
}

/// Chooses a test that may print the line of a failed assertion or a panic, when that line has moved.
fn moved_line(test: TestFacts, execution: &Execution, diff: &BinaryDiff) -> Result<Option<Reason>, RunError> {
    let mut reason = None;
    for (index, image) in diff.images.iter().enumerate() {
        let Some(moved) = image.moved_lines.as_ref().filter(|_| reason.is_none()) else { continue };
        let reached = moved.targets.reached_by(execution, index)?;
        reason = (reached.first().map(|&id| Reason::Reaches { change: moved.targets.changes[id].clone(), total: 1 }))
            .or_else(|| moved.are_outside.then(|| image.outside(OutsideChange::AssertionLines)));
    }
    if reason.is_none() || diff.may_print_lines_unseen && !test.passed_by_status_alone {
        return Ok(reason);
    }
    // A line can be handed from one image to another before it is printed.
    for (index, program) in execution.programs.iter().enumerate() {
        if program.shows_lines(&execution.reach(index)?) {
            return Ok(reason);
        }
    }
    Ok(None)
}

impl Decision {
    pub fn reason(&self) -> Option<&Reason> {
        match self {
            Self::Skip => None,
            Self::Run(reason) => Some(reason),
        }
    }
}

#[cfg(test)]
mod tests {
    use spectrace_model::run::{Digest, Outcome};

    use super::*;

    /// Has a changed folder or nothing to tell, and counts the questions.
    struct Answers(bool, usize);

    impl Answers {
        fn nothing<T>(&mut self) -> Option<T> {
            self.1 += 1;
            None
        }
    }

    fn listing() -> InputChange {
        InputChange::Listing { path: "data".into() }
    }

    impl OtherChanges for Answers {
        fn changed_input(&mut self) -> Result<Option<InputChange>> {
            Ok(self.nothing().or(self.0.then(listing)))
        }

        fn lost_output(&mut self) -> Result<Option<Reason>> {
            Ok(self.nothing())
        }

        fn runs_one_case(&mut self, _: &str) -> bool {
            unreachable!("no binary has changed")
        }

        fn broken_link(&mut self) -> Option<Reason> {
            self.nothing()
        }

        fn changed_doctest(&mut self) -> Result<Option<Reason>> {
            Ok(self.nothing())
        }
    }

    #[test]
    fn the_first_reason_stands_and_no_later_question_is_asked() {
        let (images, sequences, inputs, doubt) = Default::default();
        let (outcome, verdict, output) = (Outcome::Exit(0), Verdict::Passed, Digest::of(b""));
        let passed = Run { outcome, verdict, output, micros: 0, images, sequences, inputs, doubt };
        let failed = Run { outcome: Outcome::Exit(1), verdict: Verdict::Failed, ..passed.clone() };
        let doubtful = Run { doubt: Some(Doubt::Flaky), ..passed.clone() };
        let (same, gone) = (BinaryDiff::default(), BinaryDiff::without_binary("gone".into()));
        let plain = TestFacts::default();
        let cases = [
            (plain, (&passed, &same), false, Decision::Skip, 4),
            (plain, (&doubtful, &gone), true, Decision::Run(Reason::Doubtful(Doubt::Flaky)), 0),
            (plain, (&passed, &gone), true, Decision::Run(Reason::NoBinary("gone".into())), 0),
            (plain, (&failed, &same), true, Decision::Run(Reason::Input(listing())), 1),
            (plain, (&failed, &same), false, Decision::Run(Reason::LastResult(Outcome::Exit(1))), 3),
            (TestFacts { ignores_last_result: true, ..plain }, (&failed, &same), false, Decision::Skip, 4),
            (TestFacts { always_runs: true, ..plain }, (&passed, &same), false, Decision::Run(Reason::AlwaysRun), 3),
        ];
        for (facts, (run, diff), has_changed_input, expected, questions) in cases {
            let mut answers = Answers(has_changed_input, 0);
            let evidence = Evidence { run, diff, code: None };
            assert_eq!((decide(facts, evidence, &mut answers).unwrap(), answers.1), (expected, questions));
        }
    }
}
