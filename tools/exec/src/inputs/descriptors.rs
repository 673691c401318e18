//! Finds the descriptors above 2 that spectrace inherited, and passes on to every test as its own runner would.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::fd::RawFd;
use std::path::PathBuf;

use spectrace_model::inputs::FileAspect;

use crate::inputs::{FileInspector, InputScope};

/// Describes one inherited descriptor that can be read.
pub struct InheritedDescriptor {
    pub number: RawFd,
    /// A path, or a text such as `pipe:[123]`.
    pub target: PathBuf,
    pub metadata: Metadata,
}

/// Lists the inherited files and folders, as variables. Each value covers the content and the position.
pub fn files(scope: &InputScope) -> impl Iterator<Item = (OsString, OsString)> {
    readable().filter(InheritedDescriptor::is_stored).map(|InheritedDescriptor { number, target, metadata }| {
        // SAFETY: the call involves no memory, and moves nothing.
        let position = unsafe { libc::lseek(number, 0, libc::SEEK_CUR) };
        let value = match metadata.is_dir() {
            // What a test opens there is followed by its path.
            true => target.into(),
            false => {
                format!("{position} {:?}", FileInspector::new(scope).state(&link(number), FileAspect::Content)).into()
            }
        };
        (format!("(descriptor {number})").into(), value)
    })
}

/// Lists the inherited pipes, sockets and devices. Nobody can tell what they would give next time.
pub fn streams() -> Vec<InheritedDescriptor> {
    readable().filter(|inherited| !inherited.is_stored()).collect()
}

impl InheritedDescriptor {
    fn is_stored(&self) -> bool {
        self.metadata.is_file() || self.metadata.is_dir()
    }
}

fn readable() -> impl Iterator<Item = InheritedDescriptor> {
    fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().filter_map(|entry| {
        let number: RawFd = entry.file_name().to_str()?.parse().ok().filter(|&number| number > 2)?;
        // SAFETY: the calls involve no memory, and change nothing.
        let [own_flags, flags] = [libc::F_GETFD, libc::F_GETFL].map(|query| unsafe { libc::fcntl(number, query) });
        (own_flags == 0 && flags & libc::O_ACCMODE != libc::O_WRONLY).then_some(())?;
        Some(InheritedDescriptor {
            number,
            target: fs::read_link(link(number)).ok()?,
            metadata: fs::metadata(link(number)).ok()?,
        })
    })
}

fn link(number: RawFd) -> PathBuf {
    format!("/proc/self/fd/{number}").into()
}
