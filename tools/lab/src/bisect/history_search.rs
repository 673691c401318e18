//! Finds, in a chain of versions, the last correct one and the first that is wrong as the bad revision is.
//!
//! The chain starts with the oldest version and ends with one that is known to be wrong.

use crate::bisect::ResultClass;

/// A linear or binary search, which its caller drives with [`Self::next`] and [`Self::learn`].
pub struct HistorySearch {
    is_binary: bool,
    /// The versions that may still move a bound, in order.
    open: Vec<usize>,
    pub last_good: Option<usize>,
    pub first_bad: usize,
}

impl HistorySearch {
    pub fn new(len: usize, is_binary: bool) -> Self {
        Self { is_binary, open: (0..len - 1).collect(), last_good: None, first_bad: len - 1 }
    }

    /// Gives the version to classify next, until the search is over.
    pub fn next(&self) -> Option<usize> {
        if self.is_binary { self.open.get(self.open.len() / 2) } else { self.open.last() }.copied()
    }

    /// Narrows the search by one version's class. Versions without output, and those that show another fault, say
    /// nothing of this one.
    pub fn learn(&mut self, version: usize, class: ResultClass) {
        match class {
            ResultClass::Correct => self.last_good = Some(version),
            ResultClass::WrongSameWay => self.first_bad = version,
            ResultClass::WrongOtherWay | ResultClass::NoOutput => {}
        }
        self.open.retain(|&other| other != version && Some(other) > self.last_good && other < self.first_bad);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASSES: [ResultClass; 4] =
        [ResultClass::Correct, ResultClass::WrongSameWay, ResultClass::WrongOtherWay, ResultClass::NoOutput];

    fn bounds(ancestry: &[ResultClass], is_binary: bool) -> (usize, usize) {
        let mut search = HistorySearch::new(ancestry.len(), is_binary);
        while let Some(version) = search.next() {
            search.learn(version, ancestry[version]);
        }
        (search.last_good.unwrap(), search.first_bad)
    }

    #[test]
    fn the_linear_search_finds_the_last_break_and_the_binary_one_some_break() {
        for number in 0..4_usize.pow(6) {
            let middle = (0..6).map(|digit| CLASSES[number >> (2 * digit) & 3]);
            let ancestry: Vec<ResultClass> = [CLASSES[0]].into_iter().chain(middle).chain([CLASSES[1]]).collect();
            let next_bad =
                |good: usize| (good..ancestry.len()).find(|&version| ancestry[version] == CLASSES[1]).unwrap();
            let last_good = ancestry.iter().rposition(|&class| class == ResultClass::Correct).unwrap();
            assert_eq!(bounds(&ancestry, false), (last_good, next_bad(last_good)));
            let (good, bad) = bounds(&ancestry, true);
            assert!(
                ancestry[good] == ResultClass::Correct
                    && bad == next_bad(good)
                    && !ancestry[good + 1..bad].contains(&ResultClass::Correct)
            );
        }
    }
}
