//! Sorts the held calls, and reads their arguments from the process that made them.

use std::ffi::{OsString, c_int, c_long};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{fs, io};

use libc::seccomp_notif;
use spectrace_model::inputs::Unwatched;

use super::x86_64::{ARCHITECTURE, CONTACTS, OPERANDS, READS, name_of};
use super::{ipc, paths};
use crate::inputs::InputTracker;
use crate::inputs::descriptors::InheritedDescriptors;
use crate::inputs::process::KnownProgram;

/// Divides the size of a page, so that no read runs from a string's last page into one that is not mapped.
const CHUNK_LEN: usize = 256;

pub struct InterceptedCall {
    /// The id of the calling thread.
    pub process: u32,
    pub arguments: [u64; 6],
    pub instruction: u64,
}

/// `streams` are the pipes and sockets that the test inherits.
pub fn note(held: &seccomp_notif, streams: &[InheritedDescriptors], tracker: &mut InputTracker) {
    let call =
        InterceptedCall { process: held.pid, arguments: held.data.args, instruction: held.data.instruction_pointer };
    let number = c_long::from(held.data.nr);
    tracker.peers.add_caller(call.process);
    let mut operands = OPERANDS.iter().filter(|operand| operand.call == number).peekable();
    let noted = if held.data.arch != ARCHITECTURE {
        return tracker.lose_track(Unwatched::SystemCall(format!("number {number} of the 32-bit interface")));
    } else if operands.peek().is_some() {
        operands.try_for_each(|operand| paths::note(&call, operand, streams, tracker))
    } else if let Some(&(_, contact)) = CONTACTS.iter().find(|(known, _)| *known == number) {
        ipc::note(&call, contact, tracker)
    } else if READS.contains(&number) {
        note_read(&call, number, streams, tracker)
    } else {
        return tracker.lose_track(Unwatched::SystemCall(name_of(number)));
    };
    // After these errors the call fails too: the process has gone, or gave a bad address or descriptor.
    if noted.is_err_and(|error| !matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EFAULT | libc::ENOENT))) {
        tracker.lose_track(Unwatched::Hidden);
    }
}

/// The process may have given an inherited descriptor's number to something else.
fn note_read(
    call: &InterceptedCall,
    number: c_long,
    streams: &[InheritedDescriptors],
    tracker: &mut InputTracker,
) -> io::Result<()> {
    // A shell copies a descriptor aside while a script uses its number.
    let is_copy = || {
        matches!(call.arguments[1] as c_int, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC)
            && KnownProgram::of(call.process) != KnownProgram::Shell
    };
    if number != libc::SYS_fcntl || is_copy() {
        let file = fs::metadata(call.descriptor_link(0))?;
        let is_it =
            |stream: &&InheritedDescriptors| (stream.metadata.dev(), stream.metadata.ino()) == (file.dev(), file.ino());
        if let Some(stream) = streams.iter().filter(|stream| stream.number == call.arguments[0] as c_int).find(is_it) {
            tracker.lose_track(Unwatched::InheritedStream(stream.number));
        }
    }
    Ok(())
}

impl InterceptedCall {
    /// A link to what the descriptor in an argument leads to.
    pub fn descriptor_link(&self, argument: usize) -> String {
        format!("/proc/{}/fd/{}", self.process, self.arguments[argument] as c_int)
    }

    pub fn working_directory(&self) -> io::Result<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.process))
    }

    pub fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            let next = address.wrapping_add(path.len() as u64);
            let chunk = &mut [0; CHUNK_LEN][next as usize % CHUNK_LEN..];
            self.read(next, chunk)?;
            let end = memchr::memchr(0, chunk);
            path.extend(&chunk[..end.unwrap_or(chunk.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(OsString::from_vec(path).into())
    }

    pub fn read_words<const N: usize>(&self, address: u64) -> io::Result<[u64; N]> {
        let mut words = [[0; size_of::<u64>()]; N];
        self.read(address, words.as_flattened_mut())?;
        Ok(words.map(u64::from_ne_bytes))
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: the kernel writes only to `buffer`.
        let len = unsafe { libc::process_vm_readv(self.process as libc::pid_t, &local, 1, &remote, 1, 0) };
        if len < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
