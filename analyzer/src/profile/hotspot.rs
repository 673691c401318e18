//! The entries of a profile. Their field names are those of the JSON output.

use serde::Serialize;

use crate::Location;

/// A function, a path, a block or a branch that ran.
#[derive(Clone, Debug, Serialize)]
pub struct Hotspot {
    pub function: String,
    #[serde(flatten)]
    pub location: Location,
    #[serde(flatten)]
    pub weight: Weight,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Weight>,
    #[serde(flatten)]
    pub detail: HotspotDetail,
}

/// How often something ran, and how much work that was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Weight {
    pub count: u64,
    /// Instructions of the IR before optimization, over all `count` times. Those of callees are not included.
    pub instructions: u64,
}

/// The kind of a hotspot, with what only that kind has.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum HotspotDetail {
    Function {
        callers: Vec<Caller>,
    },
    Path {
        lines: Vec<ProfileLine>,
    },
    /// In place of paths, in a function with `branch` probes.
    Block {
        lines: Vec<ProfileLine>,
    },
    Branch {
        #[serde(rename = "ways")]
        outcomes: Vec<BranchOutcome>,
    },
}

impl HotspotDetail {
    pub fn kind(&self) -> &'static str {
        match self {
            HotspotDetail::Function { .. } => "function",
            HotspotDetail::Path { .. } => "path",
            HotspotDetail::Block { .. } => "block",
            HotspotDetail::Branch { .. } => "branch",
        }
    }
}

/// A line that calls a function directly, and how often it did.
#[derive(Clone, Debug, Serialize)]
pub struct Caller {
    pub function: String,
    #[serde(flatten)]
    pub location: Location,
    pub count: u64,
}

/// A line that a path or a block runs.
#[derive(Clone, Debug, Serialize)]
pub struct ProfileLine {
    #[serde(flatten)]
    pub location: Location,
    /// The outcomes that the path takes at the line's branches.
    #[serde(rename = "ways")]
    pub outcomes: Vec<BranchOutcome>,
}

/// One edge out of a branch, and how often it was taken.
#[derive(Clone, Debug, Serialize)]
pub struct BranchOutcome {
    pub label: String,
    /// On all paths.
    pub count: u64,
    /// The part of its branch's runs that had this outcome.
    pub bias: f64,
}
