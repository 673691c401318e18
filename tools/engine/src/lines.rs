//! Chooses a test that may print the line of a failed assertion or a panic, when that line has moved.

use spectrace_analyzer::changes::OutsideChange;
use spectrace_exec::runners::{Test, VerdictSource};
use spectrace_model::Result;
use spectrace_model::run::{Outcome, Run};

use crate::binary_diffs::BinaryDiff;
use crate::{ModelCache, Reason};

pub fn reason(models: &ModelCache, test: &Test, run: &Run, outlook: &BinaryDiff) -> Result<Option<Reason>> {
    if outlook.images.iter().all(|image| image.moved_lines.is_none()) {
        return Ok(None);
    }
    let execution = models.execution(run)?;
    let mut reason = None;
    for (image, compared) in outlook.images.iter().enumerate() {
        let Some(moved) = compared.moved_lines.as_ref().filter(|_| reason.is_none()) else { continue };
        let reached = moved.targets.reached_by(&execution, image)?;
        let outside =
            || Reason::Outside { binary: run.images[image].path.clone(), change: OutsideChange::AssertionLines };
        reason = (reached.first().map(|&id| Reason::Reaches { change: moved.targets.changes[id].clone(), total: 1 }))
            .or_else(|| moved.are_outside.then(outside));
    }
    if reason.is_none() || outlook.may_print_lines_unseen && !passed_by_status_alone(test, run) {
        return Ok(reason);
    }
    // A line can be handed from one image to another before it is printed.
    for (image, program) in execution.programs.iter().enumerate() {
        if program.shows_lines(&execution.reach(image)?) {
            return Ok(reason);
        }
    }
    Ok(None)
}

/// Whether the test is one program with probes that succeeded, so that nothing looked at what it printed.
fn passed_by_status_alone(test: &Test, run: &Run) -> bool {
    let is_alone = test.case.is_some() || run.images.iter().any(|image| test.command.starts(&image.path));
    is_alone && run.outcome == Outcome::Exit(0) && test.entry.verdict_source == VerdictSource::Status
}
