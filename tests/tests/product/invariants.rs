//! `values` probes and `spectrace invariants`.

use spectrace_tests::{Level, Project, columns};

const C: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
struct stack { int depth; double load; unsigned long big; };
int calls, table[4];
int line(int x) { calls++; return 3 * x + 2; }
int sum(int a, short b) { a += b; return a; }
int absolute(int x) {
  if (x < 0)
    return -x;
  return x;
}
void push(struct stack *s, _Bool is_real) { s->depth++; }
int ignore(struct stack *s) { return 0; }
void fill(int n) { for (int i = 0; i < 4; i++) table[i] = i * n; }
struct stack make(float load) { return (struct stack){1, load, -1ul}; }
int main(void) {
  struct stack s = {0, 0.5, -1ul}, *guard = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  long total = 0;
  for (int i = 0; i < 40; i++) {
    total += line(i) + sum(i, i * i % 11) + absolute(i - 20) + ignore(i % 2 ? guard : (void *)1) + make(i / 4.f).depth;
    push(&s, 1);
    fill(i + 1);
  }
  printf("%ld\n", total);
}
"#;

const CPP: &str = r#"#include <array>
#include <stdexcept>
#include <string>
struct Base { int count = 0; };
struct Counter : Base {
  std::array<int, 3> last{};
  std::string name;
  void add(const int &step) { count += step; last = {0, 1, step + 1}; }
};
int down(int n) {
  if (n == 0) throw std::runtime_error("");
  try { down(n - 1); } catch (...) { if (n < 3) throw; }
  return n + 1;
}
int main() {
  Counter counter;
  for (int i = 0; i < 30; i++) counter.add(i * i % 7 + 1);
  down(20);
}
"#;

const RUST: &str = r#"struct Tally { total: u64, items: Vec<i32> }
impl Tally { fn push(&mut self, item: i32) { self.total += 2; self.items.push(item) } }
fn largest(values: &[i32]) -> i32 { *values.iter().max().unwrap() }
fn twice(x: i64) -> (i64, bool) { (2 * x - 1, true) }
fn opaque(boxed: Box<i32>, call: &dyn Fn(), pairs: std::iter::Zip<std::slice::Iter<i32>, std::slice::Iter<i32>>) {}
fn main() {
    let mut tally = Tally { total: 0, items: Vec::new() };
    for i in 0..30 {
        tally.push(i * i);
        opaque(Box::new(i), &|| {}, [1, 2].iter().zip([3].iter()));
        std::hint::black_box((largest(&tally.items), twice(i.into())));
    }
}
"#;

pub fn recorded(files: &[(&str, &str)], level: Level, build: &str) -> Project {
    let mut project = Project::new(files);
    project.use_probes(Some("values"), level);
    project.run(&format!("{build}; echo ./app > tests.txt; spectrace test --commands tests.txt"));
    project
}

#[track_caller]
fn assert_found(project: &Project, expected: &[(&str, &[&str])]) {
    let rows = project.csv("spectrace invariants");
    for (function, invariants) in expected {
        let found = columns(rows.iter().filter(|row| row["function"].contains(function)), "point invariant");
        invariants.iter().for_each(|&one| assert!(found.contains(&one.into()), "{function} lacks `{one}`: {found:#?}"));
    }
}

