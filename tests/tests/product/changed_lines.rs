//! The changed lines: which have no test, and which a failure ran.

use serde_json::{Value, json};
use spectrace_tests::{Level, Project, columns};

const SOURCE: &str = "\
#include <stdio.h>
#include <stdlib.h>
static int scale(int n) {
  int factor = 2;
  return n * factor;
}
static int shift(int n) {
  return n + 1;
}
static void fail(int line) {
  printf(\"wrong at %d\\n\", line);
  fflush(stdout);
  exit(1);
}
int main(int count, char **words) {
  int n = atoi(words[1]);
  if (n > 100)
    return 0;
  if (shift(n) != n + 1)
    fail(__LINE__);
  if (n > 10 && scale(n) != 2 * n)
    fail(__LINE__);
  return 0;
}
";
const BUILD: &str = "$CC $FLAGS a.c -o app";

fn project(mode: &str) -> Project {
    let mut project = Project::new(&[("a.c", SOURCE), ("tests.txt", "./app 1\n./app 20\n./app 200\n")]);
    project.use_probes(Some(mode), Level::O0);
    project.run(&format!("git init -q; git add .; git commit -qm first; {BUILD}; spectrace test --commands tests.txt"));
    project
}

fn edit(project: &Project, script: &str) {
    project.run(&format!("sed -i '{script}' a.c; {BUILD}"));
}

fn lines(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|line| line["line"].as_u64().unwrap()).collect()
}

#[test]
fn a_new_failure_names_the_changed_lines_that_it_ran_and_they_are_kept() {
    let project = project("hit");
    // A comment moves every `__LINE__`. Of the edits, one is harmless, one is the fault, and one no test runs.
    edit(&project, "1i// A comment.\ns/n + 1;/1 + n;/; s/factor = 2/factor = 3/; s/^    return 0;/    return n - n;/");
    let expected = "./app 20 ran 2 lines that changed since it last passed:\n    a.c:5, in scale: int factor = 3;\n    \
                    a.c:9, in shift: return 1 + n;\n";
    for flags in ["--read-only", "--junit out.xml", ""] {
        let output = project.attempt(&format!("spectrace test {flags}"));
        assert_eq!(output.status, Some(1));
        assert!(output.stdout.contains(&format!("    wrong at 23\n{expected}")), "{flags}: {output:?}");
    }
    assert!(project.read("out.xml").contains("  a.c:5, in scale\n"));
    project.run("spectrace gc; spectrace merge .spectrace --store merged");
    for store in [".spectrace", "merged"] {
        assert_eq!(
            lines(
                &project.json(&format!("spectrace why './app 20' --store {store} --commands tests.txt"))["changed_lines"]
            )[0],
            5
        );
    }

    let ranked = project.csv("spectrace rank --top 3");
    assert_eq!(columns(&ranked[..2], "rank last_rank line changed"), ["1 1 5 1", "2 2 9 1"]);
    assert!(project.lines("spectrace rank")[1].ends_with("a.c:5  scale  (changed)"));
    let pure = project.csv("spectrace rank --formula-only");
    assert!(pure.iter().all(|row| row["changed"] == "0") && pure[0]["last_rank"].parse::<u32>().unwrap() > 8);
    assert_eq!(columns(&project.csv("spectrace rank --by functions")[..2], "function"), ["scale", "shift"]);
    let text = project.run("spectrace rank --formula-only --top 1");
    assert!(text.contains("a.c:4-7  scale\nand 6 more in the same tie, in 2 functions"), "{text}");

    edit(&project, "s/factor = 3/factor = 2/");
    assert_eq!(project.json("spectrace test >&2; spectrace why './app 20'")["changed_lines"], json!([]));
}

#[test]
fn of_changed_lines_with_one_score_the_nearest_to_where_the_runs_part_comes_first() {
    for mode in ["hit", "trace"] {
        let project = project(mode);
        // Only `./app 20` runs either edit. The first in the source is the harmless one.
        edit(&project, "s/^  int factor = 2;/  int factor = 2;\\n  if (n < 0) return 0;/; s/!= 2 \\* n/!= 3 * n/");
        project.write("tests.txt", "./app 20\n");
        project.attempt("spectrace test --commands tests.txt");
        assert_eq!(columns(&project.csv("spectrace rank")[..2], "rank line changed"), ["1 22 1", "2 5 1"], "{mode}");
    }
}

