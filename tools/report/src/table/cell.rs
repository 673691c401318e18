//! The values of a table.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

/// One value of a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell {
    Absent,
    /// 1 or 0, except in JSON.
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(String),
    /// Anything else that JSON can hold. The other formats get its JSON as text.
    Json(Value),
}

/// What a column holds, for Parquet and for pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Integer,
    Real,
    /// From 0 to 1. A page shows it as a percentage.
    Share,
    Text,
}

/// A column's name and type.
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
    bool => Cell::Flag,
    f64 => Cell::Real,
    String => Cell::Text,
    &str => |text: &str| Cell::Text(text.into()),
    Arc<str> => |text: Arc<str>| Cell::Text(text.to_string()),
    u64 => |value: u64| i64::try_from(value).map_or(Cell::Json(value.into()), Cell::Integer),
    Value => |value| match value {
 Value::Null => Cell::Absent,
 Value::String(text) => Cell::Text(text),
 other => Cell::Json(other),
 },
}

impl<T: Into<Cell> + Clone> From<&T> for Cell {
    fn from(value: &T) -> Self {
        value.clone().into()
    }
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
