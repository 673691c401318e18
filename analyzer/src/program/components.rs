//! Strongly connected components (Tarjan, 1972), without recursion.
//!
//! petgraph's Tarjan recurses and overflows the stack on deep graphs, and its Kosaraju takes 2 to 4 times as long.

/// Calls `visit` with each component, after all those that it leads to.
pub fn for_each_component(successors: &[Vec<u32>], mut visit: impl FnMut(&[u32])) {
    const UNSEEN: usize = usize::MAX;
    const DONE: usize = usize::MAX - 1;
    // The lowest place on `open` that each vertex is known to lead to.
    let mut lowest = vec![UNSEEN; successors.len()];
    let mut open: Vec<u32> = Vec::new();
    let mut walk: Vec<(usize, usize, usize)> = Vec::new();
    for root in 0..successors.len() {
        let mut arriving = (lowest[root] == UNSEEN).then_some(root);
        loop {
            if let Some(vertex) = arriving.take() {
                lowest[vertex] = open.len();
                walk.push((vertex, open.len(), 0));
                open.push(vertex as u32);
            }
            let Some((vertex, place, followed)) = walk.last_mut() else { break };
            match successors[*vertex].get(*followed).map(|&next| next as usize) {
                Some(next) if lowest[next] == UNSEEN => arriving = Some(next),
                Some(next) => {
                    lowest[*vertex] = lowest[*vertex].min(lowest[next]);
                    *followed += 1;
                }
                None => {
                    if lowest[*vertex] == *place {
                        visit(&open[*place..]);
                        open.drain(*place..).for_each(|member| lowest[member as usize] = DONE);
                    }
                    walk.pop();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn leads(successors: &[Vec<u32>], from: usize, to: usize) -> bool {
        let mut seen = vec![from];
        for index in 0.. {
            let Some(&vertex) = seen.get(index) else { break };
            for &next in &successors[vertex] {
                if !seen.contains(&(next as usize)) {
                    seen.push(next as usize);
                }
            }
        }
        seen.contains(&to)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn components_are_those_of_mutual_reach(successors in prop::collection::vec(prop::collection::vec(0..10_u32, 0..3), 10)) {
            let (mut rank, mut next) = ([None; 10], 0..);
            for_each_component(&successors, |members| {
                let number = next.next();
                members.iter().for_each(|&member| assert_eq!(std::mem::replace(&mut rank[member as usize], number), None));
            });
            for (from, to) in (0..10).flat_map(|from| (0..10).map(move |to| (from, to))) {
                let (forth, back) = (leads(&successors, from, to), leads(&successors, to, from));
                prop_assert_eq!(forth && back, rank[from] == rank[to]);
                prop_assert!(!forth || rank[from] >= rank[to] && rank[to].is_some());
            }
        }
    }
}
