//! `spectrace test` fails whenever the plain run does.

use spectrace_tests::Project;

use crate::recorded::{Recorded, with_app};

/// With `MODE=quiet` it has no printer, and with `MODE=garbled` its first suite is listed under a wrong name.
const GOOGLETEST: &str = r#"#include <gtest/gtest.h>
static bool is(const char *variable, std::string value) { return getenv(variable) && getenv(variable) == value; }
static int ran;
TEST(Plain, First) { ran++; EXPECT_FALSE(is("FAILS", "first")); }
TEST(Plain, Second) { ran++; EXPECT_FALSE(is("FAILS", "second")); }
TEST(Plain, DISABLED_Third) { FAIL(); }
template <class T> struct Typed : testing::Test {};
struct Names {
  template <class T> static std::string GetName(int at) { return std::vector{"a::b", "a-b", "a*", "?"}[at]; }
};
using Types = testing::Types<char, short, int, long>;
TYPED_TEST_SUITE(Typed, Types, Names);
TYPED_TEST(Typed, Case) { EXPECT_FALSE(is("FAILS", std::to_string(sizeof(TypeParam)))); }
int main(int count, char **words) {
  testing::InitGoogleTest(&count, words);
  auto &listeners = testing::UnitTest::GetInstance()->listeners();
  if (is("MODE", "quiet")) delete listeners.Release(listeners.default_result_printer());
  if (is("MODE", "garbled")) printf("starting");
  int status = RUN_ALL_TESTS();
  if (ran > 1 && is("FAILS", "crash")) abort();
  return status || (ran > 1 && is("FAILS", "together"));
}"#;

fn status(project: &Project, command: &str) -> u8 {
    project.run(&format!("{command} >log 2>&1 && echo 0 || echo $?")).trim().parse().unwrap()
}

#[test]
fn a_failure_stands_whatever_a_second_run_gives() {
    let project = with_app();
    // It fails, passes and fails again.
    project.write("tests.txt", "./app; echo >>runs; test $(($(wc -l <runs) % 2)) = 0");
    assert_eq!(status(&project, "\"$SPECTRACE\" test --commands tests.txt --junit junit.xml"), 1);
    assert!(project.read("log").contains("Use --retries") && project.read("junit.xml").contains("<failure"));
    assert!(project.verdicts().starts_with("failed"));
    assert_eq!(status(&project, "rm runs; \"$SPECTRACE\" test --retries 1"), 0);
}

#[test]
fn a_program_that_the_loader_refuses_is_a_failed_test() {
    let project = with_app();
    project.write("tests.txt", "./main");
    project.run(
        "echo 'int gone;' | clang-22 -shared -xc - -o libgone.so
         echo 'extern int gone; int main(void) { return gone; }' >main.c
         \"$SPECTRACE\" cc main.c -L. -lgone -o main",
    );
    assert_eq!(status(&project, "\"$SPECTRACE\" test --commands tests.txt"), 1, "{}", project.read("log"));
}

#[test]
fn a_rust_case_that_ends_its_process_early_takes_the_whole_binarys_verdict() {
    let project = with_app();
    project.write("Cargo.toml", "[package]\nname = 'sample'\nedition = '2024'\n[lib]\ndoctest = false\n[workspace]");
    let status = "if std::env::args().len() > 1 { 0 } else { 3 }";
    project.write("src/lib.rs", format!("#[test]\nfn leaves() {{ std::process::exit({status}) }}"));
    assert_eq!(self::status(&project, "\"$SPECTRACE\" test --cargo"), 1);
    assert!(project.read("log").contains("FAILED (exit 3)"), "{}", project.read("log"));
}

