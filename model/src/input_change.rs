//! Why a test's inputs choose it.

use std::fmt;

use serde::Serialize;

use crate::inputs::Unwatched;

/// A difference in something other than code that a test depended on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "input", rename_all = "kebab-case")]
pub enum InputChange {
    /// The command, the working directory, a variable that the runner sets or a property.
    Definition {
        part: String,
        difference: InputDifference,
    },
    Variable {
        name: String,
        difference: InputDifference,
    },
    File {
        path: String,
        difference: InputDifference,
    },
    /// The names in a folder.
    Listing {
        path: String,
    },
    /// A file that the test writes to without emptying it.
    Appended {
        path: String,
    },
    /// A port or the like that was free.
    Endpoint {
        name: String,
    },
    /// A file that the `inputs` setting matches.
    Declared {
        path: String,
        difference: InputDifference,
    },
    /// The recording left out files that now count.
    NoLongerIgnored {
        glob: String,
    },
    Unwatched {
        why: Unwatched,
    },
}

/// How an input differs from what the test saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum InputDifference {
    Added,
    Changed,
    Removed,
}

impl InputChange {
    /// Describes the change in a few words, under which a summary can count tests.
    pub fn cause(&self) -> String {
        match self {
            Self::Definition { part, difference } => format!("the test's {part} {difference}"),
            Self::Variable { name, difference } => format!("the variable {name} {difference}"),
            Self::File { path, difference } | Self::Declared { path, difference } => format!("{path} {difference}"),
            Self::Listing { path } => format!("the entries of {path} changed"),
            Self::Appended { path } => format!("the size of {path} changed (`ignore` it if it is only a log)"),
            Self::Endpoint { name } => format!("{name} is now in use"),
            Self::NoLongerIgnored { glob } => format!("`{glob}` is no longer ignored"),
            Self::Unwatched { why } => format!("{} are unknown because {why}", unknown(why)),
        }
    }
}

impl fmt::Display for InputChange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Definition { part, difference } => write!(formatter, "its {part} {difference}"),
            Self::Variable { name, difference } => {
                write!(formatter, "it inherits the variable {name}, which {difference}")
            }
            Self::File { path, difference: InputDifference::Added } => {
                write!(formatter, "it looked for {path}, which now exists")
            }
            Self::File { path, difference } => write!(formatter, "it used {path}, which {difference}"),
            Self::Listing { path } => write!(formatter, "it listed {path}, whose entries changed"),
            Self::Appended { path } => {
                write!(formatter, "it appends to {path}, whose size changed (`ignore` it if it is only a log)")
            }
            Self::Endpoint { name } => write!(formatter, "it found {name} free, which is now in use"),
            Self::Declared { path, difference } => write!(formatter, "the declared input {path} {difference}"),
            Self::NoLongerIgnored { glob } => write!(formatter, "it was recorded while `{glob}` was ignored"),
            Self::Unwatched { why } => write!(formatter, "its {} are unknown because {why}", unknown(why)),
        }
    }
}

fn unknown(why: &Unwatched) -> &'static str {
    if why.is_about_files() { "files" } else { "inputs" }
}

impl InputDifference {
    /// Compares two states of an input, where `None` is absence. Gives `None` if they are equal.
    pub fn between<T: PartialEq>(old: Option<T>, new: Option<T>) -> Option<Self> {
        match (old, new) {
            (old, new) if old == new => None,
            (None, _) => Some(Self::Added),
            (_, None) => Some(Self::Removed),
            _ => Some(Self::Changed),
        }
    }
}

impl fmt::Display for InputDifference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Added => "is new",
            Self::Changed => "changed",
            Self::Removed => "is gone",
        })
    }
}
