//! Writes results as text, JSON or CSV.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use spectrace_model::{Error, Result};
use spectrace_report::{Format, Out, Table};

/// Starts a table on standard output.
pub fn table(format: Format, columns: &[&'static str]) -> Table {
    Table::new(stdout(), format, columns)
}

pub fn stdout() -> Out {
    BufWriter::new(Box::new(io::stdout().lock()))
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(line: &str) {
    // Standard error has no buffer, and two writes could be torn apart by another process's.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Checks that a file can be written, so that a long run is not made in vain. It leaves an earlier file as it is.
pub fn check_writable(path: &Path) -> Result<()> {
    let tried =
        if path.exists() && !path.is_dir() { Ok(()) } else { File::create(path).and_then(|_| fs::remove_file(path)) };
    tried.map_err(|cause| Error::cannot_write(path, cause))
}
