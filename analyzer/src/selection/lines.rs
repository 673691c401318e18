//! The line numbers that only a failure prints, and that have moved.

use super::{TargetEdges, Technique};
use crate::changes::Comparison;

/// The edges that lead to a moved line in one image.
pub struct MovedLines {
    /// Some are in code that no probe covers, such as a static initializer.
    pub are_outside: bool,
    pub targets: TargetEdges,
}

impl MovedLines {
    /// Compares the line numbers too. Gives `None` if no run can tell a difference from them.
    pub fn new(comparison: &Comparison) -> Option<Self> {
        let comparison = comparison.with_lines()?;
        let are_outside = comparison.outside.is_some() || !comparison.exported_data.is_empty();
        (are_outside || !comparison.changes.is_empty())
            .then(|| Self { are_outside, targets: TargetEdges::new(&comparison, Technique::Dejavu) })
    }
}