#[test]
fn every_kind_of_value_and_invariant_in_c() {
    for (level, flags) in
        [(Level::O0, ""), (Level::O2, "-g"), (Level::O2, "-fsanitize=address -flto=thin -fuse-ld=lld")]
    {
        let project = recorded(&[("a.c", C)], level, &format!("$CC $FLAGS {flags} a.c -o app"));
        assert_eq!(project.run("./app"), project.run("$PLAIN_CC a.c -o plain && ./plain"));
        let of = |function: &str| {
            columns(&project.csv(&format!("spectrace invariants --function {function}")), "point invariant")
        };
        assert_eq!(
            of("line"),
            [
                "pre x >= 0",
                "pre calls == x",
                "post calls >= 1",
                "post return == 3 * x + 2",
                "post calls == x + 1",
                "post return == 3 * calls - 1"
            ]
        );
        assert_eq!(of("ignore"), ["pre s != NULL", "post return == 0"]);
        assert_found(
            &project,
            &[
                ("sum", &["post return == a + b"]),
                ("absolute", &["post return >= 0", "post x <= -1 ==> return == -x", "post x >= 0 ==> return == x"]),
                (
                    "push",
                    &[
                        "pre is_real == true",
                        "pre s->load == 0.5",
                        "pre s->big == 18446744073709551615",
                        "post s->depth == orig(s->depth) + 1",
                    ],
                ),
                ("fill", &["post sorted(table)", "post min(table) == 0", "post max(table) == 3 * n"]),
                ("make", &["pre load >= 0.0", "post return.load == load", "post return.depth == 1"]),
            ],
        );
    }
}

#[test]
fn classes_references_and_exceptions_in_cpp() {
    for level in [Level::O0, Level::O2] {
        let project = recorded(&[("a.cpp", CPP)], level, "$CXX $FLAGS a.cpp -o app");
        assert_found(
            &project,
            &[
                (
                    "add",
                    &["pre step >= 1", "post this->count == orig(this->count) + orig(step)", "post sorted(this->last)"],
                ),
                ("down", &["pre n >= 0", "post return == n + 1"]),
            ],
        );
    }
}

const TRAPS: &str = r#"namespace a { int n; } namespace b { int n = 5; }
void bump() { a::n++; b::n++; }
struct Base { int x; Base(int v) : x(v) {} ~Base() {} };
struct Own : Base { int x; Own(int v) : Base(v), x(2 * v) {} int get() { return 0; } };
struct Row { int v[3]; };
int rises(Row *r, int k) {
  if (r->v[0] < r->v[1] && r->v[1] < r->v[2])
    return k;
  return k + 1;
}
void big(double x, float y) {}
int main() {
  for (int i = 0; i < 30; i++) {
    Row rows[] = {{{i, i + 1, i + 2}}, {{i, i + 2, i + 1}}, {{i, i, i}}};
    for (Row &row : rows) rises(&row, i * i);
    bump(), Own(i).get(), big(4294967296.0, 0.1f);
  }
}
"#;

#[test]
fn names_numbers_and_conditions_mean_what_they_say() {
    let project = recorded(&[("a.cpp", TRAPS)], Level::O0, "$CXX $FLAGS a.cpp -o app");
    assert_found(
        &project,
        &[
            ("bump", &["pre b::n == a::n + 5"]),
            ("get", &["pre this->x == 2 * this->Base::x"]),
            ("big", &["pre x == 4294967296.0", "pre y == 0.1f"]),
        ],
    );
    let of = |function: &str| project.run(&format!("spectrace invariants --function '{function}' --format csv"));
    assert!(!of("rises").contains("sorted(r->v) ==>") && of("rises").contains("return == k ==> sorted(r->v)"));
    assert!(!of("Base::Base").contains("pre,this") && of("Base::Base").contains("post,this->x == v"));
    assert!(!of("~Base").contains("this"));
    let declared = project.run(
        "spectrace invariants --function bump --daikon out; grep -h ENTER out.* | sort -u | grep -vc bump || true",
    );
    assert_eq!(declared, "0\n");
}

#[test]
fn slices_and_tuples_in_rust() {
    for level in [Level::O0, Level::O2] {
        let files = [("src/main.rs", RUST), ("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n")];
        let project = recorded(&files, level, "$CARGO build -q $PROFILE; cp target/$OUT/app .");
        assert_found(
            &project,
            &[
                ("push", &["post self.total == orig(self.total) + 2", "pre 2 * self.items.len() == self.total"]),
                ("largest", &["pre sorted(values)", "pre values.len() >= 1", "post return == max(values)"]),
                ("twice", &["post return.0 == 2 * x - 1", "post return.1 == true"]),
            ],
        );
        assert_eq!(project.csv("spectrace invariants --function opaque"), []);
    }
}

