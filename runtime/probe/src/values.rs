//! Writes the values of a function's variables to its thread's ring.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

use spectrace_abi::PAGE;
use spectrace_abi::ring::FULL;
use spectrace_abi::values::{ABSENT, DIGIT, HEAD, LAST_DIGIT, MAX_ELEMENTS, PAYLOAD_BITS, UNKNOWN_LENGTH, ValueRead};

use crate::linux;
use crate::thread_state::ThreadState;

const WINDOW_SIZE: usize = 512;
const WORD: usize = size_of::<usize>();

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

#[derive(Clone, Copy)]
struct Address {
    at: usize,
    /// It is within a root, and so can be read directly.
    is_vouched: bool,
}

impl Address {
    fn plus(self, offset: usize) -> Self {
        Self { at: self.at.wrapping_add(offset), ..self }
    }
}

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
        let start = Address { at: root + read.offset as usize, is_vouched: true };
        let object = match read.inner {
            ValueRead::NONE => Some(start),
            inner => self.follow(start).map(|target| target.plus(inner as usize)),
        };
        if read.shape == ValueRead::NUMBER {
            let value = object.and_then(|address| self.scalar(read, address));
            self.number(value);
            return value;
        }
        let found = object.and_then(|object| self.sequence(read, object));
        let len = found.map(|(_, len)| len);
        self.number(len);
        if read.kind == ValueRead::LENGTH {
            return len;
        }
        let (first, len) = found.filter(|&(_, len)| len as u64 <= MAX_ELEMENTS)?;
        for index in 0..len as usize {
            let element = self.scalar(read, first.plus(index * read.size as usize));
            self.number(element);
        }
        None
    }

    /// Gives a sequence's first element and its length.
    fn sequence(&mut self, read: &ValueRead, object: Address) -> Option<(Address, i64)> {
        let extent = read.extent as usize;
        if read.data_offset == ValueRead::NONE {
            let is_string = read.shape == ValueRead::TERMINATED;
            return Some((object, if is_string { self.string_length(object, extent)? } else { extent as i64 }));
        }
        // An empty sequence may have a null pointer.
        let first =
            Address { at: self.load(object.plus(read.data_offset as usize), WORD)? as usize, is_vouched: false };
        let len = match read.shape {
            ValueRead::TERMINATED if first.at == 0 => return None,
            ValueRead::TERMINATED => self.string_length(first, MAX_ELEMENTS as usize + 1)?,
            ValueRead::COUNTED => self.load(object.plus(extent), WORD)? as i64,
            _ => self.load(object.plus(extent), WORD)?.wrapping_sub(first.at as u64).checked_div(read.size.into())?
                as i64,
        };
        Some((first, len))
    }

    /// Looks for the zero among so many bytes. Not every `char *` leads to a string, so the search also ends at a byte
    /// that no text in UTF-8 has there.
    fn string_length(&mut self, first: Address, room: usize) -> Option<i64> {
        self.load(first, 1)?;
        // How many more bytes the present character has.
        let mut due = 0;
        for len in 0..room {
            due = match (self.load(first.plus(len), 1).map(|byte| byte as u8), due) {
                (Some(0), 0) => return Some(len as i64),
                (Some(b'\t'..=b'\r' | b'\x1b' | b' '..=b'~'), 0) => 0,
                (Some(lead @ 0xc2..=0xf4), 0) => lead.leading_ones() - 1,
                (Some(0x80..=0xbf), 1..) => due - 1,
                _ => break,
            };
        }
        Some(UNKNOWN_LENGTH)
    }

    fn follow(&mut self, pointer: Address) -> Option<Address> {
        let at = self.load(pointer, WORD).filter(|&target| target != 0)? as usize;
        Some(Address { at, is_vouched: false })
    }

    fn load(&mut self, address: Address, size: usize) -> Option<u64> {
        let readable = if address.is_vouched { address.at } else { self.copy(address.at, size)? };
        // SAFETY: it is within a root, or within what was copied.
        Some(unsafe { load(readable, size) })
    }

    fn scalar(&mut self, read: &ValueRead, address: Address) -> Option<i64> {
        let size = read.size as usize;
        let (bits, unused) = (self.load(address, size)?, 64 - 8 * read.size);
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
