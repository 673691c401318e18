//! `spectrace select` and `why`: choose tests, and run none.

use spectrace_analyzer::selection::Selection;
use spectrace_exec::runners::TestList;
use spectrace_model::Result;
use spectrace_store::Store;

use crate::{LastRuns, ProgressFn, ProjectConfig, SelectionOptions};

/// Lists the project's tests, and decides for each whether it must run.
pub fn run(project: &ProjectConfig, options: SelectionOptions, progress: ProgressFn) -> Result<(TestList, Selection)> {
    let store = Store::open(&project.store)?;
    let recording = store.recording(&project.recording)?;
    let tests = project.list_tests(&project.resolve_suites(progress)?, progress)?;
    let scope = project.scope()?;
    options.warn_if_unsafe(progress);
    let selection = crate::select_tests(&store, LastRuns::Stored(recording), (&tests, &scope), options)?;
    Ok((tests, selection))
}
