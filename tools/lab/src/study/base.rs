//! A release, as later versions are compared with it.

use std::time::Instant;

use fastrand::Rng;
use spectrace_analyzer::edge_index::Spectrum;
use spectrace_analyzer::experiments::{SampledSuite, SuiteSampler};
use spectrace_engine::{Baseline, ModelCache, SpectraLoader};
use spectrace_model::run::{Outcome, Run};
use spectrace_model::{Fingerprint, Label, Result};
use spectrace_store::Store;

use crate::study::SamplingSettings;
use crate::study::catalog::SpectraCatalog;
use crate::study::results::SuiteKind;
use crate::study::stability::{is_same_result, second_recording};

/// A release's runs, spectra and sampled suites. Its lists are in the order of the baseline's tests.
pub struct Base {
    pub name: String,
    pub baseline: Baseline,
    pub loader: SpectraLoader,
    pub is_unstable: Vec<bool>,
    /// Each test's spectrum, with its name in the catalog.
    pub spectra: Vec<Option<(Spectrum, Fingerprint)>>,
    pub suites: Vec<(SuiteKind, Vec<SampledSuite>)>,
    /// What selection would spend on reading one run from the store.
    pub reading_seconds: f64,
}

impl Base {
    /// Loads a release from the store alone, and catalogs the spectra that it adds.
    pub fn load(
        store: &Store,
        name: &str,
        previous: Option<&Base>,
        sampling: SamplingSettings,
    ) -> Result<(Self, SpectraCatalog)> {
        let (models, started) = (ModelCache::new(store), Instant::now());
        let baseline = Baseline::load(store.recording(name)?, &models)?;
        let reading_seconds = started.elapsed().as_secs_f64() / baseline.tests.len() as f64;

        let mut loader = previous.map_or_else(SpectraLoader::default, |previous| previous.loader.branch(name));
        let (known_edges, second) = (loader.edge_index.edges.len(), store.recording_if_any(&second_recording(name))?);
        let (mut catalog, mut spectra, mut is_unstable) = (SpectraCatalog::default(), Vec::new(), Vec::new());
        for test in &baseline.tests {
            let again = second.map(|second| second.run(&test.name)).transpose()?.flatten();
            let varies = again.is_some_and(|again| !is_same_result(&test.run, &again));
            is_unstable.push(varies || test.run.outcome == Outcome::TimedOut);
            spectra.push(loader.spectrum(&test.run, &models)?.map(|spectrum| {
                let name = catalog.add(&loader.edge_index, &spectrum);
                (spectrum, name)
            }));
        }
        catalog.add_branches(&loader.edge_index, known_edges);
        let mut base =
            Self { name: name.into(), baseline, loader, is_unstable, spectra, suites: Vec::new(), reading_seconds };
        base.draw_suites(sampling);
        Ok((base, catalog))
    }

    /// Gives a test's run, and whether it is unstable.
    pub fn get(&self, test: &str) -> Option<(&Run, bool)> {
        self.baseline.position(test).map(|position| (&self.baseline.tests[position].run, self.is_unstable[position]))
    }

    fn draw_suites(&mut self, sampling: SamplingSettings) {
        let mut random = Rng::with_seed(sampling.seed);
        let criteria = [
            (SuiteKind::EdgeAdequate, SuiteKind::EdgeRandom, None),
            (SuiteKind::FunctionAdequate, SuiteKind::FunctionRandom, Some(Label::Entry)),
        ];
        let stable = || (0..self.spectra.len()).filter(|&index| !self.is_unstable[index]);
        for (adequate_kind, random_kind, only) in criteria {
            let covered = |index: usize| {
                let edges = self.spectra[index].iter().flat_map(|(spectrum, _)| &spectrum.edges).map(|&(edge, _)| edge);
                (
                    index,
                    edges
                        .filter(|&edge| {
                            only.is_none_or(|label| self.loader.edge_index.edges[edge].place.label == label)
                        })
                        .map(usize::from),
                )
            };
            let pool = SuiteSampler::new(stable().map(covered));
            let adequate: Vec<SampledSuite> = (0..sampling.suites).map(|_| pool.adequate(&mut random)).collect();
            let alike = adequate.iter().map(|suite| pool.random(suite.len(), &mut random)).collect();
            self.suites.extend([(adequate_kind, adequate), (random_kind, alike)]);
        }
        self.suites.push((SuiteKind::Pool, vec![stable().collect()]));
    }
}
