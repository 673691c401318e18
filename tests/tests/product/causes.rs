//! Causes go by the line of the source, fit a line, and use the source's own names.

use spectrace_tests::Project;

const CPP: &str = r#"#include <cstdlib>
#include <string>
namespace geometry {
template <class T> T scale(T value) { return value * 2; }
template <class T> T unused(T value) { return value + 3; }
struct Shape { virtual int sides() { return 0; } };
struct Square : Shape { /* METHODS */ };
}
namespace a_namespace_with_a_name_that_goes_on_and_on::and_another_one_that_is_just_as_long_as_it {
struct Calculator { static int add(const std::string &text) { return text.size() + 4; } };
}
const char *names[] = {"zero", "one"};
int lookup(int index) { static const int table[] = {5, 6}; return table[index]; }
int seed = atoi("7"); thread_local int depth = atoi("0");
int main(int count, char **words) {
  auto offset = [](auto value) { return value + 8; };
  geometry::Square square;
  geometry::Shape &shape = square;
  switch (atoi(words[1])) {
  case 1: return !geometry::scale(1) + !geometry::scale('a') + !offset(1) + !*names[0];
  case 2: return !geometry::scale(1.0) + !offset(1.0) + !lookup(0) + depth;
  case 3: return !*names[1] + !a_namespace_with_a_name_that_goes_on_and_on::and_another_one_that_is_just_as_long_as_it::Calculator::add("");
  case 4: return geometry::unused(1) + geometry::unused(1L) + geometry::scale(1L) + shape.sides();
  }
}
"#;

const RUST: &str = r#"use std::fmt::Debug;
pub static LIMITS: [u8; 2] = [1, 2];
pub trait Describe: Debug {
    fn describe(&self) -> String { format!("<{self:?}>") }
}
impl<T: Debug> Describe for T {}
pub fn longest<T: Describe>(items: &[T]) -> usize {
    items.iter().map(|item| item.describe().len() + 1).max().unwrap()
}
fn main() {
    match std::env::args().count() {
        1 => assert!(longest(&[1_u8]) + longest(&["a"]) > 0),
        _ => assert!(longest(&[1.0]) > LIMITS[std::env::args().count() - 2].into()),
    }
}
"#;

/// Applies each `sed` script to the first version, and checks the lines that follow the summary's first.
fn check(project: &Project, file: &str, build: &str, steps: &[(&str, &[&str])]) {
    project.run(&format!("cp {file} first; {build}; spectrace test --commands tests.txt"));
    for (script, expected) in steps {
        project.write("edit.sed", script);
        let summary = project.attempt(&format!("sed -f edit.sed first > {file}; {build}; spectrace select")).stderr;
        assert_eq!(summary.lines().skip(1).map(str::trim).collect::<Vec<_>>(), *expected, "after `{script}`");
    }
}

#[test]
fn cpp() {
    let project = Project::new(&[("a.cpp", CPP), ("tests.txt", "./app 1\n./app 2\n./app 3")]);
    let steps: [(&str, &[&str]); 9] = [
        (
            "s/value + 3/value - 3/",
            &["no recorded test reaches 1 change", "changed code at a.cpp:5, in geometry::unused"],
        ),
        ("s/value + 8/value + 9/", &["2  reaches changed code at a.cpp:16, in main"]),
        ("s/size() + 4/size() + 5/", &["1  reaches changed code at a.cpp:10, in Calculator::add"]),
        ("s/{5, 6}/{5, 7}/", &["1  reaches a use of the changed lookup::table"]),
        (r#"s/"one"/"two"/"#, &["2  reaches a use of the changed names"]),
        (
            r"s|/\* METHODS \*/|int sides() { return 4; }|",
            &["3  reaches a use of the changed virtual table of geometry::Square"],
        ),
        (r#"s/"0"/"1"/"#, &["1  reaches a use of the changed depth (a.cpp:14)"]),
        (r#"s/"7"/"8"/"#, &["3  runs app: the initializer of seed (a.cpp:14) changed"]),
        (r"s/value \* 2/value * 3/", &["2  reaches changed code at a.cpp:4, in geometry::scale"]),
    ];
    check(&project, "a.cpp", "$CXX $FLAGS a.cpp -o app", &steps);
    // Two instances are one change.
    assert_eq!(project.csv("spectrace select")[0]["reason"], "reaches changed code at a.cpp:4, in geometry::scale");
}

#[test]
fn rust() {
    let manifest = "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let commands = "target/debug/app\ntarget/debug/app 1";
    let project = Project::new(&[("src/main.rs", RUST), ("Cargo.toml", manifest), ("tests.txt", commands)]);
    let steps: [(&str, &[&str]); 3] = [
        ("s/len() + 1/len() + 2/", &["2  reaches changed code at src/main.rs:8, in app::longest"]),
        ("s/<{self:?}>/[{self:?}]/", &["2  reaches changed code at src/main.rs:4, in Describe::describe"]),
        (r"s/\[1, 2\]/[1, 3]/", &["1  reaches a use of the changed app::LIMITS (src/main.rs:2)"]),
    ];
    check(&project, "src/main.rs", "$CARGO build --quiet", &steps);
}