#[test]
fn two_recordings_are_compared_and_selection_still_works() {
    let project = recorded(&[("a.c", C)], Level::O0, "$CC a.c -o app");
    project.run("spectrace record --as old; sed -i '1i // moved' a.c; $CC a.c -o app");
    assert_eq!(project.run("spectrace select"), "");
    project.run("spectrace record; spectrace invariants --against old --exit-code");
    project.run("sed -i 's/a += b/a -= b/' a.c; $CC a.c -o app");
    assert_eq!(project.run("spectrace select"), "./app\n");
    let changes = columns(&project.csv("spectrace record; spectrace invariants --against old"), "change invariant");
    assert!(
        changes.contains(&"lost return == a + b".into()) && changes.contains(&"gained return == a - b".into()),
        "{changes:?}"
    );
}

#[test]
fn daikon_gets_declarations_and_paired_samples() {
    let source = "int g[2];\nint f(int n) { g[1] = n; return n ? f(n - 1) + 1 : 0; }\nvoid start(void) { f(1); }";
    let project = recorded(&[("a.c", source)], Level::O0, "echo 'int main() { start(); }' >> a.c; $CC a.c -o app");
    project.run("spectrace invariants --daikon out");
    let declared = "ppt f1.f():::ENTER\nppt-type enter\nvariable n\n  var-kind variable\n  dec-type int\n  rep-type int\n  flags is_param\n\
                    variable g[..]\n  var-kind variable\n  array 1\n  dec-type int[]\n  rep-type int[]\n\n";
    assert!(project.read("out.decls").contains(declared));
    let trace = project.read("out.dtrace");
    let records: Vec<String> = trace
        .split("\n\n")
        .filter(|record| record.starts_with("f1."))
        .map(|record| record.replace('\n', " "))
        .collect();
    let expected = [
        "f1.f():::ENTER this_invocation_nonce 2 n 1 1 g[..] [0 0] 1",
        "f1.f():::ENTER this_invocation_nonce 3 n 0 1 g[..] [0 1] 1",
        "f1.f():::EXIT3 this_invocation_nonce 3 n 0 1 g[..] [0 0] 1 return 0 1",
        "f1.f():::EXIT2 this_invocation_nonce 2 n 1 1 g[..] [0 0] 1 return 1 1",
    ];
    assert_eq!(records, expected);
}

#[test]
fn a_build_that_lacks_something_gets_the_command_to_rebuild_with() {
    let project = recorded(&[("a.c", C)], Level::O0, "$CC -gline-tables-only a.c -o app");
    project.refuses("spectrace invariants", 2, "no debug information");
    project.run("SPECTRACE_PROBES=hit $CC a.c -o app; spectrace record");
    project.refuses("spectrace invariants", 2, "SPECTRACE_PROBES=values make -B");
    project.refuses("spectrace suite generate --by branch+def-use", 2, "SPECTRACE_PROBES=trace make -B");
}

#[test]
fn no_implication_follows_from_its_condition_alone() {
    let source = "int kind(int x) {\n  if (x < 0)\n    return 7;\n  return x * x;\n}
        int main(void) { for (int i = 0; i < 200; i++) kind(i % 4 == 0 ? -3 : i % 4 == 1 ? -1 : i); }";
    let project = recorded(&[("a.c", source)], Level::O0, "$CC a.c -o app");
    let mut found = columns(&project.csv("spectrace invariants --function kind"), "invariant");
    found.retain(|invariant| invariant.starts_with("x == -3 || x == -1 ==>"));
    assert_eq!(found, ["x == -3 || x == -1 ==> return == 7"]);
}
