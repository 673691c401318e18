//! Splits a Rust file into the bodies of its functions, which matter only to code that runs them, and all the rest.
//!
//! It works on tokens, so comments and layout count for neither. Whatever is not known to be an ordinary function's
//! body is part of the rest.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use spectrace_model::run::Digest;

use crate::runners::words::is_in;

/// The attributes that are no macros, and that give a function no effect while nothing calls it.
const INERT: &str = "doc inline must_use allow warn deny forbid expect cold track_caller deprecated cfg rustfmt clippy \
    target_feature automatically_derived macro_use path repr non_exhaustive default";
const STANDARD_DERIVES: &str = "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd";
/// The standard macros that define no item, and whose line only a panic shows.
const PLAIN_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne panic unreachable \
    todo unimplemented vec format format_args write writeln print println eprint eprintln matches cfg concat stringify";
/// Before `!`, these are no macro's name.
const KEYWORDS: &str = "if else while match return in break let mut";
/// With one of these, a body may hold an item that other code sees.
const OUTWARD: &str = "impl macro_rules extern";
const QUALIFIERS: &str = "pub unsafe safe default extern const async";

/// Identifies the body of one function by its place and its tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionBody {
    pub file: PathBuf,
    pub function: String,
    /// The lines of the whole function.
    pub lines: RangeInclusive<u32>,
    pub digest: Digest,
}

/// Holds one Rust file, split into the bodies of its functions and the rest.
#[derive(Default)]
pub struct Outline {
    /// The tokens of all but `bodies`, documentation and tests.
    pub rest: String,
    /// The lines of the macro calls in `rest`.
    pub macro_lines: Vec<usize>,
    pub bodies: Vec<FunctionBody>,
}

impl Outline {
    /// Splits the text of `file`. Gives `None` if the text is no Rust.
    pub fn of(file: &Path, text: &str) -> Option<Self> {
        let mut outline = Self::default();
        let tokens = text.parse().map(|tokens| outline.add_items(file, tokens));
        // The library would keep the text for as long as this thread lives.
        proc_macro2::extra::invalidate_current_thread_spans();
        tokens.ok().map(|()| outline)
    }

    fn add_items(&mut self, file: &Path, stream: TokenStream) {
        let tokens = Vec::from_iter(stream);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let (attributes, start) = leading_attributes(rest);
            // An inner attribute belongs to no item.
            let len = if is_inner_attribute(rest) { 3 } else { start + item_len(&rest[start..]) };
            let (item, next) = rest.split_at(len);
            rest = next;
            if !attributes.iter().any(|it| ["test", "cfg (test)"].contains(&it.stream().to_string().as_str())) {
                self.add_item(file, item, start, &attributes);
            }
        }
    }

    /// Adds one item, whose own tokens follow its attributes from `start`.
    fn add_item(&mut self, file: &Path, item: &[TokenTree], start: usize, attributes: &[&Group]) {
        // A macro may do anything with the item that it is given, its documentation included.
        if !attributes.iter().all(|attribute| is_inert(attribute)) {
            self.macro_lines.push(item[0].span().start().line);
            return self.add_tokens(item, true);
        }
        let Some((TokenTree::Group(block), head)) = item.split_last().filter(|(last, _)| is_block(last)) else {
            return self.add_tokens(item, false);
        };
        let words = Vec::from_iter(head[start..].iter().filter_map(word));
        let at = words.iter().position(|word| !is_in(QUALIFIERS, word)).unwrap_or(words.len());
        match &words[at..] {
            [kind, ..] if is_in("mod impl trait", kind) => {
                self.add_tokens(head, false);
                self.rest += "{ ";
                self.add_items(file, block.stream());
                self.rest += "} ";
            }
            [kind, name, ..] if kind == "fn" && !shows_its_body(&words[..at], &head[start..]) && is_sealed(block) => {
                self.add_tokens(head, false);
                self.rest += "{} ";
                let mut own = Self::default();
                own.add_tokens(&item[head.len()..], false);
                let lines = item[start].span().start().line as u32..=block.span_close().end().line as u32;
                // An unknown macro may use its line, or define what other code sees.
                let digest = Digest::of(format!("{} {:?}", own.rest, own.macro_lines).as_bytes());
                unknown_macro_calls(block, &mut self.rest);
                self.bodies.push(FunctionBody { file: file.into(), function: name.clone(), lines, digest });
            }
            _ => self.add_tokens(item, false),
        }
    }

    fn add_tokens(&mut self, mut tokens: &[TokenTree], keeps_docs: bool) {
        while let Some((token, rest)) = tokens.split_first() {
            if let Some(len) = doc_len(tokens).filter(|_| !keeps_docs) {
                tokens = &tokens[len..];
                continue;
            }
            if let Some(len) = unknown_macro_len(tokens) {
                self.macro_lines.push(token.span().start().line);
                let _ = write!(self.rest, "{token} ");
                self.add_tokens(&tokens[1..len], true);
                tokens = &tokens[len..];
                continue;
            }
            match token {
                TokenTree::Group(group) => {
                    let _ = write!(self.rest, "{:?}( ", group.delimiter());
                    self.add_tokens(&Vec::from_iter(group.stream()), keeps_docs);
                    self.rest += ") ";
                }
                TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint => self.rest.push(punct.as_char()),
                _ => _ = write!(self.rest, "{token} "),
            }
            tokens = rest;
        }
    }
}

