//! Compares the binaries that a test ran with those now on disk.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_analyzer::Program;
use spectrace_analyzer::changes::{Comparison, changed_imports};
use spectrace_analyzer::selection::{BinaryDiff, ImageDiff, Technique};
use spectrace_model::run::{Digest, ImageRun};
use spectrace_model::{Fingerprint, Result};
use spectrace_toolchain::image::{self, FileStamp, ImageError, ImageFile};

use crate::ModelCache;
use crate::selection::room::Room;

struct Binary {
    loaded: ImageFile,
    digest: Digest,
    program: OnceCell<Arc<Program>>,
}

type Build = (String, Digest);

/// Reads each binary once, and compares it once with each build on which a test last ran.
pub struct BinaryDiffs<'a> {
    models: &'a ModelCache<'a>,
    root: &'a Path,
    technique: Technique,
    /// With the message for those that are gone or have no probes.
    binaries: FxHashMap<String, Result<Rc<Binary>, String>>,
    /// The stamp that each binary had when it was read.
    stamps: FxHashMap<String, Option<FileStamp>>,
    /// By the old build, and the names of the data that it takes from other images and that has changed there.
    compared: FxHashMap<(Build, Vec<Fingerprint>), Rc<ImageDiff>>,
    diffs: FxHashMap<Vec<Build>, Rc<BinaryDiff>>,
    room: Room<Vec<Build>>,
}

impl<'a> BinaryDiffs<'a> {
    pub fn new(models: &'a ModelCache<'a>, root: &'a Path, technique: Technique) -> Self {
        let (binaries, stamps, compared, diffs) = Default::default();
        Self { models, root, technique, binaries, stamps, compared, diffs, room: Room::new() }
    }

    /// Compares a run's builds with the binaries on disk. Gives `None` if there is no room for more builds until
    /// [`Self::make_room`].
    pub fn of(&mut self, images: &[ImageRun]) -> Result<Option<Rc<BinaryDiff>>> {
        let builds: Vec<Build> = images.iter().map(|image| (image.path.clone(), image.model)).collect();
        if let Some(known) = self.diffs.get(&builds) {
            return Ok(Some(known.clone()));
        }
        if !self.room.admits(&builds, self.models.load()) {
            return Ok(None);
        }
        let diff = Rc::new(self.diff_builds(&builds)?);
        self.diffs.insert(builds, diff.clone());
        Ok(Some(diff))
    }

    /// Forgets all if one of these binaries has been built again since it was read, and says whether it did.
    pub fn forget_if_rebuilt(&mut self, images: &[ImageRun]) -> bool {
        let is_rebuilt = |image: &ImageRun| {
            let then = self.stamps.get(&image.path);
            then.is_some_and(|then| *then != image::stamp(&self.root.join(&image.path)).ok())
        };
        images.iter().any(is_rebuilt).then(|| self.evict_all()).is_some()
    }

    /// Gives the digest of a binary that has been read.
    pub fn digest_of(&self, path: &str) -> Option<Digest> {
        Some(self.binaries.get(path)?.as_ref().ok()?.digest)
    }

    pub fn make_room(&mut self) {
        self.room.forget(self.diffs.drain().map(|(builds, _)| builds));
        self.evict_all();
    }

    fn evict_all(&mut self) {
        self.compared.clear();
        self.diffs.clear();
        self.binaries.clear();
        self.stamps.clear();
        self.models.forget_stored();
    }

    fn diff_builds(&mut self, builds: &[Build]) -> Result<BinaryDiff> {
        let mut binaries = Vec::new();
        for (path, _) in builds {
            match self.binary(path)? {
                Ok(binary) => binaries.push(binary),
                Err(message) => {
                    return Ok(BinaryDiff::without_binary(message));
                }
            }
        }
        if builds.iter().zip(&binaries).all(|((_, recorded), binary)| *recorded == binary.digest) {
            return Ok(BinaryDiff::default());
        }
        let images = builds.iter().zip(&binaries).map(|(build, binary)| self.compare(build, binary));
        let images: Vec<Rc<ImageDiff>> = images.collect::<Result<_>>()?;
        let loaded = Vec::from_iter(images.iter().map(|image| &image.comparison));
        let with_imports = |(build, image): (&Build, &Rc<ImageDiff>)| match changed_imports(&image.comparison, &loaded)
        {
            names if names.is_empty() => image.clone(),
            names => {
                let compare = |(_, names): &(Build, Vec<Fingerprint>)| {
                    let comparison = image.comparison.with_changed_imports(names.clone());
                    Rc::new(ImageDiff::new(image.path.clone(), comparison, self.technique))
                };
                self.compared.entry((build.clone(), names)).or_insert_with_key(compare).clone()
            }
        };
        Ok(BinaryDiff::new(builds.iter().zip(&images).map(with_imports).collect()))
    }

    fn binary(&mut self, path: &str) -> Result<Result<Rc<Binary>, String>, ImageError> {
        if !self.binaries.contains_key(path) {
            self.stamps.insert(path.into(), image::stamp(&self.root.join(path)).ok());
            let read = image::read(&self.root.join(path), self.root);
            let binary = match read.map_err(|error| ImageError { path: path.into(), ..error }) {
                Ok(loaded) => Ok(Rc::new(Binary { digest: loaded.image.digest(), loaded, program: OnceCell::new() })),
                Err(error) if error.is_absence() => Err(error.to_string()),
                Err(error) => return Err(error),
            };
            self.binaries.insert(path.into(), binary);
        }
        Ok(self.binaries[path].clone())
    }

    fn compare(&mut self, build: &Build, binary: &Binary) -> Result<Rc<ImageDiff>> {
        let key = (build.clone(), Vec::new());
        if let Some(known) = self.compared.get(&key) {
            return Ok(known.clone());
        }
        let old = self.models.stored(build.1)?;
        let new = match binary.program.get() {
            Some(known) => known.clone(),
            None if binary.digest == build.1 => old.clone(),
            None => self.models.link(build.0.as_ref(), &binary.loaded)?,
        };
        binary.program.get_or_init(|| new.clone());
        let compared = Rc::new(ImageDiff::new(build.0.clone(), Comparison::new(old, new), self.technique));
        self.compared.insert(key, compared.clone());
        Ok(compared)
    }
}
