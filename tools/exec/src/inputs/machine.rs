//! Lists what a test inherits besides its environment, as variables with names that no shell would give.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::{fs, thread};

use rustix::process::{Gid, Resource, getrlimit};

/// Each limit that Linux enforces, and the value above which all count as one. Linux and systemd derive the last
/// three from the size of the memory, which differs a little between machines of one kind.
const LIMITS: [(&str, Resource, u64); 13] = [
    ("address space", Resource::As, u64::MAX),
    ("core files", Resource::Core, u64::MAX),
    ("processor time", Resource::Cpu, u64::MAX),
    ("data", Resource::Data, u64::MAX),
    ("file size", Resource::Fsize, u64::MAX),
    ("message queues", Resource::Msgqueue, u64::MAX),
    ("niceness", Resource::Nice, u64::MAX),
    ("open files", Resource::Nofile, u64::MAX),
    ("real-time priority", Resource::Rtprio, u64::MAX),
    ("the stack", Resource::Stack, u64::MAX),
    ("locked memory", Resource::Memlock, 64 << 20),
    ("processes", Resource::Nproc, 4096),
    ("pending signals", Resource::Sigpending, 4096),
];

/// Lists the user, the processor, the kernel and the resource limits.
pub fn facts() -> impl Iterator<Item = (OsString, OsString)> {
    let [status, processor] =
        ["/proc/self/status", "/proc/cpuinfo"].map(|file| fs::read_to_string(file).unwrap_or_default());
    let field =
        |text: &str, name: &str| text.lines().find(|line| line.starts_with(name)).unwrap_or_default().to_owned();
    // Some ways to start a process repeat its own group among the others, and some do not.
    let groups = rustix::process::getgroups().unwrap_or_default().into_iter().map(Gid::as_raw);
    let group = rustix::process::getegid().as_raw();
    let others: BTreeSet<_> = groups.filter(|&other| other != group).collect();
    let facts = [
        ("user", field(&status, "Uid:")),
        ("groups", format!("{group} {others:?}")),
        ("capabilities", field(&status, "CapEff:")),
        ("umask", field(&status, "Umask:")),
        ("processors", thread::available_parallelism().map_or(0, usize::from).to_string()),
        ("processor features", field(&processor, "flags")),
        ("kernel", rustix::system::uname().release().to_string_lossy().into_owned()),
    ];
    let limits = LIMITS.map(|(name, resource, plenty)| {
        let limit = getrlimit(resource);
        let values = [limit.current, limit.maximum].map(|value| value.unwrap_or(u64::MAX).min(plenty));
        (format!("(limit on {name})"), format!("{values:?}"))
    });
    let facts = facts.map(|(name, value)| (format!("({name})"), value));
    facts.into_iter().chain(limits).map(|(name, value)| (name.into(), value.into()))
}
