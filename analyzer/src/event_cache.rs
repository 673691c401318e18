//! A trace has billions of events but few distinct ones. This stands before a slower lookup, and costs one load.

use spectrace_model::run::Sequence;

const MAX_LINES: u64 = 1 << 16;
/// Even a short trace repeats itself, and to clear a line for each event would take longer than to read it.
const EVENTS_PER_LINE: u64 = 4;

/// A direct-mapped cache of what each event stands for. It holds for one sequence only, since that depends on its
/// bases.
pub struct EventCache<T> {
    lines: Box<[(u32, T)]>,
}

impl<T: Copy + Default> EventCache<T> {
    pub fn new(sequence: &Sequence) -> Self {
        let len = (sequence.events / EVENTS_PER_LINE).clamp(2, MAX_LINES).next_power_of_two() as u32;
        // An empty line names an event that belongs to another line.
        Self { lines: (0..len).map(|line| (!line, T::default())).collect() }
    }

    #[inline]
    pub fn get<E>(&mut self, event: u32, look_up: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let line = &mut self.lines[event as usize & (self.lines.len() - 1)];
        if line.0 != event {
            std::hint::cold_path();
            *line = (event, look_up()?);
        }
        Ok(line.1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_answers_as_the_lookup_does(size in 0..80_u64, events in vec(-20..20_i32, 0..100)) {
            let mut cache = EventCache::new(&Sequence { events: size, ..Sequence::default() });
            for event in events.into_iter().map(i32::cast_unsigned) {
                prop_assert_eq!(cache.get(event, || Ok::<_, ()>(Some(event))), Ok(Some(event)));
            }
        }
    }
}
