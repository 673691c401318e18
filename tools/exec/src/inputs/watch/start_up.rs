//! Decides whether a program's start-up can stand for that of many tests, by holding every system call of one trial.
//!
//! A `fork` copies memory, and nothing else that start-up may have made: no thread, timer, lock or process id. What it
//! wrote would be written once for all tests, and what it read would be read once. So start-up may only read plain files
//! and arrange its own memory. Any other call ends the trial before it takes effect.

use std::collections::BTreeSet;
use std::ffi::{c_int, c_long};
use std::fs::{self, File};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::*;
use spectrace_abi::RUNTIME_CALL_MARK;
use spectrace_abi::fork::ARGUMENT_ROOM;

use super::call::InterceptedCall;
use super::x86_64::ARCHITECTURE;
use super::{filter, notification};
use crate::inputs::process::{Mappings, first_stack_pointer};
use crate::inputs::pseudo_files::{PseudoFile, classify};
use crate::inputs::resolve::{Origin, resolve};

/// Takes the place of each pointer in the trial's `argv`. No address is like it, so a constructor that reads an argument
/// crashes, and one that keeps the pointer is found out.
const POISON: u64 = 0xdead_5350_5441_5247;
/// A process with more writable memory is not searched, and would be slow to fork.
const MAX_MEMORY: u64 = 256 << 20;

/// No two addresses in the C library are further apart.
const LIBRARY_SIZE: u64 = 4 << 20;

/// These calls change only what a `fork` copies, or ask for what is the same in every test.
#[rustfmt::skip]
const REPEATABLE: &[c_long] = &[
    SYS_brk, SYS_mprotect, SYS_munmap, SYS_mremap, SYS_arch_prctl, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_getrlimit, SYS_uname, SYS_getcwd, SYS_getuid,
    SYS_geteuid, SYS_getgid, SYS_getegid, SYS_sysinfo, SYS_sched_getaffinity,
];

/// Follows the trial of one program.
#[derive(Default)]
pub struct StartUpCheck {
    /// The descriptors that were open when it started. It is `None` until the first call.
    inherited: Option<BTreeSet<c_int>>,
    has_key: bool,
    /// The paths that it has used, each with whether it opened it.
    pub paths: BTreeSet<(PathBuf, bool)>,
}

impl StartUpCheck {
    /// Gives the seccomp filter for a trial.
    pub fn filter() -> Vec<u64> {
        filter::holding_all()
    }

    /// Lets one call go on if it is repeatable. After `None` the process must be killed, and its call is still held.
    pub fn answer(&mut self, listener: BorrowedFd) -> Option<()> {
        let held = notification::receive(listener).filter(|held| held.data.arch == ARCHITECTURE)?;
        let call = InterceptedCall::new(&held);
        if self.inherited.is_none() {
            self.inherited = Some(descriptors(call.process)?);
            poison_arguments(call.process)?;
        }
        self.is_repeatable(held.data.nr.into(), &call)?.then(|| notification::release(listener, held.id))
    }

    /// Says whether the process, which has run its constructors, holds nothing that a `fork` would share or break.
    pub fn has_left_nothing(&self, process: u32) -> bool {
        descriptors(process) == self.inherited
            && has_kept_arguments(process) == Some(true)
            && has_clean_memory(process) == Some(true)
    }

    fn is_repeatable(&mut self, number: c_long, call: &InterceptedCall) -> Option<bool> {
        let mut next = [0; RUNTIME_CALL_MARK.len()];
        if call.read(call.instruction, &mut next).is_ok() && next == RUNTIME_CALL_MARK {
            // The runtime sleeps when start-up has filled a ring, and a ring that was drained cannot be put back.
            return Some(number != SYS_nanosleep);
        }
        let [first, second, third, fourth, fifth, _] = call.arguments.map(|argument| argument as c_int);
        let is_own = |descriptor: c_int| self.inherited.as_ref().is_some_and(|all| !all.contains(&descriptor));
        // Each test gets pipes there, as the trial does.
        let is_own_or_output = |descriptor| is_own(descriptor) || [STDOUT_FILENO, STDERR_FILENO].contains(&descriptor);
        #[allow(non_upper_case_globals, reason = "the names are libc's")]
        Some(match number {
            _ if REPEATABLE.contains(&number) => true,
            SYS_read | SYS_pread64 | SYS_lseek | SYS_getdents64 | SYS_close => is_own(first),
            SYS_fstat => is_own_or_output(first),
            SYS_ioctl => is_own_or_output(first) && second == TCGETS as c_int,
            SYS_mmap => {
                let is_private = fourth & MAP_TYPE == MAP_PRIVATE && fourth & MAP_LOCKED == 0;
                if fourth & MAP_ANONYMOUS != 0 { is_private } else { is_own(fifth) }
            }
            SYS_futex => second == FUTEX_WAKE | FUTEX_PRIVATE_FLAG,
            SYS_prlimit64 => first == 0 && call.arguments[2] == 0,
            // This is the key with which glibc's `malloc` notices a double `free`. It lies in that library.
            SYS_getrandom => {
                let is_near = call.arguments[0].abs_diff(call.instruction) < LIBRARY_SIZE;
                second == 8 && third as u32 == GRND_NONBLOCK && is_near && !std::mem::replace(&mut self.has_key, true)
            }
            SYS_newfstatat | SYS_statx if call.read_path(call.arguments[1]).ok()? == Path::new("") => {
                is_own_or_output(first)
            }
            SYS_access | SYS_stat | SYS_lstat | SYS_readlink => self.may_use(call, 0, None)?,
            SYS_open => self.may_use(call, 0, Some(second))?,
            SYS_newfstatat | SYS_statx | SYS_faccessat | SYS_faccessat2 | SYS_readlinkat => {
                first == AT_FDCWD && self.may_use(call, 1, None)?
            }
            SYS_openat => first == AT_FDCWD && self.may_use(call, 1, Some(third))?,
            _ => false,
        })
    }