/// Says whether code that never calls the function can depend on its body. A `const fn` runs in the compiler. The type
/// that an `async fn` or one with `-> impl` gives depends on its body.
fn shows_its_body(qualifiers: &[String], head: &[TokenTree]) -> bool {
    let is_arrow = |pair: &[TokenTree]| is_punct(&pair[0], '-') && is_punct(&pair[1], '>');
    let result = head.windows(2).position(is_arrow).map_or(&[][..], |at| &head[at..]);
    qualifiers.iter().any(|word| is_in("const async", word))
        || any_in(result, &|at| word(&at[0]).is_some_and(|it| it == "impl"))
}

/// Whether nothing outside the block can see what is in it.
fn is_sealed(block: &Group) -> bool {
    let leaks = |at: &[TokenTree]| {
        word(&at[0]).is_some_and(|word| is_in(OUTWARD, &word)) || !leading_attributes(at).0.into_iter().all(is_inert)
    };
    !any_in(&Vec::from_iter(block.stream()), &leaks)
}

/// Whether `holds` does for the tokens from any one on, at any depth.
fn any_in(tokens: &[TokenTree], holds: &dyn Fn(&[TokenTree]) -> bool) -> bool {
    (0..tokens.len()).any(|at| {
        holds(&tokens[at..])
            || matches!(&tokens[at], TokenTree::Group(it) if any_in(&Vec::from_iter(it.stream()), holds))
    })
}

fn unknown_macro_calls(group: &Group, text: &mut String) {
    let tokens = Vec::from_iter(group.stream());
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let len = unknown_macro_len(&tokens[at..]);
        match (len, token) {
            (Some(len), _) => tokens[at..at + len].iter().for_each(|token| _ = write!(text, "{token} ")),
            (None, TokenTree::Group(inner)) => unknown_macro_calls(inner, text),
            _ => {}
        }
        at += len.unwrap_or(1);
    }
}

/// The length of a call, or of a definition by `macro_rules!`.
fn unknown_macro_len(tokens: &[TokenTree]) -> Option<usize> {
    let name = word(tokens.first()?).filter(|_| tokens.get(1).is_some_and(|it| is_punct(it, '!')))?;
    let len = if name == "macro_rules" { 4 } else { 3 };
    let is_call = matches!(tokens.get(len - 1), Some(TokenTree::Group(_)));
    (is_call && !is_in(PLAIN_MACROS, &name) && !is_in(KEYWORDS, &name)).then_some(len)
}

/// An item ends with a semicolon, or with a block that is no argument of a generic.
fn item_len(tokens: &[TokenTree]) -> usize {
    let mut depth = 0_usize;
    for (at, token) in tokens.iter().enumerate() {
        if is_punct(token, ';') || depth == 0 && is_block(token) {
            return at + 1;
        }
        let closes = is_punct(token, '>') && !(at > 0 && is_punct(&tokens[at - 1], '-'));
        depth = (depth + usize::from(is_punct(token, '<'))).saturating_sub(closes.into());
    }
    tokens.len()
}

/// Gives the brackets of each outer attribute at the start, and the number of their tokens.
fn leading_attributes(tokens: &[TokenTree]) -> (Vec<&Group>, usize) {
    let attributes = Vec::from_iter(tokens.chunks(2).map_while(|pair| match pair {
        [hash, TokenTree::Group(group)] if is_punct(hash, '#') && group.delimiter() == Delimiter::Bracket => {
            Some(group)
        }
        _ => None,
    }));
    let len = 2 * attributes.len();
    (attributes, len)
}

fn is_inner_attribute(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [hash, bang, TokenTree::Group(_), ..] if is_punct(hash, '#') && is_punct(bang, '!'))
}

