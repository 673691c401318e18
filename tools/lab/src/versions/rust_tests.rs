//! Finds the tests inside a file of Rust, and replaces them with those of another version.

use std::ops::RangeInclusive;
use std::path::Path;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// An item that only tests are built with.
struct TestItem {
    /// The inline modules that it is in.
    module: Vec<String>,
    /// From 1.
    lines: RangeInclusive<usize>,
}

#[derive(Default)]
struct Outline {
    items: Vec<TestItem>,
    /// Each inline module, with the line and the column of its closing brace.
    ends: Vec<(Vec<String>, usize, usize)>,
}

/// Gives the lines of a file's tests, from 1, if it is one of Rust.
pub fn lines(path: &Path, text: &[u8]) -> Vec<RangeInclusive<usize>> {
    let is_rust = path.extension().is_some_and(|ending| ending == "rs");
    Outline::of(if is_rust { text } else { b"" }).items.into_iter().map(|item| item.lines).collect()
}

/// Gives `own` with the tests of `donor`, and the files that it then includes, each with the name that `name` makes.
///
/// Every other line keeps its number, and a test that both have stays where it is. The others go to the end of the file
/// or, if they are in a module, to a file that the module includes.
pub fn transplant(donor: &[u8], own: &[u8], name: &dyn Fn(usize) -> String) -> (Vec<u8>, Vec<(String, Vec<u8>)>) {
    let [given, had] = [donor, own].map(Outline::of);
    let [donor, mut lines] =
        [donor, own].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n').map(Vec::from)));
    let text = |lines: &[Vec<u8>], item: &TestItem| lines[item.lines.start() - 1..*item.lines.end()].concat();
    let mut wanted = Vec::from_iter(given.items.iter().map(|item| (&item.module, text(&donor, item))));
    let mut gone = Vec::new();
    for item in &had.items {
        match wanted.iter().position(|(module, wanted)| **module == item.module && *wanted == text(&lines, item)) {
            Some(place) => drop(wanted.remove(place)),
            None => gone.push(item.lines.start() - 1..*item.lines.end()),
        }
    }
    gone.into_iter().for_each(|range| lines[range].fill(b"\n".into()));
    let of_module = |module: &[String]| {
        Vec::from_iter(
            wanted.iter().filter(|it| it.0 == module).flat_map(|(_, text)| b"\n".iter().chain(text).copied()),
        )
    };
    let mut included = Vec::new();
    // From the last, so that an insertion moves no later brace on its line.
    for (module, line, column) in had.ends.iter().rev() {
        let (tests, name, line) = (of_module(module), name(included.len()), &mut lines[line - 1]);
        if let Some((at, _)) =
            str::from_utf8(line).ok().and_then(|line| line.char_indices().nth(*column)).filter(|_| !tests.is_empty())
        {
            line.splice(at..at, format!("include!({name:?}); ").into_bytes());
            included.push((name, tests));
        }
    }
    ([lines.concat(), of_module(&[])].concat(), included)
}

impl Outline {
    /// Text that is not Rust has no items.
    fn of(text: &[u8]) -> Self {
        let mut outline = Self::default();
        str::from_utf8(text)
            .ok()
            .and_then(|text| text.parse().ok())
            .into_iter()
            .for_each(|file| outline.add(file, &[]));
        outline
    }

    fn add(&mut self, items: TokenStream, module: &[String]) {
        let is_mark = |token: &TokenTree, mark| matches!(token, TokenTree::Punct(own) if own.as_char() == mark);
        let (mut item, mut tokens) = (Vec::new(), items.into_iter().peekable());
        while let Some(token) = tokens.next() {
            let ends_block = matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
            let is_last = is_mark(&token, ';') || ends_block && !tokens.peek().is_some_and(|next| is_mark(next, ';'));
            item.push(token);
            // An inner attribute belongs to the module, and not to the next item.
            if matches!(&item[..], [hash, bang, _] if is_mark(hash, '#') && is_mark(bang, '!')) {
                item.clear();
            } else if is_last {
                let is_test = |pair: &[TokenTree; 2]| matches!(pair, [hash, TokenTree::Group(group)] if is_mark(hash, '#') && marks_test(group));
                match &std::mem::take(&mut item)[..] {
                    all @ [first, .., last] if all.array_windows().any(is_test) => self.items.push(TestItem {
                        module: module.into(),
                        lines: first.span().start().line..=last.span().end().line,
                    }),
                    [.., TokenTree::Ident(word), TokenTree::Ident(name), TokenTree::Group(body)] if word == "mod" => {
                        let (inner, end) = ([module, &[name.to_string()]].concat(), body.span_close().start());
                        self.add(body.stream(), &inner);
                        self.ends.push((inner, end.line, end.column));
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Says whether an attribute is `test`, a crate's own such as `tokio::test`, or a `cfg` that needs `test`.
fn marks_test(attribute: &Group) -> bool {
    match &Vec::from_iter(attribute.stream())[..] {
        [TokenTree::Ident(name), TokenTree::Group(condition)] if name == "cfg" => needs_test(condition),
        [.., TokenTree::Ident(name)] | [_, _, _, TokenTree::Ident(name), TokenTree::Group(_)] => name == "test",
        _ => false,
    }
}

/// Says whether any of some conditions, which must all hold, is `test`.
fn needs_test(conditions: &Group) -> bool {
    let tokens = Vec::from_iter(conditions.stream());
    tokens.split(|token| matches!(token, TokenTree::Punct(own) if own.as_char() == ',')).any(|one| match one {
        [TokenTree::Ident(name)] => name == "test",
        [TokenTree::Ident(name), TokenTree::Group(inner)] => name == "all" && needs_test(inner),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_tests_by_their_attributes() {
        let source = "//! Crate.\n#[cfg(test)]\nuse a::{b,\nc};\nfn f() {}\n/// Doc.\n#[test]\nfn g() { \"}\"; }\n\
                      #[cfg(any(test, unix))]\nfn h() {}\n#[cfg(all(not(miri), test))]\nmod tests {\n}\n\
                      pub mod m {\n#[tokio::test]\nasync fn i() {}\n#[cfg(not(test))] const X: u8 = 1;\n}";
        assert_eq!(lines("a.rs".as_ref(), source.as_bytes()), [2..=4, 6..=8, 11..=13, 15..=16]);
        assert_eq!(lines("a.c".as_ref(), source.as_bytes()), []);
    }

    #[test]
    fn only_the_tests_that_differ_are_moved() {
        let file = |outer: &str, inner: &str, code: &str| {
            format!(
                "#[cfg(test)] macro_rules! check {{}}\n#[test] fn {outer}() {{}}\nmod m {{\n#[test] fn {inner}() {{}}\n{code} }}"
            )
        };
        let (text, included) =
            transplant(file("a", "b", "fn fixed() {}").as_bytes(), file("c", "d", "fn é() {}").as_bytes(), &|number| {
                format!("{number}.rs")
            });
        let expected =
            "#[cfg(test)] macro_rules! check {}\n\nmod m {\n\nfn é() {} include!(\"0.rs\"); }\n#[test] fn a() {}\n";
        assert_eq!(str::from_utf8(&text), Ok(expected));
        assert_eq!(included, [("0.rs".into(), b"\n#[test] fn b() {}\n".into())]);
    }
}
