//! `spectrace export`, read back by the tools that the formats are for.

use std::collections::BTreeMap;

use spectrace_tests::{GRADE, Level, Project, columns};

const PYTHON: &str = "\"$WORKSPACE/target/python/bin/python\"";

fn recorded(source: &str, mode: &str, tests: &str) -> Project {
    let mut project = Project::new(&[("a.cpp", source), ("tests.txt", tests)]);
    project.use_probes(Some(mode), Level::O0);
    project.run("$CXX -w a.cpp -o app; spectrace record --commands tests.txt");
    project
}

/// No test is negative or reads its input, so three of the 24 lines and two of the ten branches never run.
fn graded(mode: &str) -> Project {
    recorded(GRADE, mode, "./app 50\n./app 70; ./app 75\n./app 150; false\n")
}

fn lcov(project: &Project) -> String {
    project.run("spectrace export lcov --out out/lcov; cat out/lcov")
}

fn lcov_of_crate(library: &str, test: &str) -> String {
    let manifest = "[package]\nname = 'ways'\nedition = '2021'\n";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", library), ("tests/outside.rs", test)]);
    project.run("spectrace record --cargo=--tests");
    project.run("spectrace export lcov --out - --include src")
}

fn branches(info: &str) -> Vec<&str> {
    info.lines().filter_map(|line| line.strip_prefix("BRDA:")).collect()
}

#[test]
fn genhtml_and_pycobertura_agree_with_the_source() {
    let project = graded("branch");
    let info = lcov(&project);
    for line in ["FNDA:4,main", "DA:5,0", "DA:7,1", "DA:8,3", "DA:14,2", "BRDA:13,0,0,2", "BRDA:13,0,1,1"] {
        assert!(info.lines().any(|one| one == line), "{line} in {info}");
    }
    let summary = project.run("genhtml --branch-coverage out/lcov -o html 2>&1");
    assert!(
        ["(21 of 24 lines)", "(3 of 3 functions)", "(8 of 10 branches)"].iter().all(|part| summary.contains(part)),
        "{summary}"
    );
    assert!(!summary.contains("WARNING"), "{summary}");
    project.write(
        "read.py",
        "from pycobertura import Cobertura\nreport = Cobertura('out/xml')\n\
         print(report.files(), round(24 * report.line_rate(), 6), report.branch_rate(), report.missed_statements('a.cpp'))",
    );
    let read = project.run(&format!("spectrace export Cobertura --out out/xml; {PYTHON} read.py"));
    assert_eq!(read, "['a.cpp'] 21.0 0.8 [4, 5, 19, 21, 22]\n");
}

#[test]
fn hit_probes_count_tests() {
    let info = lcov(&graded("hit"));
    assert!(["\nDA:14,1\n", "\nDA:23,3\n", "\nLH:21\n"].iter().all(|line| info.contains(line)), "{info}");
}

#[test]
fn the_matrices_say_which_test_ran_which_line() {
    let project = graded("path");
    project.write(
        "read.py",
        "import pyarrow.parquet\nfor row in pyarrow.parquet.read_table('table').to_pylist():\n  \
         if row['line'] in (5, 7, 14): print(*row.values())",
    );
    let rows = project.lines(&format!("spectrace export parquet --out table; {PYTHON} read.py"));
    let expected = [
        "./app 70; ./app 75 passed a.cpp 14 letter(int) 2",
        "./app 150; false failed a.cpp 7 clamp(int) 1",
        "None None a.cpp 5 clamp(int) 0",
    ];
    assert_eq!(rows, expected);

    project.run("spectrace export gzoltar --out out");
    let column =
        columns(&project.table("out/spectra.csv"), "name").iter().position(|name| name == "a.cpp#clamp(int):7");
    let cell =
        |row: &str| format!("{}{}", row.split(' ').nth(column.unwrap()).unwrap(), row.split(' ').nth(24).unwrap());
    assert_eq!(Vec::from_iter(project.read("out/matrix.txt").lines().map(cell)), ["0+", "0+", "1-"]);
    assert_eq!(columns(&project.table("out/tests.csv"), "outcome"), ["PASS", "PASS", "FAIL"]);
}

