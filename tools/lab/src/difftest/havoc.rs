//! LibAFL's mutations of bytes, without the rest of a fuzzer.

use libafl::corpus::{Corpus, InMemoryCorpus, Testcase};
use libafl::inputs::BytesInput;
use libafl::mutators::{HavocScheduledMutator, Mutator, havoc_mutations};
use libafl::state::{HasCorpus, HasMaxSize, HasRand};
use libafl_bolts::rands::StdRand;

/// Up to four mutations are stacked. The caller stacks some more, and large stacks leave little of a short text.
const MAX_STACK_POWER: usize = 2;

/// Changes bytes at random, up to a length. Pieces may come from the `donor`.
pub fn mutate(bytes: &mut Vec<u8>, donor: &[u8], max_len: usize, seed: u64) {
    let mut state = State { random: StdRand::with_seed(seed), donors: InMemoryCorpus::new(), max_len };
    let (mut input, mut havoc) = (
        BytesInput::new(std::mem::take(bytes)),
        HavocScheduledMutator::with_max_stack_pow(havoc_mutations(), MAX_STACK_POWER),
    );
    let added = state.donors.add(Testcase::new(BytesInput::new(donor.into())));
    added.and_then(|_| havoc.mutate(&mut state, &mut input)).expect("the corpus is in memory, and has an input");
    *bytes = input.into_inner();
}

/// As much of a fuzzer's state as its mutators ask for.
struct State {
    random: StdRand,
    donors: InMemoryCorpus<BytesInput>,
    max_len: usize,
}

impl HasRand for State {
    type Rand = StdRand;

    fn rand(&self) -> &StdRand {
        &self.random
    }

    fn rand_mut(&mut self) -> &mut StdRand {
        &mut self.random
    }
}

impl HasCorpus<BytesInput> for State {
    type Corpus = InMemoryCorpus<BytesInput>;

    fn corpus(&self) -> &Self::Corpus {
        &self.donors
    }

    fn corpus_mut(&mut self) -> &mut Self::Corpus {
        &mut self.donors
    }
}

impl HasMaxSize for State {
    fn max_size(&self) -> usize {
        self.max_len
    }

    fn set_max_size(&mut self, max_len: usize) {
        self.max_len = max_len;
    }
}

#[test]
fn short_inputs_are_mutated_alike_for_one_seed() {
    for (seed, len) in (0..2000).zip((0..5).cycle()) {
        let mutated = || {
            let mut bytes = b"abcd"[..len].to_vec();
            mutate(&mut bytes, &b"wxyz"[..seed as usize / 5 % 5], 6, seed);
            bytes
        };
        assert!(mutated() == mutated() && mutated().len() <= 6, "{seed}");
    }
}
