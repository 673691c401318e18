//! A framework's list of tests, and the lines of its assertions, are no change to the other tests.

use spectrace_tests::{Level, Project};

const GOOGLETEST: &str = r#"#include <gmock/gmock.h>
int twice(int value) { return 2 * value; }
int half(int value) { return value / 2; }
// MORE
TEST(Numbers, Twice) { EXPECT_EQ(twice(2), 4); SCOPED_TRACE("trace"); ASSERT_TRUE(twice(0) == 0) << "zero"; }
TEST(Numbers, Half) { EXPECT_EQ(half(4), 2); EXPECT_NO_THROW(half(1)); }
struct Sink { MOCK_METHOD(int, Put, (int)); };
TEST(Numbers, Mock) { Sink sink; ON_CALL(sink, Put).WillByDefault([](int) { return 1; }); EXPECT_CALL(sink, Put(2)); sink.Put(2); }
TEST(Numbers, Dies) { EXPECT_DEATH(abort(), ""); }
struct Fixture : testing::Test { int value = 3; };
TEST_F(Fixture, Twice) { EXPECT_EQ(twice(value), 6); }
struct Even : testing::TestWithParam<int> {};
TEST_P(Even, Halves) { EXPECT_EQ(half(GetParam()) * 2, GetParam()); }
INSTANTIATE_TEST_SUITE_P(Small, Even, testing::Values(2, 4));
template <class T> struct Typed : testing::Test {};
using Types = testing::Types<int, long>;
TYPED_TEST_SUITE(Typed, Types);
TYPED_TEST(Typed, IsWide) { EXPECT_GE(sizeof(TypeParam), 4u); }
template <class T> struct Pattern : testing::Test {};
TYPED_TEST_SUITE_P(Pattern);
TYPED_TEST_P(Pattern, IsZero) { EXPECT_EQ(TypeParam(), 0); }
REGISTER_TYPED_TEST_SUITE_P(Pattern, IsZero);
INSTANTIATE_TYPED_TEST_SUITE_P(Whole, Pattern, Types);
"#;

const CATCH2: &str = r#"#include <catch2/catch.hpp>
int twice(int value) { return 2 * value; }
int half(int value) { return value / 2; }
// MORE
TEST_CASE("twice") { REQUIRE(twice(2) == 4); SECTION("zero") { CHECK(twice(0) == 0); } }
TEST_CASE("half", "[tag]") { CHECK(half(4) == 2); }
struct Fixture { int value = 3; };
TEST_CASE_METHOD(Fixture, "fixture") { CHECK(twice(value) == 6); }
TEMPLATE_TEST_CASE("typed", "[tag]", int, long) { CHECK(sizeof(TestType) >= 4); }
"#;

const CATCH2_METHOD: &str = r#"#include <catch2/catch.hpp>
struct Fixture { void method() { CHECK(true); } };
METHOD_AS_TEST_CASE(Fixture::method, "method", "[tag]")
"#;

const RUST: &str = r#"pub fn twice(value: u32) -> u32 { 2 * value }
pub fn half(value: u32) -> u32 { value / 2 }
#[cfg(test)]
mod tests {
    // MORE
    #[test]
    fn twice() { assert_eq!(super::twice(2), 4); }
    #[test]
    fn half() { assert_eq!(super::half(4), 2); }
    #[test]
    #[should_panic(expected = "bounds")]
    fn panics() { let _ = vec![1][super::twice(1) as usize]; }
}
"#;
const MANIFEST: &str =
    "[package]\nname = \"numbers\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n";

/// Applies each `sed` script in turn, and checks what is chosen before `test` catches up.
fn follow(project: &Project, (file, build, suite): (&str, &str, &str), steps: &[(&str, &[&str])]) {
    project.run(&format!("{build}; spectrace test {suite}"));
    for (script, expected) in steps {
        project.write("edit.sed", script);
        project.run(&format!("sed -i -f edit.sed {file}; {build}"));
        let selected = project.attempt("spectrace select");
        assert_eq!(selected.stdout.lines().collect::<Vec<_>>(), *expected, "after `{script}`: {}", selected.stderr);
        project.run("spectrace test");
    }
}

