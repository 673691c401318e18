//! spectrace behind each of the runners that it knows.

mod cargo;
mod cases;
mod commands;
mod conformance;
mod ctest;
mod doctests;
mod others;

use spectrace_tests::Project;

/// A program whose first argument says what to do. Each part is a function, so that an edit can reach just one.
const PROGRAM: &str = include_str!("fixtures/t.c");
const MANIFEST: &str = "[package]\nname = 'p'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n";

/// What `spectrace test` did.
#[derive(Debug)]
struct Tested {
    status: i32,
    failed: Vec<String>,
    flaky: Vec<String>,
    /// The names that its log shows, sorted and without repeats.
    ran: Vec<String>,
    log: String,
}

#[track_caller]
fn test(project: &Project, arguments: &str) -> Tested {
    test_after(project, ":", arguments)
}

/// `start` is a shell command that goes first.
#[track_caller]
fn test_after(project: &Project, start: &str, arguments: &str) -> Tested {
    let output = project.attempt(&format!("{start}; spectrace test --format json {arguments}"));
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let names = |key: &str| sorted(report[key].as_array().unwrap().iter().map(|name| name.as_str().unwrap()));
    let is_result =
        |line: &&str| ["PASS [", "FAIL [", "SKIP [", "DONE [", "TIME ["].iter().any(|it| line.starts_with(it));
    let ran = sorted(output.stderr.lines().filter(is_result).filter_map(|line| Some(line.split_once(" s] ")?.1)));
    Tested { status: output.status.unwrap(), failed: names("failed"), flaky: names("flaky"), ran, log: output.stderr }
}

fn sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    std::collections::BTreeSet::from_iter(names).into_iter().map(String::from).collect()
}

/// Checks which tests ran and which of them failed. Each list has a blank or a comma between two names.
#[track_caller]
fn expect(tested: Tested, ran: &str, failed: &str) -> Tested {
    let list =
        |names: &str| sorted(names.split(if names.contains(',') { "," } else { " " }).filter(|it| !it.is_empty()));
    assert_eq!((&tested.ran, &tested.failed), (&list(ran), &list(failed)), "{}", tested.log);
    assert_eq!(tested.status, i32::from(!failed.is_empty()), "{}", tested.log);
    tested
}

/// A folder that CTest can test, with `t` built and these lines as its list.
fn ctest_project(lines: &str) -> Project {
    let project = Project::new(&[("t.c", PROGRAM), ("CTestTestfile.cmake", lines)]);
    project.run("$CC t.c -o t");
    project
}
