//! Colours C, C++ and Rust.

use maud::{Markup, html};
use spectrace_model::tokens::{TokenKind, tokens};

const SHARED: &str =
    "bool break char const continue else enum extern false for if return static struct true union while";
const OF_CPP: &str = "alignas alignof auto case catch class co_await co_return co_yield concept consteval constexpr \
    constinit decltype default delete do double explicit export final float friend goto inline int long mutable namespace \
    new noexcept nullptr operator override private protected public register requires restrict short signed sizeof \
    static_assert switch template this thread_local throw try typedef typename unsigned using virtual void volatile";
const OF_RUST: &str = "as async await crate dyn fn impl in let loop match mod move mut pub ref self Self super trait type \
    unsafe use where";

/// A part of a line, after its class if it has a colour.
type Piece<'a> = (Option<&'a str>, &'a str);

/// Gives each line with its tokens marked. A comment or a string may span several.
pub fn highlight(path: &str, lines: &[String]) -> Vec<Markup> {
    let own = if path.ends_with(".rs") { OF_RUST } else { OF_CPP };
    let keywords = rustc_hash::FxHashSet::from_iter([SHARED, own].into_iter().flat_map(str::split_whitespace));
    let text = lines.join("\n");
    let (mut pieces, mut done): (Vec<Vec<Piece>>, usize) = (vec![Vec::new()], 0);
    let mut add = |class, start: usize, end: usize| {
        for (index, piece) in text[start..end].split('\n').enumerate() {
            pieces.extend((index > 0).then(Vec::new));
            pieces.last_mut().into_iter().filter(|_| !piece.is_empty()).for_each(|line| line.push((class, piece)));
        }
    };
    for (kind, range) in tokens(path, text.as_bytes()) {
        let Some(token) = text.get(range.clone()) else { continue };
        let class = match kind {
            TokenKind::Comment => "comment",
            TokenKind::Quoted => "string",
            TokenKind::Number => "literal",
            TokenKind::Word if keywords.contains(token) || text[..range.start].ends_with('#') => "keyword",
            TokenKind::Word | TokenKind::Punctuation => continue,
        };
        add(None, done, range.start);
        add(Some(class), range.start, range.end);
        done = range.end;
    }
    add(None, done, text.len());
    let line = |pieces: Vec<Piece>| {
        html! { @for (class, piece) in pieces {
            @match class { Some(class) => span.(class) { (piece) }, None => (piece) }
        } }
    };
    pieces.into_iter().take(lines.len()).map(line).collect()
}
