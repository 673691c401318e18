//! The executable or shared library that holds this copy of the runtime.

use core::ops::Range;

use spectrace_abi::ImageArea;

use crate::linux::{self, File};
use crate::x86_64::weak_address;

/// The section in which the image's modules reserve their slots. It is empty if none has probes.
pub fn slots() -> Range<usize> {
    weak_address!("__start_spectrace_slots")..weak_address!("__stop_spectrace_slots")
}

pub fn wants_ring() -> bool {
    weak_address!("__spectrace_wants_ring") != 0
}

pub fn wants_segment() -> bool {
    weak_address!("__spectrace_wants_segment") != 0
}

/// Fills in the path and stamp of the file that this function is mapped from. `area` must be zero-filled.
pub fn identify(area: &mut ImageArea) -> Option<()> {
    let here = identify as *const () as usize;
    // A line is `START-END PERMISSIONS OFFSET DEVICE INODE   PATH`, and only the path has a slash.
    let (mut bounds, mut field, mut len) = ([0_usize; 2], 0, 0);
    let capacity = area.path.len() - 1;
    File::open(b"/proc/self/maps\0", false)?.scan(|byte| {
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
