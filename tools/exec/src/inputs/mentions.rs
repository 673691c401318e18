//! Finds the volatile variables that a command or a file names.
//!
//! A process reads its environment from memory, where nothing can watch. But it needs the variable's name, or a prefix
//! from which to build the name, and that comes from its command or from a file that it ran or read.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use crate::inputs::executable::descriptive_sections;
use crate::inputs::prefix_search::PrefixSearch;
use crate::inputs::process::KnownProgram;
use crate::inputs::variables::{ENTRIES, entry_of, is_volatile};

const WINDOW_LEN: usize = 1 << 20;
/// More than any name, and what is looked at on either side of it.
const MARGIN: usize = 64;
/// The least of a name that an optimizer leaves in one piece, if the name is that long.
const STEM_LEN: usize = 4;
/// The operators with which a shell script compares the times of two files.
const TIME_TESTS: [&str; 2] = [" -nt ", " -ot "];

/// Finds where a name may start.
static STEMS: LazyLock<PrefixSearch> = LazyLock::new(|| {
    let stem = |entry: &&'static str| &entry[..entry.find('_').map_or(entry.len(), |at| at + 1).min(STEM_LEN)];
    PrefixSearch::new(BTreeSet::from_iter(ENTRIES.iter().map(stem).chain(TIME_TESTS)))
});

/// Holds the volatile variables that some text names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VariableMentions {
    /// Entries of the list of volatile variables. So no text of the file itself is kept.
    pub variables: BTreeSet<&'static str>,
    pub compares_times: bool,
}

impl VariableMentions {
    /// Names every variable, for a program that prints its whole environment.
    pub fn of_all() -> Self {
        Self { variables: ENTRIES.iter().copied().collect(), compares_times: false }
    }

    pub fn in_text(text: &[u8]) -> Self {
        let mut mentions = Self::default();
        mentions.scan(text, 0..text.len(), false);
        mentions
    }

    /// Scans the environment, since one variable may hold the name of another.
    pub fn in_environment() -> Self {
        let settings = std::env::vars_os().filter(|(name, _)| !is_volatile(&name.to_string_lossy()));
        Self { variables: settings.filter_map(|(_, value)| entry_of(value.to_str()?)).collect(), compares_times: false }
    }

    /// Scans a file. `is_own_code` says that the file is a binary whose literals may be packed together or into
    /// instructions.
    pub fn in_file(path: &Path, is_own_code: bool) -> io::Result<Self> {
        // A shell only keeps these variables for its scripts, which name those that they use.
        if KnownProgram::at(path) == KnownProgram::Shell {
            return Ok(Self::default());
        }
        let (file, mut mentions, mut start) = (File::open(path)?, Self::default(), 0);
        for skipped in descriptive_sections(&file).into_iter().chain(std::iter::once(u64::MAX..u64::MAX)) {
            (&file).seek(SeekFrom::Start(start))?;
            mentions.add(&Self::in_stream((&file).take(skipped.start.saturating_sub(start)), WINDOW_LEN, is_own_code)?);
            start = start.max(skipped.end);
        }
        Ok(mentions)
    }

    pub fn add(&mut self, other: &Self) {
        self.variables.extend(&other.variables);
        self.compares_times |= other.compares_times;
    }

    fn in_stream(mut stream: impl Read, window_len: usize, is_own_code: bool) -> io::Result<Self> {
        let (mut mentions, mut window, mut start) = (Self::default(), Vec::new(), 0);
        while stream.by_ref().take(window_len as u64).read_to_end(&mut window)? == window_len {
            let end = window.len().saturating_sub(MARGIN).max(start);
            mentions.scan(&window, start..end, is_own_code);
            window.drain(..end.saturating_sub(MARGIN));
            start = end.min(MARGIN);
        }
        mentions.scan(&window, start..window.len(), is_own_code);
        Ok(mentions)
    }

    /// Looks at the names that start within `starts`.
    fn scan(&mut self, text: &[u8], starts: Range<usize>, is_own_code: bool) {
        let mut next = starts.start;
        while let Some(found) = STEMS.find(&text[next..]).filter(|found| next + found < starts.end) {
            let (before, rest) = text.split_at(next + found);
            next = before.len() + 1;
            if rest[0] == b' ' {
                self.compares_times = true;
            } else {
                self.note_name(before, rest, is_own_code);
            }
        }
    }

