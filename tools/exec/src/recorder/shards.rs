//! Splits a suite into parts that take about the same time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::str::FromStr;

use spectrace_model::TestId;
use spectrace_store::ShardMark;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const MAX_SHARDS: u32 = 100_000;

/// Names one of several parts of a suite, written `K/N` with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub number: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = || {
            let (number, count) = text.split_once('/')?;
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        shard()
            .filter(|shard| (1..=shard.count).contains(&shard.number) && shard.count <= MAX_SHARDS)
            .ok_or("give K/N with K from 1 to N, such as 2/4, and N up to 100000")
    }
}

/// Assigns each test to a shard.
pub struct ShardPlan {
    /// The number of each test's shard.
    pub numbers: Vec<u32>,
    count: u32,
    plan: u32,
}

impl ShardPlan {
    /// Splits the tests by their times. The longest test goes to the lightest shard (Graham, 1969). One of unknown time
    /// goes by a hash of its name, and weighs the mean. The order of the names does not matter.
    pub fn new(names: &[&str], count: u32, weights: &HashMap<String, u64>) -> Self {
        let weight = |index: usize| weights.get(names[index]).map(|&micros| micros.max(1));
        let mut known: Vec<_> =
            (0..names.len()).filter_map(|index| Some((Reverse(weight(index)?), names[index], index))).collect();
        known.sort_unstable();
        let mean = known.iter().map(|(weight, ..)| weight.0).sum::<u64>() / known.len().max(1) as u64;

        let mut numbers: Vec<u32> = names.iter().map(|name| by_name(name, count)).collect();
        let mut loads = vec![0; count as usize];
        (0..names.len())
            .filter(|&index| weight(index).is_none())
            .for_each(|index| loads[numbers[index] as usize - 1] += mean);
        let mut lightest: BinaryHeap<Reverse<(u64, u32)>> = loads.into_iter().zip(1..).map(Reverse).collect();
        for (Reverse(weight), _, index) in known {
            let Reverse((load, number)) = &mut *lightest.peek_mut().expect("there is a shard");
            (*load, numbers[index]) = (*load + weight, *number);
        }
        let placements =
            names.iter().zip(&numbers).map(|(name, &number)| xxh3_64_with_seed(name.as_bytes(), number.into()));
        Self { plan: placements.fold(count.into(), u64::wrapping_add) as u32, numbers, count }
    }

    /// Gives the shard of a test. One that was not listed beforehand goes by its name.
    pub fn number_of(&self, test_id: TestId, name: &str) -> u32 {
        self.numbers.get(usize::from(test_id)).copied().unwrap_or_else(|| by_name(name, self.count))
    }

    /// Gives the mark by which a shard's recording is known to belong to this plan.
    pub fn mark(&self, number: u32) -> ShardMark {
        ShardMark { number, count: self.count, plan: self.plan }
    }
}

fn by_name(name: &str, count: u32) -> u32 {
    (xxh3_64(name.as_bytes()) % u64::from(count)) as u32 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_shard_leads_another_by_more_than_its_shortest_test() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let weights: HashMap<String, u64> =
                (0..random.u32(1..40)).map(|name| (name.to_string(), random.u64(1..30).pow(2))).collect();
            let (mut names, count): (Vec<&str>, _) = (weights.keys().map(String::as_str).collect(), random.u32(1..6));
            let plan = ShardPlan::new(&names, count, &weights);
            let times = |number| {
                names.iter().zip(&plan.numbers).filter(move |&(_, &own)| own == number).map(|(&name, _)| weights[name])
            };
            let lightest: u64 = (1..=count).map(|number| times(number).sum()).min().unwrap();
            assert!(
                (1..=count).all(|number| times(number).sum::<u64>() - times(number).min().unwrap_or(0) <= lightest)
            );
            random.shuffle(&mut names);
            assert_eq!(ShardPlan::new(&names, count, &weights).plan, plan.plan);
            assert_ne!(ShardPlan::new(&names, count + 1, &weights).plan, plan.plan);
        }
    }
}