    /// Notes the path in an argument, and says whether it is a plain one that is only read.
    fn may_use(&mut self, call: &InterceptedCall, argument: usize, open_flags: Option<c_int>) -> Option<bool> {
        let given = call.read_path(call.arguments[argument]).ok()?;
        let path = call.working_directory().ok()?.join(given);
        let found = resolve(Origin::new(call.process, Path::new("/")), &path, true);
        let is_plain = classify(&found.path) == PseudoFile::Ordinary
            && !fs::metadata(&found.path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
        if path == Path::new("/proc/self/exe") {
            return Some(open_flags.is_none());
        }
        self.paths.insert((path, open_flags.is_some()));
        let only_reads = open_flags.is_none_or(|flags| flags & (O_ACCMODE | O_CREAT | O_TRUNC) == O_RDONLY);
        Some(is_plain && only_reads && !found.links.iter().any(|link| link.starts_with("/proc")))
    }
}

fn descriptors(process: u32) -> Option<BTreeSet<c_int>> {
    let entries = fs::read_dir(format!("/proc/{process}/fd")).ok()?;
    entries.map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// Opens a process's memory, and gives the place of `argv[1]` and the poison for all of `argv` from there.
fn find_arguments(process: u32) -> Option<(File, u64, Vec<u8>)> {
    let memory = File::options().read(true).write(true).open(format!("/proc/{process}/mem")).ok()?;
    // The stack starts with `argc` and `argv`.
    let (stack, mut count) = (first_stack_pointer(process)?, [0; size_of::<u64>()]);
    memory.read_exact_at(&mut count, stack).ok()?;
    let count = u64::from_ne_bytes(count).checked_sub(1).filter(|&count| count <= ARGUMENT_ROOM as u64)?;
    Some((memory, stack + 2 * size_of::<u64>() as u64, POISON.to_ne_bytes().repeat(count as usize)))
}

fn poison_arguments(process: u32) -> Option<()> {
    let (memory, place, poison) = find_arguments(process)?;
    memory.write_all_at(&poison, place).ok()
}

/// Says whether no constructor has put an argument of its own into `argv`, which a test's would replace.
fn has_kept_arguments(process: u32) -> Option<bool> {
    let (memory, place, poison) = find_arguments(process)?;
    let mut found = vec![0; poison.len()];
    memory.read_exact_at(&mut found, place).ok().map(|()| found == poison)
}

/// Searches for a pointer into an argument, and for a lock that is held. glibc notes a lock's owner by the thread's
/// id, which is another in the child.
fn has_clean_memory(process: u32) -> Option<bool> {
    let memory = File::open(format!("/proc/{process}/mem")).ok()?;
    let (mappings, stack) = (Mappings::of(process), first_stack_pointer(process)?);
    let ranges = Vec::from_iter(mappings.private_data().filter(|range| !range.contains(&stack)));
    if ranges.iter().map(|range| range.end - range.start).sum::<u64>() > MAX_MEMORY {
        return Some(false);
    }
    for range in ranges {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        memory.read_exact_at(&mut bytes, range.start).ok()?;
        let words = bytes.as_chunks().0;
        let word = |at: usize| words.get(at).map_or(0, |&word| u64::from_ne_bytes(word));
        // These are `__lock`, `__owner` and `__nusers` of a mutex, and `__readers` and `__cur_writer` of an rwlock.
        let is_held_lock = |at| {
            [1, 2, process].contains(&(word(at) as u32)) && word(at + 1) == 1 << 32 | u64::from(process)
                || word(at) & 3 == 3 && word(at + 3) as u32 == process
        };
        if (0..words.len()).any(|at| word(at).abs_diff(POISON) <= ARGUMENT_ROOM as u64 || is_held_lock(at)) {
            return Some(false);
        }
    }
    Some(true)
}
