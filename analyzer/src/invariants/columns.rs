//! Turns a sample into a row of numbers that compare as its values do. An array becomes a few facts about it.

use spectrace_model::values::{MAX_ELEMENTS, ObservedValues, Phase, ValueKind, Variable};

/// A sampled number, wide enough for either sign. A float is its bits, with the sign moved so that their order is the
/// floats'.
pub type SampleValue = i128;
/// The value behind a pointer that could not be followed. An invariant says nothing of such a sample.
pub const ABSENT: SampleValue = SampleValue::MIN;
/// The value of a NaN, or of a fact about an array that was too long to read. No invariant holds for it.
pub const UNKNOWN: SampleValue = SampleValue::MAX;

/// One number of each row: a variable, or a fact about an array.
#[derive(Clone, Debug)]
pub struct SampleColumn {
    pub name: String,
    pub kind: ValueKind,
    pub role: ColumnRole,
    pub is_at_entry: bool,
    /// It is at the entry, and the exit has a column of the same name.
    pub is_original: bool,
}

/// Whether a column is a plain variable, or else which fact about an array it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnRole {
    Plain,
    Least,
    Greatest,
    Ascends,
    Descends,
}

/// The columns of the rows at a function's entry, or at its exits.
pub struct RowLayout {
    pub columns: Vec<SampleColumn>,
    /// The kind of each variable of a sample, and whether it is an array.
    variables: Vec<(ValueKind, bool)>,
}

impl RowLayout {
    pub fn new(observed: &ObservedValues, is_exit: bool) -> Self {
        let mut layout = Self { columns: Vec::new(), variables: Vec::new() };
        for (Variable { name, kind, is_array, phase, .. }, is_at_entry) in observed.sampled(is_exit) {
            let of_array = [
                (ColumnRole::Least, *kind),
                (ColumnRole::Greatest, *kind),
                (ColumnRole::Ascends, ValueKind::Bool),
                (ColumnRole::Descends, ValueKind::Bool),
            ];
            let is_original = is_exit && is_at_entry && *phase == Phase::State;
            let column = |&(role, kind): &(ColumnRole, ValueKind)| SampleColumn {
                name: name.clone(),
                kind,
                role,
                is_at_entry,
                is_original,
            };
            let plain = [(ColumnRole::Plain, *kind)];
            layout.columns.extend(if *is_array { &of_array[..] } else { &plain }.iter().map(column));
            layout.variables.push((*kind, *is_array));
        }
        layout
    }

    /// Fills `row` from a sample. Gives `None` if the sample is not whole.
    pub fn read(&self, mut numbers: &[Option<i64>], row: &mut Vec<SampleValue>) -> Option<()> {
        row.clear();
        for &(kind, is_array) in &self.variables {
            match split(&mut numbers, is_array)? {
                (number, _) if !is_array => row.push(number.map_or(ABSENT, |number| value(kind, number))),
                (None | Some(0), _) => row.extend([ABSENT; 4]),
                (_, elements) => row.extend(facts(kind, elements).unwrap_or([UNKNOWN; 4])),
            }
        }
        numbers.is_empty().then_some(())
    }
}

/// Takes one variable off a sample: its value, or else its length and the elements that were read.
#[inline]
pub fn split<'a>(numbers: &mut &'a [Option<i64>], is_array: bool) -> Option<(Option<i64>, &'a [Option<i64>])> {
    let first = *numbers.split_off_first()?;
    let len = first.filter(|&len| is_array && len as usize <= MAX_ELEMENTS).unwrap_or(0);
    Some((first, numbers.split_off(..len as usize)?))
}

fn facts(kind: ValueKind, elements: &[Option<i64>]) -> Option<[SampleValue; 4]> {
    let known = |element: &Option<i64>| element.map(|number| value(kind, number)).filter(|&value| value != UNKNOWN);
    let mut last = known(elements.first()?)?;
    let (mut least, mut greatest, mut ascends, mut descends) = (last, last, true, true);
    for element in &elements[1..] {
        let next = known(element)?;
        (least, greatest) = (least.min(next), greatest.max(next));
        (ascends, descends, last) = (ascends && last <= next, descends && last >= next, next);
    }
    // An array of equal elements is no evidence of either order.
    let order = |holds: bool| if least == greatest { ABSENT } else { holds.into() };
    Some([least, greatest, order(ascends), order(descends)])
}

/// Converts a number as the probe wrote it into one that compares as its value does.
#[inline]
pub fn value(kind: ValueKind, number: i64) -> SampleValue {
    match kind {
        ValueKind::Unsigned => (number as u64).into(),
        ValueKind::Float if f64::from_bits(number as u64).is_nan() => UNKNOWN,
        ValueKind::Float if number < 0 => -SampleValue::from(number & i64::MAX),
        _ => number.into(),
    }
}

/// Converts the value of a float column back into the float.
pub fn float(value: SampleValue) -> f64 {
    f64::from_bits(value.unsigned_abs() as u64).copysign(value as f64)
}
