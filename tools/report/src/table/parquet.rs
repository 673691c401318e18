//! Streams the rows of a table to a Parquet file.

use std::fs::File;
use std::io;
use std::path::Path;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::cell::{Cell, Column, ColumnType};

/// Bounds the rows that are held in memory.
const ROWS_IN_GROUP: usize = 1 << 17;

/// Holds rows until they fill a row group.
pub struct ParquetWriter {
    parquet: SerializedFileWriter<File>,
    buffers: Vec<ColumnBuffer>,
}

/// A column's values since the last row group. Only the list of its type is used.
struct ColumnBuffer {
    kind: ColumnType,
    /// Parquet's definition levels.
    is_present: Vec<i16>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    texts: Vec<ByteArray>,
}

impl ParquetWriter {
    pub fn new(path: &Path, columns: &[Column], metadata: &[(String, String)]) -> io::Result<Self> {
        let field = |&(name, kind): &Column| match kind {
            ColumnType::Integer => format!("optional int64 {name};"),
            ColumnType::Real | ColumnType::Share => format!("optional double {name};"),
            ColumnType::Text => format!("optional binary {name} (UTF8);"),
        };
        let schema =
            parse_message_type(&format!("message table {{ {} }}", String::from_iter(columns.iter().map(field))))?;
        let pairs = metadata.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata((!metadata.is_empty()).then(|| pairs.collect()))
            .build();
        let buffer = |&(_, kind): &Column| ColumnBuffer {
            kind,
            is_present: vec![],
            integers: vec![],
            reals: vec![],
            texts: vec![],
        };
        let parquet = SerializedFileWriter::new(File::create(path)?, schema.into(), properties.into())?;
        Ok(Self { parquet, buffers: columns.iter().map(buffer).collect() })
    }

    /// Adds one value of the next row.
    pub fn push(&mut self, index: usize, cell: Cell) {
        let buffer = &mut self.buffers[index];
        buffer.is_present.push((cell != Cell::Absent).into());
        match cell {
            Cell::Absent => {}
            Cell::Flag(flag) => buffer.integers.push(flag.into()),
            Cell::Json(value) => buffer.texts.push(value.to_string().into_bytes().into()),
            Cell::Integer(integer) => buffer.integers.push(integer),
            Cell::Real(real) => buffer.reals.push(real),
            Cell::Text(text) => buffer.texts.push(text.into_bytes().into()),
        }
    }

    /// Ends a row, once each column has its value.
    pub fn end_row(&mut self) -> io::Result<()> {
        if self.buffers[0].is_present.len() == ROWS_IN_GROUP { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.parquet.next_row_group()?;
        for ColumnBuffer { kind, is_present, integers, reals, texts } in &mut self.buffers {
            let mut column = group.next_column()?.expect("the schema has a field for each column");
            let levels = Some(&is_present[..]);
            match kind {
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
        if !self.buffers[0].is_present.is_empty() {
            self.write_group()?;
        }
        self.parquet.close()?;
        Ok(())
    }
}
