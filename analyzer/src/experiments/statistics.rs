//! Summaries in which a value that is absent stays absent, and never counts as zero.

/// A running mean, which has no value until one is added.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    pub fn add(&mut self, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into() {
            self.sum += value;
            self.count += 1;
        }
    }

    pub fn get(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

impl FromIterator<Option<f64>> for Mean {
    fn from_iter<Values: IntoIterator<Item = Option<f64>>>(values: Values) -> Self {
        let mut mean = Self::default();
        values.into_iter().for_each(|value| mean.add(value));
        mean
    }
}

/// Divides `part` by `whole`, unless that is 0.
pub fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Gives the least, the three quartiles and the greatest, interpolated as R and NumPy do by default.
pub fn quartiles(values: impl IntoIterator<Item = Option<f64>>) -> Option<[f64; 5]> {
    let mut values: Vec<f64> = values.into_iter().flatten().collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some([0, 1, 2, 3, 4].map(|quarter| {
        let (below, rest) = (last * quarter / 4, last * quarter % 4);
        values[below] + (values[last.min(below + 1)] - values[below]) * rest as f64 / 4.0
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absent_values_are_left_out() {
        let values = [Some(4.0), None, Some(1.0), Some(2.0), Some(9.0)];
        assert_eq!(quartiles(values), Some([1.0, 1.75, 3.0, 5.25, 9.0]));
        assert_eq!(Mean::from_iter(values).get(), Some(4.0));
        assert_eq!((quartiles([None]), Mean::from_iter([None]).get(), share(0, 0)), (None, None, None));
    }
}
