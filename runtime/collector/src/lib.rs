//! The recorder's end of the arena: it drains rings while a test runs, and sums flags and counters afterwards.
//!
//! Whatever a faulty test writes to the arena, the result is at worst a [`Doubt`].

mod arena;
mod checkpoint;
mod compressor;
pub mod frame;
mod ring;
mod server;
mod snapshot;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Pid, test_kill_process};
use spectrace_abi::{DirectoryEntry, Loss};
use spectrace_model::run::Doubt;

use arena::Arena;
use ring::RingReader;
use snapshot::ProcessEntries;

pub use checkpoint::Checkpoint;
pub use compressor::{FrameCompressor, FrameSink};
pub use server::ArenaServer;
pub use snapshot::{CounterSnapshot, LoadedImage, Registration};
pub use spectrace_abi::{ArenaHandle, FileStamp};

/// Collects from all processes of one test.
pub struct Collector {
    arena: Arena,
    entries_seen: usize,
    /// Entries that were reserved but not yet filled in when they were last looked at.
    unfinished_entries: Vec<usize>,
    /// By the index of their entries.
    processes: BTreeMap<usize, ProcessEntries>,
    new_images: Vec<usize>,
    snapshot: CounterSnapshot,
}

impl Collector {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            arena: Arena::new()?,
            entries_seen: 0,
            unfinished_entries: Vec::new(),
            processes: BTreeMap::new(),
            new_images: Vec::new(),
            snapshot: CounterSnapshot::default(),
        })
    }

    /// Gives what the test's first process needs in order to find this collector.
    pub fn handle(&self) -> ArenaHandle {
        self.arena.handle()
    }

    /// Gives what the watcher needs in order to serve the processes that cannot use the handle.
    pub fn server(&self) -> ArenaServer {
        ArenaServer::new(self.arena.shared_file())
    }

    /// Gives the arena's file, so that a test of the collector can play the part of a faulty program.
    pub fn file(&self) -> &std::fs::File {
        self.arena.file()
    }

    /// Makes the first program that starts with this collector's handle a fork server.
    pub fn ask_for_fork_server(&self) {
        self.arena.header().wants_fork_server.store(1, Relaxed);
    }

    /// Copies what a fork server recorded while it started. Nothing may have been drained yet.
    pub fn checkpoint(&self) -> io::Result<Checkpoint> {
        self.arena.header().wants_fork_server.store(0, Relaxed);
        Checkpoint::of(&self.arena)
    }

    /// Forgets all that was recorded and read since the checkpoint. Only the fork server may still be running.
    pub fn rewind(&mut self, checkpoint: &Checkpoint) -> io::Result<()> {
        (self.entries_seen, self.unfinished_entries, self.processes, self.new_images, self.snapshot) =
            Default::default();
        checkpoint.restore(&self.arena)
    }

    pub fn has_rings(&self) -> bool {
        self.processes.values().any(|process| !process.rings.is_empty())
    }

    /// Lists the files of the images that have been loaded since the last call.
    pub fn new_images(&mut self) -> Vec<(PathBuf, FileStamp)> {
        let entries = self.arena.entries();
        self.new_images.drain(..).filter_map(|index| snapshot::image_file(&self.arena, &entries[index])).collect()
    }

    /// Reads the chunks that are waiting, and says whether there were any.
    pub fn drain(&mut self, compressor: &mut FrameCompressor, sink: FrameSink) -> bool {
        self.read_directory();
        let mut was_busy = false;
        for ring in self.processes.values_mut().flat_map(|process| &mut process.rings) {
            was_busy |= ring.drain(compressor, sink);
        }
        was_busy
    }

    /// Sums up the processes that have ended and frees their areas, so that a test may start any number, one after
    /// another.
    pub fn retire_finished(&mut self, compressor: &mut FrameCompressor, sink: FrameSink) {
        let has_finished = |index: usize, process: &ProcessEntries| {
            // A process that did not close its images may have left a child that shares its areas.
            let is_closed = |&image: &usize| self.arena.entries()[image].is_closed.load(Relaxed) == 1;
            let pid = Pid::from_raw((self.arena.entries()[index].pid.load(Relaxed) as i32).max(0));
            self.arena.entries()[index].flags.load(Relaxed)
                & (DirectoryEntry::HAS_FOREIGN_PID | DirectoryEntry::SHARES_THREAD_STATES)
                == 0
                && !process.images.is_empty()
                && process.images.iter().all(is_closed)
                && pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
        };
        let finished = self.processes.iter().filter(|(index, process)| has_finished(**index, process));
        let finished: Vec<usize> = finished.map(|(&index, _)| index).collect();
        self.read_directory();
        for index in finished {
            self.retire(index, compressor, sink);
        }
    }

    /// Gives all that has been recorded so far. Processes that still run go on undisturbed, and count as cut off.
    pub fn snapshot(&mut self, compressor: &mut FrameCompressor, sink: FrameSink) -> CounterSnapshot {
        self.read_directory();
        let retired = self.snapshot.clone();
        self.add_remaining(compressor, sink);
        std::mem::replace(&mut self.snapshot, retired)
    }

    /// Reads all that is left. Call it once the test's processes have ended.
    pub fn finish(mut self, compressor: &mut FrameCompressor, sink: FrameSink) -> CounterSnapshot {
        self.read_directory();
        self.add_remaining(compressor, sink);
        self.processes.values().for_each(|process| self.release(process));
        self.snapshot
    }

    fn add_remaining(&mut self, compressor: &mut FrameCompressor, sink: FrameSink) {
        for (&index, process) in &mut self.processes {
            self.snapshot.add_process(&self.arena, index, process, compressor, sink);
        }
        let losses = self.arena.header().losses.load(Relaxed);
        let doubts = [
            (Loss::OtherVersion, Doubt::OtherRuntime),
            (Loss::NoRoom, Doubt::NoRoom),
            (Loss::CollectorStalled, Doubt::CollectorStalled),
            (Loss::UnknownImage, Doubt::UnreadableImage),
            (Loss::ForkInHandler, Doubt::ForkInHandler),
            (Loss::NoAddressSpace, Doubt::NoAddressSpace),
            (Loss::MixedTrace, Doubt::MixedTrace),
            (Loss::NestedHandlers, Doubt::NestedHandlers),
            (Loss::BeforeRelocation, Doubt::BeforeRelocation),
            (Loss::SkippedReturns, Doubt::SkippedReturns),
        ];
        if !self.arena.is_intact() {
            self.snapshot.doubt(Doubt::Overwritten);
        } else if losses != 0 {
            let is_known = losses & !doubts.iter().fold(0, |all, (loss, _)| all | *loss as u32) == 0;
            let found = doubts.into_iter().find(|(loss, _)| is_known && losses & *loss as u32 != 0);
            // The process knows the cause of what may look like damage from here.
            self.snapshot.doubt = Some(found.map_or(Doubt::Overwritten, |(_, doubt)| doubt));
        }
    }

    fn retire(&mut self, index: usize, compressor: &mut FrameCompressor, sink: FrameSink) {
        let mut process = self.processes.remove(&index).unwrap_or_default();
        self.snapshot.add_process(&self.arena, index, &mut process, compressor, sink);
        self.release(&process);
    }

    fn release(&self, process: &ProcessEntries) {
        let slots = process.slots.iter().filter_map(|&slots| self.arena.area(&self.arena.entries()[slots]));
        slots.chain(process.rings.iter().map(|ring| ring.area.clone())).for_each(|area| _ = self.arena.release(&area));
    }

    fn read_directory(&mut self) {
        let count = self.arena.entry_count().max(self.entries_seen);
        for index in std::mem::take(&mut self.unfinished_entries).into_iter().chain(self.entries_seen..count) {
            match self.arena.entry(index) {
                None => self.unfinished_entries.push(index),
                Some((DirectoryEntry::PROCESS, _)) => drop(self.processes.entry(index).or_default()),
                Some((kind, entry)) => {
                    let owner = entry.process.load(Relaxed) as usize;
                    // The owner's entry was finished first, but may have been passed over a moment ago.
                    let is_owned = matches!(self.arena.entry(owner), Some((DirectoryEntry::PROCESS, _)));
                    match (kind, is_owned.then(|| self.processes.entry(owner).or_default())) {
                        (DirectoryEntry::IMAGE, Some(process)) => {
                            process.images.push(index);
                            self.new_images.push(index);
                        }
                        (DirectoryEntry::SLOTS, Some(process)) => process.slots.push(index),
                        (DirectoryEntry::RING, Some(process)) => match RingReader::new(&self.arena, entry) {
                            Some(ring) => process.rings.push(ring),
                            None => self.snapshot.doubt(Doubt::Overwritten),
                        },
                        _ => self.snapshot.doubt(Doubt::Overwritten),
                    }
                }
            }
        }
        self.entries_seen = count;
    }
}
