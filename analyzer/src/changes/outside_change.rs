//! A difference that lies outside the graphs, and the words for it.

use serde::Serialize;
use spectrace_model::Fingerprint;

use super::Abbreviation;
use crate::Location;

/// A difference that no edge can place, and that therefore chooses every test of the image.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[serde(tag = "change", content = "name", rename_all = "kebab-case")]
pub enum OutsideChange {
    #[error("the test was recorded by an older spectrace, whose fingerprints differ, so it runs once more")]
    OlderRecording,
    #[error("the compiler of {0} changed")]
    Compiler(String),
    #[error("the compiler's flags for {0} changed")]
    Flags(String),
    #[error("the linker's flags changed")]
    LinkFlags,
    #[error("linked code without probes changed")]
    PlainCode,
    #[error("the binary changed, and no wrapper saw what was linked into it")]
    UnseenLink,
    #[error("the binary changed, and it was edited after it was linked")]
    EditedBinary,
    #[error("what the binary asks of the loader changed")]
    LoaderSettings,
    #[error("the size of its thread-local variables changed")]
    ThreadSize,
    #[error("the size of its variables changed by a megabyte or more")]
    MemorySize,
    #[error("the names that it needs, and that nothing defines, changed")]
    Imports,
    #[error("it now needs {0}, which a file that it is loaded with lacks")]
    MissingImport(String),
    #[error("the list of shared libraries changed")]
    Libraries,
    #[error("the {0} changed")]
    Gathered(String),
    #[error("{}", self.describe(Abbreviation::FULL))]
    Initializer { variable: Option<String>, location: Location },
    #[error("{}", self.describe(Abbreviation::FULL))]
    Registration(Location),
    #[error("the framework's list of tests changed, and some tests depend on the others")]
    DependentTests,
    #[error("{0} is new or changed, and code without probes can use it")]
    UsedFromOutside(String),
    #[error("the names that the binary exports changed")]
    Exports,
    #[error("the framework's list of tests changed, and this test may run more than one case of it")]
    TestList,
    #[error("line numbers that the test may print have moved")]
    AssertionLines,
}

impl OutsideChange {
    /// Puts the change in words, with its names and paths shortened.
    pub(crate) fn describe(&self, brief: Abbreviation) -> String {
        match self {
            Self::Initializer { variable: Some(name), location } => {
                format!("the initializer of {}{} changed", brief.name(name), brief.aside(location))
            }
            Self::Initializer { location, .. } => format!("a static initializer{} changed", brief.aside(location)),
            Self::Registration(at) => format!("the way in which a test is registered changed{}", brief.aside(at)),
            Self::Compiler(unit) => Self::Compiler(brief.path(unit)).to_string(),
            Self::Flags(unit) => Self::Flags(brief.path(unit)).to_string(),
            Self::MissingImport(name) => Self::MissingImport(brief.name(name)).to_string(),
            Self::UsedFromOutside(name) => Self::UsedFromOutside(brief.name(name)).to_string(),
            _ => self.to_string(),
        }
    }
}

/// A changed variable or table that other images can use.
#[derive(Clone)]
pub struct ExportedData {
    /// See [`spectrace_model::names::fingerprint`].
    pub name: Fingerprint,
    pub source_name: String,
}

impl ExportedData {
    /// Gives the change for a test in which no probe would show a use of the data.
    pub fn as_outside(&self) -> OutsideChange {
        OutsideChange::UsedFromOutside(self.source_name.clone())
    }
}
