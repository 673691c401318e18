//! The executable or shared library that holds this copy of the runtime.

use core::ops::Range;

use spectrace_abi::{ImageArea, PAGE, request};

use crate::arena::Area;
use crate::linux::{self, RawFile};
use crate::x86_64::weak_address;

/// Gives the section in which the image's modules reserve their slots. It is empty if none has probes.
pub fn slots() -> Range<usize> {
    weak_address!("__start_spectrace_slots")..weak_address!("__stop_spectrace_slots")
}

pub fn wants_ring() -> bool {
    weak_address!("__spectrace_wants_ring") != 0
}

pub fn uses_gs() -> bool {
    weak_address!("__spectrace_wants_segment") != 0
}

pub fn writes_samples() -> bool {
    weak_address!("__spectrace_writes_samples") != 0
}

pub fn caches_thread_views() -> bool {
    weak_address!("__spectrace_keeps_views") != 0
}

/// Whether the loader has relocated this image. It can call an ifunc resolver of a library before that, and the
/// addresses above are then wrong.
pub fn is_relocated() -> bool {
    static TARGET: u8 = 0;
    static POINTER: &u8 = &TARGET;
    // SAFETY: reads a static.
    unsafe { (&raw const POINTER).cast::<*const u8>().read_volatile() == &raw const TARGET }
}

/// ELF's `Elf64_Phdr`.
#[repr(C)]
struct ProgramHeader {
    kind: u32,
    _flags: u32,
    offset: usize,
    address: usize,
    _physical_address: usize,
    file_size: usize,
    _memory_size: usize,
    _alignment: usize,
}

/// Gives the address of the ELF header and the program headers, unless a linker script has left them out of memory.
fn program_headers() -> Option<(usize, &'static [ProgramHeader])> {
    /// The places of `e_phoff` and `e_phnum`.
    const FIELDS: [usize; 2] = [32, 56];
    let start = Some(weak_address!("__ehdr_start", ".hidden ")).filter(|&start| start != 0)?;
    // SAFETY: linkers define the symbol only if both kinds of header are loaded.
    unsafe {
        let (offset, count) = (*((start + FIELDS[0]) as *const usize), *((start + FIELDS[1]) as *const u16));
        Some((start, core::slice::from_raw_parts((start + offset) as *const ProgramHeader, count.into())))
    }
}

/// Whether this image is the program that the kernel started, and not a library.
pub fn is_executable() -> bool {
    const AT_PHDR: u64 = 3;
    program_headers().is_some_and(|(_, headers)| linux::auxiliary_value(AT_PHDR) == Some(headers.as_ptr() as u64))
}

/// Fills in the path and stamp of the file that this function is mapped from. A process that needed the watcher to
/// reach the arena may have another view of the files than the recorder, or no `/proc`, so it asks the watcher first.
///
/// # Safety
/// `area` must be a zero-filled [`ImageArea`] that nothing else uses.
pub unsafe fn identify(area: Area, has_arena_from_watcher: bool) -> Option<()> {
    let here = identify as *const () as usize;
    if has_arena_from_watcher
        && linux::ask_watcher(request::IDENTIFY, here, area.offset).err() == Some(request::DONE as usize)
    {
        return Some(());
    }
    // SAFETY: as the caller vouches.
    let area = unsafe { &mut *(area.address as *mut ImageArea) };
    let [path @ .., _zero] = &mut area.path;
    path_by_segment(here, path).or_else(|| path_by_search(here, path))?;
    area.stamp = linux::file_stamp(&area.path)?;
    Some(())
}

/// Asks the kernel for the file of the segment that holds an address. That takes the same time however many libraries
/// there are, but works only while the segment is exactly one mapping.
fn path_by_segment(here: usize, path: &mut [u8]) -> Option<()> {
    const PT_LOAD: u32 = 1;
    let (start, headers) = program_headers()?;
    let loaded = || headers.iter().filter(|header| header.kind == PT_LOAD);
    let bias = start.wrapping_sub(loaded().find(|header| header.offset == 0)?.address);
    let range = |header: &ProgramHeader| bias + header.address..bias + header.address + header.file_size;
    let segment = loaded().map(range).find(|range| range.contains(&here))?;

    // The kernel refuses leading zeros but not repeated slashes, so the name is written from its end.
    let mut link = *b"/proc/self/map_files//////////////////////////////////\0";
    let mut places = link.iter_mut().rev().skip(1);
    for (mut bound, before) in [(segment.end.next_multiple_of(PAGE), b'-'), (segment.start / PAGE * PAGE, b'/')] {
        while bound != 0 {
            *places.next()? = b"0123456789abcdef"[bound % 16];
            bound /= 16;
        }
        *places.next()? = before;
    }
    linux::read_link(&link, path)
}

/// Finds the file that holds an address in the list of all mappings.
fn path_by_search(here: usize, path: &mut [u8]) -> Option<()> {
    // A line is `START-END PERMISSIONS OFFSET DEVICE INODE   PATH`, and only the path has a slash.
    let (mut bounds, mut field, mut len) = ([0_usize; 2], 0, 0);
    RawFile::open(b"/proc/self/maps\0", false)?.scan(|byte| {
        let is_here = field == 2 && (bounds[0]..bounds[1]).contains(&here);
        match (bounds.get_mut(field), char::from(byte).to_digit(16)) {
            _ if byte == b'\n' && is_here => return Some(()),
            _ if byte == b'\n' => (bounds, field) = ([0; 2], 0),
            (Some(bound), Some(digit)) => *bound = *bound << 4 | digit as usize,
            (Some(_), None) => field += 1,
            (None, _) if is_here && (len > 0 || byte == b'/') && len < path.len() => {
                path[len] = byte;
                len += 1;
            }
            (None, _) => {}
        }
        None
    })
}