fn googletest(level: Level) {
    let mut project = Project::new(&[("a.cpp", GOOGLETEST)]);
    project.use_probes(Some("hit"), level);
    let build = "$CXX $FLAGS a.cpp -lgmock -lgtest -lgtest_main -o app";
    let halves =
        ["app::Numbers.Half", "app::Small/Even.Halves/0", "app::Small/Even.Halves/1", "app::Large/Even.Halves/0"];
    let comments = format!("1i {}", "// A comment.\\n".repeat(100));
    let steps: [(&str, &[&str]); 5] = [
        (&comments, &[]),
        (
            "$a INSTANTIATE_TEST_SUITE_P(Large, Even, testing::Values(8), [](auto &) { return \"0\"; });",
            &["app::Large/Even.Halves/0"],
        ),
        ("s|^int twice|TEST(First, InFile) {}\\n&|", &["app::First.InFile"]),
        ("s|// MORE|&\\nTEST(Numbers, Added) { EXPECT_EQ(twice(5), 10); }|", &["app::Numbers.Added"]),
        ("s|value / 2|value >> 1|", &halves),
    ];
    follow(&project, ("a.cpp", build, "--gtest app"), &steps);
    // A new parameter is data that a registration hands to the tests.
    project.run(&format!("sed -i 's/Values(2, 4)/Values(2, 6)/' a.cpp; {build}"));
    assert!(project.lines("spectrace select").contains(&halves[2].to_owned()));
    // The first test of a suite decides which fixture the others must have.
    project.run(&format!("spectrace test; sed -i 's/^struct Fixture/TEST(Fixture, Plain) {{}}\\n&/' a.cpp; {build}"));
    assert!(project.attempt("spectrace test").stdout.contains("FAILED (exit 1): app::Fixture.Twice"));
}

#[test]
fn a_new_file_of_tests_chooses_only_those_unless_it_has_an_initializer_of_its_own() {
    let file = |name: &str| format!("#include <gtest/gtest.h>\nTEST(File, {name}) {{}}\n");
    let project = Project::new(&[("a.cpp", &file("Old")), ("b.cpp", &file("New"))]);
    let link = "$CXX *.o -lgtest -lgtest_main -o app";
    project.run(&format!("$CXX -c a.cpp; {link}; spectrace test --gtest app; $CXX -c b.cpp; {link}"));
    assert_eq!(project.lines("spectrace select"), ["app::File.New"]);
    project.run(&format!("echo 'int seeded = rand();' >> b.cpp; $CXX -c b.cpp; {link}"));
    assert_eq!(project.lines("spectrace select"), ["app::File.Old", "app::File.New"]);
}

/// Builds the GoogleTest files that `order` lists, and checks that a change which fails `app` fails `spectrace test`.
fn fails_after(files: &[(&str, &str)], suite: &str, change: &str) {
    let project = Project::new(files);
    let build =
        "for file in $(cat order); do [ $file.o -nt $file ] || $CXX -include gtest/gtest.h -c $file -o $file.o; done
                 $CXX $(sed 's/[^ ]\\+/&.o/g' order) -lgtest -lgtest_main -o app";
    project.run(&format!("{build}; spectrace test {suite}; {change}; {build}"));
    assert_eq!(project.attempt("./app").status, Some(1));
    assert_eq!(project.attempt("spectrace test").status, Some(1));
}

