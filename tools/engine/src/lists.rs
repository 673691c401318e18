//! Chooses a test that may run a framework's whole list of cases, when that list has changed.

use std::path::Path;

use spectrace_analyzer::changes::OutsideChange;
use spectrace_exec::inputs::InputChecker;
use spectrace_exec::runners::{SingleCaseCheck, Test};
use spectrace_model::run::{Outcome, Run, Verdict};

use crate::Reason;
use crate::binary_diffs::{BinaryDiff, ImageDiff};

/// A case is safe from the list only in the process that was started for it.
pub fn reason(
    test: &Test,
    run: &Run,
    outlook: &BinaryDiff,
    inputs: &InputChecker,
    single_case: &mut SingleCaseCheck,
) -> Option<Reason> {
    let is_library = |image: &ImageDiff| image.comparison.old.image.is_library;
    let has_one_program = || outlook.images.iter().filter(|image| !is_library(image)).count() == 1;
    // Catch2 fails a binary whose cases all skip.
    let may_fail_alone = run.verdict == Verdict::Skipped
        && test
            .case
            .as_ref()
            .is_some_and(|case| matches!(run.outcome, Outcome::Exit(status) if case.may_be_skipped_by(status)));
    let mut runs_one_case = |path: &Path| {
        !may_fail_alone
            && !inputs.was_restarted(run, path)
            && (has_one_program() || test.command.starts(path))
            && single_case.is_one_case(test)
    };
    let mut images = run.images.iter().zip(&outlook.images);
    let (image, _) =
        images.find(|(image, compared)| compared.has_other_tests && !runs_one_case(image.path.as_ref()))?;
    Some(Reason::Outside { binary: image.path.clone(), change: OutsideChange::TestList })
}
