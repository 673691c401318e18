//! Checks that a recording holds all that its program ran.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::command::{STORE, succeed};

/// `record` exits 0 even when its test fails or loses events, either of which would flatter its time.
pub fn check_recording(spectrace: &Path, scratch: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Row {
        status: String,
        recording: String,
    }

    let arguments = ["spectra", "--kind", "frs", "--format", "csv", "--store", STORE];
    let table = succeed(Command::new(spectrace).args(arguments).current_dir(scratch))?.stdout;
    let row = csv::Reader::from_reader(&table[..]).deserialize::<Row>().next().context("no test was recorded")??;
    ensure!(row.status == "exit 0", "the test ended with {}", row.status);
    ensure!(row.recording == "exact", "the recording is not exact: {}", row.recording);
    Ok(())
}

/// Both threads do the same work, so increments that were lost would leave odd counts.
pub fn check_counts_are_doubled(spectrace: &Path, scratch: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Row {
        function: String,
        count: u64,
    }

    let arguments = ["spectra", "--kind", "bcs", "--format", "csv", "--store", STORE];
    let table = succeed(Command::new(spectrace).args(arguments).current_dir(scratch))?.stdout;
    let mut rows: Vec<Row> = csv::Reader::from_reader(&table[..]).deserialize().collect::<Result<_, _>>()?;
    rows.retain(|row| row.function != "main");
    ensure!(!rows.is_empty() && rows.iter().all(|row| row.count % 2 == 0), "the two threads' counts are not exact");
    Ok(())
}
