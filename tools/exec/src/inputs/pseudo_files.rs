//! Says which files under `/proc`, `/sys` and `/dev` are inputs.

use std::path::Path;

/// Each entry covers all that is under it.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    // These give nothing, chance, or what the test's own processes put in.
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts",
    "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/proc/sys/kernel/random",
    // These move with the clock and the machine's load.
    "/proc/uptime", "/proc/stat", "/proc/loadavg", "/proc/meminfo", "/proc/vmstat",
    // Runtimes count the processors here, and that count and the processor's features are inputs of every test.
    "/proc/cpuinfo", "/proc/cgroups", "/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/fs/cgroup",
    // The machine's name is an address.
    "/proc/sys/kernel/hostname",
    // `ls`, `cp` and others look for SELinux here. The list grows as the kernel loads modules.
    "/proc/filesystems",
];

/// These can be read without waiting or side effects, and stay as they are. `/dev/shm` has ordinary files, and a
/// device is judged by its kind wherever it lies.
const COMPARED: [&str; 6] = ["/dev", "/proc/sys", "/proc/version", "/proc/cmdline", "/sys/kernel/mm", "/sys/module"];

/// Says how far a file of the kernel's can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PseudoFile {
    Ordinary,
    Harmless,
    /// It is about the process with this id.
    Process(u32),
    /// Only whether it exists can be compared.
    Opaque,
}

/// Classifies a canonical path.
pub fn classify(path: &Path) -> PseudoFile {
    let mut parts = path.iter().skip(1).map(|part| part.to_str().unwrap_or_default());
    let is_under = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
    match (parts.next(), parts.next().and_then(|name| name.parse().ok())) {
        (Some("proc"), Some(process)) => PseudoFile::Process(process),
        (Some("proc" | "sys" | "dev"), _) if is_under(HARMLESS) => PseudoFile::Harmless,
        (Some("proc" | "sys"), _) if !is_under(&COMPARED) => PseudoFile::Opaque,
        _ => PseudoFile::Ordinary,
    }
}
