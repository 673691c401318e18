//! What `report` and `export` share: the choice of files and verdicts, and the closing note, which `coverage` has too.

use std::path::Path;

use clap::Args;
use spectrace_engine::coverage::{CoverageRequest, CoverageSummary, TestCounts};
use spectrace_model::{Result, counted};
use spectrace_store::Store;

use crate::flags::{FileFlags, VerdictFlags, note_outside};
use crate::output::note;

#[derive(Args)]
pub struct CoverageFlags {
    #[command(flatten)]
    files: FileFlags,
    /// Only this test, by its name or a part of it. May be repeated
    #[arg(long = "test", value_name = "NAME")]
    tests: Vec<String>,
    #[command(flatten)]
    verdicts: VerdictFlags,
}

impl CoverageFlags {
    /// Has `write` make the report or the export at `out`, and says what it covered.
    pub fn write_with(
        &self,
        (store, name): (&Store, &str),
        out: &Path,
        write: impl FnOnce(&CoverageRequest) -> Result<CoverageSummary>,
    ) -> Result<()> {
        let summary =
            write(&CoverageRequest::new((store, name), &self.tests, &self.verdicts.options(), self.files.files()?)?)?;
        describe(&summary, out);
        Ok(())
    }
}

fn describe(summary: &CoverageSummary, out: &Path) {
    let lines = summary.lines.map(|lines| format!(" ran {} of {}", lines.covered, counted(lines.all, "line")));
    note(&format!("wrote {}: {}{}", out.display(), counted(summary.tests.counted, "test"), lines.unwrap_or_default()));
    note_gaps(summary);
}

/// Says what the coverage has left out, and what is out of date.
pub fn note_gaps(summary: &CoverageSummary) {
    let TestCounts { stale, unsound, .. } = summary.tests;
    if unsound > 0 {
        note(&format!("left out {} with no probes, a lost recording or no lasting binary", counted(unsound, "test")));
    }
    note_outside(summary.outside);
    if let Some(first) = summary.deleted.first() {
        note(&format!("left out {}, such as {first}", counted(summary.deleted.len(), "deleted source file")));
    }
    if let Some(first) = summary.unbuilt.first() {
        note(&format!("warning: {first} has been edited since it was built, so its lines may have moved"));
    }
    if let Some(first) = summary.gone.first() {
        let others =
            if summary.gone.len() > 1 { format!(" (as are {} more)", summary.gone.len() - 1) } else { String::new() };
        note(&format!(
            "warning: {first} is gone or has no probes{others}, so its lines are those of its last recorded build"
        ));
    }
    if stale > 0 {
        note(&format!(
            "warning: {} ran code or read a file that has changed since\n  Run `spectrace test` first.",
            counted(stale, "test")
        ));
    }
}
