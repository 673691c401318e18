//! Builds trees, and keeps the builds.
//!
//! Builds hold absolute paths, so each is made and used in the one folder `work`, and renamed in and out of `kept`.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use spectrace_model::run::Digest;
use spectrace_model::{AtPath, Error, ErrorKind, Result};
use walkdir::WalkDir;

use crate::bisect::{BuildEnvironment, BuildRecipe};
use crate::versions::{Builder, Layer, OrProblem, Repository, copy_tree, lay_out, remove_folder};

/// Past this, the builds that were used longest ago go.
const MAX_KEPT_BYTES: u64 = 5 << 30;
/// Holds a build's name and size once it is whole. Its time is that of the last use.
const LABEL: &str = "label";
/// Holds the build's files as they were before any test ran.
const LISTING: &str = "listing";

/// Builds git trees on demand, and keeps the builds for later searches.
pub struct BuildCache<'a> {
    pub repository: Repository,
    pub builder: Builder,
    pub recipe: &'a BuildRecipe,
    pub environment: &'a BuildEnvironment<'a>,
    pub home: PathBuf,
    pub built: usize,
    pub cached: usize,
    /// Why each tree that was tried does not build. That is not kept, since the cause may be a missing package.
    tried: HashMap<String, Option<String>>,
    /// The digests of the files outside the checkout that the command names.
    outside: Vec<Digest>,
    _lock: File,
}

impl<'a> BuildCache<'a> {
    /// Opens the repository's cache, which only one search may use at a time.
    pub fn open(repository: Repository, recipe: &'a BuildRecipe, environment: &'a BuildEnvironment) -> Result<Self> {
        let name = Digest::of(repository.root.as_os_str().as_encoded_bytes());
        let home = environment.cache.join(format!("bisect/{:.12}", name.to_string()));
        let home = fs::create_dir_all(home.join("kept")).and_then(|()| home.canonicalize()).at(&home)?;
        let lock = File::open(&home).at(&home)?;
        lock.try_lock().map_err(|_| {
            Error::new(ErrorKind::Failure, "another search is using this repository's builds\nWait for it to end.")
        })?;
        ["objects", "store", "logs"].into_iter().try_for_each(|name| remove_folder(&home.join(name)))?;
        let builder = match recipe.probes {
            Some(mode) => Builder::with_probes(&home.join("compilers"), mode, [&[], &[]])?,
            None => Builder::plain(),
        };
        let words = recipe.command.split(|letter: char| letter.is_whitespace() || "'\"=;&|<>(),".contains(letter));
        let files = words.map(Path::new).filter(|path| path.is_absolute() && path.is_file());
        let outside = files.filter_map(|path| Some(Digest::of(&fs::read(path).ok()?))).collect();
        if environment.discards_builds {
            ["kept", "work"].into_iter().try_for_each(|name| remove_folder(&home.join(name)))?;
            fs::create_dir(home.join("kept")).at(&home)?;
        }
        let repository = repository.with_own_objects(&home.join("objects"))?;
        Ok(Self {
            repository,
            builder,
            recipe,
            environment,
            home,
            built: 0,
            cached: 0,
            tried: HashMap::new(),
            outside,
            _lock: lock,
        })
    }

    /// Gives the root of the active build.
    pub fn root(&self) -> PathBuf {
        self.home.join("work/tree")
    }

    /// Gives the folder in the active build where commands run.
    pub fn folder(&self) -> PathBuf {
        self.root().join(&self.recipe.folder).components().collect()
    }

    pub fn log(&self, tree: &str) -> PathBuf {
        self.home.join(format!("logs/{tree:.12}.log"))
    }

    /// Makes the tree's build the active one, or says why the tree has none.
    pub fn activate(&mut self, tree: &str, title: &str) -> OrProblem<()> {
        if let Some(Some(problem)) = self.tried.get(tree) {
            return Ok(Err(problem.clone()));
        }
        let name =
            Digest::of(format!("{:?}", (tree, self.recipe, &self.environment.toolchain, &self.outside)).as_bytes())
                .to_string();
        let (work, kept) = (self.home.join("work"), self.home.join("kept").join(&name));
        // Several tests in one pass share the version that is out.
        if self.tried.contains_key(tree) && label(&work).is_some_and(|(out, ..)| out == name) {
            return Ok(Ok(()));
        }
        let previous = self.deactivate()?;
        let problem = if label(&kept).is_some() {
            fs::rename(&kept, &work)
                .and_then(|()| File::open(work.join(LABEL))?.set_modified(SystemTime::now()))
                .at(&kept)?;
            self.cached += usize::from(!self.tried.contains_key(tree));
            None
        } else {
            (self.environment.progress)(format!("building {title}"));
            // A build from before this search may have been made by another command.
            if let Some(previous) =
                previous.filter(|_| self.recipe.is_incremental && self.tried.values().any(Option::is_none))
            {
                ["tree", "indices"]
                    .into_iter()
                    .try_for_each(|part| copy_tree(&previous.join(part), &work.join(part)))?;
            }
            self.evict_oldest()?;
            self.build(tree, &name)?
        };
        self.tried.insert(tree.into(), problem.clone());
        Ok(problem.map_or(Ok(()), Err))
    }

