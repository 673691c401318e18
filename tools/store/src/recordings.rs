//! Reads recordings and their runs.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension};
use spectrace_model::Suite;
use spectrace_model::run::{Outcome, Run, Verdict};

use crate::content::decompress;
use crate::{Store, StoreError, StoreProblem};

/// The last run of each test of some suites.
#[derive(Clone, Copy, Debug)]
pub struct Recording<'a> {
    pub(crate) store: &'a Store,
    pub(crate) id: i64,
}

/// What is known of a test without decoding its run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResult {
    pub name: String,
    pub outcome: Outcome,
    pub verdict: Verdict,
    pub micros: u64,
    /// When it was stored, in microseconds since 1970.
    pub recorded: i64,
    pub(crate) position: i64,
}

/// A run as it is stored.
pub struct PackedRun<'a> {
    compressed: Vec<u8>,
    folder: &'a Path,
}

impl PackedRun<'_> {
    pub fn unpack(self) -> Result<Run, StoreError> {
        let run = decompress(&self.compressed).and_then(|bytes| Ok(postcard::from_bytes(&bytes)?));
        run.map_err(|problem| StoreError { folder: self.folder.into(), problem })
    }
}

impl Store {
    pub fn recording(&self, name: &str) -> Result<Recording<'_>, StoreError> {
        self.access(|connection| {
            let id = connection.query_row("SELECT id FROM recordings WHERE name = ?", [name], |row| row.get(0));
            match id.optional()? {
                Some(id) => Ok(Recording { store: self, id }),
                None => Err(match recording_names(connection)? {
                    known if known.is_empty() => StoreProblem::NoRecordings,
                    known => StoreProblem::UnknownRecording { name: name.into(), known },
                }),
            }
        })
    }

    pub fn recording_if_any(&self, name: &str) -> Result<Option<Recording<'_>>, StoreError> {
        match self.recording(name) {
            Err(StoreError { problem: StoreProblem::NoRecordings | StoreProblem::UnknownRecording { .. }, .. }) => {
                Ok(None)
            }
            recording => recording.map(Some),
        }
    }

    /// Lists a recording's tests, or none if there is no such recording.
    pub fn tests_of(&self, recording: &str) -> Result<Vec<TestResult>, StoreError> {
        self.recording_if_any(recording)?.map_or(Ok(Vec::new()), Recording::tests)
    }

    pub fn recording_names(&self) -> Result<Vec<String>, StoreError> {
        self.access(recording_names)
    }

    /// Gives the suites of the named recording or, if there is none such, of the last one written that has any. A
    /// profile has none.
    pub fn remembered_suites(&self, recording: &str) -> Result<Vec<Suite>, StoreError> {
        self.access(|connection| {
            let select = "SELECT suites FROM recordings WHERE name = ?1 OR suites != '[]'
                          ORDER BY name = ?1 DESC, recency DESC LIMIT 1";
            let json: Option<String> = connection.query_row(select, [recording], |row| row.get(0)).optional()?;
            serde_json::from_str(&json.ok_or(StoreProblem::NoRecordings)?)
                .map_err(|error| if error.is_data() { StoreProblem::UnknownSuite } else { StoreProblem::Damaged })
        })
    }
}

impl<'a> Recording<'a> {
    /// Says whether no recording of a suite was written after this one.
    pub fn is_newest(self) -> Result<bool, StoreError> {
        let select = "SELECT count(*) = 0 FROM recordings
                      WHERE suites != '[]' AND recency > (SELECT recency FROM recordings WHERE id = ?)";
        self.store.access(|connection| Ok(connection.query_row(select, [self.id], |row| row.get(0))?))
    }

    /// Lists the tests' results, in the order of the suites.
    pub fn tests(self) -> Result<Vec<TestResult>, StoreError> {
        self.store.access(|connection| {
            let select = "SELECT test, outcome, micros, recorded, position FROM runs WHERE recording = ? ORDER BY position, test";
            let mut select = connection.prepare(select)?;
            let results = select.query_and_then([self.id], |row| {
                let (name, outcome, micros, recorded, position): (String, Vec<u8>, i64, i64, i64) = row.try_into()?;
                let (outcome, verdict) = postcard::from_bytes(&outcome)?;
                Ok(TestResult { name, outcome, verdict, micros: micros as u64, recorded, position })
            });
            results?.collect()
        })
    }

    pub fn run(self, test: &str) -> Result<Option<Run>, StoreError> {
        self.packed_run(test)?.map(PackedRun::unpack).transpose()
    }

    /// Reads a run, and leaves the longer part of the work to whichever thread unpacks it.
    pub fn packed_run(self, test: &str) -> Result<Option<PackedRun<'a>>, StoreError> {
        self.store.access(|connection| {
            let mut select = connection.prepare_cached("SELECT run FROM runs WHERE recording = ? AND test = ?")?;
            let compressed: Option<Vec<u8>> = select.query_row((self.id, test), |row| row.get(0)).optional()?;
            Ok(compressed.map(|compressed| PackedRun { compressed, folder: &self.store.folder }))
        })
    }

    /// Gives each test's name and run, in the order of the suites. A run is read only when it is asked for.
    pub fn runs(self) -> Result<impl Iterator<Item = Result<(String, Run), StoreError>> + use<'a>, StoreError> {
        let named_run = move |test: TestResult| Ok(self.run(&test.name)?.map(|run| (test.name, run)));
        Ok(self.tests()?.into_iter().map(named_run).filter_map(Result::transpose))
    }
}

fn recording_names(connection: &Connection) -> Result<Vec<String>, StoreProblem> {
    let mut select = connection.prepare("SELECT name FROM recordings ORDER BY name")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
