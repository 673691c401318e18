//! Words that messages share, and paths as text.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// A byte of a path that is no UTF-8 is kept as this character for private use, plus the byte.
const ESCAPED_BYTES: u32 = 0x10_ff00;

/// Gives a path as text from which [`text_as_path`] gets all its bytes back.
pub fn path_as_text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(ESCAPED_BYTES + u32::from(byte))));
    }
    text
}

/// Undoes [`path_as_text`].
pub fn text_as_path(text: &str) -> PathBuf {
    let mut bytes = Vec::new();
    for letter in text.chars() {
        match u32::from(letter).checked_sub(ESCAPED_BYTES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// Puts a number before a noun, as in `1 test` or `3 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Makes a line of someone's text unable to steer a terminal.
pub fn printable(line: &str) -> String {
    line.trim_end().replace('\t', "    ").replace(char::is_control, " ")
}

/// Joins words into a line from which a shell would read them back.
pub fn quoted(words: &[impl AsRef<str>]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(AsRef::as_ref)).expect("only a zero cannot be quoted")
}
