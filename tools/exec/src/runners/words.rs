//! Reads and edits the words of a command line.

/// Says whether `word` is in a list that spaces separate.
pub fn is_in(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|known| known == word.as_bytes())
}

/// Gives the words before `--`.
pub fn own_words(words: &[String]) -> &[String] {
    words.split(|word| word == "--").next().unwrap_or(words)
}

/// Gives the values of an option, whether in the next word or after `=`.
pub fn values<'a>(words: &'a [String], option: &'a str) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(option)? {
        "" => words.get(at + 1).map(String::as_str),
        joined => joined.strip_prefix('='),
    })
}

/// Gives the arguments with `more` at their end.
pub fn with_arguments(arguments: &[String], more: &[&str]) -> Vec<String> {
    arguments.iter().cloned().chain(more.iter().map(|word| word.to_string())).collect()
}

/// Puts the options where the runner still takes them for its own.
pub fn with_options(words: &[String], options: impl IntoIterator<Item = String>) -> Vec<String> {
    let (own, rest) = words.split_at(own_words(words).len());
    own.iter().cloned().chain(options).chain(rest.iter().cloned()).collect()
}
