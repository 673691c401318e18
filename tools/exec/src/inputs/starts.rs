//! Counts how often binaries with probes started, so that one which recorded nothing is noticed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use spectrace_abi::FileStamp;

/// Holds what the collector saw of a binary.
pub struct RecordedImage {
    /// Absolute.
    pub path: PathBuf,
    pub stamp: FileStamp,
    /// How often it started and checked in.
    pub starts: usize,
    /// Those in which it did, by the ids by which they know themselves.
    pub processes: Vec<u32>,
}

/// Counts the starts of binaries with probes that the watcher saw.
#[derive(Clone, Default)]
pub struct ImageStarts(Vec<Started>);

#[derive(Clone)]
struct Started {
    path: PathBuf,
    stamp: FileStamp,
    executions: usize,
    /// For each time that the loader opened it, the id by which the process knows itself.
    loaders: Vec<Option<u32>>,
}

/// Says whether every start of a binary was recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StartOutcome {
    Recorded,
    /// A process that was recording opened it and did not start it, as when `dlopen` fails.
    Refused,
    Lost,
}

impl ImageStarts {
    pub fn add_execution(&mut self, path: &Path, metadata: &Metadata) {
        self.of(path, metadata).executions += 1;
    }

    pub fn add_load(&mut self, path: &Path, metadata: &Metadata, process: Option<u32>) {
        self.of(path, metadata).loaders.push(process);
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|started| started.path.as_path())
    }

    /// Makes a forked test the process that has loaded all that its server did.
    pub fn pass_to(&mut self, process: u32) {
        self.0.iter_mut().for_each(|started| started.loaders.fill(Some(process)));
    }

    /// Compares each binary's starts with its check-ins.
    pub fn outcomes<'a>(&'a self, images: &'a [RecordedImage]) -> impl Iterator<Item = (&'a Path, StartOutcome)> {
        let was_recording = |process: &Option<u32>| {
            process.is_some_and(|process| images.iter().any(|image| image.processes.contains(&process)))
        };
        self.0.iter().map(move |Started { path, stamp, executions, loaders }| {
            let own = images.iter().filter(|image| image.stamp == *stamp && image.path == *path);
            let registrations: usize = own.map(|image| image.starts).sum();
            let outcome = match registrations.checked_sub(*executions) {
                Some(loads) if loads >= loaders.len() => StartOutcome::Recorded,
                Some(_) if loaders.iter().all(was_recording) => StartOutcome::Refused,
                _ => StartOutcome::Lost,
            };
            (path.as_path(), outcome)
        })
    }

    fn of(&mut self, path: &Path, metadata: &Metadata) -> &mut Started {
        let modified_nanos = metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec()) as u64;
        let stamp = FileStamp { inode: metadata.ino(), size: metadata.size(), modified_nanos };
        let position = self.0.iter().position(|started| started.stamp == stamp && started.path == path);
        let position = position.unwrap_or_else(|| {
            self.0.push(Started { path: path.into(), stamp, executions: 0, loaders: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[position]
    }
}
