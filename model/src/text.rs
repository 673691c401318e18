//! Words that messages share.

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
