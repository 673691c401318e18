//! `test` keeps down the number of old builds that it has to compare.

use spectrace_tests::Project;

const OLD_BUILD: &str = "is unaffected, but quicker to run than to compare with its old build";

/// Edits the functions of three tests in turn, so that the last `test` meets three old builds. Gives its summary.
fn after_three_edits(variables: usize) -> (Project, String) {
    let functions = String::from_iter((1..=6).map(|it| format!("int f{it}(void) {{ return {it}00; }}\n")));
    let main = "int (*all[])(void) = {f1, f2, f3, f4, f5, f6};\n\
                int main(int argc, char **argv) { return !all[argv[1][0] - '1'](); }";
    let project = Project::new(&[
        ("a.c", &(functions + main)),
        ("large.c", &String::from_iter((0..variables).map(|it| format!("char v{it};\n")))),
        ("tests.txt", &String::from_iter((1..=6).map(|it| format!("./app {it}\n")))),
    ]);
    project.run("$CC -c large.c; $CC a.c large.o -o app; spectrace test --commands tests.txt");
    let mut summary = String::new();
    for number in 1..=3 {
        project.run(&format!("sed -i s/{number}00/{number}01/ a.c; $CC a.c large.o -o app"));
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
fn a_small_programs_builds_are_all_kept() {
    let (_, summary) = after_three_edits(1);
    assert!(summary.contains("chose 1 of 6"), "{summary}");
}
