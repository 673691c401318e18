//! `test` keeps down the number of old builds that it has to compare.

use spectrace_tests::Project;

const OLD_BUILD: &str = "is unaffected, but quicker to run than to compare with its old build";

/// Makes a program of six functions and so many variables, with a test for each function in `tests.txt` and for CTest.
fn project(variables: usize) -> Project {
    let functions = String::from_iter((1..=6).map(|it| format!("int f{it}(void) {{ return {it}00; }}\n")));
    let main = "int (*all[])(void) = {f1, f2, f3, f4, f5, f6};\n\
                int main(int argc, char **argv) { return !all[argv[1][0] - '1'](); }";
    let others = String::from_iter((2..=6).map(|it| format!("add_test(t{it} ./app {it})\n")));
    let project = Project::new(&[
        ("a.c", &(functions + main)),
        ("large.c", &String::from_iter((0..variables).map(|it| format!("char v{it};\n")))),
        ("tests.txt", &String::from_iter((1..=6).map(|it| format!("./app {it}\n")))),
        // The pause lets the first test's run reach the store before the second is asked about.
        ("CTestTestfile.cmake", &format!("add_test(t1 ./app 1)\nadd_test(pause sleep 0.6)\n{others}")),
    ]);
    project.run("$CC -c large.c; $CC a.c large.o -o app");
    project
}

fn edit(project: &Project, function: usize) {
    project.run(&format!("sed -i s/{function}00/{function}01/ a.c; $CC a.c large.o -o app"));
}

/// Edits the functions of three tests in turn, so that the last `test` meets three old builds. Gives its summary.
fn after_three_edits(variables: usize) -> (Project, String) {
    let project = project(variables);
    let mut summary = project.attempt("spectrace test --commands tests.txt").stderr;
    for number in 1..=3 {
        edit(&project, number);
        assert_eq!(project.lines("spectrace select"), [format!("./app {number}")]);
        assert_eq!(project.json("spectrace test --read-only")["ran"], 1);
        assert!(!summary.contains(OLD_BUILD), "{summary}");
        summary = project.attempt("spectrace test").stderr;
    }
    (project, summary)
}

#[test]
fn a_large_programs_third_old_build_is_given_up() {
    let (project, summary) = after_three_edits(30_000);
    assert!(summary.contains(OLD_BUILD), "{summary}");
    assert_eq!(project.json("spectrace test")["ran"], 0);
}

#[test]
fn under_a_runner_it_is_given_up_after_a_test_has_run_on_the_new_build() {
    let project = project(30_000);
    project.run("spectrace test -- ctest");
    let summaries = [3, 2, 1].map(|function| {
        edit(&project, function);
        project.attempt("spectrace test").stderr
    });
    assert_eq!(summaries.each_ref().map(|it| it.contains(OLD_BUILD)), [false, false, true], "{summaries:?}");
    assert!(!project.attempt("spectrace test").stderr.contains(OLD_BUILD));
}

#[test]
fn a_small_programs_builds_are_all_kept() {
    let (_, summary) = after_three_edits(1);
    assert!(summary.contains("chose 1 of 6"), "{summary}");
}
