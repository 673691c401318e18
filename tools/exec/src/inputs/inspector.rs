//! Finds the state of a file. Recording and checking share this, so they cannot disagree.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File, FileType, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustix::fs::{Access, access, lgetxattr, llistxattr};
use spectrace_model::inputs::{FileAspect, FileState};
use spectrace_model::run::Digest;
use xxhash_rust::xxh3::Xxh3Default;

use crate::change_time::FileMemo;
use crate::inputs::InputScope;
use crate::inputs::executable::Executable;
use crate::inputs::mentions::VariableMentions;
use crate::inputs::process::is_system_file;
use crate::inputs::variable_states::variable_state;

/// A file up to this size may be a generated script that names the root, and is read whole so that it can be masked.
const MAX_MASKED_LEN: u64 = 1 << 20;
/// To read a larger file that a test only asks about would hold the test up for too long.
const MAX_ASKED_LEN: u64 = 256 << 20;
const BUFFER_LEN: usize = 256 << 10;
/// `XATTR_SIZE_MAX` and `XATTR_LIST_MAX`.
const MAX_ATTRIBUTE_LEN: usize = 64 << 10;

/// The entries of folders that a test has added or removed, each with the kind that it had before, if it was there.
pub(crate) type Originals = HashMap<PathBuf, Option<FileType>>;

/// Hashes and scans files. Threads can share one, and then read each file once between them.
pub struct FileInspector<'a> {
    pub(crate) scope: &'a InputScope,
    contents: FileMemo<Digest>,
    executables: FileMemo<Executable>,
    mentions: FileMemo<VariableMentions>,
    /// What every test names through its environment.
    pub(crate) inherited_mentions: VariableMentions,
    declared_mentions: OnceLock<VariableMentions>,
    /// By the entries of the list of volatile variables.
    variables: Mutex<HashMap<String, FileState>>,
    /// The values of the variables, which may be secrets, less those that are plainly paths.
    pub(crate) secret_values: HashSet<OsString>,
}

impl<'a> FileInspector<'a> {
    pub fn new(scope: &'a InputScope) -> Self {
        let (contents, executables, mentions, declared_mentions, variables) = Default::default();
        let inherited_mentions = VariableMentions::in_environment();
        let secret_values =
            std::env::vars_os().map(|(_, value)| value).filter(|value| Path::new(value).is_relative()).collect();
        Self { scope, contents, executables, mentions, inherited_mentions, declared_mentions, variables, secret_values }
    }

    /// Gives one aspect of the file at an absolute path, as it is now.
    pub(crate) fn state(&self, path: &Path, aspect: FileAspect) -> FileState {
        self.state_before(path, aspect, &Originals::new())
    }

    /// Gives a listing as it was before the test changed the `originals`.
    pub(crate) fn state_before(&self, path: &Path, aspect: FileAspect, originals: &Originals) -> FileState {
        let look = || {
            let follows =
                matches!(aspect, FileAspect::Status | FileAspect::Content | FileAspect::Listing | FileAspect::Identity);
            let metadata = if follows { fs::metadata(path) } else { fs::symlink_metadata(path) }?;
            // Writing a file anew keeps its permissions, and a new one could be read but not executed.
            let is_like_new =
                || metadata.mode() & 0o111 == 0 && access(path, Access::READ_OK | Access::WRITE_OK).is_ok();
            if aspect == FileAspect::Obstacle && metadata.is_file() && is_like_new() {
                return Ok(FileState::Absent);
            }
            let Digest(detail) = self.detail(path, aspect, &metadata, originals)?;
            let detail =
                Digest::of(&[&detail[..], &metadata.uid().to_le_bytes(), &metadata.gid().to_le_bytes()].concat());
            Ok(FileState::Present { mode: metadata.mode(), detail })
        };
        look().unwrap_or_else(|error: io::Error| match error.raw_os_error().unwrap_or(libc::EIO) {
            libc::ENOENT => FileState::Absent,
            number => FileState::Unreachable(number),
        })
    }

