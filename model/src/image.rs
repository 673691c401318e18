//! What an executable or a shared library was linked from. The field order is the stored format: see docs/formats.md.

use serde::{Deserialize, Serialize};

use crate::run::Digest;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The project's root when the image was read, so that paths under it compare equal in another checkout.
    pub root: String,
    /// In the order in which the linker took them.
    pub modules: Vec<LinkedModule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedModule {
    /// Of the module's [`crate::record::Record::payload`].
    pub digest: Digest,
    /// Where the module's slots start, in bytes from the start of the image's.
    pub slots_offset: u32,
}

impl Image {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("an image has no sequence of unknown length")
    }

    /// What [`crate::run::ImageRun::model`] calls this image.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.encode())
    }
}
