//! Explains a failure by the same test's last pass: which changed lines it ran, and where the two runs part.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_analyzer::changes::{ChangedLine, Comparison, LineChange};
use spectrace_analyzer::ranking::{Suspect, distances};
use spectrace_analyzer::{LineSites, Location, RunError};
use spectrace_model::run::{Digest, Run};
use spectrace_model::{Mode, Result};

use crate::coverage::SourcePaths;
use crate::{ModelCache, RunComparer, paired_images};

/// For so many failures the departure is sought. Each costs a walk through all that the test ran.
const MAX_DEPARTURES: usize = 16;
/// So many comparisons are kept at once.
const MAX_COMPARISONS: usize = 8;

/// Compares failing runs with passing ones, which may be in another store.
pub struct CauseFinder<'a> {
    /// Those of the passing runs, and those of the failing ones.
    models: [&'a ModelCache<'a>; 2],
    paths: &'a SourcePaths,
    compared: FxHashMap<[Digest; 2], Rc<ChangedImage>>,
}

struct ChangedImage {
    comparison: Comparison,
    lines: Vec<ChangedLine>,
    sites: LineSites,
}

/// What the last passes say about the suspects of a ranking.
#[derive(Default)]
pub struct RankingHints {
    changed: FxHashSet<Location>,
    distances: FxHashMap<Location, u32>,
    departures: usize,
}

impl<'a> CauseFinder<'a> {
    pub fn new(models: [&'a ModelCache<'a>; 2], paths: &'a SourcePaths) -> Self {
        Self { models, paths, compared: FxHashMap::default() }
    }

    /// Lists the lines that the failing run ran, and that have changed since the passing one, in order.
    pub fn changed_lines(&mut self, passing: &Run, failing: &Run) -> Result<Vec<ChangedLine>> {
        let (execution, mut lines) = (self.models[1].execution(failing)?, Vec::new());
        for (old, new) in paired_images(&passing.images, &failing.images) {
            let image = self.compare([passing.images[old].model, failing.images[new].model])?;
            let ran = or_nothing(image.sites.run_by(&execution, new))?;
            let reached = image.lines.iter().filter(|line| ran.contains(&line.location));
            lines.extend(
                reached.map(|line| ChangedLine { location: self.paths.locate(&line.location), ..line.clone() }),
            );
        }
        let edited =
            BTreeSet::from_iter(lines.iter().filter(|it| it.kind <= LineChange::Edited).map(|it| it.function.clone()));
        lines.retain(|line| line.kind != LineChange::Beside || !edited.contains(&line.function));
        if lines.iter().any(|line| line.kind != LineChange::Moved) {
            lines.retain(|line| line.kind != LineChange::Moved);
        }
        lines.sort();
        lines.dedup_by(|one, other| one.location == other.location);
        Ok(lines)
    }

    /// Does the same, and adds to the hints what this failure says. Both runs must be in one store.
    pub fn explain(&mut self, passing: &Run, failing: &Run, hints: &mut RankingHints) -> Result<Vec<ChangedLine>> {
        let lines = self.changed_lines(passing, failing)?;
        hints.changed.extend(lines.iter().map(|line| line.location.clone()));
        hints.departures += 1;
        if hints.departures > MAX_DEPARTURES {
            return Ok(lines);
        }
        let (before, after) = (self.models[0].execution(passing)?, self.models[1].execution(failing)?);
        let has_traces = before.has_probes(Mode::Trace) && after.has_probes(Mode::Trace);
        let difference =
            has_traces.then(|| RunComparer::new(self.models[1]).difference(passing, failing)).transpose()?;
        let known = difference.and_then(|difference| Some(difference.divergence?.new?.location));
        for (old, new) in paired_images(&passing.images, &failing.images) {
            let image = self.compare([passing.images[old].model, failing.images[new].model])?;
            let changed = image
                .lines
                .iter()
                .map(|line| &line.location)
                .filter(|it| hints.changed.contains(&self.paths.locate(it)))
                .collect();
            let found = distances(&image.comparison, [(&before, old), (&after, new)], &changed, known.as_ref());
            for (location, distance) in or_nothing(found)? {
                let least = hints.distances.entry(self.paths.locate(&location)).or_insert(distance);
                *least = distance.min(*least);
            }
        }
        Ok(lines)
    }

    fn compare(&mut self, builds: [Digest; 2]) -> Result<Rc<ChangedImage>> {
        if let Some(known) = self.compared.get(&builds) {
            return Ok(known.clone());
        }
        if self.compared.len() == MAX_COMPARISONS {
            self.compared.clear();
            self.models.iter().filter(|models| models.is_full()).for_each(|models| models.forget_stored());
        }
        let comparison = Comparison::new(self.models[0].stored(builds[0])?, self.models[1].stored(builds[1])?);
        let lines = comparison.changed_lines();
        let sites = LineSites::new(&comparison.new, lines.iter().map(|line| &line.location));
        Ok(self.compared.entry(builds).or_insert(ChangedImage { comparison, lines, sites }.into()).clone())
    }
}

impl RankingHints {
    /// Marks the changed suspects, and gives each its distance from the nearest departure.
    pub fn apply(&self, suspects: &mut [Suspect]) {
        for suspect in suspects {
            suspect.is_changed = suspect.lines.iter().any(|line| self.changed.contains(&**line));
            let distances = suspect.lines.iter().filter_map(|line| self.distances.get(&**line));
            suspect.distance = distances.copied().min().unwrap_or(u32::MAX);
        }
    }
}

/// A test that wrote over its probes shows nothing.
pub(crate) fn or_nothing<T: Default>(result: Result<T, RunError>) -> Result<T> {
    match result {
        Err(RunError::NoSuchProbe) => Ok(T::default()),
        result => Ok(result?),
    }
}
