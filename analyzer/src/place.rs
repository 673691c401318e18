//! Names a place in a program's source, for every report of branches and paths.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

/// A line of source. The path is relative to the project's root, if the file is under it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location {
    pub file: String,
    /// From 1, or 0 where the compiler gave none.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => formatter.write_str(&self.file),
            line => write!(formatter, "{}:{line}", self.file),
        }
    }
}

/// A line, a branch or a path, as a person finds it in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place<Label = String> {
    /// The line itself, the line of a branch's decision, or the line at which a path starts.
    #[serde(flatten)]
    pub location: Location,
    pub function: Arc<str>,
    /// A branch's outcome, or those of a path's branches. A line has an empty one.
    pub label: Label,
}
