//! The names that a linker's flags and scripts use. Code can reach a definition under another name through them.

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// Gives the words of a script that assigns symbols. One that only lists libraries or versions has none.
pub fn names_in_script(script: &str) -> impl Iterator<Item = &str> {
    identifiers(if script.contains('=') { script } else { "" })
}

/// Gives the names in `--defsym` and `--wrap`, with those that wrapping leads to. A zero stands between two words.
pub fn names_in_flags(flags: &str) -> Vec<String> {
    let (mut names, mut words) = (Vec::new(), flags.split('\0'));
    while let Some(word) = words.next() {
        let (flag, value) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        if flag.starts_with('-') && ["defsym", "wrap"].contains(&flag.trim_start_matches('-')) {
            let named = identifiers(value.or_else(|| words.next()).unwrap_or_default());
            names.extend(named.flat_map(|name| [name.to_owned(), format!("__wrap_{name}")]));
        }
    }
    names
}

/// Says whether the flags may make another function the first that runs, which is then given the environment.
pub fn moves_entry(flags: &str) -> bool {
    let name = |word: &str| word.trim_start_matches('-').split('=').next().unwrap_or_default().to_owned();
    names_in_flags(flags).iter().any(|name| name.ends_with("main"))
        || flags.split('\0').any(|word| word.starts_with('-') && ["init", "e", "entry"].contains(&&*name(word)))
}
