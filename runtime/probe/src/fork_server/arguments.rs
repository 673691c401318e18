//! Replaces a fork server's arguments, both in `argv` and in what the kernel shows as `/proc/PID/cmdline`.

use spectrace_abi::fork::ARGUMENT_ROOM;

use crate::linux::{self, RawFile};
use crate::x86_64::{call, system_call};

/// For each address of a [`MemoryMap`], its field in `/proc/PID/stat`, as proc(5) counts them. That file lacks `brk`.
const STAT_FIELDS: [usize; 11] = [26, 27, 45, 46, 47, 0, 28, 48, 49, 50, 51];
/// Places in [`MemoryMap::addresses`].
const BRK: usize = 5;
const START_STACK: usize = 6;
const ARG_START: usize = 7;
const ARG_END: usize = 8;

/// The kernel's `prctl_mm_map`. To set it whole needs no privilege, unlike setting one address.
#[repr(C)]
struct MemoryMap {
    addresses: [usize; STAT_FIELDS.len()],
    auxv: usize,
    auxv_size: u32,
    exe_fd: u32,
}

/// The place on the stack where the kernel put the program's arguments.
pub struct ArgumentArea {
    map: MemoryMap,
    /// `argv`, without the program's name. The C library and Rust's have kept its address and its length.
    pointers: &'static mut [usize],
    /// The first placeholder, which follows the program's name.
    room: &'static mut [u8],
}

impl ArgumentArea {
    /// Gives `None` if the kernel does not let a process change its arguments.
    pub fn find() -> Option<Self> {
        let mut addresses = read_addresses()?;
        addresses[BRK] = linux::plain_call(call::BRK, [0]).ok()?;
        let map = MemoryMap { addresses, auxv: 0, auxv_size: 0, exe_fd: u32::MAX };
        // SAFETY: the stack starts with `argc` and `argv`. The recorder has passed a placeholder of that length, if it
        // has passed any, and the trial has shown that the program keeps no pointer to one.
        let area = unsafe {
            let (stack, name) = (addresses[START_STACK] as *mut usize, addresses[ARG_START] as *mut u8);
            let pointers = core::slice::from_raw_parts_mut(stack.add(2), stack.read().checked_sub(1)?);
            // A volatile read keeps the optimizer from calling `strlen`.
            let name_len = (0..).find(|&at| name.add(at).read_volatile() == 0)?;
            let room_len = if pointers.is_empty() { 0 } else { ARGUMENT_ROOM };
            Self { map, pointers, room: core::slice::from_raw_parts_mut(name.add(name_len + 1), room_len) }
        };
        area.tell_kernel().map(|()| area)
    }

    /// Gives the place for a test's arguments.
    pub fn room(&mut self) -> &mut [u8] {
        self.room
    }

    /// Makes the first `len` bytes of the room the program's arguments.
    pub fn set(&mut self, len: usize) -> Option<()> {
        let mut words = self.room.get(..len)?.split_inclusive(|&byte| byte == 0);
        for pointer in self.pointers.iter_mut() {
            *pointer = words.next()?.as_ptr() as usize;
        }
        self.map.addresses[ARG_END] = self.room.as_ptr() as usize + len;
        self.tell_kernel()
    }

    fn tell_kernel(&self) -> Option<()> {
        const PR_SET_MM: usize = 35;
        const PR_SET_MM_MAP: usize = 14;
        let arguments = [PR_SET_MM, PR_SET_MM_MAP, &raw const self.map as usize, size_of::<MemoryMap>()];
        // SAFETY: the kernel reads one such structure, in which only the end of the arguments differs from its own.
        unsafe { system_call(call::PRCTL, arguments) }.ok().map(drop)
    }
}

fn read_addresses() -> Option<[usize; STAT_FIELDS.len()]> {
    let (mut addresses, mut field, mut number) = ([0; STAT_FIELDS.len()], 1, 0_usize);
    RawFile::open(b"/proc/self/stat\0", false)?.scan(|byte| {
        match byte {
            // The second field is the program's name in parentheses, and may hold any byte.
            b')' => field = 2,
            b' ' => {
                addresses.iter_mut().zip(&STAT_FIELDS).filter(|(_, of)| **of == field).for_each(|(it, _)| *it = number);
                (field, number) = (field + 1, 0);
            }
            _ => number = number.wrapping_mul(10).wrapping_add(byte.wrapping_sub(b'0').into()),
        }
        (field > STAT_FIELDS[STAT_FIELDS.len() - 1]).then_some(())
    })?;
    Some(addresses)
}
