//! All that is known of one version. The field order is the stored format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use spectrace_analyzer::edge_index::IndexedEdgeId;
use spectrace_analyzer::experiments::{DetectionRate, SAFE_TECHNIQUES, Scores};
use spectrace_analyzer::ranking::{InspectionEffort, VerdictCounts};
use spectrace_analyzer::spectra::{SpectrumKind, SpectrumVerdicts};
use spectrace_model::Fingerprint;
use spectrace_model::run::Outcome;
use strum::{IntoStaticStr, VariantArray};

use crate::study::catalog::SpectraCatalog;
use crate::versions::Edits;

/// What a study keeps on disk for one version.
#[derive(Default, Serialize, Deserialize)]
pub struct VersionResults {
    pub name: String,
    pub role: VersionRole,
    /// Why it has no runs, or what is amiss with those that it has.
    pub problem: Option<String>,
    pub runs: Vec<RunRow>,
    /// The nearest base first. The runs are compared with that one.
    pub pairs: Vec<VersionPair>,
    /// The effort to find the fault, for each granularity and then each formula, if a test fails.
    pub efforts: Vec<Option<InspectionEffort>>,
    pub edits: Edits,
    /// The base's edges that lead to a fault.
    pub dangerous: Vec<IndexedEdgeId>,
    pub catalog: SpectraCatalog,
    pub compilers: BTreeSet<String>,
    /// Only a version with one fault has these.
    pub lines: LineMatrix,
    pub faulty_lines: Vec<FaultyLine>,
}

/// Which test ran which of the lines that are ranked.
#[derive(Default, Serialize, Deserialize)]
pub struct LineMatrix {
    pub lines: Vec<RankedLine>,
    /// The tests that count.
    pub tests: VerdictCounts,
    /// The distinct sets of lines that some test ran, as indices.
    pub sets: Vec<Vec<u32>>,
    /// For each test that counts, the indices of its run and of its set.
    pub rows: Vec<(u32, u32)>,
}

/// A line, with the tests that ran it.
#[derive(Serialize, Deserialize)]
pub struct RankedLine {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub counts: VerdictCounts,
}

/// A line that a ranking is to find.
#[derive(Serialize, Deserialize)]
pub struct FaultyLine {
    pub file: String,
    pub line: u32,
    pub evidence: LineEvidence,
}

/// Why a line counts as faulty.
#[derive(Clone, Copy, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum LineEvidence {
    Given,
    Edit,
    /// It is next to where code is missing.
    Omission,
    /// Its code changed through an edit elsewhere, such as one to a macro.
    Code,
}

/// Whether a version is a release, has one seeded fault, or has several.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum VersionRole {
    #[default]
    Release,
    Fault,
    Merged,
}

/// One test's run on one version.
#[derive(Serialize, Deserialize)]
pub struct RunRow {
    pub test: String,
    pub outcome: Outcome,
    pub micros: u64,
    /// Its result varies, here or on the base, or the base gave none in time.
    pub is_unstable: bool,
    pub is_reused: bool,
    pub spectrum: Option<Fingerprint>,
    /// `None` if the base has no such test.
    pub compared: Option<SpectraComparison>,
    /// Its runner does not pass it on the base.
    pub is_excluded: bool,
}

/// Which spectra differ from the base's, and which safe techniques chose the test.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SpectraComparison {
    pub verdicts: SpectrumVerdicts,
    pub is_chosen: [bool; SAFE_TECHNIQUES.len()],
}

/// The scores of selection between a version and one base.
#[derive(Serialize, Deserialize)]
pub struct VersionPair {
    pub base: String,
    /// How many faults or steps lie between the two.
    pub interval: usize,
    pub trials: Vec<TechniqueScores>,
    pub orders: Vec<OrderScores>,
}

/// How soon one way of ordering finds the faults, on one kind of suite.
#[derive(Serialize, Deserialize)]
pub struct OrderScores {
    pub suites: SuiteKind,
    pub order: String,
    pub rate: DetectionRate,
}

/// The techniques' scores on one kind of suite.
#[derive(Serialize, Deserialize)]
pub struct TechniqueScores {
    pub suites: SuiteKind,
    pub mean_size: f64,
    /// One for each technique.
    pub scores: Vec<Scores>,
}

/// How a suite was drawn from the pool of tests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum SuiteKind {
    EdgeAdequate,
    /// Of the same sizes as the adequate ones.
    EdgeRandom,
    FunctionAdequate,
    FunctionRandom,
    Pool,
    /// Read from files.
    Given,
    GivenRandom,
}

impl VersionResults {
    pub fn without_runs(name: &str, role: VersionRole, problem: String) -> Self {
        Self { name: name.into(), role, problem: Some(problem), ..Self::default() }
    }
}

impl RunRow {
    /// Gives the comparison, if it can be trusted.
    pub fn stable(&self) -> Option<SpectraComparison> {
        self.compared.filter(|_| !self.is_unstable && !self.is_excluded)
    }

    pub fn fails(&self) -> bool {
        self.stable().is_some_and(|compared| compared.verdicts[SpectrumKind::Frs as usize] == Some(true))
    }
}
