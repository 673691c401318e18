//! Replaces each `@file` with the arguments in it, as clang does.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

/// A command line with its response files expanded.
#[derive(Default)]
pub struct Expansion {
    pub words: Vec<OsString>,
    /// Clang must get the words and not the files: one was a pipe, or hides the `--` that added options must precede.
    pub replaces_files: bool,
    /// The devices and inodes of the files that are being read.
    open: Vec<(u64, u64)>,
}

impl Expansion {
    pub fn new(arguments: &[OsString]) -> Self {
        let mut expansion = Self::default();
        arguments.iter().for_each(|argument| expansion.add(argument.clone()));
        expansion
    }

    /// Adds a word, or the words of the file that it names. A file that is absent or names itself is left for clang to
    /// complain of.
    fn add(&mut self, word: OsString) {
        let Some(text) = word.as_bytes().strip_prefix(b"@").and_then(|path| self.enter(OsStr::from_bytes(path))) else {
            self.replaces_files |= word == "--" && !self.open.is_empty();
            return self.words.push(word);
        };
        split(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)).into_iter().for_each(|word| self.add(word));
        self.open.pop();
    }

    fn enter(&mut self, path: &OsStr) -> Option<Vec<u8>> {
        let file = fs::metadata(path).ok().filter(|file| !self.open.contains(&(file.dev(), file.ino())))?;
        let text = fs::read(path).ok()?;
        self.replaces_files |= !file.is_file();
        self.open.push((file.dev(), file.ino()));
        Some(text)
    }
}

/// Expands a word that the linker gets, by the same rules. A pipe is left for the linker, since it can be read only
/// once, and the time stands for what it holds.
pub fn for_linker(word: &str) -> Vec<String> {
    if word.strip_prefix('@').is_some_and(|path| fs::metadata(path).is_ok_and(|file| !file.is_file())) {
        return vec![format!("{word} {:?}", SystemTime::now())];
    }
    Expansion::new(&[word.into()]).words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Splits a response file into words. Unlike a shell, clang knows no comments, honours a backslash in either kind of
/// quotes, and lets a quote stay open.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            (b' ' | b'\t' | b'\r' | b'\n', None) => words.extend(word.take()),
            (b'"' | b'\'', None) => (quote, word) = (Some(byte), Some(word.unwrap_or_default())),
            _ if quote == Some(byte) => quote = None,
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_split_as_clang_splits_them() {
        let words = super::split(b"A='a\\b' B=\"x\\y\"\r\n#c D=a\\\nb E='open x");
        assert_eq!(words, ["A=ab", "B=xy", "#c", "D=a\nb", "E=open x"]);
    }
}
