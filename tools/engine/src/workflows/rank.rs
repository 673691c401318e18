//! `spectrace rank`: counts the failing and the passing tests that ran each line, branch or path.

use spectrace_analyzer::ranking::{Granularity, Suspect, SuspectCounts, VerdictCounts};
use spectrace_model::{Error, Result};
use spectrace_store::Store;

use crate::coverage::{FileFilter, MergedCoverage};
use crate::{ModelCache, VerdictOptions};

/// What there is to rank.
pub struct SuspectList {
    pub suspects: Vec<Suspect>,
    pub tests: VerdictCounts,
    /// How many tests have probes that are missing or cannot be trusted.
    pub unsound: usize,
    /// How many files were left out only because they are not under the root.
    pub outside: usize,
}

/// Counts the tests that ran each suspect. It is an error if no test fails.
pub fn run(
    (store, name): (&Store, &str),
    granularity: Granularity,
    verdicts: &VerdictOptions,
    files: &FileFilter,
) -> Result<SuspectList> {
    let (recording, models) = (store.recording(name)?, ModelCache::new(store));
    let (verdicts, tests) = (verdicts.open(store, recording)?, recording.tests()?);
    let merged = MergedCoverage::new(recording, &models, &tests, None)?;
    let mut counts = SuspectCounts::new(&merged.source_map, granularity);
    let visited = merged.visit(|test| {
        verdicts.has_failed(test.name, test.run)?.inspect(|&has_failed| counts.add(&test.spectrum, has_failed));
        Ok(())
    })?;
    let mut suspects = counts.suspects();
    if counts.tests.failed == 0 {
        return Err(Error::input(format!(
            "no test with probes fails in `{name}`\nIf a wrong output is a failure, give --oracle RECORDING or --verdicts FILE."
        )));
    }
    if granularity == Granularity::Paths && suspects.iter().all(Suspect::is_unfinished) {
        return Err(Error::input("the recording has no paths\nBuild with SPECTRACE_PROBES=path, and record again."));
    }
    let kept = files.among(suspects.iter().map(|suspect| suspect.place.location.file.as_str()))?;
    suspects.retain(|suspect| kept.has(&suspect.place.location.file));
    Ok(SuspectList { suspects, tests: counts.tests, unsound: visited.unsound, outside: kept.outside })
}
