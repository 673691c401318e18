//! Tables as CSV, Parquet and HTML.

use std::fs::File;
use std::io;
use std::path::Path;

use maud::{Markup, Render, html};
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::{Cell, Column, ColumnType, page, spreadsheet_text};

/// Bounds the rows that are held in memory.
const ROWS_IN_GROUP: usize = 1 << 17;

/// Streams rows to Parquet and, if asked, to a CSV file beside it.
pub struct TableFile {
    csv: Option<csv::Writer<File>>,
    parquet: SerializedFileWriter<File>,
    held: Vec<Held>,
}

/// A column's values since the last row group. Only the list of its type is used.
struct Held {
    of: ColumnType,
    /// Parquet's definition levels.
    is_present: Vec<i16>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    texts: Vec<ByteArray>,
}

impl TableFile {
    /// `path` has no extension.
    pub fn with_csv(path: &Path, columns: &[Column]) -> io::Result<Self> {
        let mut csv = csv::Writer::from_writer(File::create(path.with_added_extension("csv"))?);
        csv.write_record(columns.iter().map(|column| column.0))?;
        Ok(Self { csv: Some(csv), ..Self::parquet(&path.with_added_extension("parquet"), columns)? })
    }

    pub fn parquet(path: &Path, columns: &[Column]) -> io::Result<Self> {
        let field = |&(name, of): &Column| match of {
            ColumnType::Integer => format!("optional int64 {name};"),
            ColumnType::Real | ColumnType::Share => format!("optional double {name};"),
            ColumnType::Text => format!("optional binary {name} (UTF8);"),
        };
        let schema =
            parse_message_type(&format!("message table {{ {} }}", String::from_iter(columns.iter().map(field))))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let held = |&(_, of): &Column| Held { of, is_present: vec![], integers: vec![], reals: vec![], texts: vec![] };
        let parquet = SerializedFileWriter::new(File::create(path)?, schema.into(), properties.into())?;
        Ok(Self { csv: None, parquet, held: columns.iter().map(held).collect() })
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        for (cell, held) in cells.into_iter().zip(&mut self.held) {
            if let Some(csv) = &mut self.csv {
                match &cell {
                    Cell::Absent => csv.write_field(""),
                    Cell::Integer(integer) => csv.write_field(itoa::Buffer::new().format(*integer)),
                    Cell::Real(real) => csv.write_field(real.to_string()),
                    Cell::Text(text) => csv.write_field(&*spreadsheet_text(text)),
                }?;
            }
            held.is_present.push((cell != Cell::Absent).into());
            match cell {
                Cell::Absent => {}
                Cell::Integer(integer) => held.integers.push(integer),
                Cell::Real(real) => held.reals.push(real),
                Cell::Text(text) => held.texts.push(text.into_bytes().into()),
            }
        }
        self.csv.as_mut().map_or(Ok(()), |csv| csv.write_record(None::<&[u8]>))?;
        if self.held[0].is_present.len() == ROWS_IN_GROUP { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.parquet.next_row_group()?;
        for Held { of, is_present, integers, reals, texts } in &mut self.held {
            let mut column = group.next_column()?.expect("the schema has a field for each column");
            let levels = Some(&is_present[..]);
            match of {
                ColumnType::Integer => column.typed::<Int64Type>().write_batch(&std::mem::take(integers), levels, None),
                ColumnType::Real | ColumnType::Share => {
                    column.typed::<DoubleType>().write_batch(&std::mem::take(reals), levels, None)
                }
                ColumnType::Text => column.typed::<ByteArrayType>().write_batch(&std::mem::take(texts), levels, None),
            }?;
            column.close()?;
            is_present.clear();
        }
        group.close()?;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.held[0].is_present.is_empty() {
            self.write_group()?;
        }
        self.parquet.close()?;
        self.csv.map_or(Ok(()), |mut csv| csv.flush())
    }
}

/// A table that is small enough to hold, and to show.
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

    /// As Parquet and CSV. `path` has no extension.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let mut file = TableFile::with_csv(path, &self.columns)?;
        self.rows.iter().try_for_each(|row| file.row(row.iter().cloned()))?;
        file.finish()
    }
}

impl Render for SummaryTable {
    fn render(&self) -> Markup {
        let shown = |cell: &Cell, of| match cell {
            Cell::Absent => "–".into(),
            Cell::Integer(integer) => integer.to_string(),
            Cell::Real(share) if of == ColumnType::Share => format!("{:.1}%", share * 100.0),
            Cell::Real(real) => format!("{real:.2}"),
            Cell::Text(text) => text.clone(),
        };
        let rows = html! { @for row in &self.rows { tr {
            @for (cell, &(_, of)) in row.iter().zip(&self.columns) { td.number[of != ColumnType::Text] { (shown(cell, of)) } }
        } } };
        page::table(self.columns.iter().map(|&(name, of)| (name.replace('_', " "), of != ColumnType::Text)), rows)
    }
}
