//! Compares the binaries that a test ran with those now on disk.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_analyzer::Program;
use spectrace_analyzer::changes::{ChangeId, Comparison, NameChanges, OutsideChange, changed_lookup};
use spectrace_analyzer::selection::{MovedLines, TargetEdges, Technique};
use spectrace_model::run::{Digest, ImageRun};
use spectrace_model::{IdVec, Result};
use spectrace_toolchain::image::{FileStamp, ImageError, ImageFile};

use crate::{ModelCache, Reason};

/// What holds for every test that ran one set of binaries.
#[derive(Default)]
pub struct BinaryDiff {
    /// Chooses all of them.
    pub reason: Option<Reason>,
    /// Chooses those that failed.
    pub reason_for_failures: Option<Reason>,
    /// A framework may print lines though no probe shows it.
    pub may_print_lines_unseen: bool,
    /// One for each image, unless no binary changed or all tests are chosen.
    pub images: Vec<Rc<ImageDiff>>,
}

pub struct ImageDiff {
    pub comparison: Comparison,
    pub targets: TargetEdges,
    pub names: NameChanges,
    /// A framework's list of cases has changed.
    pub has_other_tests: bool,
    /// The changes for a run that shows the lines of failures, unless there are none.
    pub moved_lines: Option<MovedLines>,
    /// Each change's number among those of all images.
    pub numbers: OnceCell<IdVec<ChangeId, usize>>,
}

struct Binary {
    loaded: ImageFile,
    digest: Digest,
    program: OnceCell<Arc<Program>>,
}

type Build = (String, Digest);

pub struct BinaryDiffs<'a> {
    models: &'a ModelCache<'a>,
    root: &'a Path,
    technique: Technique,
    /// With the message for those that are gone or have no probes.
    binaries: FxHashMap<String, Result<Rc<Binary>, String>>,
    /// Of each of those when it was read.
    stamps: FxHashMap<String, Option<FileStamp>>,
    compared: FxHashMap<Build, Rc<ImageDiff>>,
    outlooks: FxHashMap<Vec<Build>, Rc<BinaryDiff>>,
}

impl<'a> BinaryDiffs<'a> {
    pub fn new(models: &'a ModelCache<'a>, root: &'a Path, technique: Technique) -> Self {
        let (binaries, stamps, compared, outlooks) = Default::default();
        Self { models, root, technique, binaries, stamps, compared, outlooks }
    }

    /// Gives `None` if there is no room for more builds until [`Self::make_room`].
    pub fn of(&mut self, images: &[ImageRun]) -> Result<Option<Rc<BinaryDiff>>> {
        let builds: Vec<Build> = images.iter().map(|image| (image.path.clone(), image.model)).collect();
        if let Some(known) = self.outlooks.get(&builds) {
            return Ok(Some(known.clone()));
        }
        if self.models.is_full() {
            return Ok(None);
        }
        let outlook = Rc::new(self.look_at(&builds)?);
        self.outlooks.insert(builds, outlook.clone());
        Ok(Some(outlook))
    }

    /// Forgets all if one of these binaries has been built again since it was read, and says whether it did.
    pub fn forget_if_rebuilt(&mut self, images: &[ImageRun]) -> bool {
        let is_rebuilt = |image: &ImageRun| {
            let then = self.stamps.get(&image.path);
            then.is_some_and(|then| *then != spectrace_toolchain::image::stamp(&self.root.join(&image.path)).ok())
        };
        images.iter().any(is_rebuilt).then(|| self.make_room()).is_some()
    }

    pub fn make_room(&mut self) {
        self.compared.clear();
        self.outlooks.clear();
        self.binaries.clear();
        self.stamps.clear();
        self.models.forget_stored();
    }

    fn look_at(&mut self, builds: &[Build]) -> Result<BinaryDiff> {
        let mut binaries = Vec::new();
        for (path, _) in builds {
            match self.binary(path)? {
                Ok(binary) => binaries.push(binary),
                Err(message) => {
                    return Ok(BinaryDiff { reason: Some(Reason::NoBinary(message)), ..BinaryDiff::default() });
                }
            }
        }
        if builds.iter().zip(&binaries).all(|((_, recorded), binary)| *recorded == binary.digest) {
            return Ok(BinaryDiff::default());
        }
        let images = builds.iter().zip(&binaries).map(|(build, binary)| self.compare(build, binary));
        let images: Vec<Rc<ImageDiff>> = images.collect::<Result<_, _>>()?;
        let comparisons: Vec<&Comparison> = images.iter().map(|image| &image.comparison).collect();
        let first = |change_in: &dyn Fn(&Comparison) -> Option<OutsideChange>| {
            let reason = |((path, _), image): (&Build, &&Comparison)| {
                Some(Reason::Outside { binary: path.clone(), change: change_in(image)? })
            };
            builds.iter().zip(&comparisons).find_map(reason)
        };
        Ok(BinaryDiff {
            reason: first(&|image| image.outside.clone())
                .or_else(|| first(&|image| changed_lookup(image, &comparisons))),
            reason_for_failures: first(&|image| image.has_moved_assertions().then_some(OutsideChange::AssertionLines)),
            may_print_lines_unseen: comparisons.iter().any(|image| image.old.may_print_lines_unseen()),
            images,
        })
    }

    fn binary(&mut self, path: &str) -> Result<Result<Rc<Binary>, String>, ImageError> {
        if !self.binaries.contains_key(path) {
            self.stamps.insert(path.into(), spectrace_toolchain::image::stamp(&self.root.join(path)).ok());
            let read = spectrace_toolchain::image::read(&self.root.join(path), self.root);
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
        if let Some(known) = self.compared.get(build) {
            return Ok(known.clone());
        }
        let old = self.models.stored(build.1)?;
        let new = match binary.program.get() {
            Some(known) => known.clone(),
            None if binary.digest == build.1 => old.clone(),
            None => self.models.link(build.0.as_ref(), &binary.loaded)?,
        };
        binary.program.get_or_init(|| new.clone());
        let comparison = Comparison::new(old, new);
        let compared = Rc::new(ImageDiff {
            targets: TargetEdges::new(&comparison, self.technique),
            names: NameChanges::new(&comparison),
            has_other_tests: comparison.has_other_tests(),
            moved_lines: MovedLines::new(&comparison),
            comparison,
            numbers: OnceCell::new(),
        });
        self.compared.insert(build.clone(), compared.clone());
        Ok(compared)
    }
}
