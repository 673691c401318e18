//! A recording in memory, so that selecting against many versions decodes each run once.

use rustc_hash::FxHashMap;
use spectrace_analyzer::{ReachedEdges, RunError};
use spectrace_model::Result;
use spectrace_model::run::Run;
use spectrace_store::Recording;

use crate::ModelCache;

/// The decoded runs of one recording.
pub struct Baseline {
    /// In the order of the suites.
    pub tests: Vec<BaselineTest>,
    positions: FxHashMap<String, usize>,
}

/// One test's run, and the edges that it reached.
pub struct BaselineTest {
    pub name: String,
    pub run: Run,
    /// One for each image, unless the run is damaged.
    pub(crate) reach: Option<Vec<ReachedEdges>>,
}

impl Baseline {
    pub fn load(recording: Recording, models: &ModelCache) -> Result<Self> {
        let mut tests = Vec::new();
        for named in recording.runs()? {
            let (name, run) = named?;
            let execution = models.execution(&run)?;
            let reach = match (0..run.images.len()).map(|image| execution.reach(image)).collect() {
                Err(RunError::NoSuchProbe) => None,
                reach => Some(reach?),
            };
            tests.push(BaselineTest { name, run, reach });
        }
        Ok(Self { positions: tests.iter().map(|test| test.name.clone()).zip(0..).collect(), tests })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<&BaselineTest> {
        Some(&self.tests[self.position(name)?])
    }
}
