//! Reads a version's results of format 1. They lack the orders, the lines and what else came later.
//!
//! postcard encodes a struct as the tuple of its fields, so tuples describe the old structs.

use spectrace_analyzer::edge_index::IndexedEdgeId;
use spectrace_analyzer::experiments::{Effectiveness, Mean, Scores};
use spectrace_analyzer::ranking::InspectionEffort;
use spectrace_model::Fingerprint;
use spectrace_model::run::Outcome;

use crate::study::catalog::SpectraCatalog;
use crate::study::results::{
    RunRow, SpectraComparison, SuiteKind, TechniqueScores, VersionPair, VersionResults, VersionRole,
};
use crate::versions::Edits;

type OldRun = (String, Outcome, u64, bool, bool, Option<Fingerprint>, Option<SpectraComparison>);
type OldScores = ([Mean; 5], [Effectiveness; 3]);
type OldPair = (String, usize, Vec<(SuiteKind, f64, Vec<OldScores>)>);
type OldResults = (
    (String, VersionRole, Option<String>, Vec<OldRun>, Vec<OldPair>),
    (Vec<Option<InspectionEffort>>, Edits, Vec<IndexedEdgeId>, SpectraCatalog),
);

pub fn decode(bytes: &[u8]) -> Option<VersionResults> {
    let ((name, role, problem, runs, pairs), (efforts, edits, dangerous, catalog)): OldResults =
        postcard::from_bytes(bytes).ok()?;
    let (runs, pairs) = (runs.into_iter().map(run).collect(), pairs.into_iter().map(pair).collect());
    Some(VersionResults { name, role, problem, runs, pairs, efforts, edits, dangerous, catalog, ..Default::default() })
}

fn run((test, outcome, micros, is_unstable, is_reused, spectrum, compared): OldRun) -> RunRow {
    RunRow { test, outcome, micros, is_unstable, is_reused, spectrum, compared, is_excluded: false }
}

fn pair((base, interval, trials): OldPair) -> VersionPair {
    let trial = |(suites, mean_size, old): (_, _, Vec<_>)| TechniqueScores {
        suites,
        mean_size,
        scores: old.into_iter().map(scores).collect(),
    };
    VersionPair { base, interval, trials: trials.into_iter().map(trial).collect(), orders: Vec::new() }
}

fn scores(
    ([chosen, precision, selecting_seconds, saved_seconds, pays], [by_suite, by_test, by_fault]): OldScores,
) -> Scores {
    Scores {
        chosen,
        precision,
        selecting_seconds,
        saved_seconds,
        pays,
        by_suite,
        by_test,
        by_fault,
        ..Default::default()
    }
}
