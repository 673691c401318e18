//! Writes results as text, JSON or CSV.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use serde_json::Value;
use spectrace_model::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

/// For results that are not a table.
pub fn text_or_json() -> impl TypedValueParser<Value = Format> {
    let parse = |name: String| if name.eq_ignore_ascii_case("json") { Format::Json } else { Format::Text };
    PossibleValuesParser::new(["text", "json"]).map(parse)
}

pub type Out = BufWriter<Box<dyn Write>>;

pub fn stdout() -> Out {
    BufWriter::new(Box::new(io::stdout().lock()))
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Streams rows, so that their number does not matter. JSON is one array of objects.
pub struct Table {
    format: Format,
    columns: &'static [&'static str],
    out: Out,
    is_empty: bool,
}

impl Table {
    pub fn new(format: Format, columns: &'static [&'static str]) -> Self {
        Self::writing_to(stdout(), format, columns)
    }

    pub fn writing_to(out: Out, format: Format, columns: &'static [&'static str]) -> Self {
        Self { format, columns, out, is_empty: true }
    }

    /// The start waits for the first row, so that an early error leaves no half result. Says whether it was due.
    fn start(&mut self) -> io::Result<bool> {
        match self.format {
            Format::Json if self.is_empty => write!(self.out, "[")?,
            Format::Csv if self.is_empty => writeln!(self.out, "{}", self.columns.join(","))?,
            _ => {}
        }
        Ok(std::mem::replace(&mut self.is_empty, false))
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// A line that only text has.
    pub fn heading(&mut self, line: &str) -> io::Result<()> {
        if self.format == Format::Text { writeln!(self.out, "{line}") } else { Ok(()) }
    }

    /// `text` writes the row for a person.
    pub fn row(&mut self, cells: &[Value], text: impl FnOnce(&mut Out) -> io::Result<()>) -> io::Result<()> {
        let is_first = self.start()?;
        match self.format {
            Format::Text => text(&mut self.out),
            Format::Json => {
                let fields: Vec<String> =
                    self.columns.iter().zip(cells).map(|(column, cell)| format!("\"{column}\":{cell}")).collect();
                write!(self.out, "{}\n{{{}}}", if is_first { "" } else { "," }, fields.join(","))
            }
            Format::Csv => {
                let mut line = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
                line.write_record(cells.iter().map(csv_cell))?;
                self.out.write_all(&line.into_inner().map_err(|error| error.into_error())?)
            }
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.start()?;
        if self.format == Format::Json {
            writeln!(self.out, "\n]")?;
        }
        self.out.flush()
    }
}

fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::String(text) => spectrace_report::spreadsheet_text(text).into(),
        other => other.to_string(),
    }
}

/// Such as `1 test` or `3 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn seconds(micros: u64) -> f64 {
    micros as f64 / 1e6
}

/// A line of someone's text, which cannot steer the terminal.
pub fn printable(line: &str) -> String {
    line.trim_end().replace('\t', "    ").replace(char::is_control, " ")
}

/// So that a long run is not made in vain. It leaves an earlier file as it is.
pub fn check_writable(path: &Path) -> Result<()> {
    let tried =
        if path.exists() && !path.is_dir() { Ok(()) } else { File::create(path).and_then(|_| fs::remove_file(path)) };
    tried.map_err(|cause| Error::cannot_write(path, cause))
}
