//! What `diff` and `spectra` say of runs that they cannot show in full.

use spectrace_tests::{Level, Project};

const PROGRAM: &str = "volatile int sum, *volatile nowhere;
int main(void) {
  for (int i = 0; i < 3; i++) sum++;
  if (sum > 100)
    *nowhere = 1;
}
";

fn recorded() -> Project {
    let mut project = Project::new(&[("a.c", PROGRAM), ("tests.txt", "./one\n./other\n")]);
    project.use_probes(Some("trace"), Level::O0);
    project.run("$CC a.c -o one && cp one other && spectrace record --commands tests.txt --as old");
    project
}

#[test]
fn a_crash_makes_a_difference_approximate() {
    let project = recorded();
    project.run("sed -i 's/> 100/< 100/' a.c && $CC a.c -o one && spectrace record --as new");
    let output = project.attempt("spectrace diff old new");
    assert!(output.stdout.starts_with("./one (cut off, so approximate)\n"), "{output:?}");
    assert!(output.stdout.ends_with("at or after a.c:3, in main, where the new run's trace ends\n"), "{output:?}");
    assert!(output.stderr.contains("1 test cut off"), "{output:?}");
    let rows = project.json("spectrace diff old new");
    assert_eq!([&rows[0]["recording"], &rows[1]["recording"]], ["approximate", "exact"]);
}

#[test]
fn a_test_that_lost_its_probes_is_counted() {
    let project = recorded();
    project.run("$PLAIN_CC a.c -o other && spectrace record --as new");
    assert!(project.attempt("spectrace diff old new").stderr.contains("1 test with no probes"));
    assert_eq!(project.json("spectrace diff old new")[1]["recording"], "none");
}

#[test]
fn a_test_with_weaker_probes_is_left_out_by_name() {
    let project = recorded();
    project.run("SPECTRACE_PROBES=hit $CC a.c -o other && spectrace record");
    assert_eq!(project.json("spectrace spectra --kind cps").as_array().unwrap().len(), 1);
    assert!(project.attempt("spectrace spectra --kind cps").stderr.contains("left out 1 test, such as `./other`"));
}
