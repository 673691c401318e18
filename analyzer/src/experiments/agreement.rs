//! How often each spectrum differs together with each other one.

use super::share;
use crate::spectra::SpectrumKind::{self, *};
use crate::spectra::SpectrumVerdicts;

/// The pairs of spectra in which a difference in the first implies one in the second.
pub const HIERARCHY: [(SpectrumKind, SpectrumKind); 7] =
    [(Bhs, Bcs), (Bhs, Phs), (Bcs, Pcs), (Phs, Pcs), (Pcs, Cps), (Cps, Ets), (Frs, Ets)];

/// A contingency table for each pair of spectra. A run counts for a pair of spectra only if the probes can tell both.
#[derive(Clone, Debug, Default)]
pub struct Agreement {
    /// By both spectra, and then by whether each differs.
    counts: [[[[usize; 2]; 2]; SpectrumKind::ALL.len()]; SpectrumKind::ALL.len()],
}

impl Agreement {
    pub fn add(&mut self, verdicts: SpectrumVerdicts) {
        let known = || verdicts.iter().enumerate().filter_map(|(kind, differs)| Some((kind, usize::from((*differs)?))));
        for (one, one_differs) in known() {
            known().for_each(|(other, other_differs)| self.counts[one][other][one_differs][other_differs] += 1);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        let others = other.counts.iter().flatten().flatten().flatten();
        self.counts.iter_mut().flatten().flatten().flatten().zip(others).for_each(|(own, other)| *own += other);
    }

    /// Counts the runs for which the probes can tell both spectra.
    pub fn comparable(&self, one: SpectrumKind, other: SpectrumKind) -> usize {
        self.counts[one as usize][other as usize].iter().flatten().sum()
    }

    /// Counts the runs that differ in both spectra.
    pub fn both(&self, one: SpectrumKind, other: SpectrumKind) -> usize {
        self.counts[one as usize][other as usize][1][1]
    }

    /// Counts the runs that differ in `one` and not in `other`.
    pub fn only(&self, one: SpectrumKind, other: SpectrumKind) -> usize {
        self.counts[one as usize][other as usize][1][0]
    }

    /// Gives the share whose result is the same, among the runs that differ in this spectrum.
    pub fn imprecision(&self, kind: SpectrumKind) -> Option<f64> {
        share(self.only(kind, Frs), self.only(kind, Frs) + self.both(kind, Frs))
    }

    /// Gives the share that are the same in this spectrum, among the runs whose result differs.
    pub fn unsafety(&self, kind: SpectrumKind) -> Option<f64> {
        share(self.only(Frs, kind), self.only(Frs, kind) + self.both(kind, Frs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_over_the_runs_that_the_probes_can_tell() {
        let mut agreement = Agreement::default();
        for (bhs, frs, times) in
            [(Some(true), true, 1), (Some(true), false, 3), (Some(false), true, 4), (None, true, 9)]
        {
            (0..times).for_each(|_| agreement.add([bhs, Some(false), None, None, None, None, Some(frs)]));
        }
        assert_eq!((agreement.imprecision(Bhs), agreement.unsafety(Bhs)), (Some(0.75), Some(0.8)));
        assert_eq!((agreement.imprecision(Bcs), agreement.unsafety(Bcs)), (None, Some(1.0)));
        assert_eq!((agreement.only(Bhs, Bcs), agreement.unsafety(Cps)), (4, None));
    }
}
