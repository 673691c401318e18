//! The cases of each framework's binary, behind a runner.

use spectrace_tests::Project;

use crate::{Tested, expect, test, test_after};

const NUMBERS: &str = "int one() { return 1; }\nint two() { return 2; }\n";
const DECLARATIONS: &str = "int one(); int two();\n";

/// `source` has the cases `first` and `second`, which call `one` and `two`.
fn chosen_one_by_one(source: &str, (main, libraries): (&str, &str), [first, second]: [&str; 2]) {
    let source = format!("{DECLARATIONS}{source}");
    let files =
        [("a.cpp", &*source), ("main.cpp", main), ("n.cpp", NUMBERS), ("CTestTestfile.cmake", "add_test(unit ./t)")];
    let project = Project::new(&files);
    let build = |file: &str| format!("$CXX -w -c {file}; $CXX *.o {libraries} -o t");
    project.run(&format!("clang++-22 -w -c main.cpp; {}", build("a.cpp n.cpp")));
    expect(test(&project, "-- ctest"), &format!("{first},{second}"), "");
    expect(test_after(&project, &format!("sed -i '1i // A comment.' a.cpp; {}", build("a.cpp")), ""), "", "");
    let second = &format!("{second},");
    expect(test_after(&project, &format!("sed -i s/2/3/ n.cpp; {}", build("n.cpp")), ""), second, second);
    expect(test(&project, "--whole unit"), "unit", "unit");
}

