//! `spectrace rank`: counts the failing and the passing tests that ran each line, branch, path or function.

use std::collections::BTreeSet;
use std::sync::Arc;

use spectrace_analyzer::Location;
use spectrace_analyzer::ranking::{Granularity, Suspect, SuspectCounts, VerdictCounts};
use spectrace_model::{Error, Result};

use crate::coverage::{CoverageRequest, MergedCoverage};

/// What there is to rank.
pub struct SuspectList {
    pub suspects: Vec<Suspect>,
    /// If the suspects are lines, all that have code. They show whether two suspects are neighbours.
    pub lines: BTreeSet<Arc<Location>>,
    pub tests: VerdictCounts,
    /// How many tests have probes that are missing or cannot be trusted.
    pub unsound: usize,
    /// How many files were left out only because they are not under the root.
    pub outside: usize,
}

/// Counts the tests that ran each suspect and, unless the formula is to stand alone, compares each failure with its last
/// pass. It is an error if no test fails.
pub fn run(
    (request, name): (&CoverageRequest, &str),
    granularity: Granularity,
    formula_only: bool,
) -> Result<SuspectList> {
    let (merged, verdicts) = (MergedCoverage::new(request, false)?, &request.verdicts);
    let mut counts = SuspectCounts::new(&merged.source_map, granularity);
    let visited = merged.visit(|test| {
        verdicts
            .has_failed(test.name, test.run)?
            .inspect(|&has_failed| counts.add(&test.spectrum, &test.stops, has_failed));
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
    if suspects.is_empty() && granularity == Granularity::Branches {
        return Err(Error::input("the tests took no branch\nRank --by lines or --by functions."));
    }
    let kept = request.files.among(suspects.iter().map(|suspect| suspect.place.location.file.as_str()), false)?;
    suspects.retain(|suspect| kept.has(&suspect.place.location.file));
    if !formula_only {
        request.failures()?.1.apply(&mut suspects);
    }
    let lines = merged.source_map.lines.iter().filter(|_| granularity == Granularity::Lines);
    let lines = lines.map(|line| line.location.clone()).collect();
    Ok(SuspectList { suspects, lines, tests: counts.tests, unsound: visited.unsound, outside: kept.outside })
}
