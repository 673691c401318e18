//! `spectrace select` and `why`: choose tests, and run none.

use spectrace_analyzer::selection::{Selection, Technique};
use spectrace_exec::inputs::InputScope;
use spectrace_exec::runners::TestList;
use spectrace_model::Result;
use spectrace_store::Store;

use crate::{LastRuns, Progress, ProgressEvent, Project, SelectionOptions};

/// The technique of selection, as the user has set it.
#[derive(Clone, Copy)]
pub struct SelectOptions {
    pub technique: Technique,
    /// For `random`.
    pub seed: u64,
    /// Leaves out the tests whose only reason is their last result.
    pub changed_only: bool,
}

impl SelectOptions {
    pub(crate) fn within<'a>(self, scope: &'a InputScope, progress: Progress) -> SelectionOptions<'a> {
        let Self { technique, seed, changed_only } = self;
        if !technique.is_safe() {
            progress(ProgressEvent::Note(&format!(
                "warning: `{technique}` is not safe: it can skip a test that fails"
            )));
        }
        SelectionOptions { scope, technique, seed, changed_only }
    }
}

/// Lists the project's tests, and decides for each whether it must run.
pub fn run(project: &Project, options: SelectOptions, progress: Progress) -> Result<(TestList, Selection)> {
    let store = Store::open(&project.store)?;
    let recording = store.recording(&project.recording)?;
    let tests = project.list_tests(&project.resolve_suites(progress)?, progress)?;
    let scope = project.scope()?;
    let selection = crate::select(&store, LastRuns::Stored(recording), &tests, &options.within(&scope, progress))?;
    Ok((tests, selection))
}
