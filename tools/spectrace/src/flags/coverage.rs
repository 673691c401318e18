//! What `report` and `export` share: the choice of files and verdicts, and the closing note.

use std::path::Path;

use clap::Args;
use spectrace_engine::coverage::{CoverageRequest, CoverageSummary, TestCounts};
use spectrace_model::{Result, counted};
use spectrace_store::Store;

use crate::failure::note;
use crate::flags::{FileFlags, VerdictFlags, note_outside};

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
    /// `write` makes what is at `out`.
    pub fn cover(
        &self,
        (store, name): (&Store, &str),
        out: &Path,
        write: impl FnOnce(&CoverageRequest) -> Result<CoverageSummary>,
    ) -> Result<()> {
        let outcome =
            write(&CoverageRequest::new((store, name), &self.tests, &self.verdicts.options(), self.files.files()?)?)?;
        describe(&outcome, out);
        Ok(())
    }
}

fn describe(outcome: &CoverageSummary, out: &Path) {
    let TestCounts { counted: tests, stale, unsound, .. } = outcome.tests;
    let lines = outcome.lines.map(|lines| format!(" ran {} of {}", lines.covered, counted(lines.all, "line")));
    note(&format!("wrote {}: {}{}", out.display(), counted(tests, "test"), lines.unwrap_or_default()));
    if unsound > 0 {
        note(&format!("left out {} with no probes, a lost recording or no lasting binary", counted(unsound, "test")));
    }
    note_outside(outcome.outside);
    if let Some(first) = outcome.gone.first() {
        let others =
            if outcome.gone.len() > 1 { format!(" (as are {} more)", outcome.gone.len() - 1) } else { String::new() };
        note(&format!(
            "warning: {first} is gone or has no probes{others}, so its lines are those of its last recorded build"
        ));
    }
    if stale > 0 {
        note(&format!(
            "warning: {} ran code that has changed since\n  Run `spectrace test` first.",
            counted(stale, "test")
        ));
    }
}
