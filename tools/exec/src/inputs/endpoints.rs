//! Finds who holds a name by which processes meet and that is no file.
//!
//! The names are `tcp:ADDRESS:PORT`, `udp:ADDRESS:PORT`, `unix:@NAME` for an abstract socket, `mq:NAME` for a POSIX
//! message queue, and `shm:KEY`, `sem:KEY` and `msg:KEY` for System V. `proc_net(5)` describes the tables.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr, UdpSocket};

use spectrace_model::inputs::FileState;
use spectrace_model::run::Digest;

/// The state of a TCP socket that listens.
const LISTENING: &str = "0A";

/// Says whether any process holds the name now.
pub fn state(name: &str) -> FileState {
    match holders(name, std::process::id())[..] {
        [] => FileState::Absent,
        _ => FileState::Present { mode: 0, detail: Digest::default() },
    }
}

/// Lists the inodes of the sockets, or the ids of the objects, that have the name in the network that `process` sees.
pub fn holders(name: &str, process: u32) -> Vec<u64> {
    match name.split_once(':').unwrap_or_default() {
        (protocol @ ("tcp" | "udp"), address) => {
            let in_table = |address, version| bound_to(address, &format!("/proc/{process}/net/{protocol}{version}"));
            address.parse().map_or(Vec::new(), |address| [in_table(address, ""), in_table(address, "6")].concat())
        }
        ("unix", name) => {
            let table = fs::read(format!("/proc/{process}/net/unix")).unwrap_or_default();
            let inode = |line: &str| line.strip_suffix(name)?.strip_suffix(' ')?.rsplit(' ').next()?.parse().ok();
            String::from_utf8_lossy(&table).lines().filter_map(inode).collect()
        }
        ("mq", name) => Vec::from_iter(has_queue(name).then_some(0)),
        (kind, key) => objects(kind).into_iter().filter(|(own, _)| own == key).map(|(_, id)| id).collect(),
    }
}

/// Lists the key and the id of each System V object of a kind.
pub fn objects(kind: &str) -> Vec<(String, u64)> {
    let table = fs::read_to_string(format!("/proc/sysvipc/{kind}")).unwrap_or_default();
    let object = |line: &str| {
        let mut fields = line.split_whitespace();
        Some((fields.next()?.into(), fields.next()?.parse().ok()?))
    };
    table.lines().filter_map(object).collect()
}

/// Says whether the address is one of this machine's, since only such a one can be bound. Nothing is sent.
pub fn is_local(address: IpAddr) -> bool {
    let is_foreign =
        |error: std::io::Error| matches!(error.raw_os_error(), Some(libc::EADDRNOTAVAIL | libc::EAFNOSUPPORT));
    address.is_loopback() || !UdpSocket::bind((address, 0)).is_err_and(is_foreign)
}

fn bound_to(wanted: SocketAddr, table: &str) -> Vec<u64> {
    let lines = File::open(table).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    let mut inodes = Vec::new();
    for line in lines.skip(1) {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [_, local, _, state, _, _, _, _, _, inode, ..] = fields[..] else { continue };
        // Those that listen come first, and a busy machine has many of the others.
        if table.contains("tcp") && state != LISTENING {
            break;
        }
        let overlaps = |ip: IpAddr| ip == wanted.ip() || ip.is_unspecified() || wanted.ip().is_unspecified();
        if parse_address(local).is_some_and(|local| local.port() == wanted.port() && overlaps(local.ip())) {
            inodes.extend(inode.parse::<u64>());
        }
    }
    inodes
}

/// The kernel prints each four bytes of the address as a native number.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word = |start| u32::from_str_radix(words.get(start..start + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

fn has_queue(name: &str) -> bool {
    let Ok(path) = CString::new(format!("/{name}")) else { return false };
    // SAFETY: the path is a valid string, and the descriptor is this function's own.
    unsafe {
        match libc::mq_open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC) {
            -1 => std::io::Error::last_os_error().raw_os_error() == Some(libc::EACCES),
            queue => libc::mq_close(queue) == 0,
        }
    }
}
