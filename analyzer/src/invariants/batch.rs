//! Checks many rows at once, a column at a time.
//!
//! After its first samples, a point seldom learns anything but new extremes. A whole batch can be shown to teach nothing
//! else in far fewer steps than its rows can, since most pairs of columns are settled by their ranges alone.

use spectrace_model::values::ValueKind;

use super::columns::{ABSENT, SampleValue, value};
use super::hull::{AffineHull, LIMIT};
use super::state::{ColumnPair, ColumnRange, EQUAL, GREATER, LESS, MAX_SET, NOT_NEGATED, PointState};

const ROWS: usize = 128;
/// Stands for [`ABSENT`] in 64 bits.
const GAP: i64 = i64::MIN;

/// A point's state, with the rows that it has yet to take in.
pub struct BatchedState {
    state: PointState,
    /// Empty until the point has had enough samples to be worth the memory.
    columns: Vec<[i64; ROWS]>,
    len: usize,
}

/// One column of a batch.
struct Span<'a> {
    values: &'a [i64],
    /// Of the values that are present.
    least: i64,
    greatest: i64,
    gaps: usize,
}

impl BatchedState {
    pub fn new(state: PointState) -> Self {
        Self { state, columns: Vec::new(), len: 0 }
    }

    #[inline]
    pub fn add(&mut self, row: &[SampleValue]) {
        let mut fits = !self.columns.is_empty();
        for (column, &value) in self.columns.iter_mut().zip(row) {
            column[self.len] = if value == ABSENT { GAP } else { value as i64 };
            fits &= value == ABSENT || SampleValue::from(value as i64) == value && value as i64 != GAP;
        }
        if !fits {
            self.state.add(row);
            if self.state.samples == ROWS as u64 {
                self.columns = vec![[0; ROWS]; row.len()];
            }
            return;
        }
        self.end_row();
    }

    /// Adds a sample that has a number for each column, without making a row of it first. Gives `None`, and adds
    /// nothing, if the sample needs to go through [`BatchedState::add`].
    #[inline]
    pub fn add_numbers(&mut self, numbers: &[Option<i64>], kinds: &[ValueKind]) -> Option<()> {
        if self.columns.is_empty() || numbers.len() != self.columns.len() || kinds.len() != numbers.len() {
            return None;
        }
        let place = self.len % ROWS;
        for ((column, &number), &kind) in self.columns.iter_mut().zip(numbers).zip(kinds) {
            column[place] = match number {
                Some(number) if number >= 0 && kind != ValueKind::Float => number,
                Some(number) => i64::try_from(value(kind, number)).ok().filter(|&value| value != GAP)?,
                None => GAP,
            };
        }
        self.end_row();
        Some(())
    }

    #[inline]
    fn end_row(&mut self) {
        self.len += 1;
        if self.len == ROWS {
            self.flush();
        }
    }

    pub fn finish(mut self) -> PointState {
        self.flush();
        self.state
    }

    fn flush(&mut self) {
        let (len, state) = (std::mem::take(&mut self.len), &mut self.state);
        let spans = Vec::from_iter(self.columns.iter().map(|column| Span::of(&column[..len])));
        let row = |index: usize| Vec::from_iter(spans.iter().map(|span| widened(span.values[index])));
        let is_quiet = len > 0
            && state.ranges.iter().zip(&spans).all(|(range, span)| span.only_stretches(range))
            && state.pairs.iter().all(|pair| has_seen_all(pair, &spans))
            && state.active.iter().all(|&hull| holds_all(&state.hulls[hull as usize], &spans));
        if !is_quiet {
            return (0..len).for_each(|index| state.add(&row(index)));
        }
        state.samples += len as u64;
        for (column, span) in spans.iter().enumerate() {
            state.ranges[column].absences += span.gaps as u64;
            for extreme in [span.least, span.greatest].into_iter().filter(|_| span.gaps < len) {
                if state.ranges[column].ends.is_some_and(|[least, most]| !(least..=most).contains(&extreme.into())) {
                    let row = row(span.values.iter().rposition(|&value| value == extreme).expect("it is one of them"));
                    state.learn(&row, || row[..].into());
                }
            }
        }
    }
}

fn widened(value: i64) -> SampleValue {
    if value == GAP { ABSENT } else { value.into() }
}

impl<'a> Span<'a> {
    fn of(values: &'a [i64]) -> Self {
        let ends = |(least, greatest): (i64, i64), &value: &i64| (least.min(value), greatest.max(value));
        match values.iter().fold((i64::MAX, GAP), ends) {
            (GAP, greatest) => {
                let present = || values.iter().copied().filter(|&value| value != GAP);
                Self { values, least: present().min().unwrap_or(GAP), greatest, gaps: values.len() - present().count() }
            }
            (least, greatest) => Self { values, least, greatest, gaps: 0 },
        }
    }

    fn is_absent(&self) -> bool {
        self.gaps == self.values.len()
    }

    fn is_small(&self) -> bool {
        [self.least, self.greatest].iter().all(|&end| (-LIMIT..LIMIT).contains(&end.into()))
    }

    /// Says whether the values can change no more of a range than its ends.
    fn only_stretches(&self, range: &ColumnRange) -> bool {
        let is_known = |&value: &i64| value == GAP || range.values.contains(&value.into());
        let has_new_value = match range.values.len() {
            len if len > MAX_SET => false,
            _ if self.least == self.greatest => !is_known(&self.least),
            _ => !self.values.iter().all(is_known),
        };
        let has_first_zero = !range.has_zero && (self.least..=self.greatest).contains(&0) && self.values.contains(&0);
        self.is_absent() || !has_new_value && !has_first_zero && (range.has_large || self.is_small())
    }
}

