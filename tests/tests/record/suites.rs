//! Each kind of suite, with its real runner's tools.

use spectrace_exec::runners::{FilterKind, TestList, filters};
use spectrace_model::inputs::Unwatched;
use spectrace_model::{Suite, TestId};

use spectrace_tests::Project;

use crate::recorded::{Recorded, assert_ends, with_app};

fn record(project: &Project, flags: &[&str]) -> String {
    let (status, notes) = project.record(&[], flags);
    assert_eq!(status, 0, "{notes}");
    project.verdicts()
}

fn configure(project: &Project, tests: &str) {
    let start = "cmake_minimum_required(VERSION 3.22)\nproject(sample NONE)\nenable_testing()";
    project.write("CMakeLists.txt", format!("{start}\n{tests}"));
    project.run("cmake -S . -B build");
}

fn list(suite: Suite) -> TestList {
    spectrace_exec::runners::list(&[suite], &Default::default()).unwrap()
}

/// The filter of that kind for the tests whose names end so, quoted for a shell.
fn filter(tests: &TestList, kind: FilterKind, ends: &[&str]) -> String {
    let chosen: Vec<TestId> = tests.keys().filter(|&at| ends.iter().any(|end| tests[at].name.ends_with(end))).collect();
    let filter = filters(tests, &chosen).into_iter().find(|filter| filter.kind == kind).unwrap();
    spectrace_model::quoted(&Vec::from_iter(filter.program.iter().chain(&filter.arguments).map(String::as_str)))
}

/// Tests without a store, and gives the output. The verdicts must be the recorded ones.
fn read_only(project: &Project, flags: &str) -> String {
    let output = project.run(&format!("\"$SPECTRACE\" test --read-only --store absent {flags} 2>/dev/null || true"));
    let failed = output.lines().filter_map(|line| Some(line.strip_prefix("FAILED (")?.split_once("): ")?.1));
    let verdicts = project.verdicts();
    assert_eq!(Vec::from_iter(failed), Vec::from_iter(verdicts.lines().filter_map(|it| it.strip_prefix("failed "))));
    output
}

#[test]
fn ctest_tests_end_as_they_do_under_ctest() {
    let project = with_app();
    project.write("CMakeLists.txt", include_str!("suites/CMakeLists.txt"));
    project.run("cmake -S . -B build");
    let verdicts = record(&project, &["--ctest=build", "--jobs=4"]);
    let with = |verdict| {
        let mut names: Vec<&str> = verdicts.lines().filter_map(|line| line.strip_prefix(verdict)).collect();
        names.sort();
        names
    };
    let failed = project.run("ctest --test-dir build >/dev/null || cut -d: -f2 build/Testing/*/LastTestsFailed.log");
    let mut failed: Vec<&str> = failed.lines().collect();
    failed.sort();
    assert_eq!((with("failed "), with("skipped "), with("passed ").len()), (failed, vec!["skips"], 8));

    let tests = list(Suite::Ctest(project.path("build")));
    let listed = project.run(&format!("ctest --test-dir build -N {}", filter(&tests, FilterKind::Ctest, &["uses"])));
    let mut names: Vec<&str> =
        listed.lines().filter(|line| line.contains('#')).flat_map(|line| line.rsplit(' ').next()).collect();
    names.sort();
    assert_eq!(names, ["cleans", "sets-up", "uses"]);
}

#[test]
fn a_fixtures_server_runs_until_its_clean_up() {
    let project = with_app();
    project.write("start", "../app; sleep 600 >/dev/null 2>&1 & echo $! >../pid");
    project.write("signal", "! grep -q ') Z ' /proc/$(cat ../pid)/stat && kill $1 $(cat ../pid)");
    configure(
        &project,
        "add_test(start sh ../start)\nset_tests_properties(start PROPERTIES FIXTURES_SETUP server)\n\
         add_test(use sh ../signal -0)\nset_tests_properties(use PROPERTIES FIXTURES_REQUIRED server)\n\
         add_test(stop sh ../signal -TERM)\nset_tests_properties(stop PROPERTIES FIXTURES_CLEANUP server)",
    );
    assert_eq!(record(&project, &["--ctest=build"]), "passed start\npassed use\npassed stop\n");
    assert_eq!(project.runs()[0].inputs.unwatched, Some(Unwatched::Outlived));
    assert_ends(&project.pid_in("pid"));
}

#[test]
fn meson_tests_keep_their_properties() {
    let project = with_app();
    project.write("meson.build", include_str!("suites/meson.build"));
    project.run("CC=cc meson setup build");
    let expected = "passed sample:place\npassed sample:should-fail\nfailed sample:hard-error\nskipped sample:skips\n\
                    passed sample:tap-passes\nfailed sample:tap-fails\n";
    assert_eq!(record(&project, &["--meson=build"]), expected);
    let names = filter(&list(Suite::Meson(project.path("build"))), FilterKind::Meson, &["place", "skips"]);
    assert_eq!(project.run(&format!("meson test -C build --no-rebuild --list {names}")).lines().count(), 2);
}

