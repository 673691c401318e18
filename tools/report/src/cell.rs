//! The values of a table.

use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Absent,
    Integer(i64),
    Real(f64),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Integer,
    Real,
    /// From 0 to 1. A page shows it as a percentage.
    Share,
    Text,
}

pub type Column = (&'static str, ColumnType);

/// An array of cells, from values of mixed types.
#[macro_export]
macro_rules! cells {
    ($($value:expr),* $(,)?) => { [$($crate::Cell::from($value)),*] };
}

macro_rules! convert {
    ($($type:ty => $make:expr),* $(,)?) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )*};
}

convert! {
    i64 => Cell::Integer,
    u32 => |value: u32| Cell::Integer(value.into()),
    usize => |value| Cell::Integer(value as i64),
    bool => |value: bool| Cell::Integer(value.into()),
    f64 => Cell::Real,
    String => Cell::Text,
    &str => |text: &str| Cell::Text(text.into()),
    &String => |text: &String| Cell::Text(text.clone()),
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Cell::Absent, Into::into)
    }
}

/// Puts a quote before text that a spreadsheet would run as a formula.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}
