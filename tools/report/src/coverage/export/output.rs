//! What the exports share: creating their files, and text without line breaks.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

/// A buffered file.
pub type FileWriter = BufWriter<File>;

/// Creates a file, and its folder if need be.
pub fn create(path: &Path) -> io::Result<FileWriter> {
    make_parent(path)?;
    File::create(path).map(BufWriter::new)
}

pub fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)
}

/// Blanks control characters, for formats that have lines and fields, and no way to quote.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
