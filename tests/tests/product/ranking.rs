//! `spectrace rank`.

use spectrace_tests::{GRADE, Level, Project, columns};

/// The original is `good`, and `latest` has the fault.
fn recorded(mode: &str, fault: (&str, &str)) -> Project {
    let mut project = Project::new(&[("grade.c", GRADE), ("tests.txt", "./grade 50\n./grade 95\n./grade 150\n")]);
    project.use_probes(Some(mode), Level::O0);
    project.run("$CC grade.c -o grade; spectrace record --commands tests.txt --as good");
    project.write("grade.c", GRADE.replace(fault.0, fault.1));
    project.run("$CC -w grade.c -o grade; spectrace record");
    project
}

#[test]
fn the_line_that_crashes_comes_first() {
    for mode in ["hit", "branch", "path", "trace"] {
        let project = recorded(mode, ("return 100", "return *(volatile int *)0"));
        let top = columns(&project.csv("spectrace rank --top 1"), "line failed passed");
        assert!(top.contains(&"7 1 0".into()), "{mode}: {top:?}");
    }
}

#[test]
fn an_oracle_or_a_file_gives_the_verdicts() {
    let project = recorded("path", ("return 100", "return 99"));
    project.refuses("spectrace rank", 2, "--oracle");
    let top = |flags: &str| columns(&project.csv(&format!("spectrace rank --top 2 {flags}")), "rank last_rank line");
    assert_eq!(top("--oracle good"), ["1 1 7", "2 2 12"]);
    project.write("verdicts.csv", "\u{feff}Test;Verdict\r\n\"./grade 50\";FAIL\r\n\r\n./grade 95 pass\r\n");
    assert_eq!(top("--verdicts verdicts.csv"), ["1 3 13", "1 3 15", "1 3 16"]);
    project.write("wide.csv", "Id,Test,Verdict,Note\n1,./grade 50,fail,\"slow, pass\"\n2,./grade 95,pass,\n");
    assert_eq!(top("--verdicts wide.csv"), top("--verdicts verdicts.csv"));
    let first =
        |flags: &str| columns(&project.csv(&format!("spectrace rank --top 1 --oracle good {flags}")), "label score");
    assert_eq!(first("--by branches --formula dstar"), ["true Inf"]);
    assert_eq!(first("--by paths --formula op2"), ["entry 4:false 6:true 1.0"]);
    project.write("verdicts.csv", "./grade 50,fail\n./grade 51,pass\n");
    project.refuses("spectrace rank --verdicts verdicts.csv", 2, "verdicts.csv:2:");
}

#[test]
fn files_outside_the_project_are_left_out_unless_asked_for() {
    let project = Project::new(&[
        ("library.c", "int noisy(void) { return 1; }"),
        (
            "own/main.c",
            "int noisy(void);\nint main(int count, char **words) {\n  if (count > 1)\n    return noisy();\n}",
        ),
        ("own/tests.txt", "./app\n./app 1\n"),
    ]);
    project.run("cd own; $CC main.c ../library.c -o app; spectrace record --commands tests.txt");
    let top =
        |flags: &str| columns(&project.csv(&format!("cd own; spectrace rank --top 1 {flags}")), "last_rank function");
    assert_eq!(top(""), ["1 main"]);
    assert_eq!(top("--include '*'"), ["2 noisy", "2 main"]);
    assert_eq!(top("--include '*' --exclude main.c"), ["1 noisy"]);
    assert!(project.attempt("cd own; spectrace rank").stderr.contains("left out 1 file outside this folder"));
}
