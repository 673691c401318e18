//! Confidence intervals and effect sizes.
//!
//! Most measures here are shares that pile up at 0 or 1, so no method assumes a normal distribution.

use fastrand::Rng;

const RESAMPLES: usize = 2000;
/// So many resampled means lie outside each end of a 95% interval.
const TAIL: usize = RESAMPLES / 40;

/// The mean of a sample.
#[derive(Debug, PartialEq)]
pub struct Estimate {
    pub count: usize,
    pub mean: f64,
    /// The 95% percentile bootstrap interval (Efron, 1979). One value gives none.
    pub interval: Option<[f64; 2]>,
}

/// How two treatments differ on the same cases.
#[derive(Debug, PartialEq)]
pub struct PairedComparison {
    /// The first's value less the second's.
    pub difference: Estimate,
    /// Vargha and Delaney's A: the chance that a value of the first is above one of the second. A tie counts half.
    pub effect_size: f64,
}

impl Estimate {
    /// Gives `None` if there is no value.
    pub fn of(values: impl IntoIterator<Item = Option<f64>>, seed: u64) -> Option<Self> {
        let (values, mut random) = (Vec::from_iter(values.into_iter().flatten()), Rng::with_seed(seed));
        let count = Some(values.len()).filter(|&count| count > 0)?;
        let interval = (count > 1).then(|| {
            let resample = |_| (0..count).map(|_| values[random.usize(..count)]).sum::<f64>() / count as f64;
            let mut means = Vec::from_iter((0..RESAMPLES).map(resample));
            [TAIL, RESAMPLES - 1 - TAIL].map(|place| *means.select_nth_unstable_by(place, f64::total_cmp).1)
        });
        Some(Self { count, mean: values.iter().sum::<f64>() / count as f64, interval })
    }
}

impl PairedComparison {
    /// Compares on the cases for which both have a value, if there are any.
    pub fn of(first: &[Option<f64>], second: &[Option<f64>], seed: u64) -> Option<Self> {
        let (first, mut second): (Vec<f64>, Vec<f64>) =
            first.iter().zip(second).filter_map(|(one, other)| one.zip(*other)).unzip();
        let difference = Estimate::of(first.iter().zip(&second).map(|(one, other)| Some(one - other)), seed)?;
        second.sort_by(f64::total_cmp);
        let halves =
            |one: &f64| second.partition_point(|other| other < one) + second.partition_point(|other| other <= one);
        let effect_size = first.iter().map(halves).sum::<usize>() as f64 / (2 * first.len() * first.len()) as f64;
        Some(Self { difference, effect_size })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_about_as_wide_as_the_normal_one() {
        // The standard error of 400 tosses of a coin is 0.025, and 1.96 of those are 0.049.
        let estimate = Estimate::of((0..400).map(|toss| Some(f64::from(toss % 2))), 1).unwrap();
        let [low, high] = estimate.interval.unwrap();
        assert!(estimate.mean == 0.5 && (low - 0.451).abs() < 0.005 && (high - 0.549).abs() < 0.005, "{estimate:?}");
        assert_eq!(Estimate::of([None, Some(2.0)], 1), Some(Estimate { count: 1, mean: 2.0, interval: None }));
        assert_eq!(Estimate::of([None], 1), None);
    }

    #[test]
    fn only_cases_with_both_values_are_compared() {
        let (first, second) = ([Some(1.0), Some(2.0), Some(3.0), Some(9.0)], [Some(0.0), Some(1.0), Some(2.0), None]);
        // Of the nine pairs of values, the first wins six and ties two.
        let difference = Estimate { count: 3, mean: 1.0, interval: Some([1.0; 2]) };
        assert_eq!(
            PairedComparison::of(&first, &second, 1),
            Some(PairedComparison { difference, effect_size: 7.0 / 9.0 })
        );
    }
}