    fn note_name(&mut self, before: &[u8], rest: &[u8], is_own_code: bool) {
        if let Some(piece) = immediate(before, rest).filter(|_| is_own_code) {
            let agrees = |entry: &&&str| entry.trim_end_matches('*').bytes().zip(piece).all(|(a, &b)| a == b);
            self.variables.extend(ENTRIES.iter().filter(agrees));
        }
        let is_in_name = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_';
        let starts_word = !before.last().is_some_and(is_in_name);
        let goes_on = |byte: &u8| is_in_name(byte) || (byte.is_ascii_lowercase() && !is_own_code);
        // Python's bytecode, Java's classes and Rust's format strings give a text's length before it, and no end.
        let ends_at = |len: usize| !rest.get(len).is_some_and(goes_on) || before.last() == Some(&(len as u8));
        let stands_alone = |name: &str| match name.len() {
            len if !is_own_code || len <= STEM_LEN => starts_word && ends_at(len),
            // Rust puts nothing between literals, and a linker may keep one literal as the end of another.
            len => name.contains('_') || (before.last() != Some(&b'_') && rest.get(len) != Some(&b'_')),
        };
        let is_named = |entry: &&&str| rest.starts_with(entry.as_bytes()) && stands_alone(entry);
        let names: Vec<&str> = ENTRIES.iter().filter(is_named).copied().collect();
        // In a run of literals, the name that was found may be the start of a longer one.
        let is_whole_name = names.iter().any(|name| ends_at(name.len()));
        self.variables.extend(names);
        for entry in ENTRIES.iter().filter(|_| starts_word || is_own_code) {
            let shared = entry.bytes().zip(rest).take_while(|(a, b)| a == *b).count();
            let is_member = entry[shared..] == *"*" && !is_whole_name;
            // A prefix is made of whole parts, such as `JOB_` or `GITHUB_RUN`. One word alone must be a family's.
            let is_prefix = |len: &usize| {
                let (prefix, tail) = entry.split_at(*len);
                let is_parts = prefix.ends_with('_') || (tail.starts_with('_') && prefix.contains('_'));
                ends_at(*len) && (is_parts || (tail.starts_with('_') && ENTRIES.contains(&&*format!("{prefix}_*"))))
            };
            if is_member || (starts_word && (1..=shared).any(|len| is_prefix(&len))) {
                self.variables.insert(entry);
            }
        }
    }
}

/// The operand that starts `rest`, if an x86-64 `movabs` or `movl` may end `before`. An optimizer builds a short
/// `std::string` from such operands, and drops the literal.
fn immediate<'a>(before: &[u8], rest: &'a [u8]) -> Option<&'a [u8]> {
    match before {
        [.., 0x48 | 0x49, 0xb8..=0xbf] => rest.get(..8),
        // An address of up to six bytes lies between the opcode and the operand.
        _ => rest.get(..4).filter(|_| before.iter().rev().take(7).skip(1).any(|&byte| byte == 0xc7)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_or_a_prefix_is_found_and_a_longer_word_is_not() {
        let cases: [(&[u8], bool, &str); 14] = [
            (b"echo $GITHUB_SHA ${SHLVL}", false, "GITHUB_SHA SHLVL"),
            (b"os.environ['GITHUB_ACTOR']", false, "GITHUB_*"),
            (b"MY_BUILD_ID BUILD_IDS BUILD_LIST BRANCH_next JOB CI WINDOWS", false, ""),
            (b"\0JOB_%s\0", false, "JOB_BASE_NAME JOB_DISPLAY_URL JOB_NAME JOB_URL"),
            (b"\"CI_NODE\" + x", false, "CI_NODE_INDEX CI_NODE_TOTAL"),
            (b"\0GITLAB\0", false, "GITLAB_* GITLAB_CI"),
            (b"\x08BUILD_IDN)", false, "BUILD_ID"),
            (b"OKBUILD_IDERROR", false, ""),
            (b"OKBUILD_IDERROR", true, "BUILD_ID"),
            (b"OKSHLVLERROR CHECK_HOSTNAME", true, "SHLVL"),
            (b"GITHUB_REF_NAME", true, "GITHUB_* GITHUB_REF"),
            (b"\x48\xb8BUILD_NUH", true, "BUILD_NUMBER"),
            (b"\xc7\x44\x24\x18SHLVH", true, "SHLVL"),
            (b"\xc7\x44\x24\x18SHLVH", false, ""),
        ];
        for (text, is_own_code, expected) in cases {
            let found = VariableMentions::in_stream(text, WINDOW_LEN, is_own_code).unwrap().variables;
            assert_eq!(Vec::from_iter(found).join(" "), expected, "{}", text.escape_ascii());
        }
    }

    #[test]
    fn every_entry_is_found_by_its_name() {
        for entry in ENTRIES.iter() {
            let name = entry.replace('*', "X");
            assert_eq!(entry_of(&name), Some(*entry));
            assert!(
                VariableMentions::in_text(format!("echo ${name}.").as_bytes()).variables.contains(entry),
                "{entry}"
            );
        }
    }

    #[test]
    fn windows_find_what_one_scan_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut text = String::new();
            for _ in 0..20 {
                let entry = ENTRIES[random.usize(..ENTRIES.len())];
                text += &entry[..random.usize(entry.len() / 2..=entry.len())];
                text += ["", " ", "_", "X", " -nt "][random.usize(..5)];
            }
            let is_own_code = random.bool();
            let scan = |window_len| VariableMentions::in_stream(text.as_bytes(), window_len, is_own_code).unwrap();
            assert_eq!(scan(random.usize(1..200)), scan(WINDOW_LEN), "{text}");
        }
    }
}
