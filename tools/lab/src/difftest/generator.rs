//! Makes new inputs from those that have shown something new.

use fastrand::Rng;
use spectrace_engine::ChangeDistance;

use crate::difftest::dictionary::Dictionary;
use crate::difftest::mutation::Mutator;
use crate::difftest::{GeneratedInput, ProgramUnderTest, TestInput};

const LEAST_MAX_LEN: usize = 4096;

/// A coverage-guided fuzzer's corpus and mutator.
pub struct Generator {
    mutator: Mutator,
    /// The inputs worth mutating, by their distance from a change.
    corpus: [Vec<GeneratedInput>; 3],
}

impl Generator {
    pub fn new(programs: &[ProgramUnderTest], seeds: &[TestInput], seed: u64) -> Self {
        let inputs =
            || seeds.iter().filter_map(|case| if let TestInput::Input(input) = case { Some(input) } else { None });
        let mutator = Mutator {
            random: Rng::with_seed(seed),
            dictionary: Dictionary::of(programs),
            max_len: inputs().map(|input| 2 * input.content.len()).fold(LEAST_MAX_LEN, usize::max),
            changes_arguments: inputs().any(|input| !input.arguments.is_empty()),
        };
        // With no other input worth keeping, the search starts from this one.
        Self { mutator, corpus: [inputs().take(1).cloned().collect(), Vec::new(), Vec::new()] }
    }

    /// Adds an input to the corpus.
    pub fn keep(&mut self, case: &TestInput, distance: ChangeDistance) {
        if let TestInput::Input(input) = case {
            self.corpus[distance as usize].push(input.clone());
        }
    }

    /// Mutates an input of the corpus. Each step nearer to a change gets twice the draws. Gives `None` if there were no
    /// seeds.
    pub fn generate(&mut self) -> Option<TestInput> {
        let random = &mut self.mutator.random;
        let tiers: Vec<_> =
            [0, 1, 1, 2, 2, 2, 2].iter().map(|&tier| &self.corpus[tier]).filter(|tier| !tier.is_empty()).collect();
        let mut draw = || {
            let tier = *random.choice(&tiers)?;
            random.choice(tier)
        };
        let (mut input, donor) = (draw()?.clone(), draw()?);
        self.mutator.mutate(&mut input, donor);
        Some(TestInput::Input(input))
    }
}
