//! Finds the state of a file. Recording and checking share this, so they cannot disagree.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use spectrace_model::inputs::{Aspect, State};
use spectrace_model::run::Digest;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Scope, interpreter};

/// A file up to this size may be a generated script that names the root, and is read whole so that it can be masked.
const MAX_MASKED_LEN: u64 = 1 << 20;
const BUFFER_LEN: usize = 256 << 10;

/// Threads can share one, and then read each file once between them.
pub struct Inspector<'a> {
    pub(crate) scope: &'a Scope,
    contents: Memo<Digest>,
    interpreters: Memo<Option<PathBuf>>,
}

impl<'a> Inspector<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, contents: Memo::default(), interpreters: Memo::default() }
    }

    /// `path` is absolute.
    pub(crate) fn state(&self, path: &Path, aspect: Aspect) -> State {
        self.state_without(path, aspect, |_| false)
    }

    /// Leaves the entries that are `hidden` out of a listing.
    pub(crate) fn state_without(&self, path: &Path, aspect: Aspect, hidden: impl Fn(&Path) -> bool) -> State {
        let look = || {
            let metadata = if aspect == Aspect::LinkStatus { fs::symlink_metadata(path) } else { fs::metadata(path) }?;
            let root = &self.scope.root;
            let detail = match aspect {
                Aspect::Identity => Digest::of(&root.to_stored(&fs::canonicalize(path)?)),
                Aspect::Listing if metadata.is_dir() => self.listing(path, hidden)?,
                Aspect::Content if metadata.is_file() => {
                    self.contents.get(&metadata, || self.content(path, &metadata))?
                }
                _ if metadata.is_symlink() => root.masked_digest(fs::read_link(path)?.as_os_str().as_bytes()),
                _ if metadata.is_file() => u128::from(metadata.len()).into(),
                _ => Digest::default(),
            };
            Ok(State::Present { mode: metadata.mode(), detail })
        };
        look().unwrap_or_else(|error: io::Error| match error.raw_os_error().unwrap_or(libc::EIO) {
            libc::ENOENT => State::Absent,
            number => State::Unreachable(number),
        })
    }

    pub(crate) fn interpreter(&self, program: &Path) -> Option<PathBuf> {
        let metadata = fs::metadata(program).ok().filter(Metadata::is_file)?;
        self.interpreters.get(&metadata, || Ok(interpreter::of(File::open(program)?))).ok()?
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

    fn listing(&self, folder: &Path, hidden: impl Fn(&Path) -> bool) -> io::Result<Digest> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type()?);
            if !self.scope.ignores_file(&path) && !hidden(&path) {
                let kind = [0, kind.is_file().into(), kind.is_dir().into(), kind.is_symlink().into()];
                entries.push([entry.file_name().into_vec(), kind.into()].concat());
            }
        }
        entries.sort();
        Ok(Digest::of(&entries.concat()))
    }
}

/// Remembers something that was read from a file, for as long as the file is not written to.
struct Memo<T>(Mutex<HashMap<(u64, u64), (Duration, T)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    fn get(&self, metadata: &Metadata, read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = (metadata.dev(), metadata.ino());
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        if let Some((_, value)) = known().get(&file).filter(|(then, _)| *then == changed) {
            return Ok(value.clone());
        }
        // A second write within one tick of the file system's clock would leave the time as it is.
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
        let is_settled = SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + tick);
        let value = read()?;
        if is_settled {
            known().insert(file, (changed, value.clone()));
        }
        Ok(value)
    }
}
