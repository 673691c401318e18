//! Streams the rows of a table, so that their number does not matter.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::Number;
use strum::{EnumString, VariantNames};

use super::cell::{Cell, Column, spreadsheet_text};
use super::parquet::ParquetWriter;

/// How a command prints its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    Text,
    /// A table is one array of objects.
    Json,
    Csv,
}

/// Standard output or a file.
pub type Out = BufWriter<Box<dyn Write>>;

/// A table that is being written. Nothing comes before its first row, so an early error leaves no half result.
pub struct Table {
    names: Vec<&'static str>,
    stream: Option<Stream>,
    parquet: Option<ParquetWriter>,
    is_empty: bool,
}

enum Stream {
    Text(Out),
    Json(Out),
    Csv(Box<csv::Writer<Out>>),
}

/// A folder in which each table is a Parquet file, and a CSV file beside it.
#[derive(Clone, Copy)]
pub struct TableFolder<'a> {
    pub path: &'a Path,
    /// What every Parquet file says of how it was made.
    pub metadata: &'a [(String, String)],
}

impl TableFolder<'_> {
    /// Starts the two files of a table.
    pub fn start(self, name: &str, columns: &[Column]) -> io::Result<Table> {
        let path = |extension| self.path.join(name).with_added_extension(extension);
        let out = Out::new(Box::new(File::create(path("csv"))?));
        let stream = Some(Stream::Csv(csv::Writer::from_writer(out).into()));
        Ok(Table { stream, ..Table::parquet(&path("parquet"), columns, self.metadata)? })
    }
}

impl Table {
    /// Starts a table that a command prints.
    pub fn new(out: Out, format: Format, names: &[&'static str]) -> Self {
        let stream = match format {
            Format::Text => Stream::Text(out),
            Format::Json => Stream::Json(out),
            Format::Csv => Stream::Csv(csv::Writer::from_writer(out).into()),
        };
        Self { names: names.into(), stream: Some(stream), parquet: None, is_empty: true }
    }

    /// Starts a Parquet file, with keys and values that say how it was made.
    pub fn parquet(path: &Path, columns: &[Column], metadata: &[(String, String)]) -> io::Result<Self> {
        let names = columns.iter().map(|column| column.0).collect();
        Ok(Self { names, stream: None, parquet: Some(ParquetWriter::new(path, columns, metadata)?), is_empty: true })
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Writes a line that only text has.
    pub fn heading(&mut self, line: &str) -> io::Result<()> {
        if let Some(Stream::Text(out)) = &mut self.stream { writeln!(out, "{line}") } else { Ok(()) }
    }

    /// Writes a row that text does not show.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        self.row_or_text(cells, |_| Ok(()))
    }

    /// Writes a row. Where the format is text, `text` writes it for a person instead. Cells past the last column are
    /// left out.
    pub fn row_or_text(
        &mut self,
        cells: impl IntoIterator<Item = Cell>,
        text: impl FnOnce(&mut Out) -> io::Result<()>,
    ) -> io::Result<()> {
        let is_first = self.start()?;
        if let Some(Stream::Json(out)) = &mut self.stream {
            out.write_all(if is_first {
                b"
{"
            } else {
                b",
{"
            })?;
        }
        for (column, (cell, name)) in cells.into_iter().zip(&self.names).enumerate() {
            match &mut self.stream {
                Some(Stream::Json(out)) => {
                    write!(out, "{}\"{name}\":", if column == 0 { "" } else { "," })?;
                    serde_json::to_writer(out, &cell)?;
                }
                Some(Stream::Csv(csv)) => write_field(csv, &cell, self.parquet.is_some()).map_err(io_error)?,
                Some(Stream::Text(_)) | None => {}
            }
            if let Some(parquet) = &mut self.parquet {
                parquet.push(column, cell);
            }
        }
        match &mut self.stream {
            Some(Stream::Text(out)) => text(out)?,
            Some(Stream::Json(out)) => out.write_all(b"}")?,
            Some(Stream::Csv(csv)) => csv.write_record(None::<&[u8]>).map_err(io_error)?,
            None => {}
        }
        self.parquet.as_mut().map_or(Ok(()), ParquetWriter::end_row)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.start()?;
        self.parquet.map(ParquetWriter::finish).transpose()?;
        match self.stream {
            Some(Stream::Text(mut out)) => out.flush(),
            Some(Stream::Json(mut out)) => writeln!(out, "\n]").and_then(|()| out.flush()),
            Some(Stream::Csv(mut csv)) => csv.flush(),
            None => Ok(()),
        }
    }

    /// Writes what comes before the first row, and says whether that was due.
    fn start(&mut self) -> io::Result<bool> {
        match &mut self.stream {
            Some(Stream::Json(out)) if self.is_empty => write!(out, "[")?,
            Some(Stream::Csv(csv)) if self.is_empty => csv.write_record(&self.names).map_err(io_error)?,
            _ => {}
        }
        Ok(std::mem::replace(&mut self.is_empty, false))
    }
}

fn write_field(csv: &mut csv::Writer<Out>, cell: &Cell, is_saved: bool) -> csv::Result<()> {
    match cell {
        Cell::Absent => csv.write_field(""),
        Cell::Flag(flag) => csv.write_field(if *flag { "1" } else { "0" }),
        Cell::Integer(integer) => csv.write_field(itoa::Buffer::new().format(*integer)),
        // A saved table has 1 where a printed one, like JSON, has 1.0.
        Cell::Real(real) if is_saved => csv.write_field(real.to_string()),
        Cell::Real(real) => csv.write_field(Number::from_f64(*real).map(|it| it.to_string()).unwrap_or_default()),
        Cell::Text(text) => csv.write_field(&*spreadsheet_text(text)),
        Cell::Json(value) => csv.write_field(value.to_string()),
    }
}

/// The csv crate's own conversion would hide a closed pipe or a full disk.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
