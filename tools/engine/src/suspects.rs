//! Gathers the evidence against each line, branch or path from a recording.

use spectrace_analyzer::ranking::{Granularity, Suspect, SuspectCounts, VerdictCounts};
use spectrace_model::Result;
use spectrace_model::run::Run;
use spectrace_store::Recording;

use crate::{MergedCoverage, ModelCache};

pub struct SuspectList {
    pub suspects: Vec<Suspect>,
    pub tests: VerdictCounts,
    /// Tests whose probes are missing or cannot be trusted.
    pub unsound: usize,
}

/// `has_failed` gives `None` for a test that is to be left out.
pub fn suspects(
    recording: Recording,
    models: &ModelCache,
    granularity: Granularity,
    mut has_failed: impl FnMut(&str, &Run) -> Result<Option<bool>>,
) -> Result<SuspectList> {
    let tests = recording.tests()?;
    let merged = MergedCoverage::new(recording, models, &tests, None)?;
    let mut evidence = SuspectCounts::new(&merged.source_map, granularity);
    let standing = merged.visit(|test| {
        has_failed(test.name, test.run)?.inspect(|&has_failed| evidence.add(&test.spectrum, has_failed));
        Ok(())
    })?;
    Ok(SuspectList { suspects: evidence.suspects(), tests: evidence.tests, unsound: standing.unsound })
}
