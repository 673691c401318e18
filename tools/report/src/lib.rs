//! Writes tables, plots and pages. It knows nothing of what they say.

mod cell;
pub mod coverage;
pub mod page;
mod plots;
mod table;

pub use cell::{Cell, Column, ColumnType, spreadsheet_text};
pub use plots::{Plot, PlotShape};
pub use table::{SummaryTable, TableFile};