    fn build(&mut self, tree: &str, name: &str) -> Result<Option<String>> {
        let (work, log) = (self.home.join("work"), self.log(tree));
        let (repository, indices) = (self.repository.clone(), Some(work.join("indices")));
        lay_out(&[Layer::Commit { repository, id: tree.into(), indices }], &self.root())?;
        if !self.folder().is_dir() {
            return Ok(Some(format!("it has no folder {}", self.recipe.folder.display())));
        }
        self.built += 1;
        if let Err(problem) = self.builder.build(&self.recipe.command, &self.root(), &self.folder(), &log)? {
            return Ok(Some(problem));
        }
        let files = listing(&work);
        let size: u64 = files.values().map(|&(len, _)| len).sum();
        fs::write(work.join(LISTING), serde_json::to_vec(&files).unwrap_or_default()).at(&work)?;
        fs::write(work.join(LABEL), format!("{name} {size}\n")).at(&work)?;
        Ok(None)
    }

    /// Moves the active build back among the kept ones, and gives the place of the one that was used last.
    fn deactivate(&self) -> Result<Option<PathBuf>> {
        let work = self.home.join("work");
        if let Some((name, ..)) = label(&work).filter(|_| is_as_built(&work)) {
            let kept = self.home.join("kept").join(name);
            remove_folder(&kept)?;
            fs::rename(&work, &kept).at(&kept)?;
        }
        remove_folder(&work)?;
        Ok(self.kept()?.into_iter().next().map(|(path, _)| path))
    }

    /// Lists the kept builds with their sizes, the latest first.
    fn kept(&self) -> Result<Vec<(PathBuf, u64)>> {
        let paths = fs::read_dir(self.home.join("kept")).at(&self.home)?.flatten().map(|entry| entry.path());
        let mut builds: Vec<_> = paths.map(|path| (label(&path).map(|(_, size, used)| (used, size)), path)).collect();
        builds.sort();
        Ok(builds.into_iter().rev().map(|(label, path)| (path, label.map_or(u64::MAX, |(_, size)| size))).collect())
    }

    fn evict_oldest(&self) -> Result<()> {
        let mut total = 0_u64;
        for (path, size) in self.kept()? {
            total = total.saturating_add(size);
            if total > MAX_KEPT_BYTES {
                // A build that is half gone must not pass for a whole one.
                let _ = fs::remove_file(path.join(LABEL));
                remove_folder(&path)?;
            }
        }
        Ok(())
    }
}

fn label(build: &Path) -> Option<(String, u64, SystemTime)> {
    let text = fs::read_to_string(build.join(LABEL)).ok()?;
    let (name, size) = text.strip_suffix('\n')?.split_once(' ')?;
    Some((name.into(), size.parse().ok()?, build.join(LABEL).metadata().ok()?.modified().ok()?))
}

/// The length and the time of everything but folders.
type Listing = BTreeMap<String, (u64, Option<SystemTime>)>;

fn listing(work: &Path) -> Listing {
    let files = WalkDir::new(work.join("tree")).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let stamp = |file: fs::Metadata| (file.len(), file.modified().ok());
    files.filter_map(|entry| Some((entry.path().to_string_lossy().into(), stamp(entry.metadata().ok()?)))).collect()
}

/// Removes the files that tests have added. Says whether they have left the others alone.
fn is_as_built(work: &Path) -> bool {
    let Some(built) = fs::read(work.join(LISTING)).ok().and_then(|json| serde_json::from_slice::<Listing>(&json).ok())
    else {
        return false;
    };
    let mut now = listing(work);
    now.retain(|path, _| built.contains_key(path) || fs::remove_file(path).is_err());
    now == built
}
