//! Searches and rewrites mangled names.

use spectrace_model::Fingerprint;

pub fn contains(name: &[u8], part: &str) -> bool {
    name.windows(part.len()).any(|window| window == part.as_bytes())
}

/// Gives the identifiers of a mangled name that start with one of the stems, each with its length before it.
pub fn counted_identifiers<'a>(name: &'a str, stems: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    stems.iter().flat_map(move |stem| name.match_indices(stem)).filter_map(move |(start, _)| {
        let len: usize = name.get(start.checked_sub(2)?..start)?.parse().ok()?;
        name.get(start - 2..start + len)
    })
}

/// Gives a mangled identifier that has a key instead of its counter.
pub fn with_key(identifier: &str, key: Fingerprint) -> String {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let identifier = identifier.trim_start_matches(is_digit);
    let ending = identifier.rsplit(is_digit).next().filter(|ending| ending.len() < identifier.len()).unwrap_or("");
    let stem = identifier[..identifier.len() - ending.len()].trim_end_matches(is_digit);
    let stable = format!("{stem}{:016x}{ending}", key.0);
    format!("{}{stable}", stable.len())
}
