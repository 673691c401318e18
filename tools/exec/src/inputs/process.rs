//! Reads what `/proc` tells about a process whose call is intercepted.

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const SYSTEM_FOLDERS: [&str; 8] =
    ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/bin", "/sbin", "/lib", "/lib64"];

/// The starts of the file names of glibc's dynamic loader.
const LOADERS: [&str; 2] = ["ld-linux", "ld-2."];

/// Sorts the system's programs by what they are known to do with a file's status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownProgram {
    /// It asks about a program to find it on the `PATH`, or for a script's `test`.
    Shell,
    /// It asks about a file before it replaces or removes it, and leaves the same whatever the file held.
    FileTool,
    /// It takes a folder's time for the folder's entries.
    BuildTool,
    Other,
}

impl KnownProgram {
    pub fn at(path: &Path) -> Self {
        match path.file_name().and_then(OsStr::to_str).filter(|_| is_system_file(path)) {
            Some("sh" | "dash" | "bash" | "zsh" | "ksh" | "mksh") => Self::Shell,
            Some("rm" | "mv" | "cp" | "ln" | "install") => Self::FileTool,
            Some("make" | "gmake" | "ninja") => Self::BuildTool,
            _ => Self::Other,
        }
    }

    pub fn of(process: u32) -> Self {
        fs::read_link(format!("/proc/{process}/exe")).map_or(Self::Other, |path| Self::at(&path))
    }
}

/// Says whether the file lies where the distribution's packages put their code.
pub fn is_system_file(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Lists what a process has mapped.
#[derive(Clone)]
pub struct Mappings(Vec<Mapping>);

#[derive(Clone)]
struct Mapping {
    range: Range<u64>,
    is_private_data: bool,
    /// It is empty for memory that no file backs.
    path: PathBuf,
}

impl Mappings {
    pub fn of(process: u32) -> Self {
        // A line is `START-END PERMISSIONS OFFSET DEVICE INODE   PATH`, and only the path has a slash.
        let parse = |line: &[u8]| {
            let (fields, path) = line.split_at(memchr::memchr(b'/', line).unwrap_or(line.len()));
            let mut fields = str::from_utf8(fields).ok()?.split(' ');
            let ((start, end), permissions) = (fields.next()?.split_once('-')?, fields.next()?);
            Some(Mapping {
                range: u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?,
                is_private_data: permissions.starts_with("rw") && permissions.ends_with('p'),
                path: OsStr::from_bytes(path).into(),
            })
        };
        let text = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
        Self(text.split(|&byte| byte == b'\n').filter_map(parse).collect())
    }

    pub fn has(&self, file: &Path) -> bool {
        self.0.iter().any(|mapping| mapping.path == file)
    }

    /// Lists the ranges that the process can write, and that it shares with no other.
    pub fn private_data(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().filter(|mapping| mapping.is_private_data).map(|mapping| mapping.range.clone())
    }

    /// Whether the instruction belongs to glibc's dynamic loader, which opens a file only to load it.
    pub fn is_in_loader(&self, instruction: u64) -> bool {
        self.at(instruction).is_some_and(|mapping| is_named(&mapping.path, &LOADERS))
    }

    /// Whether an address is in the constant data of glibc or its loader, and the instruction in the same file.
    pub fn is_literal_of_c_library(&self, address: u64, instruction: u64) -> bool {
        self.at(address).zip(self.at(instruction)).is_some_and(|(data, code)| {
            let is_glibc = is_named(&code.path, &LOADERS) || is_named(&code.path, &["libc.so."]);
            is_glibc && data.path == code.path && !data.is_private_data
        })
    }

    fn at(&self, address: u64) -> Option<&Mapping> {
        self.0.iter().find(|mapping| mapping.range.contains(&address))
    }
}

fn is_named(path: &Path, starts: &[&str]) -> bool {
    path.file_name().is_some_and(|name| starts.iter().any(|start| name.as_bytes().starts_with(start.as_bytes())))
}

/// Gives the address at which the kernel put `argc`, with `argv` after it.
pub fn first_stack_pointer(process: u32) -> Option<u64> {
    /// Its place in the file, which proc(5) counts from 1.
    const START_STACK: usize = 28;
    let line = fs::read(format!("/proc/{process}/stat")).ok()?;
    // The second field is the program's name in parentheses, and may hold any byte.
    let after_name = str::from_utf8(line.rsplit(|&byte| byte == b')').next()?).ok()?;
    after_name.split_whitespace().nth(START_STACK - 3)?.parse().ok()
}

/// Whether the loader was started as `ldd` starts it, to list a program's libraries and not to run it.
pub fn only_lists_libraries(process: u32) -> bool {
    let words = |file: &str| {
        let text = fs::read(format!("/proc/{process}/{file}")).unwrap_or_default();
        text.split(|&byte| byte == 0).map(|word| String::from_utf8_lossy(word).into_owned()).collect::<Vec<_>>()
    };
    let is_listing = |flag: &str| flag == "--verify" || flag == "--list";
    matches!(&words("cmdline")[..], [loader, flag, ..] if loader.contains("ld-linux") && is_listing(flag))
        || words("environ").iter().any(|assignment| assignment.starts_with("LD_TRACE_LOADED_OBJECTS="))
}

/// Gives the id by which a thread's process knows itself, which in another pid namespace is not the recorder's.
pub fn own_id(thread: u32) -> Option<u32> {
    status_numbers(thread, "NStgid:").pop()
}

/// Whether `other` is the recorder or descends from it, is in the group of `caller`, or does not exist.
pub fn is_related(other: u32, caller: u32) -> bool {
    let group = |process| status_numbers(process, "NSpgid:").first().copied();
    group(other).is_none_or(|own| Some(own) == group(caller)) || descends_from(other, std::process::id())
}

/// Says whether `process` is `ancestor`, or descends from it.
pub fn descends_from(process: u32, ancestor: u32) -> bool {
    let parent = |process: &u32| status_numbers(*process, "PPid:").first().copied();
    std::iter::successors(Some(process), parent).any(|process| process == ancestor)
}

fn status_numbers(process: u32, field: &str) -> Vec<u32> {
    let text = fs::read(format!("/proc/{process}/status")).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let values = text.lines().find_map(|line| line.strip_prefix(field)).unwrap_or_default();
    values.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}
