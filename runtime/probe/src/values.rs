//! Writes the values of a function's variables to its thread's ring.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

use spectrace_abi::PAGE;
use spectrace_abi::ring::FULL;
use spectrace_abi::values::{ABSENT, DIGIT, HEAD, LAST_DIGIT, MAX_ELEMENTS, PAYLOAD_BITS, ValueRead};

use crate::linux;
use crate::thread_state::ThreadState;

const WINDOW_SIZE: usize = 512;

/// Reads the variables of one entry or exit, and writes them as a sample.
pub struct Sampler<'a> {
    thread_state: &'a ThreadState,
    pid: u32,
    roots: *const usize,
    /// A pointer may dangle, so the kernel copies what it leads to. That fails wherever the program itself would.
    window: &'a mut MaybeUninit<Window>,
    copied: core::ops::Range<usize>,
}

/// A buffer for memory that is copied from behind a pointer.
pub type Window = [u8; WINDOW_SIZE];

impl<'a> Sampler<'a> {
    /// # Safety
    /// Each read that is given later must stay within its root, up to any pointer.
    pub unsafe fn new(
        thread_state: &'a ThreadState,
        pid: u32,
        roots: *const usize,
        window: &'a mut MaybeUninit<Window>,
    ) -> Self {
        Self { thread_state, pid, roots, window, copied: 0..0 }
    }

    /// Writes the sample of an entry. `saved` takes a bit for each number that could be read, and then the numbers.
    pub fn enter(&mut self, event: u32, reads: &[ValueRead], saved: &mut [u64]) {
        let [present, numbers @ ..] = saved else { return };
        self.write(HEAD | event);
        *present = 0;
        for (index, (read, number)) in
            reads.iter().zip(numbers).enumerate().filter(|(_, (read, _))| read.phase != ValueRead::RESULT)
        {
            if let Some(value) = self.variable(read) {
                (*present, *number) = (*present | 1 << index, value as u64);
            }
        }
    }

    /// Writes the sample of an exit. It repeats the numbers of its entry, so that no reader has to pair the two.
    pub fn leave(&mut self, event: u32, reads: &[ValueRead], saved: &[u64]) {
        let [present, numbers @ ..] = saved else { return };
        self.write(HEAD | event);
        for (index, (read, number)) in reads.iter().zip(numbers).enumerate() {
            if read.phase != ValueRead::RESULT && !read.is_array() {
                self.number(if present >> index & 1 == 1 { Some(*number as i64) } else { None });
            }
        }
        reads.iter().filter(|read| read.phase != ValueRead::ARGUMENT).for_each(|read| _ = self.variable(read));
    }

    /// Writes one variable, and gives its value unless it is an array.
    fn variable(&mut self, read: &ValueRead) -> Option<i64> {
        // SAFETY: the creator vouched for the reads.
        let root = unsafe { *self.roots.add(read.root as usize) };
        // A global that only dead code uses may have no definition.
        if root == 0 {
            self.number(None);
            return None;
        }
        // SAFETY: as above.
        let word_at = |offset: u32| unsafe { load(root + offset as usize, 8) };
        let address = match read.inner {
            ValueRead::NONE => Some(root + read.offset as usize),
            inner => Some(word_at(read.offset) as usize)
                .filter(|&target| target != 0)
                .map(|target| target.wrapping_add(inner as usize)),
        };
        if !read.is_array() {
            let value = address.and_then(|address| self.scalar(read, address));
            self.number(value);
            return value;
        }
        let len = if read.length_offset == ValueRead::NONE { read.count.into() } else { word_at(read.length_offset) };
        self.number(address.map(|_| len.min(MAX_ELEMENTS + 1) as i64));
        let start = address.filter(|_| len <= MAX_ELEMENTS)?;
        for index in 0..len as usize {
            let element = self.scalar(read, start.wrapping_add(index * read.size as usize));
            self.number(element);
        }
        None
    }

    fn scalar(&mut self, read: &ValueRead, address: usize) -> Option<i64> {
        let size = read.size as usize;
        let readable = if read.inner == ValueRead::NONE { address } else { self.copy(address, size)? };
        // SAFETY: it is within a root, or within what was copied.
        let bits = unsafe { load(readable, size) };
        let unused = 64 - 8 * read.size;
        Some(match read.kind {
            ValueRead::SIGNED => (bits << unused) as i64 >> unused,
            ValueRead::FLOAT if size == 4 => f64::from(f32::from_bits(bits as u32)).to_bits() as i64,
            ValueRead::BOOL => bits as i64 & 1,
            ValueRead::POINTER => (bits != 0).into(),
            _ => bits as i64,
        })
    }

    /// Copies memory that may not be readable into the window, and gives the address of the copy.
    fn copy(&mut self, address: usize, size: usize) -> Option<usize> {
        let (window, end) = (self.window.as_mut_ptr() as usize, address.checked_add(size)?);
        if address < self.copied.start || end > self.copied.end {
            let len = (PAGE - address % PAGE).min(WINDOW_SIZE).max(size);
            self.copied = 0..0;
            // SAFETY: the window is that long.
            unsafe { linux::read_memory(self.pid, window, address, len) }?;
            self.copied = address..address + len;
        }
        Some(window + (address - self.copied.start))
    }

    fn number(&self, value: Option<i64>) {
        let Some(value) = value else { return self.write(ABSENT) };
        let mut rest = ((value << 1) ^ (value >> 63)) as u64;
        while rest >> PAYLOAD_BITS != 0 {
            self.write(DIGIT | (rest as u32 % (1 << PAYLOAD_BITS)));
            rest >>= PAYLOAD_BITS;
        }
        self.write(LAST_DIGIT | rest as u32);
    }

    fn write(&self, word: u32) {
        let cursor = self.thread_state.cursor.load(Relaxed);
        // SAFETY: a cursor always has room for one more word.
        unsafe { cursor.write_volatile(word) };
        let next = cursor.wrapping_add(1);
        self.thread_state.cursor.store(next, Relaxed);
        if next as usize & FULL != 0 {
            self.thread_state.advance();
        }
    }
}

/// # Safety
/// The bytes must be readable.
unsafe fn load(address: usize, size: usize) -> u64 {
    // SAFETY: as the caller vouches.
    unsafe {
        match size {
            1 => (address as *const u8).read().into(),
            2 => (address as *const u16).read_unaligned().into(),
            4 => (address as *const u32).read_unaligned().into(),
            _ => (address as *const u64).read_unaligned(),
        }
    }
}
