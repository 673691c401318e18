//! `values` probes on strings and other sequences.

use spectrace_tests::{Level, Project, columns};

use crate::invariants::recorded;

const C: &str = r#"#include <string.h>
#include <sys/mman.h>
struct token { char kind[4]; char *text; };
const char *sign(int n) { return n < 0 ? "−" : "a \"plus\"\n"; }
const char *skip(const char *s) { return s + 2; }
void grow(struct token *t) { strcat(t->text, "x"); }
char *copy(const char *s) { return strcpy((char *)s + 2048, s); }
void edge(const char *s) {}
void noise(char *s) {}
void stray(char *s) {}
int table[3];
void fill(int n) { table[0] = n, table[1] = n + 2, table[2] = n + 1; }
int main(void) {
  char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), text[4096] = "ab", binary[] = {1, 0};
  mprotect(memset(page, 'x', 8192) + 4096, 4096, PROT_NONE);
  struct token token = {"id", text};
  for (int i = 0; i < 40; i++)
    sign(i - 20), skip(text), copy(text), grow(&token), edge(i ? "ok" : page + 4090), noise(i ? "ok" : binary), stray(i ? "é" : "\xc4" "A"), fill(i);
}
"#;

const CPP: &str = r#"#include <string>
#include <string_view>
#include <vector>
void add(std::vector<int> &all, int n) { all.push_back(n); }
bool same(std::string one, std::string_view other) { return one == other; }
int main() {
  std::vector<int> all;
  for (int i = 0; i < 30; i++) {
    std::string text(i, 'a');
    add(all, i * 7 % 30), same(text, text);
  }
}
"#;

const RUST: &str = r#"struct Parser<'a> { rest: &'a str, seen: Vec<u16> }
impl Parser<'_> { fn step(&mut self) { self.seen.push(self.rest.len() as u16); self.rest = &self.rest[1..] } }
fn shout(word: String) -> String { word.to_uppercase() }
fn main() {
    let mut parser = Parser { rest: "abcdefghijklmnopqrstuvwxyz", seen: Vec::new() };
    for _ in 0..20 {
        parser.step();
        shout("größe".into());
    }
}
"#;

fn found(project: &Project, function: &str) -> Vec<String> {
    columns(&project.csv(&format!("spectrace invariants --function {function}")), "point invariant")
}

#[track_caller]
fn assert_has(project: &Project, function: &str, expected: &[&str]) {
    let found = found(project, function);
    expected.iter().for_each(|&one| assert!(found.contains(&one.into()), "{function} lacks `{one}`: {found:#?}"));
}

#[test]
fn c_strings_are_read_as_far_as_the_program_could() {
    let project = recorded(&[("a.c", C)], Level::O2, "$CC $FLAGS -fsanitize=address a.c -o app");
    assert_has(&project, "sign", &[r#"post strcmp(return, "a \"plus\"\n") == 0 || strcmp(return, "−") == 0"#]);
    assert_has(&project, "skip", &["post strlen(return) == orig(strlen(s)) - 2"]);
    assert_has(
        &project,
        "grow",
        &[r#"pre strcmp(t->kind, "id") == 0"#, "post strlen(t->text) == orig(strlen(t->text)) + 1"],
    );
    assert_has(&project, "copy", &["post strcmp(return, s) == 0"]);
    assert_has(&project, "fill", &["post distinct(table)"]);
    // One call each has no string, so nothing may be said of all.
    for function in ["edge", "noise", "stray"] {
        let found = found(&project, function);
        assert!(
            found.contains(&"pre s != NULL".into()) && !found.iter().any(|it| it.contains(['"', 'l'])),
            "{found:?}"
        );
    }
    project.run("spectrace invariants --function sign --daikon out");
    assert!(
        project
            .read("out.decls")
            .contains("variable return.toString\n  var-kind return\n  dec-type char*\n  rep-type java.lang.String\n")
    );
    assert!(project.read("out.dtrace").contains("return.toString\n\"a \\\"plus\\\"\\n\"\n1\n"));
}

#[test]
fn strings_and_vectors_of_cpp() {
    let project = recorded(&[("a.cpp", CPP)], Level::O0, "$CXX $FLAGS -std=c++17 a.cpp -o app");
    assert_has(&project, "add", &["post all.size() == orig(all.size()) + 1", "post distinct(all)"]);
    assert_has(&project, "same", &["pre other == one", "pre other.size() == one.size()"]);
}

#[test]
fn strings_and_vectors_of_rust() {
    let files = [("src/main.rs", RUST), ("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n")];
    let project = recorded(&files, Level::O0, "$CARGO build -q $PROFILE; cp target/$OUT/app .");
    let expected = [
        "post self.rest.len() == orig(self.rest.len()) - 1",
        "post sorted_descending(self.seen)",
        "post distinct(self.seen)",
    ];
    assert_has(&project, "step", &expected);
    assert_has(&project, "shout", &["pre word == \"größe\"", "post return == \"GRÖSSE\""]);
}
