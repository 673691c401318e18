//! Generates tests for one of the two programs, and runs them on the other.

use std::collections::BTreeMap;
use std::time::Instant;

use rustc_hash::FxHashSet;
use spectrace_analyzer::changes::Change;
use spectrace_analyzer::spectra::Divergence;
use spectrace_engine::{ChangeDistance, CoverageGuide, RunComparer};
use spectrace_model::{Fingerprint, Result};

use crate::difftest::sandbox::SandboxRun;
use crate::difftest::shrinking::shrink;
use crate::difftest::{DifftestOptions, Generator, Sandbox, Search, TestInput};

const EXAMPLES_IN_GROUP: usize = 3;
const MAX_SHRUNK_GROUPS: usize = 30;

/// Where the traces diverge or, if they do not, a change that they reach.
pub type DifferenceCause = (Option<Divergence>, Option<Change>);

/// What the tests of one program have shown.
#[derive(Default)]
pub struct Exploration {
    /// The index of the program that the tests are made for.
    pub origin: usize,
    pub preserved: Vec<TestInput>,
    pub groups: BTreeMap<DifferenceCause, Vec<Example>>,
    pub tried: u64,
    pub unstable: u64,
    pub over_limits: u64,
}

/// An input on which the programs differ.
pub struct Example {
    pub case: TestInput,
    /// The old program's and the new one's.
    pub results: [SandboxRun; 2],
}

struct Explorer<'a, 'b, 'c> {
    sandbox: &'a mut Sandbox<'b, 'c>,
    options: &'a DifftestOptions,
    generator: Generator,
    guide: CoverageGuide<'b>,
    comparer: RunComparer<'b>,
    seen: FxHashSet<(Fingerprint, ChangeDistance)>,
    exploration: Exploration,
}

/// Tries the given and then generated inputs for the program at index `origin`, and shrinks the differences.
pub fn explore(
    sandbox: &mut Sandbox,
    options: &DifftestOptions,
    origin: usize,
    progress: &dyn Fn(String),
) -> Result<Exploration> {
    let DifftestOptions { programs, cases, .. } = options;
    let guide = CoverageGuide::new(sandbox.models, &sandbox.sample(&programs[1 - origin], &cases[1 - origin])?);
    let known = if options.search == Search::Directed { &programs[..] } else { &programs[origin..=origin] };
    let generator = Generator::new(known, &cases[origin], options.seed.wrapping_mul(2) + origin as u64);
    let (comparer, seen) = (RunComparer::new(sandbox.models), FxHashSet::default());
    let exploration = Exploration { origin, ..Exploration::default() };
    let mut explorer = Explorer { sandbox, options, generator, guide, comparer, seen, exploration };
    cases[origin].iter().try_for_each(|case| explorer.try_case(case, true))?;
    let started = Instant::now();
    for run in (0..options.runs).take_while(|_| started.elapsed() < options.time) {
        let Some(case) = explorer.generator.generate() else { break };
        explorer.try_case(&case, false)?;
        if options.origins.indices().last() == Some(&origin) && run % 64 == 0 {
            progress(format!(
                "{run} inputs for each program, {} kinds of difference",
                explorer.exploration.groups.len()
            ));
        }
    }
    explorer.shrink_groups()?;
    Ok(explorer.exploration)
}

impl Explorer<'_, '_, '_> {
    fn try_case(&mut self, case: &TestInput, is_given: bool) -> Result<()> {
        self.sandbox.models.release_frames();
        self.exploration.tried += 1;
        let own = self.sandbox.run(&self.options.programs[self.exploration.origin], case)?;
        if own.is_over_limit() {
            self.exploration.over_limits += 1;
            return Ok(());
        }
        let (mut feedback, known) = (self.guide.feedback(&own.run)?, self.seen.len());
        if self.options.search == Search::Independent {
            feedback.distance = ChangeDistance::Away;
        }
        self.seen.extend(feedback.features.iter().map(|&feature| (feature, feedback.distance)));
        let is_new = self.seen.len() > known;
        if is_new {
            self.generator.keep(case, feedback.distance);
        }
        if !(is_new || is_given || feedback.distance == ChangeDistance::AtChange) {
            return Ok(());
        }
        let mut results = [own, self.sandbox.run(&self.options.programs[1 - self.exploration.origin], case)?];
        results.rotate_left(self.exploration.origin);
        match self.cause(&results)? {
            None => self
                .exploration
                .preserved
                .extend((results[0].run.outcome.is_orderly() && (is_new || is_given)).then(|| case.clone())),
            Some(cause)
                if is_given
                    || self.exploration.groups.get(&cause).is_none_or(|known| known.len() < EXAMPLES_IN_GROUP) =>
            {
                match self.repeats(case, &results)? {
                    true => {
                        self.exploration.groups.entry(cause).or_default().push(Example { case: case.clone(), results })
                    }
                    false => self.exploration.unstable += 1,
                }
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Finds why two results differ. Gives `None` if they are the same, or if neither program has one.
    fn cause(&mut self, [old, new]: &[SandboxRun; 2]) -> Result<Option<DifferenceCause>> {
        if old.is_like(new) || !(old.run.outcome.is_orderly() || new.run.outcome.is_orderly()) {
            return Ok(None);
        }
        let difference = self.comparer.difference(&old.run, &new.run)?;
        let change = difference.change.filter(|_| difference.divergence.is_none());
        Ok(Some((difference.divergence, change)))
    }

    fn run_both(&mut self, case: &TestInput) -> Result<[SandboxRun; 2]> {
        let [old, new] = &self.options.programs;
        Ok([self.sandbox.run(old, case)?, self.sandbox.run(new, case)?])
    }

    /// Says whether both programs give their results twice more.
    fn repeats(&mut self, case: &TestInput, results: &[SandboxRun; 2]) -> Result<bool> {
        for (program, first) in self.options.programs.iter().zip(results).cycle().take(4) {
            if !self.sandbox.run_anew(program, case)?.is_like(first) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn shrink_groups(&mut self) -> Result<()> {
        let mut groups = std::mem::take(&mut self.exploration.groups);
        for (cause, examples) in groups.iter_mut().take(MAX_SHRUNK_GROUPS) {
            let example = examples.iter_mut().min_by_key(|example| example.case.len()).expect("a group has one");
            let TestInput::Input(input) = &example.case else { continue };
            let kinds = |results: &[SandboxRun; 2]| results.each_ref().map(|ran| ran.run.outcome.is_orderly());
            let case = TestInput::Input(shrink(input.clone(), |input| {
                self.sandbox.models.release_frames();
                let results = self.run_both(&TestInput::Input(input.clone()))?;
                Ok(kinds(&results) == kinds(&example.results) && self.cause(&results)?.as_ref() == Some(cause))
            })?);
            let results = self.run_both(&case)?;
            if self.cause(&results)?.is_some() && self.repeats(&case, &results)? {
                *example = Example { case, results };
            }
        }
        self.exploration.groups = groups;
        Ok(())
    }
}
