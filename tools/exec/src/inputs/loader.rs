//! Tells the dynamic loader's use of a library from any other read of its file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::inputs::process::{self, Mappings};

/// Says why a process opens a binary.
pub enum OpenReason {
    /// The loader is about to load it, in the process that knows itself by this id.
    Load(Option<u32>),
    /// The loader has it already, and is asked for it by another name.
    Repeat,
    Read,
}

/// Remembers what `/proc` said about a test's threads. To read all mappings again for each library would take time
/// that is quadratic in their number.
#[derive(Clone, Default)]
pub struct LoaderCache {
    threads: HashMap<u32, LoadingThread>,
    /// The libraries that each process has loaded, which an older list of mappings lacks.
    loaded: HashSet<(Option<u32>, PathBuf)>,
}

#[derive(Clone)]
struct LoadingThread {
    mappings: Mappings,
    only_lists_libraries: bool,
    process: Option<u32>,
}

impl LoaderCache {
    /// Finds out why the instruction of a thread opens a binary. Only the usual answer, a first load, comes from memory.
    pub fn reason(&mut self, thread: u32, instruction: u64, path: &Path) -> OpenReason {
        let is_first_load = |known: &LoadingThread| {
            known.mappings.is_in_loader(instruction)
                && !known.mappings.has(path)
                && !self.loaded.contains(&(known.process, path.into()))
        };
        if !self.threads.get(&thread).is_some_and(is_first_load) {
            self.threads.remove(&thread);
        }
        let known = self.threads.entry(thread).or_insert_with(|| LoadingThread {
            mappings: Mappings::of(thread),
            only_lists_libraries: process::only_lists_libraries(thread),
            process: process::own_id(thread),
        });
        if !known.mappings.is_in_loader(instruction) || known.only_lists_libraries {
            OpenReason::Read
        } else if known.mappings.has(path) {
            OpenReason::Repeat
        } else {
            self.loaded.insert((known.process, path.into()));
            OpenReason::Load(known.process)
        }
    }
}
