//! Decides which runs a recording keeps, when its suites have been listed.
//!
//! A command may run only a part of a suite, so a test that it does not list may well exist. A test is gone once a
//! command that listed it no longer does, and no command with more tests still has it.

use std::collections::{BTreeSet, HashMap, HashSet};

use rusqlite::{Connection, Row};

use crate::{RecordingWriter, StoreError};

impl RecordingWriter<'_> {
    /// Commits, and drops the runs of all tests but these, which take this order.
    pub fn finish<'n>(self, tests: impl IntoIterator<Item = &'n str>) -> Result<(), StoreError> {
        let (tests, recording) = (Vec::from_iter(tests), self.target.recording.clone());
        self.close_with(|connection| {
            connection.execute("DELETE FROM listings WHERE recording = ?", [&recording])?;
            reorder_runs(connection, &recording, &tests, |_| false)
        })
    }

    /// Commits, and drops the runs of the tests that are gone. `tests` are those of the writer's suites, and `are_all`
    /// unless a runner stopped early. `replaces` says of any other whether one of them stands for it now.
    pub fn finish_part(self, tests: &[&str], are_all: bool, replaces: impl Fn(&str) -> bool) -> Result<(), StoreError> {
        let (recording, suites, earlier) =
            (self.target.recording.clone(), self.target.suites.clone(), self.earlier_suites.clone());
        self.close_with(|connection| {
            let mut listings = read(connection, &recording)?;
            let now = HashSet::from_iter(tests.iter().map(|test| test.to_string()));
            // Runs that no listing has, as after a merge, are of the suites that the recording had.
            if let Some(earlier) = earlier.filter(|earlier| !listings.contains_key(earlier)) {
                let runs = runs_of(connection, &recording)?.into_iter().map(|(_, test, _)| test);
                let unlisted = runs.filter(|test| !listings.values().any(|other| other.contains(test))).collect();
                write(connection, (&recording, &earlier), &unlisted)?;
                listings.insert(earlier, unlisted);
            }
            let before = listings.remove(&suites).unwrap_or_default();
            listings.retain(|_, other| other.len() > before.len());
            let is_gone =
                |test: &str| are_all && before.contains(test) && !listings.values().any(|other| other.contains(test));
            reorder_runs(connection, &recording, tests, |test| !is_gone(test) && !replaces(test))?;
            let now = if are_all { now } else { &now | &before };
            if now == before { Ok(()) } else { write(connection, (&recording, &suites), &now) }
        })
    }
}

/// Reads the tests that each command last listed, keyed by the JSON of its suites.
fn read(connection: &Connection, recording: &str) -> rusqlite::Result<HashMap<String, HashSet<String>>> {
    let mut select = connection.prepare("SELECT suites, tests FROM listings WHERE recording = ?")?;
    let listing = |row: &Row| Ok((row.get(0)?, serde_json::from_str(&row.get::<_, String>(1)?).unwrap_or_default()));
    select.query_map([recording], listing)?.collect()
}

fn write(connection: &Connection, (recording, suites): (&str, &str), tests: &HashSet<String>) -> rusqlite::Result<()> {
    let json = serde_json::Value::from_iter(BTreeSet::from_iter(tests.iter().map(String::as_str))).to_string();
    connection.execute("REPLACE INTO listings VALUES (?, ?, ?)", (recording, suites, json)).map(drop)
}

/// Gives the row id, the test and the position of each of a recording's runs, in order.
fn runs_of(connection: &Connection, recording: &str) -> rusqlite::Result<Vec<(i64, String, i64)>> {
    let select = "SELECT runs.rowid, test, position FROM runs JOIN recordings ON recording = id WHERE name = ?
                  ORDER BY position, test";
    connection.prepare(select)?.query_map([recording], |row| row.try_into())?.collect()
}

/// Puts the tests first, in this order. The run of any other test goes unless it `stays`.
fn reorder_runs(
    connection: &Connection,
    recording: &str,
    tests: &[&str],
    stays: impl Fn(&str) -> bool,
) -> rusqlite::Result<()> {
    let listed: HashMap<&str, usize> = tests.iter().copied().zip(0..).collect();
    let mut next = tests.len();
    for (row, test, old) in runs_of(connection, recording)? {
        let position = listed.get(test.as_str()).copied().or_else(|| {
            next += 1;
            stays(&test).then_some(next - 1)
        });
        match position.map(|position| position as i64) {
            Some(new) if new == old => continue,
            Some(new) => connection.prepare_cached("UPDATE runs SET position = ? WHERE rowid = ?")?.execute([new, row]),
            None => connection.prepare_cached("DELETE FROM runs WHERE rowid = ?")?.execute([row]),
        }?;
    }
    Ok(())
}