#[test]
fn the_order_of_cases_counts_for_a_binary_that_runs_whole() {
    let (makes, uses) =
        ("int made; TEST(A, Makes) { made++; }", "extern int made; TEST(A, Uses) { EXPECT_EQ(made, 1); }");
    let files = [("a.cpp", makes), ("b.cpp", uses), ("order", "a.cpp b.cpp"), ("tests.txt", "./app")];
    fails_after(&files, "--commands tests.txt", "echo b.cpp a.cpp > order");
    let both = format!("{makes}\n{uses}\n");
    let files = [("a.cpp", &*both), ("order", "a.cpp"), ("tests.txt", "./app")];
    fails_after(&files, "--commands tests.txt", "tac a.cpp > b.cpp; mv b.cpp a.cpp");
}

#[test]
fn a_new_fixture_of_the_same_name_fails_the_old_tests() {
    let source = "namespace { struct Parser : testing::Test {}; TEST_F(Parser, Old) {} }";
    fails_after(&[("b.C", source), ("order", "b.C")], "--gtest app", "sed s/Old/New/ b.C > a.C; echo a.C b.C > order");
}

#[test]
fn new_parameters_count_for_all_if_the_program_makes_them() {
    let source = "int last; int set(int value) { return last = value; }
        TEST(A, Reads) { EXPECT_EQ(last, 0); }
        struct B : testing::TestWithParam<int> {}; TEST_P(B, Passes) {}
        INSTANTIATE_TEST_SUITE_P(One, B, testing::Values(set(0)));\n";
    let change = "echo 'INSTANTIATE_TEST_SUITE_P(Two, B, testing::Values(set(2)));' >> a.cpp";
    fails_after(&[("a.cpp", source), ("order", "a.cpp")], "--gtest app", change);
    let change = "echo 'INSTANTIATE_TEST_SUITE_P(Two, B, testing::Values(2), [](auto &) { return std::to_string(set(2)); });' >> a.cpp";
    fails_after(&[("a.cpp", source), ("order", "a.cpp")], "--gtest app", change);
}

#[test]
fn disabled_cases_run_if_main_turns_them_on() {
    let source = "TEST(A, Runs) {} TEST(A, DISABLED_Slow) { EXPECT_EQ(1, 1); }
        int main(int count, char **words) {
          GTEST_FLAG_SET(brief, true);
          testing::InitGoogleTest(&count, words);
          GTEST_FLAG_SET(also_run_disabled_tests, true);
          return RUN_ALL_TESTS();
        }";
    fails_after(&[("a.cpp", source), ("order", "a.cpp")], "--gtest app", "sed -i 's/1, 1/1, 2/' a.cpp");
}

#[test]
fn a_case_that_starts_a_test_binary_depends_on_its_list() {
    let starts = |command: &str| format!("TEST(A, Starts) {{ EXPECT_EQ(system(\"{command}\"), 0); }}\n");
    let (itself, other) = (starts("./app --gtest_filter=B.* --gtest_also_run_disabled_tests"), starts("./other"));
    let change = "echo 'TEST(B, DISABLED_Fails) { FAIL(); }' >> a.cpp";
    fails_after(&[("a.cpp", &itself), ("order", "a.cpp")], "--gtest app", change);

    let project = Project::new(&[("a.cpp", &other), ("b.cpp", "TEST(B, Passes) {}\n")]);
    let [app, other] = ["a.cpp -o app", "b.cpp -o other"]
        .map(|files| format!("$CXX -include gtest/gtest.h {files} -lgtest -lgtest_main"));
    project.run(&format!("{app}; {other}; spectrace test --gtest app; echo 'TEST(A, Added) {{}}' >> a.cpp; {app}"));
    assert_eq!(project.lines("spectrace select"), ["app::A.Added"]);
    project.run(&format!("echo 'TEST(B, Added) {{}}' >> b.cpp; {other}"));
    assert_eq!(project.lines("spectrace select"), ["app::A.Starts", "app::A.Added"]);
}

#[test]
fn googletest_unoptimized() {
    googletest(Level::O0);
}

#[test]
fn googletest_optimized() {
    googletest(Level::O2);
}

