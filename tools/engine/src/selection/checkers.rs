//! Answers the questions of the decision that need files or processes.

use std::path::Path;

use spectrace_analyzer::RunError;
use spectrace_analyzer::selection::{BinaryDiff, OtherChanges, Reason};
use spectrace_exec::inputs::InputChecker;
use spectrace_exec::runners::{SingleCaseCheck, Test, doctest_image_name};
use spectrace_model::run::Run;
use spectrace_model::{InputChange, Result};
use spectrace_store::Recording;

use super::doctests;
use crate::ModelCache;
use crate::selection::imports::Imports;
use crate::selection::producers::FileProducers;
use crate::selection::unreached::ChangeTracker;

/// The checks that read the project as it is now, and remember their answers for the next test.
pub struct Checkers<'a> {
    pub inputs: InputChecker<'a>,
    pub imports: Imports<'a>,
    pub single_case: SingleCaseCheck,
    pub producers: FileProducers,
    pub changes: ChangeTracker,
}

/// Applies the [`Checkers`] to one test.
pub struct TestChecks<'a, 'b> {
    pub checkers: &'b mut Checkers<'a>,
    pub models: &'a ModelCache<'a>,
    pub root: &'a Path,
    /// The recording that has the run, unless that is held in memory.
    pub recording: Option<Recording<'a>>,
    pub test: &'b Test,
    pub run: &'b Run,
    pub diff: &'b BinaryDiff,
    /// The test is a doctest, and a binary with probes besides its own has changed.
    pub runs_changed_binary: bool,
}

impl OtherChanges for TestChecks<'_, '_> {
    fn changed_input(&mut self) -> Result<Option<InputChange>> {
        let Self { run, models, .. } = *self;
        let code_may_read = |name: &str| match models.execution(run)?.may_read_variable(name) {
            Err(RunError::NoSuchProbe) => Ok(true),
            answer => Ok(answer?),
        };
        self.checkers.inputs.change(self.test, run, models.store, &code_may_read)
    }

    fn lost_output(&mut self) -> Result<Option<Reason>> {
        let (Checkers { inputs, producers, .. }, Some(recording)) = (&mut *self.checkers, self.recording) else {
            return Ok(None);
        };
        producers.reason((self.models.store, recording), &self.test.name, inputs.lost_outputs(self.run))
    }

    /// A case is safe from the list only in the process that was started for it.
    fn runs_one_case(&mut self, binary: &str) -> bool {
        let Self { test, run, diff, .. } = *self;
        let programs = diff.images.iter().filter(|image| !image.comparison.old.image.is_library);
        // Catch2 fails a binary whose cases all skip.
        let may_fail_alone = test.case.as_ref().is_some_and(|case| case.is_bare_skip(run.verdict, run.outcome));
        !may_fail_alone
            && !self.checkers.inputs.was_restarted(run, binary.as_ref())
            && (programs.count() == 1 || test.command.starts(binary))
            && self.checkers.single_case.is_one_case(test)
    }

    fn broken_link(&mut self) -> Option<Reason> {
        self.checkers.imports.reason(self.run, self.diff, self.checkers.inputs.programs(self.run))
    }

    fn changed_doctest(&mut self) -> Result<Option<Reason>> {
        let Self { test, run, root, models, .. } = *self;
        let Some(doctest) = &test.entry.doctest else { return Ok(None) };
        if self.runs_changed_binary {
            return Ok(Some(Reason::NoBinary("runs another binary with probes, which has changed".into())));
        }
        let own = doctest_image_name(&test.name);
        let Some(image) = run.images.iter().position(|image| image.path == own) else { return Ok(None) };
        let reached = doctests::reached((models.store, models, root), doctest, (run, image))?;
        let functions = reached.iter().map(|(body, _)| (doctests::relative(body, root), body.lines.clone()));
        self.checkers.changes.reached_by_doctests.extend(functions);
        Ok(doctests::reason(&reached, root))
    }
}
