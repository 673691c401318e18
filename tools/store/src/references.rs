//! Finds the content that runs name.

use std::collections::HashSet;

use spectrace_model::run::{Digest, Run};

use crate::content::{ContentTable, FRAMES, IMAGES, INPUTS, MODULES};
use crate::{Store, StoreError};

/// The images, modules, frames and inputs that some runs refer to.
#[derive(Default)]
pub struct ReferencedContent(HashSet<(ContentTable, Digest)>);

impl ReferencedContent {
    /// Notes all that a run refers to, and gives the part that no earlier run did.
    pub fn add(&mut self, store: &Store, run: &Run) -> Result<Vec<(ContentTable, Digest)>, StoreError> {
        let mut named = Vec::new();
        for image in run.images.iter().filter(|image| !self.has(IMAGES, image.model)) {
            named.extend(store.image(image.model)?.modules.iter().map(|module| (MODULES, module.digest)));
            named.push((IMAGES, image.model));
        }
        named.extend(run.sequences.iter().flat_map(|sequence| &sequence.frames).map(|&frame| (FRAMES, frame)));
        named.extend(run.inputs.files.iter().chain([&run.inputs.environment]).map(|&inputs| (INPUTS, inputs)));
        named.retain(|&content| self.0.insert(content));
        Ok(named)
    }

    pub fn has(&self, table: ContentTable, digest: Digest) -> bool {
        self.0.contains(&(table, digest))
    }
}