#[test]
fn coverage_is_whole_after_partial_runs() {
    let project = graded("path");
    let edits = [
        "1i // Every line moves.",
        "s/return 100;/{ puts(\"high\");\\n return score > 200 ? abs(score) : 100; }/",
        "s/return .B./return 66/;1d",
    ];
    for (edit, ran) in edits.into_iter().zip([0, 1, 0]) {
        project.run(&format!("sed -i '{edit}' a.cpp; $CXX -w a.cpp -o app"));
        assert_eq!(
            project
                .attempt("spectrace export lcov --out out/lcov")
                .stderr
                .contains("1 test ran code or read a file that has changed"),
            ran > 0
        );
        let report: serde_json::Value =
            serde_json::from_str(&project.attempt("spectrace test --changed-only --format json").stdout).unwrap();
        assert_eq!(report["ran"], ran);
        let whole = project.run("spectrace record --commands tests.txt --store whole; spectrace export lcov --store whole --out /dev/stdout");
        assert_eq!(lcov(&project), whole, "{edit}");
    }
}

#[test]
fn the_lines_are_those_of_the_source_as_it_is_now() {
    let project = graded("hit");
    project.run("cp app again; echo ./again 1 >> tests.txt; spectrace record --as mine; spectrace record --as other");
    project.run("sed -i '1i // moved' a.cpp; $CXX -w a.cpp -o app; cp app again; spectrace test --recording mine --changed-only");
    let export = |recording| project.attempt(&format!("spectrace export lcov --out - --recording {recording}"));
    assert_eq!(["latest", "mine", "other"].map(|name| export(name).stdout.contains("FN:4,clamp")), [true, true, false]);
    project.run("rm again");
    let output = export("mine");
    assert!(output.stdout.contains("FN:4,clamp") && output.stderr.contains("again is gone"), "{output:?}");
}

#[test]
fn rust_has_only_the_branches_of_its_source() {
    let library = "#[derive(Clone, Copy, PartialEq, Eq)] pub enum Way { A, B, C }
        pub fn choose(x: bool) -> u32 { if x { 1 } else { 2 } }
        pub fn add(row: &[u32], way: Way) -> u32 { row[0] / match way { Way::A => 1, Way::B => row[1] + 1, Way::C => 3 } }
        #[test] fn both() { choose(true); choose(false); let _ = Way::A.clone() == Way::B; }";
    let info = lcov_of_crate(library, "#[test] fn one() { ways::add(&[1, 2], ways::Way::B); }");
    assert_eq!(branches(&info), ["2,0,0,1", "2,0,1,1", "3,0,0,0", "3,0,1,1", "3,0,2,0"]);
    assert!(!info.lines().any(|line| line.starts_with("FNDA:0")), "{info}");
}

#[test]
fn a_default_counts_even_if_only_it_returns() {
    let source = "#include <stdlib.h>
        void quit(int x) { switch (x) { case 1: exit(0); case 2: exit(0); } }
        void sure(int x) { switch (x) { case 1: case 2: break; default: __builtin_unreachable(); } }
        int main(int count, char **) { sure(count); quit(count); }";
    let project = recorded(source, "branch", "./app\n./app 2\n");
    // Each case is true or false, and so is whether a `switch` without a default has a case.
    let counts = Vec::from_iter(branches(&lcov(&project)).iter().map(|it| it.rsplit(',').next().unwrap().to_owned()));
    assert_eq!(counts.join(" "), "2 0 1 1 1 1 1 1 1 1 0 2");
}

#[test]
fn an_async_function_that_never_waits_has_no_branch_of_its_own() {
    let library = "pub async fn same(x: i32) -> i32 { x }
        pub fn rest(x: i32) -> i32 { match x { 1 => panic!(), 2 => panic!(), _ => 7 } }";
    let test = "use std::{future::Future, task::{Context, Waker}};
        #[test] fn one() { let _ = std::pin::pin!(ways::same(ways::rest(0))).poll(&mut Context::from_waker(Waker::noop())); }";
    assert_eq!(branches(&lcov_of_crate(library, test)), ["2,0,0,1", "2,0,1,0", "2,0,2,0"]);
}

const CALLS: &str = "#include <setjmp.h>
#include <stdlib.h>
jmp_buf back;
extern \"C\" {
int leaf(int n) { return n + 1; }
int deep(int n) { return n ? deep(n - 1) : leaf(n); }
void thrower() { throw 1; }
void jumper() { longjmp(back, 1); }
void through(void (*call)()) { call(); leaf(0); }
void quit() { exit(0); }
}
int main(int argc, char **argv) {
  for (int turn = 0; turn < 2; turn++) deep(atoi(argv[1]));
  try { through(thrower); } catch (int) { leaf(1); }
  if (!setjmp(back)) through(jumper);
  leaf(2);
  through(quit);
}
";

