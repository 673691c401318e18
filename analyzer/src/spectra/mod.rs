//! The seven spectra of a run, and how two runs differ in them.

mod difference;
mod divergence;
mod elements;
pub(crate) mod naming;
mod sequences;

use std::fmt;
use std::str::FromStr;

use spectrace_model::Mode;
use spectrace_model::run::{Digest, Run};

pub use difference::{PairedImages, RunDifference, SpectrumVerdicts};
pub use divergence::Divergence;
pub use elements::{SpectrumElement, describe, elements};
pub use sequences::{HashCache, digest};

/// A kind of program spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum SpectrumKind {
    /// Branch hit: which branches ran.
    Bhs,
    /// Branch count: how often each ran.
    Bcs,
    /// Path hit: which acyclic paths ran.
    Phs,
    /// Path count: how often each ran.
    Pcs,
    /// Complete path: every edge, in order.
    Cps,
    /// Execution trace: every edge, in order, with the code that it ran.
    Ets,
    /// Fault revealing: the output and the outcome.
    Frs,
}

/// The error for a name that is no spectrum's.
#[derive(Debug, thiserror::Error)]
#[error("use bhs, bcs, phs, pcs, cps, ets or frs")]
pub struct UnknownKind;

impl SpectrumKind {
    /// Every kind, in order.
    pub const ALL: [SpectrumKind; 7] = [
        SpectrumKind::Bhs,
        SpectrumKind::Bcs,
        SpectrumKind::Phs,
        SpectrumKind::Pcs,
        SpectrumKind::Cps,
        SpectrumKind::Ets,
        SpectrumKind::Frs,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Gives the cheapest probes that yield this spectrum, if it needs any.
    pub fn needs(self) -> Option<Mode> {
        match self {
            SpectrumKind::Bhs => Some(Mode::Hit),
            SpectrumKind::Bcs => Some(Mode::Branch),
            SpectrumKind::Phs | SpectrumKind::Pcs => Some(Mode::Path),
            SpectrumKind::Cps | SpectrumKind::Ets => Some(Mode::Trace),
            SpectrumKind::Frs => None,
        }
    }
}

impl FromStr for SpectrumKind {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        SpectrumKind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text)).ok_or(UnknownKind)
    }
}

impl fmt::Display for SpectrumKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Hashes the FRS: what the test printed, and how it ended.
pub fn result_digest(run: &Run) -> Digest {
    Digest::of(&[&run.output.0, run.outcome.to_string().as_bytes()].concat())
}
