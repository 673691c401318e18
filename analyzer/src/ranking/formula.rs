//! The formulas of suspiciousness. Each is kept as a fraction, so that rounding can neither make nor break a tie.

use std::cmp::Ordering;

use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

/// A measure of suspiciousness from spectrum-based fault localization.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Formula {
    Ochiai,
    Tarantula,
    /// With the exponent 2.
    Dstar,
    Op2,
    Jaccard,
}

/// How many tests of each verdict ran something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct VerdictCounts {
    pub failed: u32,
    pub passed: u32,
}

impl Formula {
    /// Scores an element by the tests that `ran` it, out of `all`. DStar gives infinity to what all failing tests ran
    /// and no other.
    pub fn score(self, ran: VerdictCounts, all: VerdictCounts) -> f64 {
        let (numerator, denominator) = self.fraction(ran, all);
        let quotient = numerator as f64 / denominator as f64;
        if self == Formula::Ochiai { quotient.sqrt() } else { quotient }
    }

    pub(super) fn compare(self, one: VerdictCounts, other: VerdictCounts, all: VerdictCounts) -> Ordering {
        let (one, other) = (self.fraction(one, all), self.fraction(other, all));
        (one.0 * other.1).cmp(&(other.0 * one.1))
    }

    /// Gives the score as a numerator and a denominator. For Ochiai they are those of the score's square.
    fn fraction(self, ran: VerdictCounts, all: VerdictCounts) -> (i128, i128) {
        let [failed, passed, all_failed, all_passed] = [ran.failed, ran.passed, all.failed, all.passed].map(i128::from);
        match self {
            Formula::Op2 => (failed * (all_passed + 1) - passed, all_passed + 1),
            _ if failed == 0 => (0, 1),
            Formula::Ochiai => (failed * failed, all_failed * (failed + passed)),
            Formula::Tarantula if passed == 0 => (1, 1),
            Formula::Tarantula => (failed * all_passed, failed * all_passed + passed * all_failed),
            Formula::Dstar => (failed * failed, passed + all_failed - failed),
            Formula::Jaccard => (failed, all_failed + passed),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn textbook(formula: Formula, ran: VerdictCounts, all: VerdictCounts) -> f64 {
        let [failed, passed, all_failed, all_passed] = [ran.failed, ran.passed, all.failed, all.passed].map(f64::from);
        match formula {
            Formula::Ochiai => failed / (all_failed * (failed + passed)).sqrt(),
            Formula::Tarantula => (failed / all_failed) / (failed / all_failed + passed / all_passed),
            Formula::Dstar => failed.powi(2) / (passed + (all_failed - failed)),
            Formula::Op2 => failed - passed / (all_passed + 1.0),
            Formula::Jaccard => failed / (failed + (all_failed - failed) + passed),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn fractions_score_and_order_as_the_textbook_does(drawn in [(0..=6_u32, 0..=9_u32), (1..=6_u32, 0..=9_u32)]) {
            let [one, other] = drawn.map(|(failed, passed)| VerdictCounts { failed, passed });
            prop_assume!(one != VerdictCounts::default());
            let all = VerdictCounts { failed: 6, passed: 9 };
            for &formula in <Formula as VariantArray>::VARIANTS {
                let [first, second] = [one, other].map(|ran| textbook(formula, ran, all));
                let is_close = |one: f64, other: f64| one == other || (one - other).abs() < 1e-12;
                prop_assert!(is_close(formula.score(one, all), first));
                let order = if is_close(first, second) { Ordering::Equal } else { first.total_cmp(&second) };
                prop_assert_eq!(formula.compare(one, other, all), order);
            }
        }
    }
}
