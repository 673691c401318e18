//! All that is known of the rows of one entry or exit. It does not depend on their order.

use std::rc::Rc;

use spectrace_model::values::ValueKind;

use super::columns::{ABSENT, ColumnRole, SampleColumn, SampleValue, UNKNOWN};
use super::hull::{AffineHull, LIMIT};

/// The most values that an invariant lists for one column.
pub const MAX_SET: usize = 3;
/// Planes are sought for so many values at the exit, the result first, over pairs of so many at the entry.
const PLANE_TARGETS: usize = 3;
const PLANE_INPUTS: usize = 6;

/// One sample, with a value for each column.
pub type SampleRow = Rc<[SampleValue]>;

/// All that is known of the rows of one entry or exit.
#[derive(Clone)]
pub struct PointState {
    pub samples: u64,
    pub ranges: Vec<ColumnRange>,
    /// A pair or a hull is dropped once nothing can be said of it any more.
    pub pairs: Vec<ColumnPair>,
    pub hulls: Vec<AffineHull>,
    /// The hulls that a row can change without also changing a range. Most of the others have a constant column.
    pub(super) active: Vec<u32>,
    /// The rows that told anything new, besides a new extreme.
    witnesses: Vec<SampleRow>,
}

/// What is known of one column's values.
#[derive(Clone, Default)]
pub struct ColumnRange {
    /// The least and the greatest, once there is a value.
    pub ends: Option<[SampleValue; 2]>,
    /// The first distinct values, up to one more than a set can have.
    pub values: Vec<SampleValue>,
    pub has_zero: bool,
    pub has_unknown: bool,
    /// One that is too large for a hull.
    pub(super) has_large: bool,
    pub absences: u64,
    witnesses: [Option<SampleRow>; 2],
}

/// How two columns have compared so far.
#[derive(Clone, Copy)]
pub struct ColumnPair {
    pub columns: [u16; 2],
    /// The bits below, for what some row had.
    pub seen: u8,
}

/// The bit of [`ColumnPair::seen`] for a row whose first column was less than its second.
pub const LESS: u8 = 1;
/// The bit for a row whose two columns were equal.
pub const EQUAL: u8 = 2;
/// The bit for a row whose first column was greater.
pub const GREATER: u8 = 4;
/// The bit for a row whose first column was not the negation of its second.
pub const NOT_NEGATED: u8 = 8;
const ANYTHING: u8 = 15;

/// A few rows that give the same state as all.
#[derive(Clone)]
pub struct Witnesses {
    pub rows: Vec<SampleRow>,
    pub samples: u64,
    absences: Vec<(usize, u64)>,
}

impl PointState {
    pub fn new(columns: &[SampleColumn]) -> Self {
        let is_integer = |&index: &usize| matches!(columns[index].kind, ValueKind::Signed | ValueKind::Unsigned);
        let mut state = Self {
            samples: 0,
            ranges: vec![ColumnRange::default(); columns.len()],
            pairs: vec![],
            hulls: vec![],
            active: vec![],
            witnesses: vec![],
        };
        for (second, column) in columns.iter().enumerate() {
            for first in (0..second).filter(|&first| are_comparable(&columns[first], column)) {
                state.pairs.push(ColumnPair { columns: [first as u16, second as u16], seen: 0 });
                state.hulls.extend(is_integer(&first).then(|| AffineHull::new([first, second, second])));
            }
        }
        let plain = || (0..columns.len()).filter(is_integer).filter(|&index| columns[index].role == ColumnRole::Plain);
        let inputs: Vec<usize> = plain().filter(|&index| columns[index].is_at_entry).take(PLANE_INPUTS).collect();
        for target in plain().rev().filter(|&index| !columns[index].is_at_entry).take(PLANE_TARGETS) {
            for (place, &second) in inputs.iter().enumerate() {
                state.hulls.extend(inputs[..place].iter().map(|&first| AffineHull::new([first, second, target])));
            }
        }
        state.update_active_hulls();
        state
    }

    pub fn add(&mut self, row: &[SampleValue]) {
        self.samples += 1;
        for (range, &value) in self.ranges.iter_mut().zip(row) {
            range.absences += u64::from(value == ABSENT);
        }
        self.learn(row, || row.into());
    }

    /// Adds another state's witnesses, and says whether more than the counts changed.
    pub fn merge(&mut self, other: &Witnesses) -> bool {
        self.samples += other.samples;
        other.absences.iter().for_each(|&(column, count)| self.ranges[column].absences += count);
        other.rows.iter().fold(false, |has_changed, row| self.learn(row, || row.clone()) | has_changed)
    }

