//! Writes results for people and for other tools: tables, plots, pages and exports. It starts no process.

mod changed_lines;
pub mod coverage;
mod junit;
pub mod page;
mod plots;
pub mod profile;
pub mod ranking;
mod table;

pub use changed_lines::changed_lines_text;
pub use junit::write_junit;
pub use plots::{Plot, PlotShape};
pub(crate) use table::spreadsheet_text;
pub use table::{Cell, Column, ColumnType, Format, Out, SummaryTable, Table, TableFolder, aligned};