/// The length of a documentation comment at the start. The lexer gives it as `#[doc = "…"]`.
fn doc_len(tokens: &[TokenTree]) -> Option<usize> {
    let len = if is_inner_attribute(tokens) { 3 } else { 2 };
    let Some(TokenTree::Group(group)) = tokens.get(len - 1).filter(|_| is_punct(&tokens[0], '#')) else { return None };
    let mut inner = group.stream().into_iter();
    (word(&inner.next()?)? == "doc" && is_punct(&inner.next()?, '=')).then_some(len)
}

fn is_inert(attribute: &Group) -> bool {
    fn holds_for(tokens: &[TokenTree]) -> bool {
        let arguments = match tokens.get(1) {
            Some(TokenTree::Group(group)) => Vec::from_iter(group.stream()),
            _ => Vec::new(),
        };
        match tokens.first().and_then(word).as_deref() {
            Some("cfg_attr") => arguments.split(|token| is_punct(token, ',')).skip(1).all(holds_for),
            Some("derive") => arguments.iter().filter_map(word).all(|name| is_in(STANDARD_DERIVES, &name)),
            name => name.is_none_or(|name| is_in(INERT, name)),
        }
    }
    holds_for(&Vec::from_iter(attribute.stream()))
}

fn word(token: &TokenTree) -> Option<String> {
    matches!(token, TokenTree::Ident(_)).then(|| token.to_string())
}

fn is_punct(token: &TokenTree, punct: char) -> bool {
    matches!(token, TokenTree::Punct(own) if own.as_char() == punct)
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Puts 1 and then 2 in the place of `@`, and says what that changes.
    fn changed_by(source: &str) -> &'static str {
        let [old, new] = ["1", "2"].map(|it| Outline::of("a.rs".as_ref(), &source.replace('@', it)).unwrap());
        match (old.rest == new.rest, old.bodies == new.bodies) {
            (true, true) => "nothing",
            (true, false) => "body",
            (false, _) => "rest",
        }
    }

    #[test]
    fn only_what_other_code_cannot_see_is_a_body() {
        let cases = [
            ("nothing", "// @\n/// @\npub fn f() {}"),
            ("nothing", "//! @\n#[derive(Clone)] struct S { /** @ */ a: u8 }"),
            ("nothing", "#[cfg(test)] mod tests { const A: u8 = @; } #[test] fn t() { g(@) }"),
            ("body", "#![no_std] #[inline] pub(crate) unsafe extern \"C\" fn f() -> u8 { @ }"),
            (
                "body",
                "mod m { impl<F: Fn() -> u8> T for S<F> where F: U<{ 3 }> { fn f(a: impl T) { assert!(!(@)); } } }",
            ),
            ("body", "trait T { fn g(); fn f() { if !(a) { @ } } }"),
            ("rest", "fn f() -> S<{ @ }> { g() }"),
            ("rest", "fn f(a: [u8; @]) {}"),
            ("rest", "const fn f() -> u8 { @ }"),
            ("rest", "async fn f() -> u8 { @ }"),
            ("rest", "fn f() -> (impl Sized,) { (@,) }"),
            ("rest", "fn f() { impl T for S { const A: u8 = @; } }"),
            ("rest", "fn f() { #[unsafe(no_mangle)] static A: u8 = @; }"),
            ("rest", "fn f() { vec![define!(@)]; }"),
            ("rest", "#[cfg_attr(unix, traced)] fn f() { @ }"),
            ("rest", "#[traced] impl S { fn f() { @ } }"),
            ("rest", "#[derive(Parser)] struct S { /** @ */ a: u8 }"),
            ("rest", "define! { /** @ */ fn f() {} }"),
            ("rest", "macro_rules! m { () => { fn f() { @ } } }"),
            ("rest", "const A: u8 = { fn f() {} @ };"),
            ("rest", "#[cfg(not(test))] const A: u8 = @;"),
        ];
        for (expected, source) in cases {
            assert_eq!(changed_by(source), expected, "{source}");
        }
    }

    #[test]
    fn a_body_that_may_use_its_line_changes_when_it_moves() {
        let digests = |body: &str| {
            ["", "\n"]
                .map(|gap| Outline::of("a.rs".as_ref(), &format!("{gap}fn f() {{ {body} }}")).unwrap().bodies[0].digest)
        };
        assert!(matches!(digests("panic!()"), [old, new] if old == new));
        assert!(matches!(digests("line!()"), [old, new] if old != new));
    }
}
