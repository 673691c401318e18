//! What a test depended on besides code with probes. The field order is the stored format: see docs/formats.md.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::run::Digest;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// Of the test's command, working directory and properties.
    pub definition: Digest,
    /// Names a [`Surroundings`].
    pub surroundings: Digest,
    /// Each names a [`FileSet`].
    pub files: Vec<Digest>,
    /// Why `files` may lack some, if it may.
    pub unwatched: Option<Unwatched>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum Unwatched {
    #[error("watching was off")]
    Off,
    #[error("the system refused the seccomp filter")]
    Refused,
    #[error("the test ended otherwise when it was watched")]
    Disturbed,
    #[error("a process used files in a way that cannot be followed")]
    Hidden,
    #[error("the fixture left a process running")]
    Outlived,
}

/// What many runs have in common, and so is stored once by digest.
pub trait SharedInputs: Serialize + DeserializeOwned {
    fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("inputs have no sequence of unknown length")
    }
}

/// What is the same for all tests that are recorded together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Surroundings {
    /// A one-way hash of each inherited variable's value, or zeros if the variable was ignored.
    pub variables: BTreeMap<String, Digest>,
    /// The globs of the files that were left out.
    pub ignored: Vec<String>,
    /// The files that the user's `inputs` globs matched, if the user gave that setting.
    pub declared: Option<BTreeMap<PathBytes, State>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSet(pub Vec<FileInput>);

impl SharedInputs for Surroundings {}
impl SharedInputs for FileSet {}

/// Relative to the project's root, if the file is under it. It need not be UTF-8.
pub type PathBytes = Vec<u8>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileInput {
    pub path: PathBytes,
    pub aspect: Aspect,
    /// As it was when the test first looked.
    pub state: State,
    /// As the test left it, if that differs only by what the test created.
    pub left: Option<State>,
}

/// How much of a file a test could learn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Aspect {
    /// What `stat` tells.
    Status,
    /// What `lstat` and `readlink` tell.
    LinkStatus,
    Content,
    /// The names in a folder.
    Listing,
    /// Only which file the path leads to, because that binary is compared by its model.
    Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Absent,
    /// Looking at it fails with this error number.
    Unreachable(i32),
    /// `mode` has the kind and the permissions. `detail` covers the rest of the [`Aspect`].
    Present {
        mode: u32,
        detail: Digest,
    },
}