#[test]
fn test_names_the_changed_lines_that_still_have_no_test() {
    let project = project("hit");
    // The new name changes no code, so no test is chosen for it, and it is not without one.
    edit(
        &project,
        "s/factor/by/; s/^    return 0;/    return n < 999 ? 0 :\\n      shift(n);/; $astatic inline int spare(void) { return 1; }",
    );
    let untested = |flags| lines(&project.json(&format!("spectrace test {flags}"))["uncovered"]);
    assert_eq!([untested("--read-only"), untested(""), untested("")], [vec![26], vec![26], vec![]]);
    edit(&project, "s/^  fflush(stdout);/  fflush(NULL);/");
    assert!(
        project.run("spectrace test").starts_with("no test ran 1 changed line:\n    a.c:12, in fail: fflush(NULL);\n")
    );
}

#[test]
fn the_coverage_of_a_change_is_whole_after_a_partial_run() {
    let project = project("hit");
    project.run("git checkout -qb side; sed -i 's/exit(1)/exit(2)/' a.c; git commit -qam side; git checkout -q -");
    project.write("new|`.h", "static int fresh(int n) {\n  if (n < 0)\n    return 1;\n  return 0;\n}\n");
    edit(
        &project,
        "s/factor/by/; s/^#include <stdio.h>/&\\n#include \"new|`.h\"/; s/^    return 0;/    return fresh(n);/",
    );
    // Until the tests have run again, nothing says that they run the new call.
    assert_eq!(lines(&project.json("spectrace coverage --since HEAD")["uncovered"]), [19, 1, 2, 3, 4, 5]);
    assert_eq!(project.json("spectrace test")["ran"], 1);

    // What the other branch has changed is not ours.
    let json = project.json("spectrace coverage --since side");
    assert_eq!(json["uncovered"], json!([{"file": "new|`.h", "line": 3}]));
    assert_eq!(json["total"]["lines"], json!({"covered": 7, "total": 8, "percent": 87.5}));
    let status = |flags| project.attempt(&format!("spectrace coverage --since HEAD {flags}")).status.unwrap();
    assert_eq!(["--fail-under 87.5%", "--fail-under 88", "--fail-under 101"].map(status), [0, 1, 2]);
    let markdown = project.lines("spectrace coverage --since HEAD --format markdown");
    assert_eq!(markdown[0], "**Tests ran 7 of 8 changed lines (87.5%).**");
    assert!(
        markdown[5].starts_with("| `` new\\|`.h `` | 80.0% (4/5) | 50.0% (1/2) |") && markdown[5].ends_with("| 3 |")
    );

    let partial = project.run("spectrace export lcov --out -");
    assert_eq!(project.run("spectrace record >&2; spectrace export lcov --out -"), partial);
    project.refuses("spectrace coverage --since $(git commit-tree -m apart HEAD^{tree})", 2, "where HEAD parted from");
    let quoted =
        "apart=$(git commit-tree -m apart HEAD^{tree}); git commit -q --allow-empty -m One -m \"parent $apart\" -m Two";
    project.refuses(&format!("{quoted}; spectrace coverage --since $apart"), 2, "where HEAD parted from");
    project.refuses("spectrace coverage --since nowhere", 2, "cannot find the commit `nowhere`");
    project.refuses(
        "touch -d '1 minute ago' app; sed -i 3d a.c; spectrace coverage --since HEAD",
        2,
        "a.c has been edited",
    );
}

