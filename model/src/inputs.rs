//! What a test depended on besides code with probes. The field order is the stored format: see docs/formats.md.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;

/// All that one run depended on, as the digests of parts that are stored apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// The digest of the test's command, working directory and properties.
    pub definition: Digest,
    /// Names a [`SharedEnvironment`].
    pub environment: Digest,
    /// Each names a [`FileSet`].
    pub files: Vec<Digest>,
    /// Why `files` may be incomplete, if it may.
    pub unwatched: Option<Unwatched>,
}

/// Why a test's inputs could not all be observed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum Unwatched {
    #[error("watching was off")]
    Off,
    #[error("the system refused the seccomp filter (allow it, or list what the tests read in `inputs`)")]
    Refused,
    #[error("it failed, and then ran again without the watcher (if it passes only so, list what it reads in `inputs`)")]
    Disturbed,
    #[error("a process used files in a way that cannot be followed (list what the test reads in `inputs`)")]
    Hidden,
    #[error("the test left a process running (have each test stop the servers that it starts)")]
    Outlived,
    /// Has the call's name, or its number if it is newer than spectrace.
    #[error("a process made the system call {0}, which cannot be followed (list what the test reads in `inputs`)")]
    SystemCall(String),
    /// Has the name of a socket, pipe, device or process, as `ignore` would match it.
    #[error("the test used {0}, which is served from outside it (start the server in the test, or `ignore` that name)")]
    Outsider(String),
    #[error("the test read descriptor {0}, a pipe or socket that spectrace inherited (give it a file instead)")]
    InheritedStream(i32),
    #[error("the test runs {0}, which gains no privilege while it is watched (list what the test reads in `inputs`)")]
    Privileged(String),
}

impl Unwatched {
    /// Whether only files are unknown, so that the user's list of `inputs` can make up for it.
    pub fn is_about_files(&self) -> bool {
        !matches!(self, Self::Outlived | Self::Outsider(_) | Self::InheritedStream(_))
    }
}

/// A part of [`Inputs`] that many runs have in common, and that is stored once by digest.
pub trait SharedInputs: Serialize + DeserializeOwned {
    fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("inputs have no sequence of unknown length")
    }
}

/// The inputs that are the same for all tests that are recorded together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedEnvironment {
    /// A one-way hash of each inherited variable's value, or zeros if the variable was ignored.
    pub variables: BTreeMap<String, Digest>,
    /// The globs of the files that were left out.
    pub ignored: Vec<String>,
    /// The files that the user's `inputs` globs matched, if the user gave that setting.
    pub declared: Option<BTreeMap<PathBytes, FileState>>,
}

/// Some of the files that a test used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSet(pub Vec<FileInput>);

impl SharedInputs for SharedEnvironment {}
impl SharedInputs for FileSet {}

/// A path, relative to the project's root if the file is under it. It need not be UTF-8.
pub type PathBytes = Vec<u8>;

/// One aspect of one file that a test used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileInput {
    pub path: PathBytes,
    pub aspect: FileAspect,
    /// As it was when the test first looked.
    pub state: FileState,
    /// As the test left it, if its next run would do the same with that.
    pub left: Option<FileState>,
}

/// How much of a file a test could learn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FileAspect {
    /// What `stat` tells, with the content in place of the size and times that programs take for it.
    Status,
    /// The same for `lstat`.
    LinkStatus,
    Content,
    /// The names in a folder.
    Listing,
    /// Only which file the path leads to, because that binary is compared by its model.
    Identity,
    /// What `access`, `readlink` and `unlink` tell: the kind, the permissions and a link's target.
    Presence,
    /// What a descriptor that is only for writing tells.
    Size,
    /// What stands in the way of writing the file anew. An absent file is like one that may be read and written, and
    /// not executed.
    Obstacle,
    /// The extended attributes.
    Attributes,
    /// No file: the path is the name of a local port, abstract socket or IPC key that nobody held.
    Endpoint,
    /// No file: the path is an entry of the list of variables that differ between jobs, and the test names it.
    Variable,
    /// Nothing to compare: it notes that the test may depend on this binary's list of cases, as it does if it started
    /// the binary more than once.
    Restart,
    /// No file: the path names a part of the test's definition, so that a change in that can be named.
    Definition,
    /// No file: the path has the lines of a function in a crate that a doctest uses, and the state covers its tokens.
    Body,
    /// Nothing to compare: the test made this file, and left it where a later test may use it.
    Output,
    /// Nothing to compare: this is a [known library](crate::variables). A run lists those only if it had no other code
    /// without probes that can read the environment.
    KnownLibrary,
}

/// What was found at a path, as far as one [`FileAspect`] tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileState {
    Absent,
    /// Looking at it fails with this error number.
    Unreachable(i32),
    /// `mode` has the kind and the permissions. `detail` covers the rest of the [`FileAspect`].
    Present {
        mode: u32,
        detail: Digest,
    },
}
