//! Scores an order of tests by how soon it finds faults.

use serde::{Deserialize, Serialize};

use super::{Mean, Trial, TrialTest};

/// The average percentage of faults detected, as a mean over the suites that reveal any.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DetectionRate {
    /// Every test costs the same (Rothermel, Untch, Chu and Harrold, 2001).
    pub apfd: Mean,
    /// A test costs its time, and all faults are equally severe (Elbaum, Malishevsky and Rothermel, 2001).
    pub apfdc: Mean,
}

type Cost = fn(&TrialTest) -> f64;

impl Trial {
    /// Scores suites in the order that they have.
    pub fn score_orders<Suite: AsRef<[usize]>>(&self, suites: impl IntoIterator<Item = Suite>) -> DetectionRate {
        self.rate(suites, |tests, fault, cost| {
            let first = tests.iter().position(|test| test.reveals & fault != 0).expect("the suite reveals it");
            tests[..first].iter().map(|test| cost(test)).sum::<f64>() + cost(tests[first]) / 2.0
        })
    }

    /// Gives the exact mean score of all orders of each suite.
    pub fn score_random_orders(&self, suites: &[Vec<usize>]) -> DetectionRate {
        self.rate(suites, |tests, fault, cost| {
            // Each other test comes before all n that reveal the fault in one order of n + 1.
            let revealing = tests.iter().filter(|test| test.reveals & fault != 0).count() as f64;
            let share =
                |test: &TrialTest| if test.reveals & fault != 0 { 0.5 / revealing } else { 1.0 / (revealing + 1.0) };
            tests.iter().map(|test| cost(test) * share(test)).sum()
        })
    }

    /// `spent` gives the cost up to the middle of the first test that reveals a fault.
    fn rate<Suite: AsRef<[usize]>>(
        &self,
        suites: impl IntoIterator<Item = Suite>,
        spent: impl Fn(&[&TrialTest], u16, Cost) -> f64,
    ) -> DetectionRate {
        let mut rate = DetectionRate::default();
        for suite in suites {
            let tests = Vec::from_iter(suite.as_ref().iter().filter_map(|&index| self.candidates[index].as_ref()));
            let revealed = tests.iter().fold(0, |all, test| all | test.reveals);
            let score = |cost: Cost| {
                let total = Some(tests.iter().map(|test| cost(test)).sum::<f64>()).filter(|&total| total > 0.0)?;
                let faults = (0..u16::BITS).map(|bit| 1 << bit).filter(|fault| revealed & fault != 0);
                Mean::from_iter(faults.map(|fault| Some(1.0 - spent(&tests, fault, cost) / total))).get()
            };
            rate.apfd.add(score(|_| 1.0));
            rate.apfdc.add(score(|test| test.seconds));
        }
        rate
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial(tests: &[(u16, f64)]) -> Trial {
        let test = |&(reveals, seconds)| Some(TrialTest { reveals, seconds, ..TrialTest::default() });
        Trial { candidates: tests.iter().map(test).collect(), faults: 2, costs: Default::default() }
    }

    fn scores(rate: DetectionRate) -> [i64; 2] {
        [rate.apfd, rate.apfdc].map(|mean| (mean.get().unwrap() * 1e9).round() as i64)
    }

    #[test]
    fn a_worked_example_has_both_scores() {
        // The faults are found by tests 2 and 4 of 4: 1 - (2 + 4) / 8 + 1 / 8. By time, they leave 8 and 1 of 10.
        let trial = trial(&[(0, 1.0), (0b01, 2.0), (0b01, 5.0), (0b10, 2.0)]);
        assert_eq!(scores(trial.score_orders([[0, 1, 2, 3]])), [375_000_000, 450_000_000]);
        assert_eq!(trial.score_orders([[0]]).apfd.get(), None);
    }

    #[test]
    fn the_random_score_is_the_mean_over_all_orders() {
        let trial = trial(&[(0, 1.0), (0b01, 2.0), (0b11, 5.0), (0, 3.0)]);
        let digits = (0..256).map(|number| [0, 2, 4, 6].map(|shift| number >> shift & 3));
        let orders = digits.filter(|order| (0..4).all(|test| order.contains(&test)));
        assert_eq!(scores(trial.score_random_orders(&[vec![0, 1, 2, 3]])), scores(trial.score_orders(orders)));
    }
}
