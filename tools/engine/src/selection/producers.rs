//! Chooses a test that makes a file for another, when that file is gone, as it is in a fresh checkout.
//!
//! Meson and automake have no fixtures, so their projects rely on the order of the tests. To skip the first of two such
//! tests would fail the second.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use spectrace_analyzer::selection::Reason;
use spectrace_model::Result;
use spectrace_model::inputs::{FileAspect, FileSet, FileState};
use spectrace_model::run::Verdict;
use spectrace_store::{Recording, Store};

/// The files of the project that tests found there, each with the first two tests that did.
#[derive(Default)]
pub struct FileProducers(Option<BTreeMap<PathBuf, Vec<String>>>);

impl FileProducers {
    /// Gives the reason to run `test`, if another test needs one of its `lost` outputs. The whole recording is read
    /// when there first is one.
    pub fn reason<'p>(
        &mut self,
        (store, recording): (&Store, Recording),
        test: &str,
        lost: impl Iterator<Item = &'p Path>,
    ) -> Result<Option<Reason>> {
        for path in lost {
            let users = match &mut self.0 {
                Some(users) => users,
                none => none.insert(users(store, recording)?),
            };
            let within = users.range(path.to_owned()..).take_while(|(used, _)| used.starts_with(path));
            if let Some(user) = within.flat_map(|(_, users)| users).find(|user| *user != test) {
                return Ok(Some(Reason::Supplies { path: path.display().to_string(), user: user.clone() }));
            }
        }
        Ok(None)
    }
}

fn users(store: &Store, recording: Recording) -> Result<BTreeMap<PathBuf, Vec<String>>> {
    let (mut users, mut seen) = (BTreeMap::<PathBuf, Vec<String>>::new(), [HashSet::new(), HashSet::new()]);
    for named in recording.runs()? {
        let (name, run) = named?;
        let has_failed = run.verdict == Verdict::Failed;
        // Two users of a set are enough, since one of them is not the test that is asked about.
        for &digest in run.inputs.files.iter().filter(|&&it| seen.iter_mut().any(|seen| seen.insert((it, has_failed))))
        {
            let FileSet(files) = store.inputs(digest)?;
            for file in files.into_iter().filter(|file| !file.path.starts_with(b"/")) {
                let is_use = file.aspect <= FileAspect::Presence && (file.state != FileState::Absent || has_failed);
                let known = is_use.then(|| users.entry(OsStr::from_bytes(&file.path).into()).or_default());
                known
                    .filter(|known| known.len() < 2 && !known.contains(&name))
                    .into_iter()
                    .for_each(|it| it.push(name.clone()));
            }
        }
    }
    Ok(users)
}
