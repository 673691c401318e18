//! Guesses which changed data only stamps each build, so that the summary can suggest to ignore it.

use std::collections::BTreeMap;

use super::Selection;

/// What projects call such data. Each is one word of a name, or two that follow each other.
const STAMP_WORDS: [&str; 10] =
    ["version", "revision", "git", "sha", "timestamp", "commithash", "commitid", "buildid", "builddate", "buildtime"];

impl Selection {
    /// Finds a variable or a function whose data has chosen a quarter of the tests, and whose name is that of a stamp.
    pub fn likely_build_stamp(&self) -> Option<&str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for name in self.choices.iter().filter_map(|choice| choice.reason()?.changed_data()) {
            *counts.entry(name).or_default() += 1;
        }
        let is_likely = |&(name, count): &(&str, usize)| count > 1 && count * 4 >= self.choices.len() && is_stamp(name);
        counts.into_iter().filter(is_likely).max_by_key(|&(_, count)| count).map(|(name, _)| name)
    }
}

fn is_stamp(name: &str) -> bool {
    let (mut words, mut last) = (vec![String::new()], '_');
    for letter in name.rsplit("::").next().unwrap_or(name).chars() {
        words.extend((last == '_' || last.is_lowercase() && letter.is_uppercase()).then(String::new));
        words.last_mut().expect("there is a first").extend(letter.to_lowercase().filter(|&it| it != '_'));
        last = letter;
    }
    words.windows(2).any(|pair| [&pair[1], &pair.concat()].iter().any(|word| STAMP_WORDS.contains(&word.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_known_by_whole_words() {
        for name in ["version", "app::GIT_DESCRIBE", "kBuildDate", "getCommitHash", "lib_version_string"] {
            assert!(is_stamp(name), "{name}");
        }
        for name in ["unit_conversion", "digit", "version::parse", "commit", "shape", "build_table", ""] {
            assert!(!is_stamp(name), "{name}");
        }
    }
}
