//! Turns a sample into a row of numbers that compare as its values do. An array becomes a few facts about it,
//! and a string becomes its hash.

use spectrace_model::Fingerprint;
use spectrace_model::values::{MAX_ELEMENTS, ObservedValues, Phase, ValueKind, Variable};

/// A sampled number, wide enough for either sign. A float is its bits, with the sign moved so that their order is the
/// floats'.
pub type SampleValue = i128;
/// The value behind a pointer that could not be followed. An invariant says nothing of such a sample.
pub const ABSENT: SampleValue = SampleValue::MIN;
/// The value of a NaN, or of a string or an array that could not be read whole. No invariant holds for it.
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
    Distinct,
}

impl ColumnRole {
    /// Says whether it is a fact that is true or false of a whole array.
    pub fn is_predicate(self) -> bool {
        matches!(self, Self::Ascends | Self::Descends | Self::Distinct)
    }
}

/// How many columns an array has.
const FACTS: usize = 5;

/// The columns of the rows at a function's entry, or at its exits.
pub struct RowLayout {
    pub columns: Vec<SampleColumn>,
    /// The kind of each variable of a sample, and whether it is an array.
    variables: Vec<(ValueKind, bool)>,
    /// Only the kinds, if none is an array. Otherwise it is empty.
    pub plain_kinds: Vec<ValueKind>,
}

impl RowLayout {
    pub fn new(observed: &ObservedValues, is_exit: bool) -> Self {
        let mut layout = Self { columns: Vec::new(), variables: Vec::new(), plain_kinds: Vec::new() };
        for (Variable { name, kind, is_array, phase, .. }, is_at_entry) in observed.sampled(is_exit) {
            let of_array: [_; FACTS] = [
                (ColumnRole::Least, *kind),
                (ColumnRole::Greatest, *kind),
                (ColumnRole::Ascends, ValueKind::Bool),
                (ColumnRole::Descends, ValueKind::Bool),
                (ColumnRole::Distinct, ValueKind::Bool),
            ];
            let is_original = is_exit && is_at_entry && *phase == Phase::State;
            let column = |&(role, kind): &(ColumnRole, ValueKind)| SampleColumn {
                name: name.clone(),
                kind,
                role,
                is_at_entry,
                is_original,
            };
            let plain = [(ColumnRole::Plain, if *kind == ValueKind::Length { ValueKind::Unsigned } else { *kind })];
            layout
                .columns
                .extend(if *is_array && *kind != ValueKind::Text { &of_array[..] } else { &plain }.iter().map(column));
            layout.variables.push((*kind, *is_array));
        }
        if layout.variables.iter().all(|&(_, is_array)| !is_array) {
            layout.plain_kinds = layout.variables.iter().map(|&(kind, _)| kind).collect();
        }
        layout
    }

    /// Fills `row` from a sample, and gives each string to `on_text` with its column and its value. Gives `None` if the
    /// sample is not whole.
    #[inline]
    pub fn read(
        &self,
        mut numbers: &[Option<i64>],
        row: &mut [SampleValue],
        mut on_text: impl FnMut(usize, SampleValue, &[u8]),
    ) -> Option<()> {
        let mut column = 0;
        for &(kind, is_array) in &self.variables {
            if !is_array {
                row[column] = numbers.split_off_first()?.map_or(ABSENT, |number| value(kind, number));
            } else if kind == ValueKind::Text {
                let (len, bytes) = split(&mut numbers, true)?;
                let text = bytes.iter().map(|&byte| Some(byte? as u8)).collect::<Option<Vec<u8>>>();
                row[column] = match text.filter(|text| len == Some(text.len() as i64)) {
                    Some(text) => {
                        // A number above 0 that fits in 64 bits with a sign, as a batch of rows needs.
                        let hash = (Fingerprint::of(&text).0 >> 2).into();
                        on_text(column, hash, &text);
                        hash
                    }
                    None => len.map_or(ABSENT, |_| UNKNOWN),
                };
            } else {
                row[column..column + FACTS].copy_from_slice(&match split(&mut numbers, true)? {
                    (None | Some(0), _) => [ABSENT; FACTS],
                    (_, elements) => facts(kind, elements).unwrap_or([UNKNOWN; FACTS]),
                });
                column += FACTS - 1;
            }
            column += 1;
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

fn facts(kind: ValueKind, elements: &[Option<i64>]) -> Option<[SampleValue; FACTS]> {
    let known = |element: &Option<i64>| element.map(|number| value(kind, number)).filter(|&value| value != UNKNOWN);
    let mut last = known(elements.first()?)?;
    let (mut least, mut greatest, mut ascends, mut descends, mut repeats) = (last, last, true, true, false);
    for element in &elements[1..] {
        let next = known(element)?;
        (least, greatest, repeats) = (least.min(next), greatest.max(next), repeats || last == next);
        (ascends, descends, last) = (ascends && last <= next, descends && last >= next, next);
    }
    // In a sorted array, duplicates are neighbours.
    if !(repeats || ascends || descends) {
        let mut sorted = Vec::from_iter(elements.iter().map(known));
        sorted.sort_unstable();
        repeats = sorted.array_windows().any(|[one, other]| one == other);
    }
    // An array of equal elements is no evidence of either order, and one element none against duplicates.
    let order = |holds: bool| if least == greatest { ABSENT } else { holds.into() };
    Some([
        least,
        greatest,
        order(ascends),
        order(descends),
        if elements.len() < 2 { ABSENT } else { (!repeats).into() },
    ])
}

/// Converts a number as the probe wrote it into one that compares as its value does.
#[inline]
pub fn value(kind: ValueKind, number: i64) -> SampleValue {
    match kind {
        _ if number >= 0 && kind != ValueKind::Float => number.into(),
        ValueKind::Unsigned => (number as u64).into(),
        ValueKind::Length => UNKNOWN,
        ValueKind::Float if f64::from_bits(number as u64).is_nan() => UNKNOWN,
        ValueKind::Float if number < 0 => -SampleValue::from(number & i64::MAX),
        _ => number.into(),
    }
}

/// Converts the value of a float column back into the float.
pub fn float(value: SampleValue) -> f64 {
    f64::from_bits(value.unsigned_abs() as u64).copysign(value as f64)
}
