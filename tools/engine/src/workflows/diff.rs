//! `spectrace diff`: compares the runs of each test in two recordings.

use std::collections::HashSet;

use spectrace_analyzer::spectra::{RunDifference, SpectrumKind};
use spectrace_model::Result;
use spectrace_model::run::{Run, Soundness};
use spectrace_store::Store;

use crate::{ModelCache, RunComparer};

/// Gives `visit` the name, the difference and the two runs of each test that both recordings have.
pub fn run(
    store: &Store,
    [old, new]: [&str; 2],
    mut visit: impl FnMut(&str, &RunDifference, [&Run; 2]) -> Result<()>,
) -> Result<DiffCounts> {
    let (old, new, models) = (store.recording(old)?, store.recording(new)?, ModelCache::new(store));
    let (mut comparer, mut counts) = (RunComparer::new(&models), DiffCounts::default());
    let mut only_new: HashSet<String> = new.tests()?.into_iter().map(|test| test.name).collect();
    for named in old.runs()? {
        let (name, before) = named?;
        only_new.remove(&name);
        let Some(after) = new.run(&name)? else {
            counts.only_old += 1;
            continue;
        };
        let difference = comparer.difference(&before, &after)?;
        counts.add(&difference, before.soundness().max(after.soundness()));
        visit(&name, &difference, [&before, &after])?;
    }
    Ok(DiffCounts { only_new: only_new.len(), ..counts })
}

/// How many tests were compared, and what came of it.
#[derive(Default)]
pub struct DiffCounts {
    pub compared: usize,
    pub differing: usize,
    /// `None` for a spectrum that no test's probes could tell.
    pub by_kind: [Option<usize>; SpectrumKind::ALL.len()],
    pub cut_off: usize,
    pub unsound: usize,
    pub untraced: usize,
    pub only_old: usize,
    pub only_new: usize,
}

impl DiffCounts {
    fn add(&mut self, difference: &RunDifference, soundness: Soundness) {
        self.compared += 1;
        self.cut_off += usize::from(soundness == Soundness::Approximate);
        match (difference.differs(SpectrumKind::Bhs), difference.differs(SpectrumKind::Cps)) {
            (None, _) => self.unsound += 1,
            (_, None) => self.untraced += 1,
            _ => {}
        }
        self.differing += usize::from(SpectrumKind::ALL.iter().any(|&kind| difference.differs(kind) == Some(true)));
        for (count, kind) in self.by_kind.iter_mut().zip(SpectrumKind::ALL) {
            if let Some(differs) = difference.differs(kind) {
                *count.get_or_insert(0) += usize::from(differs);
            }
        }
    }
}
