//! Ties what the collector saw to the models of the binaries that a test loaded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use spectrace_collector::{CounterSnapshot, FileStamp};
use spectrace_model::run::{Digest, Doubt, ImageRun, Sequence};
use spectrace_toolchain::image::{ImageError, ImageFile, ImageProblem};

/// Reads each binary's model once, for all threads.
pub struct ImageCache {
    root: PathBuf,
    /// Each image has a lock of its own, so that reading one holds up nobody who needs another.
    known: Mutex<HashMap<Key, Arc<Slot>>>,
}

type Key = (PathBuf, FileStamp);
/// Has the digest once the image has been announced.
type Slot = Mutex<Option<Digest>>;

/// Holds the parts of a run that come from its probes.
#[derive(Debug, PartialEq)]
pub struct ProbeData {
    pub images: Vec<ImageRun>,
    pub sequences: Vec<Sequence>,
    pub doubt: Option<Doubt>,
}

impl ImageCache {
    pub fn new(root: PathBuf) -> Self {
        Self { root, known: Mutex::default() }
    }

    /// Gives a snapshot's images their digests, and an order that does not depend on scheduling. Each image is given to
    /// `announce` once, before any call, on any thread, returns its digest.
    pub fn resolve(
        &self,
        snapshot: CounterSnapshot,
        mut announce: impl FnMut(ImageFile),
    ) -> Result<ProbeData, ImageError> {
        let loaded_count = snapshot.images.len();
        let mut readable = Vec::new();
        for (old_index, loaded) in snapshot.images.into_iter().enumerate() {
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
        let mut sequences: Vec<Sequence> = snapshot.sequences.into_iter().filter_map(reindex).collect();
        sequences.sort();

        let doubt = snapshot
            .doubt
            .or((images.len() < loaded_count).then_some(Doubt::UnreadableImage))
            .or(images.is_empty().then_some(Doubt::NoProbes));
        Ok(ProbeData { images, sequences, doubt })
    }

    /// Gives the digest of an image's model, or `None` if the file is no longer the one that the test loaded, or cannot
    /// be read.
    pub fn digest(&self, key: Key, announce: &mut impl FnMut(ImageFile)) -> Result<Option<Digest>, ImageError> {
        self.fill(&key, &mut self.slot(&key).lock().unwrap_or_else(PoisonError::into_inner), announce)
    }

    /// Announces the image while a test runs, and so never waits for another thread that is doing the same. A fault
    /// in the image shows again in [`Self::resolve`].
    pub fn read_ahead(&self, key: Key, announce: &mut impl FnMut(ImageFile)) {
        if let Ok(mut known) = self.slot(&key).try_lock() {
            let _ = self.fill(&key, &mut known, announce);
        }
    }

    fn slot(&self, key: &Key) -> Arc<Slot> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_default().clone()
    }

    fn fill(
        &self,
        &(ref path, stamp): &Key,
        known: &mut Option<Digest>,
        announce: &mut impl FnMut(ImageFile),
    ) -> Result<Option<Digest>, ImageError> {
        if known.is_some() {
            return Ok(*known);
        }
        let is_unchanged = || spectrace_toolchain::image::stamp(path).is_ok_and(|now| now == stamp);
        match spectrace_toolchain::image::read(path, &self.root) {
            Ok(loaded) if loaded.stamp == stamp => {
                let digest = loaded.image.digest();
                announce(loaded);
                *known = Some(digest);
                Ok(*known)
            }
            // A binary of an earlier release has no model that can be used, and its test keeps its verdict.
            Err(error) if error.is_absence() => Ok(None),
            Err(ImageError { problem: problem @ (ImageProblem::Model(_) | ImageProblem::Truncated), .. })
                if is_unchanged() =>
            {
                Err(ImageError { path: self.relative(path).into(), problem })
            }
            _ => Ok(None),
        }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::sync::mpsc;
    use std::time::Duration;
    use std::{fs, thread};

    use spectrace_model::{Module, record};

    use super::*;

    const PROGRAM: &str = r#".globl _start; _start: ret
        .section spectrace_slots,"aw",@nobits; 1: .zero 8
        .section spectrace_model,"aR"; .balign 8; .incbin "model", 0, 8; .quad 1b - .; .incbin "model", 16"#;

    #[test]
    fn a_thread_that_announces_an_image_holds_up_no_other() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("model"), record::encode(&Module::default())).unwrap();
        fs::write(folder.path().join("a.s"), PROGRAM).unwrap();
        let script = "clang-22 -fuse-ld=lld -nostdlib -static a.s -o one && cp one other";
        assert!(Command::new("sh").args(["-c", script]).current_dir(&folder).status().unwrap().success());
        let key =
            |name| (folder.path().join(name), spectrace_toolchain::image::stamp(&folder.path().join(name)).unwrap());

        let (images, (done, wait)) = (ImageCache::new(folder.path().into()), mpsc::channel());
        thread::scope(|scope| {
            let mut announce = |_| {
                scope.spawn(|| {
                    images.read_ahead(key("one"), &mut |_| panic!("announced twice"));
                    done.send(images.digest(key("other"), &mut drop).unwrap().is_some()).unwrap();
                });
                // The limit only turns a hang into a failure.
                assert_eq!(wait.recv_timeout(Duration::from_secs(60)), Ok(true));
            };
            assert!(images.digest(key("one"), &mut announce).unwrap().is_some());
        });
    }
}
