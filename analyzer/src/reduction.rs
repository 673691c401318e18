//! Delta debugging's minimization (Zeller and Hildebrandt, 2002).

/// Finds a part of `items` for which `holds` is true, as it is for all of them, and from which no one item can be
/// dropped.
///
/// `holds` gives `None` to end the search with the best part so far.
pub fn reduce<T: Clone, E>(
    mut items: Vec<T>,
    mut holds: impl FnMut(&[T]) -> Result<Option<bool>, E>,
) -> Result<Vec<T>, E> {
    let mut parts = 2;
    'search: while items.len() > 1 {
        parts = parts.min(items.len());
        let bounds = |part: usize| part * items.len() / parts..(part + 1) * items.len() / parts;
        let subsets = (0..parts).map(|part| (items[bounds(part)].to_vec(), 2));
        // Of two parts, each is the other's complement.
        let complements = (0..parts).filter(|_| parts > 2);
        let complements =
            complements.map(|part| ([&items[..bounds(part).start], &items[bounds(part).end..]].concat(), parts - 1));
        let mut smaller = None;
        for (candidate, next_parts) in subsets.chain(complements) {
            match holds(&candidate)? {
                Some(false) => continue,
                Some(true) => smaller = Some((candidate, next_parts)),
                None => break 'search,
            }
            break;
        }
        match smaller {
            Some(found) => (items, parts) = found,
            None if parts == items.len() => break,
            None => parts *= 2,
        }
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_left_is_one_of_the_causes_and_no_more(causes in vec(btree_set(0..24_u8, 1..5), 1..4)) {
            let holds = |items: &[u8]| causes.iter().any(|cause| cause.iter().all(|item| items.contains(item)));
            let left = reduce((0..24).collect(), |items| Ok::<_, ()>(Some(holds(items)))).unwrap();
            prop_assert!(causes.iter().any(|cause| cause.iter().eq(&left)));
        }
    }
}
