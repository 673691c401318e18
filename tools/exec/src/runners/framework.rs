//! Defines what spectrace must know of a test framework to run a binary's cases apart.

use std::collections::HashMap;
use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::path::Path;

use spectrace_model::run::Verdict;

use crate::runners::tool::ToolOutput;
use crate::runners::{FilterKind, RunnerEntry, SuiteError};

/// Knows the flags and the output of one test framework.
pub trait Framework: Debug + Sync {
    /// Gives the kind of filter that [`Self::selector`] writes. No two frameworks have the same.
    fn filter_kind(&self) -> FilterKind;

    /// Gives a pattern that only its binaries match: a line of its help if it is linked in, or the symbol that
    /// registers a case if it is a shared library. Brackets in it keep spectrace's own binary from matching.
    fn signature(&self) -> &'static str;

    /// Lists the cases that the binary would run with these arguments.
    fn list(&self, entry: &RunnerEntry, arguments: &[String], run: Lister) -> Result<CaseList, SuiteError>;

    /// Gives the arguments that run just these cases, of which there must be one at least.
    fn selector(&self, names: &[&str]) -> Vec<String>;

    /// Says whether the output has the framework's summary, with a count above 0. A filter that matches nothing may
    /// exit with 0 too.
    fn has_summary(&self, output: &[u8]) -> bool;

    /// Gives the name of the case that the arguments ask for, if they plainly ask for just one.
    fn one_case(&self, _arguments: &[String]) -> Option<String> {
        None
    }

    /// Gives what stands in a case's name between its suite or module and the rest.
    fn class_separator(&self) -> Option<&'static str> {
        None
    }

    /// Says whether a process that ran one case, and exited with 0, has skipped it.
    fn is_skipped_in(&self, _output: &[u8]) -> bool {
        false
    }

    /// Says whether this exit status may mean that all that ran was skipped.
    fn may_skip_with(&self, _status: i32) -> bool {
        false
    }

    /// Says how many of its cases the binary itself would run at once.
    fn cases_at_once(&self, _entry: &RunnerEntry, _words: &[String]) -> NonZeroUsize {
        NonZeroUsize::MIN
    }

    /// Changes a whole command so that it writes a report of each case to `file`.
    fn with_report(&self, words: &[String], _wrapper_len: usize, _file: &Path) -> Vec<String> {
        words.into()
    }

    /// Reads each case's result, by its name, from the text of that file or from the command's output.
    fn parse_report(&self, _report: &str, _output: &[u8]) -> Option<HashMap<String, CaseResult>> {
        None
    }
}

/// Runs the binary with these arguments.
pub type Lister<'a> = &'a dyn Fn(&[String]) -> Result<ToolOutput, SuiteError>;

/// Lists what a framework's binary would run.
pub enum CaseList {
    Several {
        /// The arguments without their filter.
        base: Vec<String>,
        /// Each case's name, and the arguments that run it alone.
        cases: Vec<(String, Vec<String>)>,
    },
    /// The arguments would mean something else for a part than for the whole.
    Whole,
}

impl CaseList {
    /// Pairs each name with the framework's selector for it.
    pub fn several(framework: &impl Framework, base: Vec<String>, names: Vec<String>) -> Self {
        let cases = names.into_iter().map(|name| (name.clone(), framework.selector(&[&name])));
        Self::Several { base, cases: cases.collect() }
    }
}

/// Holds what a framework's report says of one case.
#[derive(Clone, Debug)]
pub struct CaseResult {
    pub verdict: Verdict,
    /// What the framework says about a failure.
    pub output: String,
}

/// Gives the text in and under an element of an XML report, a piece a line.
pub fn text_of(node: roxmltree::Node) -> String {
    let pieces = node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).map(str::trim);
    pieces.filter(|piece| !piece.is_empty()).map(|piece| format!("{piece}\n")).collect()
}
