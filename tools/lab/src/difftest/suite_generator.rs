//! Grows a suite for one program from generated inputs.

use std::path::Path;

use spectrace_analyzer::invariants::Grammar;
use spectrace_analyzer::suites::{Criteria, FeatureExtractor, GrowingSuite, TestFeatures};
use spectrace_engine::{ChangeDistance, add_features};
use spectrace_model::{AtPath, Result};

use crate::difftest::{Generator, OutputFolder, ProgramUnderTest, SandboxLimits, TestInput, with_sandbox};

/// Generates inputs for a program, and keeps those that add to a suite under some criteria.
pub struct SuiteGenerator<'a> {
    pub program: &'a ProgramUnderTest,
    pub seeds: &'a [TestInput],
    /// The seeds are a suite to add to, and not candidates.
    pub keeps_seeds: bool,
    pub criteria: &'a Criteria,
    pub grammar: &'a Grammar,
    /// The suite is done once so many generated inputs in a row change nothing.
    pub stop_after: usize,
    /// The most tests that the suite may have.
    pub size: usize,
    pub seed: u64,
    pub limits: SandboxLimits,
    pub out: &'a Path,
}

impl SuiteGenerator<'_> {
    /// Gives the command of each test, and the number of inputs that were tried.
    pub fn run(&self, progress: &dyn Fn(String)) -> Result<(Vec<String>, usize)> {
        let (folder, scratch) = (OutputFolder::open(self.out)?, tempfile::tempdir().at(std::env::temp_dir())?);
        let (mut extractor, mut generator) =
            (FeatureExtractor::default(), Generator::new(std::slice::from_ref(self.program), self.seeds, self.seed));
        let mut growth = GrowingSuite::new(self.criteria, self.grammar, &extractor.catalog, []);
        let (mut lines, mut tried, mut misses) = (Vec::new(), 0, 0);
        with_sandbox(scratch.path(), self.program.name(), &self.limits, |sandbox| {
            sandbox.sample(self.program, self.seeds)?;
            while misses < self.stop_after && lines.len() < self.size {
                let is_seed = tried < self.seeds.len();
                let Some(case) = self.seeds.get(tried).cloned().or_else(|| generator.generate()) else { break };
                (tried, misses) = (tried + 1, misses + usize::from(!is_seed));
                sandbox.models.release_frames();
                let (run, mut features) = (sandbox.run(self.program, &case)?.run, TestFeatures::default());
                let is_test = run.doubt.is_none() && run.outcome.is_orderly();
                for &criterion in self.criteria.0.iter().filter(|_| is_test) {
                    add_features(&mut extractor, &mut features, &sandbox.models.execution(&run)?, criterion)?;
                }
                if is_seed && self.keeps_seeds {
                    growth.take(&extractor.catalog, &features);
                } else if !(is_test && growth.offer(&extractor.catalog, &features)) {
                    continue;
                }
                generator.keep(&case, ChangeDistance::Away);
                lines.push(folder.line(self.program, &case)?);
                misses = 0;
                progress(format!("kept {} of {tried} inputs", lines.len()));
            }
            Ok(())
        })?;
        Ok((lines, tried))
    }
}