#[test]
fn googletest_cases_are_tests() {
    let project = with_app();
    project.write("unit.cpp", include_str!("suites/gtest.cpp"));
    project.run("\"$SPECTRACE\" c++ unit.cpp -lgtest_main -lgtest -o unit");
    let expected = "passed unit::Plain.Passes\nfailed unit::Plain.Fails\nskipped unit::Plain.Skips\n\
                    failed unit::Plain.NeedsMode\npassed unit::Plain.MayCrash\n\
                    passed unit::Few/Valued.IsOne/0\nfailed unit::Few/Valued.IsOne/1\n";
    assert_eq!(record(&project, &["--gtest=unit"]), expected);

    let with = |variables: &str| {
        let test = format!("add_test(unit {})", project.path("unit").display());
        configure(&project, &format!("{test}\nset_tests_properties(unit PROPERTIES ENVIRONMENT \"{variables}\")"));
        list(Suite::Ctest(project.path("build")))
    };
    let tests = with("MODE=1");
    let expected = expected.replace("failed unit::Plain.NeedsMode", "passed unit::Plain.NeedsMode");
    assert_eq!(record(&project, &["--ctest=build"]), expected);
    let output = project.run(&filter(&tests, FilterKind::Gtest, &["Passes", "IsOne/0"]));
    assert!(output.contains("[  PASSED  ] 2 tests"), "{output}");

    read_only(&project, "--ctest build --junit reports/junit.xml");
    let xml = project.read("reports/junit.xml");
    assert!(
        xml.contains("tests=\"7\"") && xml.contains("failures=\"2\"") && xml.contains("the &lt;evidence&gt;"),
        "{xml}"
    );
    assert_eq!(xml.matches("<skipped").count(), 1);

    with("MODE=1;CRASH=1");
    assert_eq!(record(&project, &[]), expected.replace("passed unit::Plain.MayCrash", "failed unit::Plain.MayCrash"));
}

#[test]
fn catch2_cases_are_tests() {
    let project = with_app();
    project.write("unit.cpp", include_str!("suites/catch2.cpp"));
    project.run("\"$SPECTRACE\" c++ unit.cpp $(pkg-config --silence-errors --libs catch2-with-main) -o unit");
    let expected = "passed unit::adds\nfailed unit::adds, wrongly [sic]\npassed unit::-a \"quoted\" \\ name\n";
    assert_eq!(record(&project, &["--catch2=unit"]), expected);
    assert_eq!(project.record(&[], &["--gtest=unit"]).0, 2);

    let tests = list(Suite::Catch2(project.path("unit")));
    let output = project.run(&filter(&tests, FilterKind::Catch2, &["adds", "name"]));
    assert!(output.contains("2 assertions in 2 test cases"), "{output}");
    assert!(read_only(&project, "--catch2 unit").contains("1 + 1 == 3"));
}

#[test]
fn cargo_tests_are_built_and_doctests_are_recorded() {
    let project = with_app();
    project.write("crate/Cargo.toml", "[package]\nname = 'sample'\nedition = '2024'\n[workspace]");
    project.write("crate/src/lib.rs", include_str!("suites/lib.rs"));
    project.write("crate/tests/outer.rs", "#[test]\nfn fails() { assert_eq!(sample::double(0), 0); }");
    let expected = "failed sample::sample::fails\npassed sample::sample::panics\n\
                    passed sample::sample::runs_as_under_cargo\npassed sample::outer::fails\npassed sample::doctests::src/lib.rs - double\n";
    let flag = "--cargo=--manifest-path crate/Cargo.toml";
    assert_eq!(record(&project, &[flag]), expected);
    assert!(project.runs().iter().all(|run| run.doubt.is_none()));
    assert!(read_only(&project, &format!("'{flag}'")).contains("the evidence"));
}

#[test]
fn a_wrong_suite_is_explained() {
    let project = with_app();
    let cases = [
        ("--ctest=.", "has no CTestTestfile.cmake"),
        ("--meson=absent", "Name the build folder"),
        ("--gtest=app", "app is not a GoogleTest binary"),
        ("--catch2=absent", "cannot read absent"),
        ("--cargo='", "close the quote"),
    ];
    for (flag, message) in cases {
        let (status, notes) = project.record(&[], &[flag]);
        assert!(status == 2 && notes.contains(message), "{flag}: {notes}");
    }
}

#[test]
fn a_ctest_whose_program_was_never_built_is_named() {
    let project = Project::new(&[]);
    configure(&project, "add_test(NAME sums COMMAND nowhere)");
    let output = project.attempt("spectrace record --ctest build");
    assert_eq!(output.status, Some(2));
    assert!(output.stderr.contains("The program of `sums` does not exist"), "{}", output.stderr);
}
