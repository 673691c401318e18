//! Small tables that a page shows.

use std::io;

use maud::{Markup, Render, html};

use super::writer::TableFolder;
use crate::table::cell::Cell;
use crate::{Column, ColumnType, page};

/// Rows that are few enough to hold, so that a page can show them too.
pub struct SummaryTable {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl SummaryTable {
    pub fn new(columns: &[Column]) -> Self {
        Self { columns: columns.into(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Gives the rows that have this text in a column, without that column.
    pub fn part(&self, column: &str, text: &str) -> Self {
        let index = self.columns.iter().position(|&(name, _)| name == column).expect("the table has that column");
        let rows = self.rows.iter().filter(|row| matches!(&row[index], Cell::Text(own) if own == text));
        let mut part = Self { columns: self.columns.clone(), rows: rows.cloned().collect() };
        part.columns.remove(index);
        part.rows.iter_mut().for_each(|row| _ = row.remove(index));
        part
    }

    /// Writes them as Parquet and CSV.
    pub fn save(&self, folder: TableFolder, name: &str) -> io::Result<()> {
        let mut file = folder.start(name, &self.columns)?;
        self.rows.iter().try_for_each(|row| file.row(row.iter().cloned()))?;
        file.finish()
    }
}

impl Render for SummaryTable {
    fn render(&self) -> Markup {
        let shown = |cell: &Cell, kind| match cell {
            Cell::Absent => "–".into(),
            Cell::Integer(integer) => integer.to_string(),
            Cell::Real(share) if kind == ColumnType::Share => format!("{:.1}%", share * 100.0),
            Cell::Real(real) => format!("{real:.2}"),
            Cell::Text(text) => text.clone(),
            Cell::Flag(flag) => u8::from(*flag).to_string(),
            Cell::Json(value) => value.to_string(),
        };
        let rows = html! { @for row in &self.rows { tr {
            @for (cell, &(_, kind)) in row.iter().zip(&self.columns) { td.number[kind != ColumnType::Text] { (shown(cell, kind)) } }
        } } };
        page::table(self.columns.iter().map(|&(name, kind)| (name.replace('_', " "), kind != ColumnType::Text)), rows)
    }
}
