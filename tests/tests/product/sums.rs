//! The program Sums of Sayre's thesis (1999), with the two inputs of its Table 4.2.

use spectrace_tests::{Level, Project};

const SUMS: &str = r#"#include <stdio.h>
int main(void) {
  int i, j, sum = 0;
  scanf("%d", &i);
  while (i < 10) {
    scanf("%d", &j);
    sum += j;
    i++;
  }
  printf("sum is %d\n", sum);
}
"#;
const NO_TURN: &str = "echo 10 | ./sums";
const TWO_TURNS: &str = "echo 8 2 4 | ./sums";

fn recorded(mode: &str, level: Level) -> Project {
    let mut project = Project::new(&[("sums.c", SUMS), ("tests.txt", &format!("{NO_TURN}\n{TWO_TURNS}\n"))]);
    project.use_probes(Some(mode), level);
    project.run("$CC $FLAGS sums.c -o sums && spectrace record --commands tests.txt");
    project
}

/// Each element as `line: label x count`, in order.
fn spectrum(project: &Project, kind: &str, test: &str) -> Vec<String> {
    let rows = project.csv(&format!("spectrace spectra --kind {kind} --test '{test}'"));
    assert!(rows.iter().all(|row| row["test"] == test && row["function"] == "main" && row["file"] == "sums.c"));
    let mut elements: Vec<_> =
        rows.iter().map(|row| format!("{}: {} x{}", row["line"], row["label"], row["count"])).collect();
    elements.sort();
    elements
}

#[test]
fn branches() {
    for level in [Level::O0, Level::O2] {
        for mode in ["hit", "branch", "path", "trace"] {
            let project = recorded(mode, level);
            assert_eq!(spectrum(&project, "bhs", NO_TURN), ["2: entry x1", "5: false x1"]);
            assert_eq!(spectrum(&project, "bhs", TWO_TURNS), ["2: entry x1", "5: false x1", "5: true x1"]);
            if mode != "hit" {
                assert_eq!(spectrum(&project, "bcs", NO_TURN), ["2: entry x1", "5: false x1"]);
                assert_eq!(spectrum(&project, "bcs", TWO_TURNS), ["2: entry x1", "5: false x1", "5: true x2"]);
            }
        }
    }
}

#[test]
fn paths() {
    for (mode, level) in [("path", Level::O0), ("path", Level::O2), ("trace", Level::O0), ("trace", Level::O2)] {
        let project = recorded(mode, level);
        for kind in ["phs", "pcs"] {
            assert_eq!(spectrum(&project, kind, NO_TURN), ["2: entry 5:false x1"]);
            assert_eq!(spectrum(&project, kind, TWO_TURNS), ["2: entry 5:true x1", "5: 5:false x1", "5: 5:true x1"]);
        }
    }
}

#[test]
fn complete_paths() {
    for level in [Level::O0, Level::O2] {
        let project = recorded("trace", level);
        let labels = |test| -> Vec<String> {
            let rows = project.csv(&format!("spectrace spectra --kind cps --full --test '{test}'"));
            rows.iter().map(|row| row["label"].clone()).collect()
        };
        assert_eq!(labels(NO_TURN), ["entry", "jump", "false"]);
        assert_eq!(labels(TWO_TURNS), ["entry", "jump", "true", "jump", "true", "jump", "false"]);
    }
}

#[test]
fn outputs_and_digests() {
    let project = recorded("trace", Level::O2);
    assert_eq!(project.run(NO_TURN), "sum is 0\n");
    assert_eq!(project.run(TWO_TURNS), "sum is 6\n");
    // The third test has the second's path and the first's output.
    project.run("echo 'echo 8 1 -1 | ./sums' >> tests.txt && spectrace record");
    for (kind, equal_to) in [("cps", 1), ("ets", 1), ("frs", 0)] {
        let rows = project.csv(&format!("spectrace spectra --kind {kind}"));
        assert_eq!(rows[2]["digest"], rows[equal_to]["digest"], "{kind}");
        assert_ne!(rows[2]["digest"], rows[1 - equal_to]["digest"], "{kind}");
    }
}

#[test]
fn the_runs_part_at_the_changed_condition() {
    let project = recorded("trace", Level::O2);
    project.run("sed -i 's/i < 10/i < 9/' sums.c && $CC $FLAGS sums.c -o sums && spectrace record --as faulty");
    let output = project.attempt("spectrace diff latest faulty --exit-code");
    assert_eq!(output.status, Some(1));
    let expected = format!(
        "{NO_TURN}\n  differs in ets\n  reaches changed code at sums.c:5, in main\n\
         {TWO_TURNS}\n  differs in bcs phs pcs cps ets frs\n  reaches changed code at sums.c:5, in main\n  \
         first parts at sums.c:5, in main: `false`, and before `true`\n"
    );
    assert_eq!(output.stdout, expected);
    assert_eq!(project.run("spectrace diff faulty faulty --exit-code"), "");
}
