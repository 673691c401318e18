//! `spectrace test` from one change to the next.

use serde_json::{Value, json};
use spectrace_tests::Project;

pub const CALCULATOR: &str = "#include <stdlib.h>
static int add(int a, int b) { return a + b; }
static int mul(int a, int b) { return a * b; }
static int sub(int a, int b) { return a - b; }
int main(int argc, char **argv) {
  int a = atoi(argv[2]), b = atoi(argv[3]);
  return (*argv[1] == 'a' ? add(a, b) : *argv[1] == 'm' ? mul(a, b) : sub(a, b)) != atoi(argv[4]);
}
";
pub const TESTS: &str = "./app add 2 3 5\n./app add 0 0 0\n./app mul 2 3 6\n";

pub fn tested() -> Project {
    let project = Project::new(&[("a.c", CALCULATOR), ("tests.txt", TESTS)]);
    project.run("$CC a.c -o app");
    assert_eq!(project.json("spectrace test --commands tests.txt")["ran"], 3);
    project
}

pub fn change(project: &Project, from: &str, to: &str) {
    project.run(&format!("sed -i 's/{from}/{to}/' a.c && $CC a.c -o app"));
}

/// The exit status, how many tests ran, and those that failed.
fn test(project: &Project, flags: &str) -> Value {
    let output = project.attempt(&format!("spectrace test --format json {flags}"));
    let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    json!([output.status, report["ran"], report["failed"]])
}

#[test]
fn a_failure_runs_until_it_is_mended() {
    let project = tested();
    assert_eq!(test(&project, ""), json!([0, 0, []]));
    change(&project, "a + b", "a | b");
    assert_eq!(test(&project, ""), json!([1, 2, ["./app add 2 3 5"]]));
    assert_eq!(test(&project, ""), json!([1, 1, ["./app add 2 3 5"]]));
    assert_eq!(project.run("spectrace select --changed-only"), "");
    change(&project, "a | b", "b + a");
    assert_eq!(test(&project, ""), json!([0, 2, []]));
    assert_eq!(test(&project, ""), json!([0, 0, []]));
}

#[test]
fn a_skipped_test_is_compared_with_the_build_on_which_it_ran() {
    let project = tested();
    change(&project, "a + b", "b + a");
    assert_eq!(test(&project, ""), json!([0, 2, []]));
    change(&project, "a \\* b", "a ^ b");
    assert_eq!(project.lines("spectrace select"), ["./app mul 2 3 6"]);
    // Back on the first branch, only the tests that ran on the second are out of date.
    project.write("a.c", CALCULATOR);
    project.run("$CC a.c -o app");
    assert_eq!(project.lines("spectrace select"), ["./app add 2 3 5", "./app add 0 0 0"]);
}

#[test]
fn read_only_leaves_the_store_alone() {
    let project = tested();
    change(&project, "a \\* b", "b * a");
    for _ in 0..2 {
        assert_eq!(test(&project, "--read-only"), json!([0, 1, []]));
    }
    assert_eq!(test(&project, "--read-only --store none --commands tests.txt"), json!([0, 3, []]));
    assert!(!project.path("none").exists());
}

#[test]
fn new_and_listed_tests_run_and_earlier_failures_come_first() {
    let project = tested();
    project.write("tests.txt", format!("{TESTS}echo old >> order; ./app sub 1 1 1\n"));
    assert_eq!(test(&project, "--always-run '*mul*' --files off --inputs=")[1], 2);
    project.run("rm order; sed -i '1i echo new >> order; ./app sub 1 1 0' tests.txt");
    assert_eq!(test(&project, "--jobs 1 --files off --inputs=")[1], 2);
    assert_eq!(project.lines("cat order"), ["old", "new"]);
}

#[test]
fn shadow_reports_a_miss() {
    let project = tested();
    project.write("tests.txt", format!("{TESTS}./app add 1 1 2 && test ! -e hidden\n"));
    project.run("spectrace test --ignore hidden && touch hidden");
    assert_eq!(test(&project, "--ignore hidden"), json!([0, 0, []]));
    let output = project.attempt("spectrace test --ignore hidden --shadow");
    assert_eq!(output.status, Some(1));
    assert!(output.stdout.contains("MISSED: ./app add 1 1 2 && test ! -e hidden failed"), "{}", output.stdout);
    assert!(output.stdout.contains("ran 4 of 4 tests"), "{}", output.stdout);
}

#[test]
fn junit_has_every_test() {
    let project = tested();
    change(&project, "a + b", "a | b");
    assert_eq!(test(&project, "--junit out/results.xml")[0], 1);
    let xml = project.run("cat out/results.xml");
    assert_eq!(["<testcase ", "<failure", "<skipped"].map(|tag| xml.matches(tag).count()), [3, 1, 1], "{xml}");
}

#[test]
fn a_moved_checkout_chooses_nothing() {
    let source = format!("#include <assert.h>\n{}", CALCULATOR.replace("  int a =", "  assert(argc == 5);\n  int a ="));
    let project = Project::new(&[("one/a.c", &source), ("one/tests.txt", TESTS)]);
    project.run("cd one && $CC -g $PWD/a.c -o app && spectrace test --commands tests.txt");
    let moved = project.run("mv one elsewhere && cd elsewhere && $CC -g $PWD/a.c -o app && spectrace select");
    assert_eq!(moved, "");
}
