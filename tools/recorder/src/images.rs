//! Ties what the collector saw to the models of the binaries that a test loaded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use spectrace_collector::{FileStamp, Harvest};
use spectrace_image::{ImageError, Loaded, Problem};
use spectrace_model::run::{Digest, Doubt, ImageRun, Sequence};

pub struct Images {
    root: PathBuf,
    /// The images that have been announced.
    known: Mutex<HashMap<(PathBuf, FileStamp), Digest>>,
}

/// The parts of a run that come from its probes.
#[derive(Debug, PartialEq)]
pub struct Resolved {
    pub images: Vec<ImageRun>,
    pub sequences: Vec<Sequence>,
    pub doubt: Option<Doubt>,
}

impl Images {
    pub fn new(root: PathBuf) -> Self {
        Self { root, known: Mutex::default() }
    }

    /// Puts a harvest in an order that does not depend on scheduling. Each image is given to `announce` once, before
    /// any call, on any thread, returns its digest.
    pub fn resolve(&self, harvest: Harvest, mut announce: impl FnMut(Loaded)) -> Result<Resolved, ImageError> {
        let loaded_count = harvest.images.len();
        let mut readable = Vec::new();
        for (old_index, loaded) in harvest.images.into_iter().enumerate() {
            let Some(path) = self.relative(&loaded.path).to_str().map(String::from) else { continue };
            let Some(model) = self.digest((loaded.path.clone(), loaded.stamp), &mut announce)? else { continue };
            let words = loaded.words.into_values().collect();
            readable.push((old_index as u32, ImageRun { path, model, words, is_cut_off: loaded.is_cut_off }));
        }
        readable.sort_by(|(_, a), (_, b)| (&a.path, a.model).cmp(&(&b.path, b.model)));
        let (old_indices, images): (Vec<u32>, Vec<ImageRun>) = readable.into_iter().unzip();

        // A sequence cannot be decoded without all of its images.
        let new_indices: HashMap<u32, u32> = old_indices.into_iter().zip(0..).collect();
        let reindex = |mut sequence: Sequence| {
            for (_, image) in &mut sequence.bases {
                *image = *new_indices.get(image)?;
            }
            Some(sequence)
        };
        let mut sequences: Vec<Sequence> = harvest.sequences.into_iter().filter_map(reindex).collect();
        sequences.sort();

        let doubt = harvest
            .doubt
            .or((images.len() < loaded_count).then_some(Doubt::UnreadableImage))
            .or(images.is_empty().then_some(Doubt::NoProbes));
        Ok(Resolved { images, sequences, doubt })
    }

    /// Gives `None` if the file is no longer the one that the test loaded, or cannot be read.
    pub fn digest(
        &self,
        key: (PathBuf, FileStamp),
        announce: &mut impl FnMut(Loaded),
    ) -> Result<Option<Digest>, ImageError> {
        let (path, stamp) = (&key.0, key.1);
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&digest) = known.get(&key) {
            return Ok(Some(digest));
        }
        let is_unchanged = || spectrace_image::stamp(path).is_ok_and(|now| now == stamp);
        match spectrace_image::read(path, &self.root) {
            Ok(loaded) if loaded.stamp == stamp => {
                let digest = loaded.image.digest();
                announce(loaded);
                known.insert(key, digest);
                Ok(Some(digest))
            }
            Err(ImageError { problem: problem @ (Problem::Model(_) | Problem::Truncated), .. }) if is_unchanged() => {
                Err(ImageError { path: self.relative(path).into(), problem })
            }
            _ => Ok(None),
        }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}
