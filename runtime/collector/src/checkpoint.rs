//! Puts an arena back as it was when a fork server had started.

use std::io;
use std::os::unix::fs::FileExt;

use spectrace_abi::ARENA_SIZE;

use crate::arena::Arena;

/// A copy of an arena's pages, as runs with their offsets, in order.
pub struct Checkpoint(Vec<(u64, Vec<u8>)>);

impl Checkpoint {
    pub(crate) fn of(arena: &Arena) -> io::Result<Self> {
        let mut runs = Vec::new();
        arena.read_pages(&(0..ARENA_SIZE), |start, bytes| runs.push((start, bytes.to_vec())))?;
        Ok(Self(runs))
    }

    pub(crate) fn restore(&self, arena: &Arena) -> io::Result<()> {
        let mut end = 0;
        for (start, bytes) in &self.0 {
            arena.release(&(end..*start))?;
            arena.file().write_all_at(bytes, *start)?;
            end = start + bytes.len() as u64;
        }
        arena.release(&(end..ARENA_SIZE))
    }
}