#[test]
fn doctest() {
    let source = "#include <doctest/doctest.h>\nTEST_CASE(\"a \\\\b\") { CHECK(one() == 1); }
        TEST_CASE(\"c\") { CHECK(two() == 2); }\nTEST_CASE(\"off\" * doctest::skip()) { CHECK(false); }";
    let main = "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>";
    chosen_one_by_one(source, (main, ""), ["unit::a \\b", "unit::c"]);
}

#[test]
fn boost() {
    let source = "#define BOOST_TEST_DYN_LINK\n#include <boost/test/unit_test.hpp>\nBOOST_AUTO_TEST_CASE(a) { BOOST_TEST(one() == 1); }
        BOOST_AUTO_TEST_SUITE(s)\nBOOST_AUTO_TEST_CASE(b) { BOOST_TEST(two() == 2); }
        BOOST_AUTO_TEST_CASE(off, *boost::unit_test::disabled()) { BOOST_TEST(false); }\nBOOST_AUTO_TEST_SUITE_END()";
    let main = "#define BOOST_TEST_DYN_LINK\n#define BOOST_TEST_MODULE m\n#include <boost/test/unit_test.hpp>";
    chosen_one_by_one(source, (main, "-lboost_unit_test_framework"), ["unit::a", "unit::s/b"]);
}

fn googletest(source: &str, list: &str) -> Project {
    let project = Project::new(&[("a.cpp", source), ("CTestTestfile.cmake", list)]);
    project.run(BUILD);
    project
}

const BUILD: &str = "$CXX -include gtest/gtest.h a.cpp -lgtest -lgtest_main -o t";

#[test]
fn a_long_binary_runs_whole_only_for_a_failed_case_that_is_new() {
    let source = r#"TEST(A, Long) { system("echo >> started; sleep 3"); }
        TEST(A, Old) { EXPECT_EQ(1, 1); }
        "#;
    let project = googletest(source, "add_test(unit ./t)");
    expect(test(&project, "--ignore started -- ctest"), "unit::A.Long unit::A.Old", "");
    let after = |edit: &str| test_after(&project, &format!("{edit}; {BUILD}"), "--ignore started");
    let Tested { log, .. } = expect(after("sed -i 's/(1, 1)/(1, 2)/' a.cpp"), "unit::A.Old", "unit::A.Old");
    assert!(log.contains("it ran without its siblings. If it needs them, add `whole"), "{log}");
    assert_eq!(project.read("started"), "\n");
    let both = "unit::A.Old unit::A.New";
    expect(after("echo 'TEST(A, New) { FAIL(); }' >> a.cpp"), both, both);
    assert_eq!(project.read("started"), "\n\n");
}

#[test]
fn a_case_that_needs_its_siblings_fails_and_is_told_so() {
    let source =
        "int made; TEST(A, Makes) { made++; } TEST(A, Uses) { EXPECT_EQ(made, 1); } TEST(A, Fails) { FAIL(); }";
    let project = googletest(source, "add_test(unit ./t)");
    for flags in ["--read-only", "--junit report.xml"] {
        let Tested { log, .. } = expect(
            test(&project, &format!("{flags} -- ctest")),
            "unit::A.Makes unit::A.Uses unit::A.Fails",
            "unit::A.Uses unit::A.Fails",
        );
        let (uses, fails) = log.split_once("FAILED (exit 1): unit::A.Fails").unwrap();
        assert!(
            uses.contains(r#"passes beside its siblings, in one process. If it needs them, add `whole = ["unit"]`"#),
            "{log}"
        );
        assert!(!fails.contains("siblings"), "{log}");
    }
    let report = project.read("report.xml");
    assert!(
        report.contains(r#"<testsuite name="unit""#) && report.contains(r#"name="unit::A.Uses" classname="A""#),
        "{report}"
    );
}

#[test]
fn shadow_shows_state_that_leaks_between_cases() {
    let project = googletest(
        "int level; TEST(A, Sets) { level++; } TEST(A, Reads) { EXPECT_EQ(level, 0); }",
        "add_test(unit ./t)",
    );
    for (suite, name) in [("-- ctest", "unit"), ("--gtest t", "t")] {
        assert_eq!(test(&project, suite).status, 0);
        let output = project.attempt(&format!("spectrace test --shadow {suite}"));
        assert!(output.status == Some(1) && output.stdout.contains(&format!("MISSED: {name} failed")), "{output:?}");
    }
}

#[test]
fn an_entry_for_one_case_is_not_chosen_for_a_new_one_unless_it_names_that() {
    let list = "add_test(old ./t --gtest_filter=A.Old)\nadd_test(new ./t --gtest_filter=A.New)";
    let project = googletest("TEST(A, Old) { if (getenv(\"ABSENT\")) FAIL(); }\n", list);
    expect(test(&project, "-- ctest"), "old new", "");
    expect(test_after(&project, &format!("echo 'TEST(A, New) {{ FAIL(); }}' >> a.cpp; {BUILD}"), ""), "new", "new");
}

#[test]
fn output_that_fails_an_entry_keeps_its_cases_chosen() {
    let source = "TEST(A, Leaks) { puts(\"leak\"); } TEST(A, Needs) { EXPECT_EQ(access(\"made\", F_OK), 0); }";
    let project =
        googletest(source, "add_test(unit ./t)\nset_tests_properties(unit PROPERTIES FAIL_REGULAR_EXPRESSION leak)");
    let both = "unit::A.Leaks unit::A.Needs";
    expect(test(&project, "-- ctest"), both, "unit::A.Needs");
    expect(test_after(&project, "touch made", ""), both, both);
}

#[test]
fn a_binary_that_splitting_makes_too_slow_runs_whole_for_the_rest() {
    let source = "struct A : testing::TestWithParam<int> { static void SetUpTestSuite() { usleep(500000); } };
        TEST_P(A, Case) { if (GetParam() == 0 && access(\"hangs\", F_OK) == 0) pause(); }
        INSTANTIATE_TEST_SUITE_P(All, A, testing::Range(0, 9));";
    let project = googletest(source, "add_test(unit ./t)\nset_tests_properties(unit PROPERTIES TIMEOUT 4)");
    let tested = test(&project, "-- ctest");
    assert!(tested.status == 0 && tested.ran.len() == 9 && tested.log.contains("now runs whole"), "{tested:?}");
    expect(test(&project, ""), "", "");
    assert_eq!(test_after(&project, "touch hangs", "").failed, ["unit::All/A.Case/0"]);
}

#[test]
fn a_binary_that_writes_the_users_report_stays_whole() {
    let project =
        googletest("TEST(A, Fails) { FAIL(); } TEST(A, Passes) {}", "add_test(unit ./t --gtest_output=xml:out.xml)");
    expect(test(&project, "-- ctest"), "unit", "unit");
    assert!(project.read("out.xml").contains(r#"tests="2" failures="1""#));
}

#[test]
fn the_other_cases_still_run_when_one_takes_its_launcher_with_it() {
    // Only a copy of the launcher is killed, since the runner would end the test with the first.
    let source = "#include <csignal>\n#include <cstdlib>\n#include <gtest/gtest.h>\n#include <unistd.h>
        struct A : testing::TestWithParam<int> {};
        TEST_P(A, Runs) {
          std::string grandparent = \"$(cut -d' ' -f4 /proc/\" + std::to_string(getppid()) + \"/stat)\";
          if (system((\"grep -q ctest /proc/\" + grandparent + \"/comm\").c_str())) kill(getppid(), SIGKILL);
          else system(\"until grep -q TIME log; do sleep 0.05; done\");
        }
        INSTANTIATE_TEST_SUITE_P(All, A, testing::Range(0, 5));";
    let project = Project::new(&[("a.cpp", source), ("CTestTestfile.cmake", "add_test(unit ./t)")]);
    project.run("$CXX -w a.cpp -lgtest -lgtest_main -o t");
    project.attempt("spectrace record -j2 --timeout 60 -- ctest 2> log");
    let log = project.read("log");
    let first_pass = log.split("note:").next().unwrap();
    assert_eq!((first_pass.matches("PASS [").count(), first_pass.matches("TIME [").count()), (4, 1), "{log}");
}

#[test]
fn forked_cases_fail_and_time_out_under_their_runner() {
    let passing = String::from_iter((0..6).map(|number| format!("TEST(A, Passes{number}) {{}}\n")));
    // A fork server has the test's own program, where a launcher has another.
    let source = format!(
        "#include <filesystem>\n{passing}TEST(A, IsForked) {{
           auto parent = \"/proc/\" + std::to_string(getppid()) + \"/exe\";
           EXPECT_TRUE(std::filesystem::equivalent(parent, \"/proc/self/exe\")); }}
         TEST(A, Last) {{ if (!access(\"hang\", F_OK)) pause(); FAIL(); }}"
    );
    let project = googletest(&source, "add_test(unit ./t)\nset_tests_properties(unit PROPERTIES TIMEOUT 3)");
    assert_eq!(test_after(&project, "sleep 0.05", "-- ctest").failed, ["unit::A.Last"]);
    let Tested { status, failed, log, .. } = test_after(&project, "touch hang; rm -r .spectrace", "-- ctest");
    assert!(status == 1 && failed == ["unit::A.Last"] && log.contains("TIME ["), "{log}");
}
