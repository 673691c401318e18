//! Reads the arguments of an intercepted call from the process that made it.

use std::ffi::{OsString, c_int};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io};

use spectrace_abi::PAGE;

/// One read of so many bytes has the whole of most paths.
const CHUNK_LEN: usize = 256;

/// Holds a system call that waits for the recorder's answer.
pub struct InterceptedCall {
    /// The id of the calling thread.
    pub process: u32,
    pub arguments: [u64; 6],
    pub instruction: u64,
}

impl InterceptedCall {
    pub fn new(notification: &libc::seccomp_notif) -> Self {
        let libc::seccomp_data { args, instruction_pointer, .. } = notification.data;
        Self { process: notification.pid, arguments: args, instruction: instruction_pointer }
    }

    /// Gives a link to what the descriptor in an argument leads to.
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
            // The page after a string's last may not be mapped.
            let chunk = &mut [0; CHUNK_LEN][..CHUNK_LEN.min(PAGE - next as usize % PAGE)];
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
