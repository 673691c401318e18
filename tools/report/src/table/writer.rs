//! Streams the rows of a table, so that their number does not matter.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::Value;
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

    /// Starts a Parquet file.
    pub fn parquet(path: &Path, columns: &[Column]) -> io::Result<Self> {
        let names = columns.iter().map(|column| column.0).collect();
        Ok(Self { names, stream: None, parquet: Some(ParquetWriter::new(path, columns)?), is_empty: true })
    }

    /// Starts a Parquet file, and a CSV file beside it. `path` has no extension.
    pub fn saved(path: &Path, columns: &[Column]) -> io::Result<Self> {
        let out = Out::new(Box::new(File::create(path.with_added_extension("csv"))?));
        let stream = Some(Stream::Csv(csv::Writer::from_writer(out).into()));
        Ok(Self { stream, ..Self::parquet(&path.with_added_extension("parquet"), columns)? })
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
        let (is_first, cells) = (self.start()?, Vec::from_iter(cells.into_iter().take(self.names.len())));
        match &mut self.stream {
            Some(Stream::Text(out)) => text(out)?,
            Some(Stream::Json(out)) => {
                let fields = self.names.iter().zip(&cells).map(|(name, cell)| format!("\"{name}\":{}", json(cell)));
                write!(out, "{}\n{{{}}}", if is_first { "" } else { "," }, Vec::from_iter(fields).join(","))?;
            }
            Some(Stream::Csv(csv)) => {
                for cell in &cells {
                    match cell {
                        Cell::Absent => csv.write_field(""),
                        Cell::Flag(flag) => csv.write_field(if *flag { "1" } else { "0" }),
                        Cell::Integer(integer) => csv.write_field(itoa::Buffer::new().format(*integer)),
                        // A saved table has 1 where a printed one, like JSON, has 1.0.
                        Cell::Real(real) if self.parquet.is_some() => csv.write_field(real.to_string()),
                        Cell::Real(real) if !real.is_finite() => csv.write_field(""),
                        Cell::Text(text) => csv.write_field(&*spreadsheet_text(text)),
                        other => csv.write_field(json(other).to_string()),
                    }
                    .map_err(io_error)?;
                }
                csv.write_record(None::<&[u8]>).map_err(io_error)?;
            }
            None => {}
        }
        self.parquet.as_mut().map_or(Ok(()), |parquet| parquet.row(cells))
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

fn json(cell: &Cell) -> Value {
    match cell.clone() {
        Cell::Absent => Value::Null,
        Cell::Flag(flag) => flag.into(),
        Cell::Integer(integer) => integer.into(),
        Cell::Real(real) => real.into(),
        Cell::Text(text) => text.into(),
        Cell::Json(value) => value,
    }
}

/// The csv crate's own conversion would hide a closed pipe or a full disk.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
