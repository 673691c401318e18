//! Tells running a binary from reading it. Only a binary with probes that just runs is compared by its model.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access, getxattr};
use spectrace_model::inputs::{FileAspect, Unwatched};

use super::InputTracker;
use crate::inputs::loader::{LoaderCache, OpenReason};
use crate::inputs::process::Mappings;
use crate::inputs::pseudo_files::{PseudoFile, classify};
use crate::inputs::resolve::Origin;

/// The kernel follows as many `#!` lines, and then a loader.
const MAX_INTERPRETERS: usize = 5;

impl InputTracker<'_> {
    pub(super) fn execute(&mut self, origin: Origin, mut program: PathBuf) {
        for _ in 0..=MAX_INTERPRETERS {
            // A search of the `PATH` tries files that are absent or may not be executed, and nothing starts.
            let metadata = fs::metadata(&program).ok().filter(|_| access(&program, Access::EXEC_OK).is_ok());
            let Some(metadata) = metadata else { return self.look(&program, FileAspect::Presence) };
            let executable = self.inspector.executable(&program, &metadata);
            self.loaders = LoaderCache::default();
            self.variable_readers.add(&program, &executable, true);
            if executable.has_probes {
                self.starts.add_execution(&program, &metadata);
            } else {
                self.read_bytes(&program, Some(&metadata));
            }
            if executable.is_elf && is_denied_privilege(&program, &metadata) {
                self.lose_track(Unwatched::Privileged(self.stored(&program)));
            }
            let Some(interpreter) = executable.interpreter else { return };
            program = self.follow(origin, &interpreter, true);
        }
    }

    pub(super) fn read(&mut self, thread: u32, path: &Path, metadata: Option<Metadata>, instruction: Option<u64>) {
        if is_debug_package(path) {
            self.excuse_backtrace(thread, &path.with_extension(""));
        }
        if matches!(classify(path), PseudoFile::Process(_)) && (path.ends_with("environ") || path.ends_with("mem")) {
            self.variable_readers.add_unknown();
        }
        // To read some of the kernel's files would block, or take data that is meant for the test.
        let metadata = metadata.filter(|_| classify(path) == PseudoFile::Ordinary);
        let executable = metadata.as_ref().map(|it| self.inspector.executable(path, it)).unwrap_or_default();
        self.variable_readers.add(path, &executable, false);
        if let Some(metadata) = metadata.as_ref().filter(|_| executable.has_probes) {
            match instruction.map_or(OpenReason::Read, |at| self.loaders.reason(thread, at, path)) {
                OpenReason::Load(process) => return self.starts.add_load(path, metadata, process),
                OpenReason::Repeat => return,
                OpenReason::Read => self.readers.entry(path.into()).or_default().push(thread),
            }
        }
        self.read_bytes(path, metadata.as_ref());
    }

    fn read_bytes(&mut self, path: &Path, metadata: Option<&Metadata>) {
        // What the test wrote itself came from what it had read.
        let is_new = self.counts(path) && !self.seen.contains_key(&(path.into(), FileAspect::Content));
        if let Some(metadata) = metadata.filter(|_| is_new) {
            self.mentions.add(&self.inspector.mentions(path, metadata));
        }
        self.look(path, FileAspect::Content);
    }

    /// To print a backtrace, Rust's library opens each binary of its own process and then looks for `BINARY.dwp`.
    /// That read only names the addresses on the stack, and would tie every test that panics to every byte.
    fn excuse_backtrace(&mut self, thread: u32, binary: &Path) {
        if let Some(readers) = self.readers.get_mut(binary).filter(|_| Mappings::of(thread).has(binary)) {
            readers.pop_if(|reader| *reader == thread);
        }
    }
}

/// Says whether a look at the path may show that a thread is printing a backtrace.
pub(super) fn is_debug_package(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "dwp")
}

/// Only a recorder with `CAP_SYS_ADMIN` can install a filter without `no_new_privs`, and root has little to gain.
fn is_denied_privilege(program: &Path, metadata: &Metadata) -> bool {
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    !user.is_root()
        && ((metadata.mode() & libc::S_ISUID != 0 && metadata.uid() != user.as_raw())
            || (metadata.mode() & libc::S_ISGID != 0 && metadata.gid() != group.as_raw())
            || getxattr(program, "security.capability", &mut [0_u8; 0][..]).is_ok())
}
