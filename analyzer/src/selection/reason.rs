//! Why a test is chosen.

use std::fmt;

use spectrace_model::run::{Doubt, Outcome};
use spectrace_model::{InputChange, Unrecordable};

use crate::changes::{Change, ChangeKind, OutsideChange, fit};
use crate::selection::Technique;

/// The columns that a cause may take.
const CAUSE_WIDTH: usize = 110;

/// Why a test must run. Its text follows the test's name.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    New,
    AlwaysRun,
    Unrecordable(Unrecordable),
    Doubtful(Doubt),
    /// A binary that the test ran is gone, or has lost its probes. The message says which.
    NoBinary(String),
    Outside {
        binary: String,
        change: OutsideChange,
    },
    /// The first of the changes that the test reached, and how many there are.
    Reaches {
        change: Change,
        total: usize,
    },
    Input(InputChange),
    /// It uses what this other chosen test leaves behind.
    Needs(String),
    /// It makes a file that is gone, and that another test uses.
    Supplies {
        path: String,
        user: String,
    },
    LastResult(Outcome),
    /// No change affects it, but to run it again costs less than to keep comparing the build on which it last ran.
    OldBuild,
    Technique(Technique),
}

impl Reason {
    /// Names the kind of reason for machine-readable output.
    pub fn code(&self) -> &'static str {
        match self {
            Reason::New => "new",
            Reason::AlwaysRun => "always",
            Reason::Doubtful(_) | Reason::Unrecordable(_) => "doubt",
            Reason::Input(_) => "input",
            Reason::Needs(_) | Reason::Supplies { .. } => "fixture",
            Reason::NoBinary(_) | Reason::Outside { .. } => "binary",
            Reason::Reaches { .. } => "code",
            Reason::LastResult(_) => "last-result",
            Reason::OldBuild => "old-build",
            Reason::Technique(_) => "technique",
        }
    }

    /// Names the data that has changed or, for a literal, its function.
    pub(crate) fn changed_data(&self) -> Option<&str> {
        match self {
            Reason::Reaches { change: Change { is_in_data: true, kind, source_name, .. }, .. } => match kind {
                ChangeKind::Referent { name, .. } => Some(name),
                ChangeKind::Code => source_name.as_deref(),
                _ => None,
            },
            Reason::Outside { change: OutsideChange::UsedFromOutside(name), .. } => Some(name),
            _ => None,
        }
    }

    /// Describes what many tests' reasons have in common, so that a summary can count them.
    pub fn cause(&self) -> String {
        match self {
            Reason::Reaches { change, .. } => format!("reaches {}", change.cause()),
            Reason::Outside { binary, change } => {
                fit(CAUSE_WIDTH, |brief| format!("runs {}: {}", brief.path(binary), change.describe(brief)))
            }
            Reason::Input(change) => change.cause(),
            Reason::LastResult(Outcome::Exit(_) | Outcome::Signal(_)) => "failed last time".into(),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::New => formatter.write_str("has no recording"),
            Reason::AlwaysRun => formatter.write_str("is on the always-run list"),
            Reason::Doubtful(doubt) => write!(formatter, "has no sound recording: {doubt}"),
            Reason::Unrecordable(why) => write!(formatter, "always runs: {why}"),
            Reason::Input(change) => change.fmt(formatter),
            Reason::Needs(test) => write!(formatter, "needs {test}, which is chosen"),
            Reason::Supplies { path, user } => write!(formatter, "makes {path}, which is gone and which {user} uses"),
            Reason::NoBinary(message) => formatter.write_str(&message.replace('\n', ". ")),
            Reason::Outside { binary, change } => write!(formatter, "runs {binary}: {change}"),
            Reason::Reaches { change, total: 1 } => write!(formatter, "reaches {change}"),
            Reason::Reaches { change, total } => write!(formatter, "reaches {change}, and {} more", total - 1),
            Reason::LastResult(Outcome::TimedOut) => formatter.write_str("timed out last time"),
            Reason::LastResult(outcome) => write!(formatter, "failed last time ({outcome})"),
            Reason::OldBuild => {
                formatter.write_str("is unaffected, but quicker to run than to compare with its old build")
            }
            Reason::Technique(technique) => write!(formatter, "is taken by the technique `{technique}`"),
        }
    }
}