    fn detail(
        &self,
        path: &Path,
        aspect: FileAspect,
        metadata: &Metadata,
        originals: &Originals,
    ) -> io::Result<Digest> {
        let root = &self.scope.root;
        let content = || self.contents.get(metadata, || self.content(path, metadata));
        Ok(match aspect {
            FileAspect::Identity => Digest::of(&root.to_stored(&fs::canonicalize(path)?)),
            FileAspect::Attributes => self.attributes(path)?,
            FileAspect::Listing if metadata.is_dir() => self.listing(path, originals)?,
            _ if metadata.is_symlink() => root.masked_digest(fs::read_link(path)?.as_os_str().as_bytes()),
            _ if !metadata.is_file() => Digest::default(),
            FileAspect::Content => content()?,
            // Python, make and cargo take a file's size and time for its content. A fresh checkout has other times,
            // so the content is compared wherever it can be had.
            FileAspect::Status | FileAspect::LinkStatus => {
                (metadata.len() <= MAX_ASKED_LEN).then(content).and_then(Result::ok).unwrap_or_else(|| {
                    Digest::of(format!("{} {} {}", metadata.len(), metadata.mtime(), metadata.mtime_nsec()).as_bytes())
                })
            }
            FileAspect::Size => u128::from(metadata.len()).into(),
            _ => Digest::default(),
        })
    }

    pub(crate) fn executable(&self, path: &Path, metadata: &Metadata) -> Executable {
        let read = || self.executables.get(metadata, || Ok(Executable::read(File::open(path)?))).ok();
        metadata.is_file().then(read).flatten().unwrap_or_default()
    }

    /// Finds the volatile variables that a file names.
    pub(crate) fn mentions(&self, path: &Path, metadata: &Metadata) -> VariableMentions {
        let scan = || {
            let executable = self.executable(path, metadata);
            let is_own_code = executable.has_probes || (executable.is_elf && !is_system_file(path));
            let mut mentions = VariableMentions::in_file(path, is_own_code)?;
            // CMake, cargo and curl carry an SSH client that few tests use. One that does connects to the agent's
            // socket, which the watcher sees.
            mentions.variables.retain(|&name| name != "SSH_AUTH_SOCK" || executable.has_probes || !executable.is_elf);
            Ok(mentions)
        };
        metadata.is_file().then(|| self.mentions.get(metadata, scan).ok()).flatten().unwrap_or_default()
    }

    /// Gives the state of the variables that an entry of the list of volatile ones stands for.
    pub(crate) fn variable(&self, entry: &str) -> FileState {
        let mut known = self.variables.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .get(entry)
            .copied()
            .unwrap_or_else(|| *known.entry(entry.into()).or_insert(variable_state(self.scope, entry)))
    }

    /// Finds the volatile variables that are named in the files which the `inputs` setting matches.
    pub(crate) fn declared_mentions(&self) -> &VariableMentions {
        self.declared_mentions.get_or_init(|| {
            let mut mentions = VariableMentions::default();
            for path in self.scope.declared_paths() {
                fs::metadata(&path).iter().for_each(|metadata| mentions.add(&self.mentions(&path, metadata)));
            }
            mentions
        })
    }

    fn content(&self, path: &Path, metadata: &Metadata) -> io::Result<Digest> {
        if metadata.len() <= MAX_MASKED_LEN {
            return Ok(self.scope.root.masked_digest(&fs::read(path)?));
        }
        let (mut reader, mut hasher) = (BufReader::with_capacity(BUFFER_LEN, File::open(path)?), Xxh3Default::new());
        while !reader.fill_buf()?.is_empty() {
            hasher.update(reader.buffer());
            reader.consume(reader.buffer().len());
        }
        Ok(hasher.digest128().into())
    }

    fn listing(&self, folder: &Path, originals: &Originals) -> io::Result<Digest> {
        let entries = fs::read_dir(folder)?.map(|entry| entry.and_then(|it| Ok((it.path(), Some(it.file_type()?)))));
        let mut entries: BTreeMap<PathBuf, Option<FileType>> = entries.collect::<io::Result<_>>()?;
        let changed = originals.iter().filter(|(path, _)| path.parent() == Some(folder));
        entries.extend(changed.map(|(path, kind)| (path.clone(), *kind)));
        let mut text = Vec::new();
        for (path, kind) in entries.iter().filter(|(path, _)| !self.scope.ignores_file(path)) {
            let Some((name, kind)) = path.file_name().zip(*kind) else { continue };
            text.extend(name.as_bytes());
            text.extend([0, kind.is_file().into(), kind.is_dir().into(), kind.is_symlink().into()]);
        }
        Ok(Digest::of(&text))
    }

    fn attributes(&self, path: &Path) -> io::Result<Digest> {
        let (mut names, mut value) = (vec![0_u8; MAX_ATTRIBUTE_LEN], vec![0_u8; MAX_ATTRIBUTE_LEN]);
        let len = llistxattr(path, &mut names[..])?;
        let mut attributes = BTreeMap::new();
        for name in names[..len].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
            let len = lgetxattr(path, name, &mut value[..])?;
            attributes.insert(name, self.scope.root.masked_digest(&value[..len]));
        }
        Ok(Digest::of(format!("{attributes:?}").as_bytes()))
    }
}