#[test]
fn googletest_verdicts_are_the_binarys_own() {
    let project = with_app();
    project.write("unit.cpp", GOOGLETEST);
    project.write("CTestTestfile.cmake", "add_test(unit ./unit)");
    project.write("flags", "--gtest_also_run_disabled_tests");
    project.run("\"$SPECTRACE\" c++ -std=c++17 unit.cpp -lgtest -o unit");
    let settings = [
        ("", 0),
        ("FAILS=1", 1),
        ("FAILS=2", 1),
        ("FAILS=4", 1),
        ("FAILS=8", 1),
        ("MODE=quiet", 0),
        ("MODE=quiet FAILS=second", 1),
        ("MODE=garbled", 0),
        ("MODE=garbled FAILS=first", 1),
        ("GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1 FAILS=second", 1),
        ("GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1 FAILS=first", 0),
        ("GTEST_FILTER=-*.First FAILS=first", 0),
        ("GTEST_ALSO_RUN_DISABLED_TESTS=1", 1),
        ("GTEST_REPEAT=0 FAILS=first", 0),
        ("GTEST_REPEAT=2 GTEST_BRIEF=1 GTEST_COLOR=yes FAILS=first", 1),
    ];
    for (variables, expected) in settings {
        assert_eq!(status(&project, &format!("{variables} ./unit")), expected, "{variables}");
        for flags in ["--gtest unit", "--ctest . --read-only"] {
            let found = status(&project, &format!("rm -rf .spectrace; {variables} \"$SPECTRACE\" test {flags}"));
            assert_eq!(found, expected, "{variables} {flags}: {}", project.read("log"));
        }
    }
    project.write("CTestTestfile.cmake", "add_test(unit ./unit --gtest_flagfile=flags)");
    assert_eq!(["ctest", "\"$SPECTRACE\" test --ctest ."].map(|command| status(&project, command)), [8, 1]);

    // Each name runs its own case, and so only that case fails.
    project.run("FAILS=1 \"$SPECTRACE\" record --gtest unit");
    assert_eq!(project.verdicts().matches("failed").collect::<String>(), "failed", "{}", project.verdicts());

    let filters = project.run("GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1 \"$SPECTRACE\" select --filters");
    assert!(filters.starts_with("gtest\t") && filters.contains("--gtest_filter=*"), "{filters}");

    // Only the binary as a whole shows a failure that no case has alone.
    for variables in ["FAILS=together", "FAILS=crash"] {
        let test = format!("rm -rf .spectrace; {variables} \"$SPECTRACE\" test --gtest unit --read-only");
        assert_eq!(status(&project, &format!("{test} --shadow")), 1, "{variables}");
        assert!(project.read("log").contains("each case passes alone"), "{}", project.read("log"));
        assert_eq!(status(&project, &format!("{test} --whole unit")), 1, "{variables}");
    }
}

#[test]
fn catch2_verdicts_are_the_binarys_own() {
    let project = with_app();
    let start = include_str!("suites/catch2.cpp").split("TEST_CASE").next().unwrap();
    let names = ["a*", "*b?", "~c: d", " padded ", "-e", "exclude:f"];
    let case = |(at, name)| format!("TEST_CASE(\"{name}\") {{ CHECK(atoi(getenv(\"FAILS\")) != {at}); }}\n");
    let cases: Vec<String> = names.iter().enumerate().map(case).collect();
    project.write("main.cpp", start);
    let start = start.replace("#define CATCH_CONFIG_MAIN\n", "");
    project.run("clang++-22 -c main.cpp");
    // The last name keeps its binary whole, so that one comes second.
    for (len, failing) in [(5, 0..5), (6, 5..6)] {
        project.write("unit.cpp", format!("{start}{}", cases[..len].concat()));
        project
            .run("\"$SPECTRACE\" c++ unit.cpp main.o $(pkg-config --silence-errors --libs catch2-with-main) -o unit");
        for at in failing.chain([9]) {
            let found = status(&project, &format!("FAILS={at} \"$SPECTRACE\" test --catch2 unit"));
            assert_eq!(found, u8::from(at < len), "{at}: {}", project.read("log"));
        }
    }
}
