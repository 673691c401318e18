//! Reads the logs that CTest leaves in its build folder.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::change_time::COARSE_TICK;

/// The start of the name of each list of failed tests. A dashboard's tag may follow.
const FAILED: &str = "LastTestsFailed";

/// Finds the logs of one run of CTest.
pub struct CtestLogs {
    folder: PathBuf,
    started: SystemTime,
}

impl CtestLogs {
    /// Takes the file in which the prelude has noted the build folder.
    pub fn of(note: &Path) -> Option<Self> {
        let (started, build) = (fs::metadata(note).ok()?.modified().ok()?, fs::read_to_string(note).ok()?);
        Some(Self { folder: Path::new(&build).join("Testing/Temporary"), started })
    }

    /// Reads the number and the name of each test that failed.
    pub fn failures(&self) -> Option<Vec<(usize, String)>> {
        let text = fs::read(self.newest(|name| name.starts_with(FAILED))?).ok()?;
        let failure = |line: &str| {
            let (number, name) = line.split_once(':')?;
            Some((number.parse().ok()?, name.into()))
        };
        Some(String::from_utf8_lossy(&text).lines().filter_map(failure).collect())
    }

    /// Gives the launcher's first argument for each test's number. This log also has all output, so it can be long.
    pub fn launched_indices(&self, launcher: &Path) -> HashMap<usize, usize> {
        let log = self.newest(|name| name == "LastTest.log" || name.starts_with("LastTest_"));
        let lines = log.and_then(|log| File::open(log).ok()).map(|log| BufReader::new(log).split(b'\n'));
        let (command, mut number, mut indices) =
            (format!("Command: \"{}\" \"", launcher.display()), None, HashMap::new());
        // `3/8 Test: NAME` comes right before `Command: "LAUNCHER" "5" ...`.
        for line in lines.into_iter().flatten().map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let leading = |text: &str, end: char| text.split_once(end)?.0.parse::<usize>().ok();
            indices.extend(number.zip(line.strip_prefix(&command).and_then(|rest| leading(rest, '"'))));
            number = leading(&line, '/');
        }
        indices
    }

    /// Puts back the lists of failed tests that the prelude has copied to `saved`, and removes any others.
    pub fn restore_failures(&self, saved: &Path) -> io::Result<()> {
        for copy in files(saved, |name| name.starts_with(FAILED)) {
            // A list is replaced in one step, so a full disk cannot leave it cut short.
            let restored = tempfile::NamedTempFile::new_in(&self.folder)?;
            fs::copy(&copy, &restored)?;
            // Of several, `--rerun-failed` reads the newest.
            restored.as_file().set_modified(fs::metadata(&copy)?.modified()?)?;
            restored.persist(self.folder.join(copy.file_name().unwrap_or_default()))?;
        }
        files(&self.folder, |name| name.starts_with(FAILED) && !saved.join(name).exists()).try_for_each(fs::remove_file)
    }

    /// CTest writes some logs only when a test fails, so an old one may be there.
    fn newest(&self, is_wanted: impl Fn(&str) -> bool) -> Option<PathBuf> {
        let logs = files(&self.folder, is_wanted);
        let (written, log) = logs.filter_map(|log| Some((log.metadata().ok()?.modified().ok()?, log))).max()?;
        let is_coarse = written.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
        (written >= self.started || is_coarse && written + COARSE_TICK >= self.started).then_some(log)
    }
}

fn files(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(move |entry| is_wanted(&entry.file_name().to_string_lossy())).map(|entry| entry.path())
}
