//! The canonical form of assembly, with the files that it takes in.

use std::path::Path;
use std::time::SystemTime;
use std::{env, fs};

use spectrace_model::Reference;

use super::code_builder::CodeBuilder;
use super::lifter::Lifter;

/// How deep `.include` is followed. A file may include itself under a condition.
const MAX_DEPTH: u32 = 8;

impl<'m> Lifter<'m> {
    pub(super) fn assembly(&mut self, code: &mut CodeBuilder, assembly: &[u8]) {
        self.assembly_at(code, assembly, 0);
    }

    fn assembly_at(&mut self, code: &mut CodeBuilder, assembly: &[u8], depth: u32) {
        code.shape.bytes(assembly);
        let text = String::from_utf8_lossy(assembly);
        // Any word may name a symbol. Names are stored as text, so the words of a string must not be taken for some.
        let mut words: Vec<&str> =
            text.lines().flat_map(outside_strings).flat_map(|code| code.split(is_separator)).collect();
        words.retain(|word| word.starts_with(|letter: char| !letter.is_ascii_digit()));
        words.sort_unstable();
        words.dedup();
        let reference = |word| Reference { symbol: self.symbols.named(word), is_call: false };
        code.references.extend(words.into_iter().map(reference));

        let lowercase = text.to_ascii_lowercase();
        for (start, directive) in lowercase.match_indices(".incbin").chain(lowercase.match_indices(".include")) {
            match included(&text[start + directive.len()..]) {
                Some(content) if directive == ".include" && depth < MAX_DEPTH => {
                    self.assembly_at(code, &content, depth + 1);
                }
                Some(content) => _ = code.shape.bytes(content),
                // The name comes from a macro, or the folder from a response file. Any compilation may be a change.
                None => _ = code.shape.bytes(format!("{:?}", SystemTime::now())),
            }
        }
    }
}

fn is_separator(letter: char) -> bool {
    !letter.is_alphanumeric() && letter != '_'
}

/// Gives the parts of a line that are no string's content. Without a directive for strings, quotes hold a symbol's
/// name.
fn outside_strings(line: &str) -> impl Iterator<Item = &str> {
    let has_strings = [".asci", ".string"].iter().any(|directive| line.to_ascii_lowercase().contains(directive));
    let mut is_escaped = false;
    let is_quote = move |letter| {
        let is_quote = has_strings && letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        is_quote
    };
    line.split(is_quote).step_by(2)
}

/// Reads the file that a directive names, from the working directory or else from a folder of the compiler's `-I`.
fn included(operands: &str) -> Option<Vec<u8>> {
    let (name, _) = operands.trim_start().strip_prefix('"')?.split_once('"')?;
    let arguments: Vec<String> = env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let options: Vec<&str> = arguments.iter().flat_map(|argument| argument.split(',')).collect();
    let folders = options.iter().enumerate().filter_map(|(index, option)| match option.strip_prefix("-I")? {
        "" => options.get(index + 1).copied(),
        joined => Some(joined),
    });
    [""].into_iter().chain(folders).find_map(|folder| fs::read(Path::new(folder).join(name)).ok())
}
