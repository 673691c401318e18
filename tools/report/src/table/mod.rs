//! Tables, in every format that spectrace writes.

mod aligned;
mod cell;
mod parquet;
mod summary;
mod writer;

pub use aligned::aligned;
pub use cell::{Cell, Column, ColumnType, spreadsheet_text};
pub use summary::SummaryTable;
pub use writer::{Format, Out, Table, TableFolder};
