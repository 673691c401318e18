//! Splits C, C++ or Rust into tokens, well enough to tell code from comments and to colour it.

use std::ops::Range;

/// What a token is. White space is no token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Comment,
    /// A string or a character.
    Quoted,
    Number,
    /// An identifier or a keyword.
    Word,
    /// One byte of anything else.
    Punctuation,
}

/// Lists the tokens of a file's `text`. Its `path` gives the language.
pub fn tokens<'a>(path: &str, text: &'a [u8]) -> impl Iterator<Item = (TokenKind, Range<usize>)> + use<'a> {
    let is_rust = path.ends_with(".rs");
    let mut end = text.len() - text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).len();
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let (kind, len) = first_token(&text[start..], is_rust);
        end = text.len().min(start + len);
        Some((kind, start..end))
    })
}

fn first_token(rest: &[u8], is_rust: bool) -> (TokenKind, usize) {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80;
    let run = |belongs: &dyn Fn(u8) -> bool| rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len());
    match rest {
        [b'/', b'/', ..] => (TokenKind::Comment, memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
        [b'/', b'*', ..] => (TokenKind::Comment, block_comment(rest, is_rust)),
        [b'"', ..] => (TokenKind::Quoted, quoted(rest, is_rust)),
        // In Rust a lone quote starts a lifetime or a label.
        [b'\'', b'\\' | 0x80.., ..] | [b'\'', _, b'\'', ..] => (TokenKind::Quoted, quoted(rest, false)),
        [b'0'..=b'9', ..] => (TokenKind::Number, run(&|byte| is_letter(byte) || byte == b'\'' && !is_rust)),
        [first, ..] if is_letter(*first) => {
            let len = run(&is_letter);
            raw_string(rest, len, is_rust).map_or((TokenKind::Word, len), |len| (TokenKind::Quoted, len))
        }
        _ => (TokenKind::Punctuation, 1),
    }
}

fn block_comment(rest: &[u8], can_nest: bool) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < rest.len() {
        (depth, at) = match rest[at..] {
            [b'*', b'/', ..] => (depth - 1, at + 2),
            [b'/', b'*', ..] if can_nest => (depth + 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
}

fn quoted(rest: &[u8], spans_lines: bool) -> usize {
    let mut at = 1;
    while at < rest.len() && rest[at] != rest[0] && (spans_lines || rest[at] != b'\n') {
        at += match rest[at..] {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    at + 1
}

/// Measures a raw string, if the word of `prefix` bytes starts one.
fn raw_string(rest: &[u8], prefix: usize, is_rust: bool) -> Option<usize> {
    let (word, after) = rest.split_at(prefix);
    let (opening, closing) = match word {
        b"r" | b"br" | b"cr" if is_rust => {
            let hashes = after.iter().position(|&byte| byte != b'#').filter(|&hashes| after[hashes] == b'"')?;
            (hashes + 1, [b"\"", &after[..hashes]].concat())
        }
        b"R" | b"LR" | b"uR" | b"UR" | b"u8R" if !is_rust && after.starts_with(b"\"") => {
            // A delimiter has at most 16 characters.
            let bracket = after.iter().take(18).position(|&byte| byte == b'(')?;
            (bracket + 1, [b")", &after[1..bracket], b"\""].concat())
        }
        _ => return None,
    };
    let content = memchr::memmem::find(&after[opening..], &closing).unwrap_or(after.len());
    Some(prefix + opening + content + closing.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_kind(wanted: TokenKind, path: &str, text: &str) -> Vec<String> {
        let found = tokens(path, text.as_bytes()).filter(|(kind, _)| *kind == wanted);
        found.map(|(_, range)| text[range].to_owned()).collect()
    }

    #[test]
    fn what_looks_like_a_comment_in_a_string_is_none() {
        let text = r#"f("a // \" b", '"', R"x(/* )" )x", 1'000); /* c /* d */ g(); // e"#;
        assert_eq!(of_kind(TokenKind::Comment, "a.cpp", text), ["/* c /* d */", "// e"]);
        assert_eq!(of_kind(TokenKind::Number, "a.cpp", text), ["1'000"]);
    }

    #[test]
    fn rust_has_lifetimes_and_nested_comments() {
        let text = "fn f<'a>(x: &'a str) { /* a /* b */ c */ g('é', r#\"\" //\"#, \"\n\") }";
        assert_eq!(of_kind(TokenKind::Comment, "a.rs", text), ["/* a /* b */ c */"]);
        assert_eq!(of_kind(TokenKind::Quoted, "a.rs", text), ["'é'", "r#\"\" //\"#", "\"\n\""]);
    }

    #[test]
    fn an_unfinished_token_ends_with_the_text() {
        for text in ["\"a\\", "/* a", "R\"(a", "'\\"] {
            assert_eq!(tokens("a.cpp", text.as_bytes()).last().unwrap().1, 0..text.len());
        }
    }
}
