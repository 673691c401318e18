//! Reads the paths of a held call from the process that made it.

use std::ffi::{OsString, c_int, c_long};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io};

use libc::seccomp_notif;

use super::x86_64::{ARCHITECTURE, OPERANDS, Operand, Use};
use crate::{Access, Footprint};

/// Divides the size of a page, so that no read runs from a path's last page into one that is not mapped.
const CHUNK_LEN: usize = 256;

pub fn note(call: &seccomp_notif, footprint: &mut Footprint) {
    let is_used = |operand: &&Operand| call.data.arch == ARCHITECTURE && operand.call == c_long::from(call.data.nr);
    let mut operands = OPERANDS.iter().filter(is_used).peekable();
    let is_known = operands.peek().is_some();
    let noted = operands.try_for_each(|operand| note_operand(call, operand, footprint));
    // After these errors the call fails too: the process has gone, or gave a bad address or descriptor.
    let is_harmless =
        |error: io::Error| matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EFAULT | libc::ENOENT));
    if !is_known || !noted.err().is_none_or(is_harmless) {
        footprint.lose_track();
    }
}

fn note_operand(call: &seccomp_notif, operand: &Operand, footprint: &mut Footprint) -> io::Result<()> {
    let (process, arguments) = (call.pid, &call.data.args);
    let access = match operand.usage {
        Use::Fixed(access) => access,
        Use::StatusBy(flags) if arguments[flags] as c_int & libc::AT_SYMLINK_NOFOLLOW != 0 => Access::LinkStatus,
        Use::StatusBy(_) => Access::Status,
        Use::Open(flags) => opening(arguments[flags] as c_int),
        Use::OpenHow(how) => {
            let mut flags = [0; size_of::<c_int>()];
            read_memory(process, arguments[how], &mut flags)?;
            opening(c_int::from_le_bytes(flags))
        }
    };
    let path = operand.path.map(|path| read_path(process, arguments[path])).transpose()?.unwrap_or_default();
    // Such a call asks about a file that was noted when it was opened.
    if path.as_os_str().is_empty() && !matches!(access, Access::List | Access::Execute) {
        return Ok(());
    }
    let start = match operand.folder.map_or(libc::AT_FDCWD, |folder| arguments[folder] as c_int) {
        _ if path.is_absolute() => "/".into(),
        libc::AT_FDCWD => fs::read_link(format!("/proc/{process}/cwd"))?,
        folder => fs::read_link(format!("/proc/{process}/fd/{folder}"))?,
    };
    if start.is_absolute() {
        footprint.note(process, &start, &path, access);
    }
    Ok(())
}

fn opening(flags: c_int) -> Access {
    let has = |flag: c_int| flags & flag == flag;
    let (creates, truncates) = (has(libc::O_CREAT), has(libc::O_TRUNC));
    match flags & libc::O_ACCMODE {
        _ if has(libc::O_PATH) && has(libc::O_NOFOLLOW) => Access::LinkStatus,
        _ if has(libc::O_PATH) || has(libc::O_DIRECTORY) => Access::Status,
        _ if creates && has(libc::O_EXCL) => Access::Make,
        libc::O_WRONLY => Access::Write { creates, truncates },
        _ if truncates => Access::Write { creates, truncates },
        _ if creates => Access::Update,
        _ => Access::Read,
    }
}

fn read_path(process: u32, address: u64) -> io::Result<PathBuf> {
    let mut path = Vec::new();
    while path.len() < libc::PATH_MAX as usize {
        let next = address.wrapping_add(path.len() as u64);
        let chunk = &mut [0; CHUNK_LEN][next as usize % CHUNK_LEN..];
        read_memory(process, next, chunk)?;
        let end = memchr::memchr(0, chunk);
        path.extend(&chunk[..end.unwrap_or(chunk.len())]);
        if end.is_some() {
            break;
        }
    }
    Ok(OsString::from_vec(path).into())
}

fn read_memory(process: u32, address: u64, buffer: &mut [u8]) -> io::Result<()> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the kernel writes only to `buffer`.
    let len = unsafe { libc::process_vm_readv(process as libc::pid_t, &local, 1, &remote, 1, 0) };
    if len < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
