//! Reads the files that people write.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_MEGABYTES: u64 = 256;

/// Reads a file that the user named, up to a limit. A pipe will do, and an endless one is refused.
pub fn read_user_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take((MAX_MEGABYTES << 20) + 1).read_to_end(&mut bytes)? as u64 > MAX_MEGABYTES << 20 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over the limit of {MAX_MEGABYTES} MB")));
    }
    Ok(bytes)
}

/// Reads such a file as UTF-8.
pub fn read_user_text(path: &Path) -> io::Result<String> {
    String::from_utf8(read_user_file(path)?).map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8"))
}

/// Gives the lines that are neither blank nor comments, each with its number, however the file was saved.
pub fn content_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // Files that were joined end to end have a byte-order mark in the middle.
    let lines = text.lines().flat_map(|line| line.split('\r')).map(|line| line.trim_start_matches('\u{feff}').trim());
    (1..).zip(lines).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// Gives the number of the line that holds the byte at `offset`.
pub fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1
}