    pub fn witnesses(&self) -> Witnesses {
        let extremes = self.ranges.iter().flat_map(|range| range.witnesses.iter().flatten());
        let mut rows: Vec<SampleRow> = self.witnesses.iter().chain(extremes).cloned().collect();
        rows.sort_unstable_by_key(|row| row.as_ptr());
        rows.dedup_by_key(|row| row.as_ptr());
        rows.shrink_to_fit();
        let absences = self.ranges.iter().map(|range| range.absences).enumerate().filter(|&(_, count)| count > 0);
        Witnesses { rows, samples: self.samples, absences: absences.collect() }
    }

    /// Takes in what a row says, without counting it. Says whether anything changed.
    #[inline]
    pub(super) fn learn(&mut self, row: &[SampleValue], share: impl Fn() -> SampleRow) -> bool {
        let (mut shared, mut is_witness) = (None, false);
        for (range, &value) in self.ranges.iter_mut().zip(row).filter(|(_, value)| **value != ABSENT) {
            is_witness |= range.add(value, || shared.get_or_insert_with(&share).clone());
        }
        if is_witness {
            self.hulls.iter_mut().for_each(|hull| _ = hull.add(row));
        } else {
            self.active.iter().for_each(|&hull| is_witness |= self.hulls[hull as usize].add(row));
        }
        for pair in &mut self.pairs {
            is_witness |= pair.add(row);
        }
        if is_witness {
            self.pairs.retain(|pair| pair.seen != ANYTHING);
            self.hulls.retain(|hull| !hull.is_broken);
            self.update_active_hulls();
            self.witnesses.push(shared.get_or_insert_with(&share).clone());
        }
        shared.is_some()
    }

    fn update_active_hulls(&mut self) {
        let is_active = |hull: &AffineHull| {
            let mut ranges = hull.columns().iter().map(|&column| &self.ranges[usize::from(column)]);
            !hull.fills(ranges.clone().filter(|range| range.values.len() > 1).count())
                || ranges.any(|range| range.has_unknown || range.has_large)
        };
        self.active.clear();
        self.active.extend((0..).zip(&self.hulls).filter(|(_, hull)| is_active(hull)).map(|(index, _)| index));
    }
}

impl ColumnRange {
    /// Adds a value, and says whether anything but an extreme changed.
    #[inline]
    fn add(&mut self, value: SampleValue, mut share: impl FnMut() -> SampleRow) -> bool {
        if value == UNKNOWN {
            return !std::mem::replace(&mut self.has_unknown, true);
        }
        let [least, greatest] = self.ends.get_or_insert([UNKNOWN, ABSENT]);
        if value < *least {
            (*least, self.witnesses[0]) = (value, Some(share()));
        }
        if value > *greatest {
            (*greatest, self.witnesses[1]) = (value, Some(share()));
        }
        let is_new = self.values.len() <= MAX_SET && !self.values.contains(&value);
        self.values.extend(is_new.then_some(value));
        let is_first_zero = value == 0 && !std::mem::replace(&mut self.has_zero, true);
        let is_first_large = !(-LIMIT..LIMIT).contains(&value) && !std::mem::replace(&mut self.has_large, true);
        is_new || is_first_zero || is_first_large
    }
}

impl ColumnPair {
    #[inline]
    fn add(&mut self, row: &[SampleValue]) -> bool {
        let (one, other) = (row[usize::from(self.columns[0])], row[usize::from(self.columns[1])]);
        if one == ABSENT || other == ABSENT {
            return false;
        }
        let before = self.seen;
        self.seen |= (1 << (one.cmp(&other) as i8 + 1)) | (u8::from(one != -other) * NOT_NEGATED);
        self.seen != before
    }
}

fn are_comparable(one: &SampleColumn, other: &SampleColumn) -> bool {
    let class = |column: &SampleColumn| match (column.kind, column.role) {
        (kind, role) if kind == ValueKind::Pointer || role.is_predicate() => None,
        (ValueKind::Unsigned, _) => Some(ValueKind::Signed),
        (kind, _) => Some(kind),
    };
    let are_ends = (one.role, other.role) == (ColumnRole::Least, ColumnRole::Greatest) && one.name == other.name;
    class(one).is_some() && class(one) == class(other) && !are_ends
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..Default::default() })]

        #[test]
        fn inactive_hulls_miss_nothing(rows in vec((0..9_i128, 0..9_i128, 0..40_usize, 0..4_usize), 0..60)) {
            let column = |is_at_entry| SampleColumn { name: String::new(), kind: ValueKind::Signed, role: ColumnRole::Plain, is_at_entry, is_original: false };
            let mut state = PointState::new(&[true, true, true, false].map(column));
            let mut every = state.hulls.clone();
            for (one, other, luck, victim) in rows {
                let mut row = [one, 7, other, 3];
                row[victim] = *[ABSENT, ABSENT, LIMIT, 5].get(luck).unwrap_or(&row[victim]);
                state.add(&row);
                every.iter_mut().for_each(|hull| _ = hull.add(&row));
                every.retain(|hull| !hull.is_broken);
                prop_assert!(state.hulls == every);
            }
        }
    }
}
