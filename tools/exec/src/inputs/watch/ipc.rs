//! Notes the intercepted calls that reach another process: through a socket, an IPC object or `ptrace`.

use std::ffi::{OsStr, c_int, c_uint};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use super::call::InterceptedCall;
use super::x86_64::IpcKind;
use crate::inputs::resolve::Origin;
use crate::inputs::{FileAccess, InputTracker, endpoints};

pub fn note(call: &InterceptedCall, ipc_kind: IpcKind, tracker: &mut InputTracker) -> io::Result<()> {
    let [first, second, third, ..] = call.arguments;
    let note_message = |message: u64, tracker: &mut InputTracker| {
        // A `msghdr` starts with the address and its length.
        let [address, len] = call.read_words(message)?;
        note_address(call, (address, len), FileAccess::Connect, tracker)
    };
    match ipc_kind {
        IpcKind::Bind => note_address(call, (second, third), FileAccess::Make, tracker)?,
        IpcKind::Listen => tracker.peers.add_socket(fs::metadata(call.descriptor_link(0))?.ino()),
        IpcKind::Address(at) => {
            note_address(call, (call.arguments[at], call.arguments[at + 1]), FileAccess::Connect, tracker)?;
        }
        IpcKind::Message => note_message(second, tracker)?,
        IpcKind::Messages => {
            for index in 0..u64::from((third as c_uint).min(libc::UIO_MAXIOV as c_uint)) {
                note_message(second.wrapping_add(index * size_of::<libc::mmsghdr>() as u64), tracker)?;
            }
        }
        IpcKind::Key(kind) => {
            tracker.peers.ask_for_object(kind);
            if first as libc::key_t != libc::IPC_PRIVATE {
                tracker.note_endpoint(&format!("{kind}:{}", first as libc::key_t), call.process);
            }
        }
        IpcKind::Object(kind) if tracker.peers.is_outside_object(kind, u64::from(first as c_uint)) => {
            let objects = endpoints::objects(kind);
            if let Some((key, _)) = objects.iter().find(|(_, id)| *id == u64::from(first as c_uint)) {
                tracker.note_outsider(format!("{kind}:{key}").as_ref());
            }
        }
        IpcKind::Queue => tracker.note_endpoint(&format!("mq:{}", call.read_path(first)?.display()), call.process),
        IpcKind::Trace
            if matches!(first as c_uint, libc::PTRACE_ATTACH | libc::PTRACE_SEIZE)
                && tracker.peers.is_outside_process(second as u32, call.process) =>
        {
            tracker.note_outsider(format!("/proc/{}", second as u32).as_ref());
        }
        IpcKind::Object(_) | IpcKind::Trace => {}
    }
    Ok(())
}

/// `access` is what the call does with the file of a Unix socket.
fn note_address(
    call: &InterceptedCall,
    (address, len): (u64, u64),
    access: FileAccess,
    tracker: &mut InputTracker,
) -> io::Result<()> {
    if address == 0 {
        return Ok(());
    }
    tracker.peers.add_socket(fs::metadata(call.descriptor_link(0))?.ino());
    let bytes = &mut [0; size_of::<libc::sockaddr_storage>()];
    let len = bytes.len().min(len as c_uint as usize);
    call.read(address, &mut bytes[..len])?;
    let port = u16::from_be_bytes(field(bytes, 2));
    match (c_int::from(u16::from_ne_bytes(field(bytes, 0))), bytes.get(2..len).unwrap_or_default()) {
        // The first undoes a connection, and the second asks the kernel for the machine's addresses.
        (libc::AF_UNSPEC | libc::AF_NETLINK, _) | (libc::AF_UNIX, []) => {}
        (libc::AF_UNIX, [0, name @ ..]) => {
            let name = String::from_utf8_lossy(name).replace('\0', "@");
            tracker.note_endpoint(&format!("unix:@{name}"), call.process);
        }
        (libc::AF_UNIX, padded) => {
            let path = Path::new(OsStr::from_bytes(&padded[..memchr::memchr(0, padded).unwrap_or(padded.len())]));
            let start = call.working_directory()?;
            tracker.note(Origin::new(call.process, &start), path, access, access == FileAccess::Connect);
        }
        (libc::AF_INET, _) => note_port(call, field::<4>(bytes, 4).into(), port, tracker),
        (libc::AF_INET6, _) => note_port(call, field::<16>(bytes, 8).into(), port, tracker),
        (family, _) => tracker.note_outsider(format!("family:{family}").as_ref()),
    }
    Ok(())
}

fn field<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|at| bytes[start + at])
}

fn note_port(call: &InterceptedCall, ip: IpAddr, port: u16, tracker: &mut InputTracker) {
    let address = SocketAddr::new(ip.to_canonical(), port);
    // Port 0 asks for any free one. Remote services are the user's concern, as the clock is.
    if port == 0 || !endpoints::is_local(address.ip()) {
        return;
    }
    let mut protocol = [0_u8; 32];
    match rustix::fs::getxattr(call.descriptor_link(0), "system.sockprotoname", &mut protocol[..])
        .map(|_| &protocol[..])
    {
        Ok([b'T', b'C', b'P', ..]) => tracker.note_endpoint(&format!("tcp:{address}"), call.process),
        Ok([b'U', b'D', b'P', ..]) => tracker.note_endpoint(&format!("udp:{address}"), call.process),
        _ => tracker.note_outsider(address.to_string().as_ref()),
    }
}
