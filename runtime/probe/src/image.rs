//! The executable or shared library that holds this copy of the runtime.

use core::ops::Range;

use spectrace_abi::{ImageArea, request};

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
    // A line is `START-END PERMISSIONS OFFSET DEVICE INODE   PATH`, and only the path has a slash.
    let (mut bounds, mut field, mut len) = ([0_usize; 2], 0, 0);
    let capacity = area.path.len() - 1;
    RawFile::open(b"/proc/self/maps\0", false)?.scan(|byte| {
        let is_here = field == 2 && (bounds[0]..bounds[1]).contains(&here);
        match (bounds.get_mut(field), char::from(byte).to_digit(16)) {
            _ if byte == b'\n' && is_here => return Some(()),
            _ if byte == b'\n' => (bounds, field) = ([0; 2], 0),
            (Some(bound), Some(digit)) => *bound = *bound << 4 | digit as usize,
            (Some(_), None) => field += 1,
            (None, _) if is_here && (len > 0 || byte == b'/') && len < capacity => {
                area.path[len] = byte;
                len += 1;
            }
            (None, _) => {}
        }
        None
    })?;
    area.stamp = linux::file_stamp(&area.path)?;
    Some(())
}
