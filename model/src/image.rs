//! What an executable or a shared library was linked from. The field order is the stored format: see docs/formats.md.

use serde::{Deserialize, Serialize};

use crate::Fingerprint;
use crate::digest::Digest;

/// An executable or a shared library, as its modules and what the linker did with them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The project's root when the image was read, so that paths under it compare equal in another checkout.
    pub root: String,
    /// The modules with probes, in the order in which the linker took them.
    pub modules: Vec<LinkedModule>,
    pub is_library: bool,
    /// The libraries that it names, and where it looks for them.
    pub dependencies: Vec<String>,
    /// The names that other images can look up in it, in order. See [`crate::names::fingerprint`].
    pub exports: Vec<Fingerprint>,
    pub link: Link,
    /// An image from a store of format 1 has none.
    pub loading: Option<LoadRequirements>,
    /// A wrapper saw that no linked code without probes reads the environment, [known libraries](crate::variables) aside.
    pub plain_code_ignores_variables: bool,
}

/// What can keep an image from loading, or a thread from starting, before any of its code has run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadRequirements {
    /// A hash of the file's kind, its loader, its stack and its dynamic flags.
    pub settings: Fingerprint,
    /// For each of [`Image::exports`], a fingerprint of its kind, visibility and version.
    pub export_kinds: Vec<Fingerprint>,
    /// A hash of each name that it asks the loader for, with its version and how it is bound, in order.
    pub imports: Vec<Fingerprint>,
    /// The names that it needs, and that no library had when it was linked, in order.
    pub unresolved: Vec<Fingerprint>,
    /// What each thread gets of its thread-local variables.
    pub thread_bytes: u64,
    /// The size of the variables that start as zeros, which take memory and no room in the file.
    pub zeroed_bytes: u64,
}

/// What went into the image besides its modules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Link {
    Seen(LinkFacts),
    /// No wrapper ran the linker, so any difference in the loaded bytes, which this stands for, may be in plain code.
    Unseen(Fingerprint),
    /// The loaded bytes, which this stands for, are no longer those that the linker wrote.
    Edited(Fingerprint),
}

impl Default for Link {
    fn default() -> Self {
        Link::Seen(LinkFacts::default())
    }
}

/// What a wrapper saw the linker take.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkFacts {
    pub flags: Fingerprint,
    /// A hash of the objects without probes and the linker's scripts.
    pub plain_code: Fingerprint,
    /// Which of the modules' definitions that code or a shared library refers to, and which data that code takes from
    /// libraries, in order. `None` stands for all.
    pub used_from_outside: Option<Vec<Fingerprint>>,
}

/// One module's place in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedModule {
    /// The digest of the module's [`crate::record::ModelRecord::payload`].
    pub digest: Digest,
    /// Where the module's slots start, in bytes from the start of the image's.
    pub slots_offset: u32,
}

impl Image {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("an image has no sequence of unknown length")
    }

    /// Decodes an image of any store format so far.
    pub fn decode(bytes: &[u8]) -> postcard::Result<Self> {
        // Format 1 ends before the last two fields, and a zero is `None` or `false`. After a whole image none is read.
        postcard::from_bytes(&[bytes, &[0, 0]].concat())
    }

    /// Gives the digest by which [`crate::run::ImageRun::model`] names this image.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.encode())
    }
}
