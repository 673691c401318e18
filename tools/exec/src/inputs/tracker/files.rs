//! Notes the files that a test uses. Each is looked at before the test can change it.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use spectrace_model::inputs::{FileAspect, FileState, Unwatched};

use super::programs::is_debug_package;
use super::repeats::{Look, is_system_data};
use super::{InputTracker, Seen};
use crate::inputs::FileAccess;
use crate::inputs::process::{KnownProgram, descends_from};
use crate::inputs::pseudo_files::{PseudoFile, classify};
use crate::inputs::resolve::{Origin, ResolvedPath, resolve};

/// Where `shm_open` and `sem_open` keep their objects.
const SHARED_MEMORY: &str = "/dev/shm";

impl InputTracker<'_> {
    /// Notes one use of a path, and gives where the path leads, unless the test has looked there before. `follows` says
    /// whether the call follows a symbolic link at its end.
    pub(crate) fn note(&mut self, origin: Origin, path: &Path, access: FileAccess, follows: bool) -> Option<PathBuf> {
        let look = Look::of(path, access, follows).filter(|_| origin.top.as_os_str() == "/");
        if look.as_ref().is_some_and(|look| self.repeats.has(look)) {
            return None;
        }
        // A setting may be "a file, or else the key itself". That its folder has no such name says enough.
        let only_looks = matches!(access, FileAccess::Status | FileAccess::Presence | FileAccess::Read { .. });
        if only_looks && self.inspector.secret_values.contains(path.as_os_str()) {
            let tried = resolve(origin, path, follows);
            let last_found = tried.path.ancestors().find(|it| it.symlink_metadata().is_ok());
            if let Some(folder) = last_found.filter(|it| *it != tried.path) {
                self.look(folder, FileAspect::Listing);
                return Some(self.pass_through(tried));
            }
        }
        let resolved = resolve_without_secrets(origin, path, follows);
        let is_used = access.opens() || access == FileAccess::Execute;
        let found = (is_used || look.is_some()).then(|| fs::metadata(&resolved.path));
        match look.zip(found.as_ref()) {
            Some((look, found)) if self.counts_once(&resolved.path, access, found) => self.repeats.add(look, &resolved),
            _ if !only_looks && !matches!(access, FileAccess::List | FileAccess::Execute) => {
                self.repeats.note_change(&resolved.path)
            }
            _ => {}
        }
        let (path, metadata) = (self.pass_through(resolved), found.and_then(Result::ok).filter(|_| is_used));
        if metadata.as_ref().is_some_and(|metadata| self.is_outsider(origin.process, &path, metadata, access)) {
            self.note_outsider(&path);
        }
        match access {
            FileAccess::Status => {
                self.ask(origin.process, &path, if follows { FileAspect::Status } else { FileAspect::LinkStatus })
            }
            FileAccess::Presence | FileAccess::Connect => self.look(&path, FileAspect::Presence),
            FileAccess::Attributes => self.look(&path, FileAspect::Attributes),
            FileAccess::List => self.look(&path, FileAspect::Listing),
            FileAccess::Read { instruction } => self.read(origin.process, &path, metadata, instruction),
            FileAccess::Execute => self.execute(origin, path.clone()),
            FileAccess::Write { creates, truncates } => self.write(&path, metadata, creates, truncates),
            FileAccess::Update { creates } => {
                self.read(origin.process, &path, metadata, None);
                if creates {
                    self.create(&path);
                }
            }
            FileAccess::Make => {
                self.look(&path, FileAspect::Presence);
                self.create(&path);
            }
            FileAccess::Remove => {
                self.look(&path, FileAspect::Presence);
                self.remember_entry(&path);
            }
            FileAccess::Alias => self.alias(origin.process, &path),
        }
        Some(path)
    }

    /// Says whether a second look at a path would add nothing to the first.
    fn counts_once(&self, path: &Path, access: FileAccess, found: &io::Result<Metadata>) -> bool {
        match found {
            Err(error) => {
                // Libraries and locales are searched for. Any other file that a test keeps trying to open may be a pipe
                // that an outsider is about to make.
                let name = path.file_name().unwrap_or_default().as_bytes();
                let is_search = is_system_data(path) || name.split(|&byte| byte == b'.').skip(1).any(|it| it == b"so");
                error.kind() == io::ErrorKind::NotFound && (is_search || !access.opens()) && !is_debug_package(path)
            }
            // Each start of a binary with probes counts, and so does who asks for a file's status.
            Ok(metadata) => {
                is_system_data(path)
                    && access != FileAccess::Status
                    && !self.inspector.executable(path, metadata).has_probes
            }
        }
    }

    /// Resolves a path, and notes the links and folders that it passes.
    pub(super) fn follow(&mut self, origin: Origin, path: &Path, follows_last: bool) -> PathBuf {
        self.pass_through(resolve_without_secrets(origin, path, follows_last))
    }

    /// Notes the links and folders on the way to a path, and gives that path.
    fn pass_through(&mut self, resolved: ResolvedPath) -> PathBuf {
        resolved.links.iter().for_each(|link| self.look(link, FileAspect::Presence));
        let root = self.inspector.scope.root();
        for folder in &resolved.left_folders {
            // What lies above the root is stored by absolute path, which holds only while the checkout stays there.
            if folder == root {
                self.look(&root.join(".."), FileAspect::Identity);
            } else {
                self.look(folder, FileAspect::Presence);
            }
        }
        resolved.path
    }

    /// Whether the answers of what the test opens come from a process or a device that is no part of the test.
    fn is_outsider(&self, process: u32, path: &Path, metadata: &Metadata, access: FileAccess) -> bool {
        let writes = matches!(access, FileAccess::Write { .. } | FileAccess::Update { .. });
        let kind = metadata.file_type();
        match classify(path) {
            PseudoFile::Harmless => false,
            // Boost.Test reads the name of each ancestor here, to tell whether one is a debugger.
            PseudoFile::Process(other)
                if path.ends_with(format!("{other}/stat")) && descends_from(std::process::id(), other) =>
            {
                false
            }
            PseudoFile::Process(other) => self.peers.is_outside_process(other, process),
            PseudoFile::Opaque => true,
            PseudoFile::Ordinary if kind.is_socket() => access == FileAccess::Connect && self.counts(path),
            PseudoFile::Ordinary if kind.is_file() => {
                writes && path.parent() == Some(SHARED_MEMORY.as_ref()) && self.counts(path)
            }
            PseudoFile::Ordinary => !kind.is_dir() && self.counts(path),
        }
    }

    /// Notes that a process asks for a file's status, and which kind of program it is.
    fn ask(&mut self, process: u32, path: &Path, aspect: FileAspect) {
        let key = (path.to_owned(), aspect);
        let known = self.seen.get(&key).map(|seen| seen.asker);
        self.look(path, aspect);
        let Some(Seen { state: FileState::Present { mode, .. }, asker }) = self.seen.get_mut(&key) else { return };
        match *mode & libc::S_IFMT {
            libc::S_IFREG if known != Some(KnownProgram::Other) => {
                let program = KnownProgram::of(process);
                *asker = if known.is_none_or(|known| known == program) { program } else { KnownProgram::Other };
            }
            libc::S_IFDIR
                if path.starts_with(self.inspector.scope.root())
                    && KnownProgram::of(process) == KnownProgram::BuildTool =>
            {
                self.look(path, FileAspect::Listing);
            }
            _ => {}
        }
    }

    fn write(&mut self, path: &Path, metadata: Option<Metadata>, creates: bool, truncates: bool) {
        if !truncates {
            self.look(path, FileAspect::Size);
        } else if !creates {
            self.look(path, FileAspect::Presence);
        }
        let is_writable = || rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
        if truncates {
            self.look(path, FileAspect::Obstacle);
        }
        if creates {
            self.create(path);
        }
        if truncates && metadata.is_some_and(|metadata| metadata.is_file()) && is_writable() {
            self.emptied.insert(path.into());
        }
    }

    fn alias(&mut self, process: u32, path: &Path) {
        self.look(path, FileAspect::Presence);
        self.remember_entry(path);
        let metadata = fs::symlink_metadata(path).ok();
        // What is in a folder would be read under names that say nothing of where it came from.
        if self.counts(path) && metadata.as_ref().is_some_and(Metadata::is_dir) {
            self.lose_track(Unwatched::Hidden);
        }
        self.read(process, path, fs::metadata(path).ok(), None);
    }

    fn create(&mut self, path: &Path) {
        if self.counts(path) {
            self.look(path.parent().unwrap_or(path), FileAspect::Presence);
            if self.remember_entry(path) {
                self.created.insert(path.into());
            }
        }
    }

    /// Keeps a folder's entry as the test found it, since it is about to change. Says whether it is absent now.
    fn remember_entry(&mut self, path: &Path) -> bool {
        let kind = fs::symlink_metadata(path).map(|metadata| metadata.file_type());
        if self.counts(path) {
            self.originals.entry(path.into()).or_insert(kind.as_ref().ok().copied());
        }
        kind.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// Records one aspect of a file, unless it is recorded already or does not count.
    pub(super) fn look(&mut self, path: &Path, aspect: FileAspect) {
        // The folders above the root exist wherever the checkout is, and `realpath` asks about each.
        let is_given = matches!(aspect, FileAspect::Status | FileAspect::LinkStatus | FileAspect::Presence)
            && self.inspector.scope.root().starts_with(path);
        let aspect = if classify(path) == PseudoFile::Opaque { FileAspect::Presence } else { aspect };
        let key = (path.to_owned(), aspect);
        if !is_given && !self.seen.contains_key(&key) && self.counts(path) {
            let state = self.inspector.state_before(path, aspect, &self.originals);
            self.seen.insert(key, Seen { state, asker: KnownProgram::Other });
        }
    }

    /// Says whether a path can be an input: the test has not made it, and it is neither harmless nor ignored.
    pub(super) fn counts(&self, path: &Path) -> bool {
        let is_own = path.starts_with(self.scratch)
            || self.emptied.contains(path)
            || (!self.created.is_empty() && path.ancestors().any(|path| self.created.contains(path)));
        matches!(classify(path), PseudoFile::Ordinary | PseudoFile::Opaque)
            && !is_own
            && !self.inspector.scope.ignores_file(path)
    }
}

/// A program may try a URL as a path. That no folder has the scheme's name says enough, and keeps a password in the URL
/// out of the store.
fn resolve_without_secrets(origin: Origin, path: &Path, follows_last: bool) -> ResolvedPath {
    let bytes = path.as_os_str().as_bytes();
    let scheme = memchr::memmem::find(bytes, b"://").map(|at| Path::new(OsStr::from_bytes(&bytes[..=at])));
    let scheme = scheme.map(|scheme| resolve(origin, scheme, true)).filter(|scheme| !scheme.path.exists());
    scheme.unwrap_or_else(|| resolve(origin, path, follows_last))
}
