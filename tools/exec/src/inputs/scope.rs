//! Decides what counts as an input in a project.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use globset::{GlobBuilder, GlobSet};
use spectrace_model::inputs::{FileAspect, FileInput, FileSet, FileState, SharedInputs};
use spectrace_model::run::Digest;
use spectrace_model::{Classify, ErrorKind};
use walkdir::WalkDir;

use crate::inputs::root::Root;
use crate::inputs::variables;
use crate::runners::{Test, compile_names};

/// Holds what the user may say about inputs.
#[derive(Clone, Debug, Default)]
pub struct InputSettings {
    /// Globs of files that every test depends on. Even an empty list vouches for tests that were not watched.
    pub inputs: Option<Vec<String>>,
    /// Globs of files that no test depends on.
    pub ignore: Vec<String>,
    /// Globs of variables that no test depends on.
    pub ignore_env: Vec<String>,
    /// Names of variables and functions whose data no test depends on. `*` stands for any text.
    pub ignore_data: Vec<String>,
    /// Names of tests with inputs that cannot be seen, such as the network. `*` stands for any text.
    pub always_run: Vec<String>,
}

/// The settings or the project's root cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ScopeError {
    #[error("{0}\nWrite a glob such as `data/**` or `*.log`, with a backslash before a plain bracket or brace.")]
    Glob(#[from] globset::Error),
    #[error("cannot find the working directory: {0}\nRun spectrace from the project's root.")]
    NoRoot(#[from] io::Error),
}

impl Classify for ScopeError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::BadInput
    }
}

/// Applies the user's settings to the files and variables of one checkout.
#[derive(Clone, Debug)]
pub struct InputScope {
    pub(crate) root: Root,
    pub(crate) settings: InputSettings,
    store: PathBuf,
    ignored_files: GlobSet,
    ignored_variables: GlobSet,
    ignored_data: GlobSet,
    declared: GlobSet,
    always_run: GlobSet,
}

impl InputScope {
    /// Takes the working directory for the project's root. `store` is the store's folder, which is never an input.
    pub fn new(settings: InputSettings, store: &Path) -> Result<Self, ScopeError> {
        Self::at(&env::current_dir()?, settings, store)
    }

    /// Does the same for a project at `root`.
    pub fn at(root: &Path, settings: InputSettings, store: &Path) -> Result<Self, ScopeError> {
        let root = Root::new(fs::canonicalize(root)?);
        let store = root.path().join(store);
        Ok(Self {
            store: fs::canonicalize(&store).unwrap_or(store),
            ignored_files: compile(settings.ignore.iter().map(|glob| plain(&root, glob)))?,
            ignored_variables: compile(settings.ignore_env.iter().map(String::as_str))?,
            ignored_data: compile_names(&settings.ignore_data)?,
            declared: compile(settings.inputs.iter().flatten().map(|glob| plain(&root, glob)))?,
            always_run: compile_names(&settings.always_run)?,
            root,
            settings,
        })
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Gives a digest of all that the suite says about the test, and one of each part besides its command.
    pub fn definition(&self, test: &Test) -> (Digest, FileSet) {
        let is_ignored = |name: &str| name.strip_prefix("variable ").is_some_and(|name| self.ignores_variable(name));
        let part = |(name, value): (String, String)| {
            let state = FileState::Present { mode: 0, detail: self.root.masked_digest(value.as_bytes()) };
            FileInput { path: name.into(), aspect: FileAspect::Definition, state, left: None }
        };
        let parts = FileSet(test.entry.definition().into_iter().filter(|it| !is_ignored(&it.0)).map(part).collect());
        (self.definition_digest(&test.defining_command(), &parts), parts)
    }

    pub(crate) fn definition_digest(&self, command: &str, parts: &FileSet) -> Digest {
        self.root.masked_digest(&[command.as_bytes(), &parts.encode()].concat())
    }

    /// Says whether the `always_run` setting names the test.
    pub fn always_runs(&self, test: &Test) -> bool {
        self.always_run.is_match(&test.name)
    }

    /// Gives the names that the `ignore_data` setting matches, if there is such a setting.
    pub fn ignored_data(&self) -> Option<impl Fn(&str) -> bool> {
        (!self.ignored_data.is_empty()).then_some(|name: &str| self.ignored_data.is_match(name))
    }

    /// Whether every test depends on the variable. A volatile one counts only for the tests that name it.
    pub(crate) fn counts_for_all(&self, name: &str) -> bool {
        !self.ignores_variable(name) && !variables::is_volatile(name)
    }

    pub(crate) fn ignores_variable(&self, name: &str) -> bool {
        self.ignored_variables.is_match(name)
    }

    /// Says whether an absolute path is in the store or ignored by the user.
    pub(crate) fn ignores_file(&self, path: &Path) -> bool {
        path.starts_with(&self.store) || self.matches(&self.ignored_files, path)
    }

    /// A glob that matches a folder matches all that is in it.
    fn matches(&self, globs: &GlobSet, path: &Path) -> bool {
        !globs.is_empty()
            && self.root.relative(path).ancestors().any(|path| !path.as_os_str().is_empty() && globs.is_match(path))
    }

    /// The files and folders that the `inputs` setting matches.
    pub(crate) fn declared_paths(&self) -> impl Iterator<Item = PathBuf> {
        let walk = |glob: &String| {
            let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[', '{', '\\']);
            let start: PathBuf = Path::new(plain(&self.root, glob)).iter().take_while(is_literal).collect();
            let entries = WalkDir::new(self.root().join(start)).follow_links(true).into_iter();
            entries.filter_entry(|entry| !self.ignores_file(entry.path())).flatten()
        };
        let paths = self.settings.inputs.iter().flatten().flat_map(walk).map(walkdir::DirEntry::into_path);
        paths.filter(|path| self.matches(&self.declared, path))
    }
}

/// The glob as it must be to match stored paths.
fn plain<'a>(root: &Root, glob: &'a str) -> &'a str {
    let relative = root.relative(Path::new(glob)).to_str().unwrap_or(glob);
    match relative.trim_start_matches("./").trim_end_matches('/') {
        "." | "" => "**",
        plain => plain,
    }
}

fn compile<'a>(globs: impl Iterator<Item = &'a str>) -> Result<GlobSet, globset::Error> {
    let globs = globs.map(|glob| GlobBuilder::new(glob).literal_separator(true).build());
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}
