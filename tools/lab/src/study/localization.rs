//! Ranks the elements of a faulty version, and measures how far down its fault is.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use spectrace_analyzer::Location;
use spectrace_analyzer::edge_index::Spectrum;
use spectrace_analyzer::ranking::{Formula, Granularity, InspectionEffort, Suspect, SuspectCounts, rank};
use spectrace_analyzer::source_map::SourceMap;
use spectrace_model::Result;
use strum::VariantArray;

use crate::study::results::{FaultyLine, LineMatrix, RankedLine, RunRow};
use crate::study::subject::Bug;
use crate::versions::{read_if_any, rust_tests};

/// The runs of a faulty version, as evidence for where its fault is.
pub struct Evidence<'a> {
    pub runs: &'a [RunRow],
    pub spectra: &'a [Option<Cow<'a, Spectrum>>],
    pub source_map: &'a SourceMap,
    /// The lines in which the fault may be.
    pub candidates: BTreeSet<&'a Location>,
}

/// Lists the lines of the version at `root` itself, and not those of a library's headers. A bug's tests are left out
/// too: the one that fails would always come first.
pub fn candidates<'a>(source_map: &'a SourceMap, root: &Path, bug: Option<&Bug>) -> Result<BTreeSet<&'a Location>> {
    let mut files = BTreeMap::<&Path, Vec<&Location>>::new();
    source_map.lines.iter().for_each(|line| files.entry(line.location.file.as_ref()).or_default().push(&line.location));
    let mut candidates = BTreeSet::new();
    for (file, lines) in files {
        if file.is_relative() && !bug.is_some_and(|bug| bug.test_code.has_file(file)) {
            let text = bug.map(|_| read_if_any(&root.join(file))).transpose()?.flatten().unwrap_or_default();
            let tests = rust_tests::lines(file, &text);
            candidates
                .extend(lines.into_iter().filter(|at| !tests.iter().any(|test| test.contains(&(at.line as usize)))));
        }
    }
    Ok(candidates)
}

impl Evidence<'_> {
    /// Gives the effort for each granularity and then each formula, if a test fails.
    pub fn efforts(&self, faulty_lines: &[FaultyLine]) -> Vec<Option<InspectionEffort>> {
        let faulty = faulty_lines.iter().map(|it| Location { file: it.file.clone(), line: it.line }).collect();
        let mut efforts = Vec::new();
        for &granularity in Granularity::OF_STUDIES.iter().filter(|_| self.runs.iter().any(RunRow::fails)) {
            let counts = self.count(granularity, |_, _| ());
            let suspects = Vec::from_iter(counts.suspects().into_iter().filter(|suspect| self.is_candidate(suspect)));
            let effort = |&formula| InspectionEffort::to_find(&faulty, &rank(&suspects, counts.tests, formula));
            efforts.extend(Formula::VARIANTS.iter().map(effort));
        }
        efforts
    }

    /// Gives what the ranking of lines is computed from.
    pub fn matrix(&self) -> LineMatrix {
        let (mut sets, mut rows) = (HashMap::<Vec<usize>, u32>::new(), Vec::new());
        let counts = self.count(Granularity::Lines, |run, counts| {
            let next = sets.len() as u32;
            rows.push((run as u32, *sets.entry(counts.last_ran().collect()).or_insert(next)));
        });
        let mut suspects = Vec::from_iter(counts.ran_by_any().zip(counts.suspects()));
        suspects.retain(|(_, suspect)| self.is_candidate(suspect));
        suspects.sort_by(|one, other| one.1.place.location.cmp(&other.1.place.location));
        let indices: HashMap<usize, u32> = suspects.iter().map(|&(id, _)| id).zip(0..).collect();
        let mut renumbered = vec![Vec::new(); sets.len()];
        for (set, number) in sets {
            renumbered[number as usize].extend(set.iter().filter_map(|id| indices.get(id).copied()));
            renumbered[number as usize].sort_unstable();
        }
        let line = |(_, Suspect { place, counts, .. })| RankedLine {
            file: place.location.file,
            line: place.location.line,
            function: place.function.to_string(),
            counts,
        };
        LineMatrix { lines: suspects.into_iter().map(line).collect(), tests: counts.tests, sets: renumbered, rows }
    }

    /// Adds each run that counts, and then tells `on_run` its index.
    fn count(&self, granularity: Granularity, mut on_run: impl FnMut(usize, &SuspectCounts)) -> SuspectCounts<'_> {
        let mut counts = SuspectCounts::new(self.source_map, granularity);
        for (index, (row, spectrum)) in self.runs.iter().zip(self.spectra).enumerate() {
            if let Some(spectrum) = spectrum.as_ref().filter(|_| row.stable().is_some()) {
                counts.add(spectrum, &[], row.fails());
                on_run(index, &counts);
            }
        }
        counts
    }

    fn is_candidate(&self, suspect: &Suspect) -> bool {
        self.candidates.contains(&suspect.place.location)
            || suspect.lines.iter().any(|line| self.candidates.contains(&**line))
    }
}
