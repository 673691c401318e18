//! How a workflow tells its caller what it is doing, since it prints nothing itself.

use spectrace_analyzer::selection::Selection;
use spectrace_exec::recorder::RunEvent;

/// Takes each event as it happens, on the thread that called the workflow.
pub type ProgressFn<'a> = &'a mut dyn FnMut(ProgressEvent);

/// Something that the user may want to see before the workflow ends.
pub enum ProgressEvent<'a> {
    /// A line for standard error.
    Note(&'a str),
    /// The tests have been chosen.
    Selected(&'a Selection),
    /// Tests start to run. A runner may bring more than are `planned`.
    Started {
        activity: &'a str,
        planned: usize,
    },
    Run(RunEvent<'a>),
    /// No more tests run until the next start.
    Stopped,
}
