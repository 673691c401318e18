//! A release, as later versions are compared with it.

use std::collections::BTreeSet;
use std::time::Instant;

use fastrand::Rng;
use spectrace_analyzer::edge_index::Spectrum;
use spectrace_analyzer::experiments::{SampledSuite, SuiteSampler};
use spectrace_engine::{Baseline, ModelCache, SpectraLoader};
use spectrace_model::run::{Outcome, Run};
use spectrace_model::{Fingerprint, Label, Result, counted};
use spectrace_store::Store;

use crate::study::catalog::SpectraCatalog;
use crate::study::context::Study;
use crate::study::oracle::Oracle;
use crate::study::orders::{self, OrderedSuites};
use crate::study::results::SuiteKind;
use crate::study::stability::second_recording;
use crate::study::subject::Release;
use crate::study::{SamplingSettings, StudyEvent};

/// A release's runs, spectra and sampled suites. Its lists are in the order of the baseline's tests.
pub struct Base {
    pub name: String,
    pub baseline: Baseline,
    pub loader: SpectraLoader,
    pub is_unstable: Vec<bool>,
    pub oracle: Oracle,
    /// Each test's spectrum, with its name in the catalog.
    pub spectra: Vec<Option<(Spectrum, Fingerprint)>>,
    pub suites: Vec<(SuiteKind, Vec<SampledSuite>)>,
    pub orders: Vec<OrderedSuites>,
    /// What selection would spend on reading one run from the store.
    pub reading_seconds: f64,
}

impl Base {
    /// Loads a release from the store alone, and catalogs the spectra that it adds.
    pub fn load(
        study: &Study,
        store: &Store,
        release: &Release,
        previous: Option<&Base>,
    ) -> Result<(Self, SpectraCatalog)> {
        let (name, oracle) = (release.version.name.as_str(), study.subject.oracle);
        let (models, started) = (ModelCache::new(store), Instant::now());
        let baseline = Baseline::load(store.recording(name)?, &models)?;
        let reading_seconds = started.elapsed().as_secs_f64() / baseline.tests.len() as f64;

        let mut loader = match previous {
            Some(previous) => previous.loader.branch(name),
            // The bugs of one project must not share the names of their elements, whose lines differ.
            None if release.bug.is_some() => SpectraLoader::default().branch(name),
            None => SpectraLoader::default(),
        };
        let (known_edges, second) = (loader.edge_index.edges.len(), store.recording_if_any(&second_recording(name))?);
        let (mut catalog, mut spectra, mut is_unstable) = (SpectraCatalog::default(), Vec::new(), Vec::new());
        for test in &baseline.tests {
            let again = second.map(|second| second.run(&test.name)).transpose()?.flatten();
            let varies = again.is_some_and(|again| !oracle.is_same(&test.run, &again));
            is_unstable.push(varies || test.run.outcome == Outcome::TimedOut);
            spectra.push(loader.spectrum(&test.run, &models)?.map(|spectrum| {
                let name = catalog.add(&loader.edge_index, &spectrum);
                (spectrum, name)
            }));
        }
        catalog.add_branches(&loader.edge_index, known_edges);
        let (suites, orders) = Default::default();
        let mut base =
            Self { name: name.into(), baseline, loader, is_unstable, oracle, spectra, suites, orders, reading_seconds };
        let unknown =
            BTreeSet::from_iter(release.given_suites.iter().flatten().filter(|test| base.get(test).is_none()));
        if let Some(first) = unknown.first() {
            let count = counted(unknown.len(), "test");
            let warning =
                format!("warning: the suite files name {count} that `{name}` lacks, starting with `{first:.80}`");
            (study.progress)(StudyEvent::Note(&warning));
        }
        base.draw_suites(study.options.sampling, &release.given_suites);
        let names = base.baseline.tests.iter().map(|test| test.name.clone()).collect();
        base.orders = orders::prepare(&base.suites, names, (store.recording(name)?, &models))?;
        Ok((base, catalog))
    }

    /// Gives a test's run, and whether it is unstable.
    pub fn get(&self, test: &str) -> Option<(&Run, bool)> {
        self.baseline.position(test).map(|position| (&self.baseline.tests[position].run, self.is_unstable[position]))
    }

    /// Says whether the test at a position counts in the rates.
    pub fn counts(&self, position: usize) -> bool {
        !self.is_unstable[position] && !self.oracle.excludes(&self.baseline.tests[position].run)
    }

    fn draw_suites(&mut self, sampling: SamplingSettings, given: &[Vec<String>]) {
        let mut random = Rng::with_seed(sampling.seed);
        let criteria = [
            (SuiteKind::EdgeAdequate, SuiteKind::EdgeRandom, None),
            (SuiteKind::FunctionAdequate, SuiteKind::FunctionRandom, Some(Label::Entry)),
        ];
        let stable = Vec::from_iter((0..self.spectra.len()).filter(|&index| self.counts(index)));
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
            let pool = SuiteSampler::new(stable.iter().copied().map(covered));
            let mut adequate: Vec<SampledSuite> = (0..sampling.suites).map(|_| pool.adequate(&mut random)).collect();
            if let Some(size) = sampling.size {
                adequate.iter_mut().for_each(|suite| pool.fill(suite, size, &mut random));
            }
            let alike = adequate.iter().map(|suite| pool.random(suite.len(), &mut random)).collect();
            self.suites.extend([(adequate_kind, adequate), (random_kind, alike)]);
        }
        let pool = SuiteSampler::new(stable.iter().map(|&index| (index, [])));
        self.suites.push((SuiteKind::Pool, vec![stable]));
        let positions = |names: &Vec<String>| {
            let known = names.iter().filter_map(|name| self.baseline.position(name));
            Vec::from_iter(BTreeSet::from_iter(known.filter(|&position| self.counts(position))))
        };
        let given = Vec::from_iter(given.iter().map(positions).filter(|suite| !suite.is_empty()));
        if !given.is_empty() {
            let alike = given.iter().map(|suite| pool.random(suite.len(), &mut random)).collect();
            self.suites.extend([(SuiteKind::Given, given), (SuiteKind::GivenRandom, alike)]);
        }
    }
}