#[test]
fn a_failure_has_a_line_even_if_it_ran_none_that_was_edited() {
    let source = "enum { ONE = 1 };\nint main(int count, char **words) {\n  int left = 2;\n  switch (count) {\n  case 1:\n    \
                  left--;\n    break;\n  case 9:\n    left = 9;\n  }\n  if (count > 5) {\n    left = 7;\n  }\n  left -= ONE;\n  \
                  return left;\n}\n";
    for (script, named) in
        [("s/case 1/case 3/", 4), ("5,7d", 4), ("s/ONE = 1/ONE = 0/; s/= 7/= 8/", 14), ("13d; 14a}", 15)]
    {
        let project = Project::new(&[("a.c", source), ("tests.txt", "./app\n")]);
        project.run(&format!("{BUILD}; spectrace test --commands tests.txt"));
        edit(&project, script);
        let json: Value = serde_json::from_str(&project.attempt("spectrace test --format json").stdout).unwrap();
        assert_eq!(lines(&json["changed_lines"]["./app"]), [named], "{script}");
    }
}

#[test]
fn the_gate_holds_in_a_build_folder_and_after_building_only_some_programs() {
    let main = "int main(void) {\n  return 0;\n}\n";
    let project =
        Project::new(&[("a.c", main), ("b.c", main), ("build/own.c", main), ("build/tests.txt", "./a\n./b\n./own\n")]);
    let build = |name: &str| format!("$CC ../{name}.c -o {name}");
    project.run(&format!(
        "git init -q; git add .; git commit -qm first; cd build; {}; {}; $CC own.c -o own",
        build("a"),
        build("b")
    ));
    project.run("cd build; spectrace test --commands tests.txt; echo 'int spare(void) { return 1; }' >> ../a.c; touch -d '1 minute ago' a");
    let gate = "spectrace coverage --since HEAD --fail-under 100";
    project.refuses(&format!("cd build; {}; {gate}", build("b")), 2, "a.c has been edited");
    assert_eq!(lines(&project.json(&format!("cd build; {}; spectrace test", build("a")))["uncovered"]), [4]);
    assert_eq!(project.attempt(&format!("cd build; {gate}")).status, Some(1));
}

#[test]
fn the_gate_does_not_count_a_test_whose_input_was_edited_after_it_ran() {
    let source = "int getchar(void);\nint main(void) {\n  if (getchar() == 'y')\n    return 0;\n  return 0;\n}\n";
    let project =
        Project::new(&[("a.c", source), ("tests.txt", "./app <one\n./app <two\n"), ("one", "y"), ("two", "n")]);
    let status = |script: &str| project.attempt(&format!("{script} --fail-under 100")).status.unwrap();
    assert_eq!(status(&format!("{BUILD}; spectrace test --commands tests.txt; touch one; spectrace coverage")), 0);
    assert_eq!(status("sleep 0.1; echo n > one; spectrace coverage"), 1);
    let other = "sleep 1.1; echo './app <two' > other.txt; spectrace test --always-run '*' --commands other.txt";
    assert_eq!(status(&format!("{other}; spectrace coverage")), 1);
    assert_eq!(status("echo 'ignore = [\"one\"]' > spectrace.toml; spectrace coverage"), 0);
    assert_eq!(status("rm spectrace.toml one; spectrace coverage"), 1);
}

#[test]
fn rust_lines_without_a_region_and_a_copy_of_a_function_count_as_changed() {
    let library = "pub fn one() -> u32 {\n    1\n}\npub fn name(n: u8) -> String {\n    format!(\n        \"a{}\",\n        n\n    )\n}\n\
                   #[test] fn runs() { one(); }\n";
    let manifest = "[package]\nname = 'p'\nedition = '2021'\n[lib]\ndoctest = false\n";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", library)]);
    project.run("git init -q; git add .; git commit -qm first; spectrace test -- cargo test");
    project.write("src/lib.rs", library.replace("a{}", "b{}") + "pub fn copy() -> u32 {\n    1\n}\n");
    // Older releases of Rust give the macro's arguments regions of their own.
    let has_region = project.run("spectrace export lcov --out -").contains("DA:6,");
    let (after_test, since): (&[u64], _) = if has_region { (&[6], 6) } else { (&[], 5) };
    assert_eq!(lines(&project.json("spectrace test")["uncovered"]), [after_test, &[11, 12, 13]].concat());
    assert_eq!(lines(&project.json("spectrace coverage --since HEAD")["uncovered"]), [since, 11, 12, 13]);
}
