//! The tests of recordings, as suites are chosen from them.

use spectrace_analyzer::invariants::Grammar;
use spectrace_analyzer::suites::{Criterion, FeatureExtractor, TestFeatures, TestPool};
use spectrace_analyzer::{Execution, RunError};
use spectrace_model::Result;
use spectrace_store::Recording;

use crate::{MissingProbes, ModelCache};

/// The features of each test, by which criteria choose suites.
pub struct LoadedPool {
    pub names: Vec<String>,
    pub tests: Vec<TestFeatures>,
    pub extractor: FeatureExtractor,
    /// The criteria whose features were loaded.
    pub criteria: Vec<Criterion>,
    /// Why each of the other criteria was not loaded.
    pub missing_probes: Vec<(Criterion, MissingProbes)>,
}

impl LoadedPool {
    /// Reads the features of the named tests. Each criterion is read from the first recording that has the probes for
    /// it. Tests without sound probes offer nothing.
    pub fn load(
        names: Vec<String>,
        recordings: &[Recording],
        models: &ModelCache,
        wanted: &[Criterion],
    ) -> Result<Self> {
        let tests = vec![TestFeatures::default(); names.len()];
        let mut pool = Self {
            names,
            tests,
            extractor: FeatureExtractor::default(),
            criteria: Vec::new(),
            missing_probes: Vec::new(),
        };
        for recording in recordings {
            let remaining: Vec<Criterion> =
                wanted.iter().copied().filter(|criterion| !pool.criteria.contains(criterion)).collect();
            for (name, features) in pool.names.iter().zip(&mut pool.tests).filter(|_| !remaining.is_empty()) {
                let Some(run) = recording.run(name)?.filter(|run| run.doubt.is_none()) else { continue };
                let execution = models.execution(&run)?;
                for &criterion in &remaining {
                    match add_features(&mut pool.extractor, features, &execution, criterion) {
                        Ok(()) => pool.criteria.extend((!pool.criteria.contains(&criterion)).then_some(criterion)),
                        Err(error) => match error.cause::<MissingProbes>().cloned() {
                            Some(_) if pool.missing_probes.iter().any(|known| known.0 == criterion) => {}
                            Some(missing) => pool.missing_probes.push((criterion, missing)),
                            None => return Err(error),
                        },
                    }
                }
                pool.extractor.catalog.share_rows(&mut features.summary);
            }
        }
        pool.criteria.sort();
        pool.missing_probes.retain(|(criterion, _)| !pool.criteria.contains(criterion));
        Ok(pool)
    }

    pub fn view<'a>(&'a self, grammar: &'a Grammar) -> TestPool<'a> {
        TestPool { tests: &self.tests, catalog: &self.extractor.catalog, grammar }
    }
}

/// Adds to `features` what a run offers under one criterion. A run that wrote over its probes' memory adds nothing.
pub fn add_features(
    extractor: &mut FeatureExtractor,
    features: &mut TestFeatures,
    execution: &Execution,
    criterion: Criterion,
) -> Result<()> {
    match MissingProbes::of(execution, criterion.needs()) {
        Some(missing) => Err(missing.into()),
        None => extractor
            .add(features, execution, criterion)
            .or_else(|error| if matches!(error, RunError::NoSuchProbe) { Ok(()) } else { Err(error.into()) }),
    }
}