#[test]
fn catch2() {
    let project =
        Project::new(&[("a.cpp", CATCH2), ("main.cpp", "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")]);
    project.run("$CXX -c main.cpp");
    let steps: [(&str, &[&str]); 3] = [
        ("1i // A comment.", &[]),
        ("s|// MORE|&\\nTEST_CASE(\"added\") { CHECK(twice(5) == 10); }|", &["app::added"]),
        ("s|value / 2|value >> 1|", &["app::half"]),
    ];
    follow(&project, ("a.cpp", "$CXX a.cpp main.o -o app", "--catch2 app"), &steps);

    project.write("b.cpp", CATCH2_METHOD);
    let build = "$CXX b.cpp main.o -o app";
    follow(&project, ("b.cpp", build, "--catch2 app"), &[("1i // A comment.", &[])]);
    project.run(&format!("sed -i 's/\\[tag/[!shouldfail/' b.cpp; {build}"));
    assert_eq!(project.attempt("spectrace test").status, Some(1));
}

#[test]
fn a_rust_test_without_a_harness_is_compared_by_its_model() {
    let manifest = format!("{MANIFEST}[[test]]\nname = \"own\"\nharness = false\n");
    let source = "fn main() { assert_eq!(numbers::twice(2), 4); }\n";
    let project = Project::new(&[("src/lib.rs", RUST), ("tests/own.rs", source), ("Cargo.toml", &manifest)]);
    let steps: [(&str, &[&str]); 2] = [("1i // A comment.", &[]), ("s/(2), 4/(3), 6/", &["numbers::own"])];
    follow(&project, ("tests/own.rs", ":", "--cargo='--test own'"), &steps);
}

#[test]
fn a_lone_rust_test_is_registered_like_any_other() {
    let source = "#[test]\n#[should_panic(expected = \"one\")]\nfn panics() { panic!(\"one\") }\n";
    let project = Project::new(&[("src/lib.rs", source), ("Cargo.toml", MANIFEST)]);
    let steps: [(&str, &[&str]); 2] =
        [("$a #[test] fn added() {}", &["numbers::numbers::added"]), ("/fn added/d", &[])];
    follow(&project, ("src/lib.rs", ":", "--cargo"), &steps);
    project.run("sed -i '2s/one/two/' src/lib.rs");
    assert_eq!(project.attempt("spectrace test").status, Some(1));
}

#[test]
fn libtest() {
    for suite in ["--cargo", "--cargo=--release"] {
        let project = Project::new(&[("src/lib.rs", RUST), ("Cargo.toml", MANIFEST)]);
        let steps: [(&str, &[&str]); 3] = [
            // The panic prints its line.
            ("1i // A comment.", &["numbers::numbers::tests::panics"]),
            (
                "s|// MORE|&\\n#[test]\\nfn added() { assert!(super::twice(5) == 10); }|",
                &["numbers::numbers::tests::added", "numbers::numbers::tests::panics"],
            ),
            ("s|value / 2|value >> 1|", &["numbers::numbers::tests::half"]),
        ];
        follow(&project, ("src/lib.rs", ":", suite), &steps);
        project.run("sed -i s/bounds/other/ src/lib.rs");
        assert!(project.run("spectrace select").contains("tests::panics"));
    }
}

#[test]
fn cases_that_need_each_other_can_stay_whole() {
    let source =
        "#include <gtest/gtest.h>\nint made;\nTEST(A, Makes) { made++; }\nTEST(A, Uses) { EXPECT_EQ(made, 1); }";
    let listing = "add_test(chain ./app)\nadd_test(makes ./app --gtest_filter=*Makes)";
    let project = Project::new(&[("a.cpp", source), ("CTestTestfile.cmake", listing)]);
    project.run("$CXX $FLAGS a.cpp -lgtest -lgtest_main -o app");
    assert_eq!(project.attempt("spectrace test --ctest .").status, Some(1));
    project.write("spectrace.toml", "whole = 'ch*'");
    project.run("spectrace test");
    assert_eq!(project.lines("spectrace select --technique all")[0], "chain");
    assert_eq!(project.run("spectrace select"), "");
}