fn folded(project: &Project) -> BTreeMap<String, u64> {
    let parse = |line: &String| line.rsplit_once(' ').map(|(stack, weight)| (stack.into(), weight.parse().unwrap()));
    project.lines("spectrace export folded --out /dev/stdout").iter().map(|line| parse(line).unwrap()).collect()
}

#[test]
fn stacks_survive_throws_jumps_and_exits_and_add_up_to_the_profile() {
    for level in ["-O0", "-O2"] {
        let project = recorded(CALLS, "trace", "./app 1\n");
        project.run(&format!("$CXX {level} a.cpp -o app; spectrace record"));
        let stacks = folded(&project);
        let names = Vec::from_iter(stacks.keys().map(|stack| stack.strip_prefix("main").unwrap()));
        assert_eq!(
            names,
            [
                "",
                ";deep",
                ";deep;deep",
                ";deep;deep;leaf",
                ";leaf",
                ";through",
                ";through;jumper",
                ";through;quit",
                ";through;thrower"
            ]
        );

        let (mut stack, mut now, mut timeline) = (Vec::new(), 0, BTreeMap::new());
        let trace: serde_json::Value =
            serde_json::from_str(&project.run("spectrace export perfetto --out /dev/stdout")).unwrap();
        for event in &trace["traceEvents"].as_array().unwrap()[1..] {
            let time = event["ts"].as_u64().unwrap();
            *timeline.entry(stack.join(";")).or_insert(0) += time - std::mem::replace(&mut now, time);
            if event["ph"] == "B" {
                stack.push(event["name"].as_str().unwrap())
            } else {
                assert_eq!(stack.pop(), event["name"].as_str())
            }
        }
        assert_eq!((timeline.remove(""), stack.len()), (Some(0), 0));
        assert_eq!(timeline, stacks);
        assert_eq!(project.json("spectrace profile --as profile --store other --output /dev/null -- ./app 1; spectrace profile --store other")["instructions"], now);

        project.run(&format!("SPECTRACE_PROBES=branch $CXX {level} a.cpp -o app; spectrace record"));
        assert_eq!(folded(&project).values().sum::<u64>(), now);
    }
}

#[test]
fn deep_recursion_makes_no_endless_lines() {
    let stacks = folded(&recorded(CALLS, "trace", "./app 20000\n"));
    assert_eq!(stacks.keys().map(|stack| stack.split(';').count()).max(), Some(512));
    assert!(stacks.contains_key("main;through;quit"));
}

#[test]
fn what_cannot_be_written_is_refused_first() {
    let project = graded("hit");
    project.write("kept", "mine");
    project.refuses("spectrace export perfetto --out kept", 2, "has no `trace` probes");
    project.refuses("spectrace export folded --out kept", 2, "has no `branch` probes");
    project.refuses("spectrace export lcov --out kept --exclude ./a.cpp", 2, "no source file is left");
    project.refuses("spectrace export lcov --out kept/below", 2, "cannot write kept/below");
    project.refuses("spectrace report --out .", 2, "holds files that are no report");
    assert_eq!(project.read("kept"), "mine");
}

#[test]
fn tests_that_are_summed_together_give_what_they_give_alone() {
    // Only the matrix takes one test at a time.
    let mut random = fastrand::Rng::with_seed(3);
    let line = |number| format!("./app {} # {number}\n", random.i32(-20..130));
    let project = recorded(GRADE, "hit", &String::from_iter((0..150).map(line)));
    project.run("spectrace export gzoltar --out matrix");
    let (names, matrix) = (project.read("matrix/spectra.csv"), project.read("matrix/matrix.txt"));
    let tests_of = |column: usize| matrix.lines().filter(|row| row.as_bytes()[2 * column] == b'1').count();
    let numbers = names.lines().skip(1).map(|name| name.trim_end_matches('"').rsplit(':').next().unwrap());
    let alone = Vec::from_iter(numbers.enumerate().map(|(column, number)| format!("DA:{number},{}", tests_of(column))));
    assert!(alone.iter().any(|line| line.ends_with(",150")) && alone.iter().any(|line| !line.ends_with('0')));
    assert_eq!(Vec::from_iter(lcov(&project).lines().filter(|line| line.starts_with("DA:"))), alone);
}