/// Says whether no row compares the two columns in a new way.
fn has_seen_all(pair: &ColumnPair, spans: &[Span]) -> bool {
    let [one, other] = pair.columns.map(|column| &spans[usize::from(column)]);
    let do_meet = one.least <= other.greatest && other.least <= one.greatest;
    let are_zero = [one.least, one.greatest, other.least, other.greatest] == [0; 4];
    let possible = [(LESS, one.least < other.greatest), (GREATER, one.greatest > other.least), (EQUAL, do_meet)];
    let is_new = |(bit, is_possible): (u8, bool)| is_possible && pair.seen & bit == 0;
    let never = |holds: fn(i64, i64) -> bool| {
        !one.values.iter().zip(other.values).any(|(&one, &other)| holds(one, other) && one != GAP && other != GAP)
    };
    let [less, greater, equal] = possible.map(is_new);
    one.is_absent()
        || other.is_absent()
        || match (less, greater, equal) {
            (false, false, false) => true,
            (true, false, false) => never(|one, other| one < other),
            (true, false, true) => never(|one, other| one <= other),
            (false, true, false) => never(|one, other| one > other),
            (false, true, true) => never(|one, other| one >= other),
            (false, false, true) => never(|one, other| one == other),
            (true, true, false) => never(|one, other| one != other),
            (true, true, true) => never(|_, _| true),
        } && (!is_new((NOT_NEGATED, !are_zero)) || never(|one, other| one != other.wrapping_neg()))
}

/// Says whether no row can tell a hull anything.
fn holds_all(hull: &AffineHull, spans: &[Span]) -> bool {
    let axes = hull.columns.map(|column| &spans[usize::from(column)]);
    let points = || axes[0].values.iter().zip(axes[1].values).zip(axes[2].values).map(|((&x, &y), &z)| [x, y, z]);
    if axes.iter().any(|span| span.is_absent()) {
        return true;
    }
    match hull.equations().filter(|_| axes.iter().all(|span| span.is_small())) {
        Some(equations) => equations.into_iter().all(|([a, b, c], sum)| {
            // A gap overflows, and its row does not count.
            let total =
                |[x, y, z]: [i64; 3]| a.wrapping_mul(x).wrapping_add(b.wrapping_mul(y)).wrapping_add(c.wrapping_mul(z));
            points().all(|point| total(point) == sum || point.contains(&GAP))
        }),
        None => {
            let mut copy = hull.clone();
            !points().any(|point| copy.add_point(point.map(widened)))
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::columns::{ColumnRole, SampleColumn, UNKNOWN};
    use super::*;

    /// All of a state that does not depend on the order of its rows.
    fn essence(state: &PointState) -> impl PartialEq + std::fmt::Debug {
        let range = |range: &ColumnRange| {
            let mut values = Vec::from_iter(range.values.iter().copied().filter(|_| range.values.len() <= MAX_SET));
            values.sort();
            (range.ends, values, range.has_zero, range.has_unknown, range.has_large, range.absences)
        };
        let pairs = Vec::from_iter(state.pairs.iter().map(|pair| (pair.columns, pair.seen)));
        let hulls = Vec::from_iter(state.hulls.iter().map(|hull| (hull.columns, hull.relation())));
        (state.samples, Vec::from_iter(state.ranges.iter().map(range)), pairs, hulls)
    }

    #[test]
    fn batches_teach_what_single_rows_do() {
        let column = |is_at_entry| SampleColumn {
            name: String::new(),
            kind: ValueKind::Signed,
            role: ColumnRole::Plain,
            is_at_entry,
            is_original: false,
        };
        let columns = [true, true, true, false, false].map(column);
        for seed in 0..1500 {
            // Each column follows one rule, which a few late rows break.
            let mut random = Rng::with_seed(seed);
            let (rules, gap_odds) = ([(); 5].map(|()| random.u8(..10)), [3, 10_000][random.usize(..2)]);
            let (mut single, mut batched) = (PointState::new(&columns), BatchedState::new(PointState::new(&columns)));
            for step in 0..5 * ROWS as i128 + 7 {
                let (x, y) = (random.i128(1..50), random.i128(1..50));
                let mut row = rules.map(|rule| {
                    [x, y, -x, x + 1, 3 * x - 2 * y, step, 0, 2 * (x % 2) - 1, x + y % 3, x << 30][usize::from(rule)]
                });
                if random.u32(..gap_odds) == 0 {
                    row[1] = ABSENT;
                }
                if random.u32(..300) == 0 {
                    let (victim, other) = (random.usize(..5), row[random.usize(..5)]);
                    let strays = [0, other, x - 1, 7, LIMIT, UNKNOWN, i64::MIN.into(), u64::MAX.into(), ABSENT];
                    row[victim] = strays[random.usize(..strays.len())];
                }
                single.add(&row);
                let number = |&value| if value == ABSENT { Some(None) } else { i64::try_from(value).ok().map(Some) };
                let numbers = row.iter().map(number).collect::<Option<Vec<_>>>().filter(|_| step % 2 == 0);
                if numbers.and_then(|numbers| batched.add_numbers(&numbers, &[ValueKind::Signed; 5])).is_none() {
                    batched.add(&row);
                }
            }
            let (batched, mut merged) = (batched.finish(), PointState::new(&columns));
            merged.merge(&batched.witnesses());
            assert_eq!(essence(&batched), essence(&single), "{seed}");
            assert_eq!(essence(&merged), essence(&single), "{seed}");
        }
    }
}
