//! The registrations and the assertion lines of doctest and Boost.Test are no change to the other cases.

use spectrace_tests::{Level, Project};

const NUMBERS: &str = "int twice(int value) { return 2 * value; }
int half(int value) { return value / 2; }
int last;
int set(int value) { return last = value; }
";
const DECLARATIONS: &str = "int twice(int), half(int), set(int);\nextern int last;\n";

const DOCTEST: &str = r#"// FIRST
TEST_CASE("twice") {
  REQUIRE(twice(2) == last + 4);
  SUBCASE("zero") { INFO("at " << 0); CAPTURE(last); CHECK(twice(0) == 0); }
}
TEST_CASE("half" * doctest::timeout(99) * doctest::should_fail(false)) {
  CHECK_EQ(half(4), 2); CHECK_NOTHROW(half(1)); CHECK_THROWS_WITH(throw "a", "a"); MESSAGE("done"); WARN_UNARY(true);
}
struct Fixture { int value = 3; };
TEST_CASE_FIXTURE(Fixture, "fixture") { CHECK(twice(value) == 6); }
TEST_SUITE("block" * doctest::expected_failures(0)) {
  TEST_CASE("inner") { CHECK(twice(1) == 2); }
}
TEST_SUITE_BEGIN("failing" * doctest::should_fail());
TEST_CASE("fails") { FAIL("as it should"); }
TEST_SUITE_END();
TEST_CASE_TEMPLATE("typed", T, int, long) { CHECK(sizeof(T) >= 4); }
"#;

const BOOST: &str = r#"namespace utf = boost::unit_test;
// FIRST
BOOST_AUTO_TEST_CASE(doubles) {
  BOOST_TEST_CONTEXT("zero") { BOOST_TEST_INFO("at 0"); BOOST_REQUIRE(twice(0) == last); }
  BOOST_TEST_MESSAGE("done");
}
struct Fixture { int value = 3; };
BOOST_AUTO_TEST_SUITE(s)
BOOST_AUTO_TEST_CASE(halves, *utf::timeout(99)) { BOOST_CHECK_EQUAL(half(4), 2); BOOST_CHECK_NO_THROW(half(1)); }
BOOST_TEST_DECORATOR(*utf::expected_failures(1))
BOOST_FIXTURE_TEST_CASE(fails, Fixture) { BOOST_TEST(twice(value) == 7); }
BOOST_AUTO_TEST_SUITE_END()
"#;

const BOOST_GENERATED: &str = r#"#include <boost/test/data/test_case.hpp>
// FIRST
using Types = std::tuple<int, long>;
BOOST_AUTO_TEST_CASE_TEMPLATE(typed, T, Types) { BOOST_CHECK(sizeof(T) >= 4); }
BOOST_DATA_TEST_CASE(even, boost::unit_test::data::make({2, 4}), n) { BOOST_CHECK(half(n) * 2 == n); }
"#;

const BOOST_HEADER: &str = "#define BOOST_TEST_DYN_LINK\n#include <boost/test/unit_test.hpp>";
const BOOST_MAIN: &str = "namespace boost::unit_test { int unit_test_main(bool (*)(), int, char **); }
int main(int count, char **words) { return boost::unit_test::unit_test_main([] { return true; }, count, words); }";

const COMMENTS: &str = "sed -i '1i // A comment.\\n// Another.' a.cpp";
const SHIFT: &str = "sed -i 's|value / 2|value >> 1|' numbers.cpp";
const LIST: &str = "this test may run more than one case";

/// A program of test files, with one command for each case.
struct Suite {
    project: Project,
    build: String,
}

impl Suite {
    /// The framework's header is precompiled, and its `main` has no probes.
    fn new(level: Level, (header, main, libraries): (&str, &str, &str), source: &str, commands: &str) -> Self {
        let header = format!("{header}\n{DECLARATIONS}");
        let files = [("all.h", &*header), ("main.cc", main), ("numbers.cpp", NUMBERS), ("a.cpp", source)];
        let mut project = Project::new(&files);
        project.use_probes(Some("hit"), level);
        project.write("tests.txt", commands);
        let build = format!(
            "for file in *.cpp; do cmp -s $file $file.built || $CXX $FLAGS -include-pch all.pch -c $file; cp $file $file.built; done
             $CXX *.o {libraries} -o t"
        );
        project.run("clang++-22 -w -c main.cc; $CXX $FLAGS -x c++-header all.h -o all.pch");
        project
            .run(&format!("{build}; spectrace test --commands tests.txt; mkdir tested; cp *.cpp *.built *.o tested"));
        Self { project, build }
    }

    /// Each edit starts from the version that was last tested.
    fn apply(&self, edit: &str) {
        self.project.run(&format!("rm *.cpp *.built *.o; cp tested/* .; {edit}\n{}", self.build));
    }

    /// Records a new version, in which the case passes.
    fn start_from(&self, edit: &str, case: &str) {
        self.apply(edit);
        self.project.attempt("spectrace test");
        self.project.run(&format!("{}; cp *.cpp *.built *.o tested", self.command(case)));
        assert!(!self.project.lines("spectrace select").contains(&self.command(case)));
    }

    fn command(&self, case: &str) -> String {
        self.project.read("tests.txt").lines().find(|line| line.ends_with(&format!("={case}"))).unwrap().into()
    }

    /// The chosen cases with their reasons.
    fn chosen_after(&self, edit: &str) -> Vec<(String, String)> {
        self.apply(edit);
        let case = |test: &str| test.rsplit('=').next().unwrap().trim_matches('\'').to_owned();
        self.project.csv("spectrace select").iter().map(|row| (case(&row["test"]), row["reason"].clone())).collect()
    }

    #[track_caller]
    fn chooses(&self, edit: &str, expected: &[&str]) {
        let chosen = self.chosen_after(edit);
        assert_eq!(chosen.iter().map(|(case, _)| case).collect::<Vec<_>>(), expected, "`{edit}`: {chosen:?}");
    }

    /// A command may run any case, so the list is a reason for each. Every other reason would come first.
    #[track_caller]
    fn only_changes_list(&self, edit: &str) {
        let chosen = self.chosen_after(edit);
        assert_eq!(chosen.len(), self.project.read("tests.txt").lines().count(), "`{edit}`");
        assert!(chosen.iter().all(|(_, reason)| reason.contains(LIST)), "`{edit}`: {chosen:?}");
    }

    /// The edit makes the case fail, and chooses it for more than the list.
    #[track_caller]
    fn breaks(&self, edit: &str, case: &str) -> String {
        let chosen = self.chosen_after(edit);
        assert_ne!(self.project.attempt(&self.command(case)).status, Some(0), "`{edit}`");
        let reason = chosen.iter().find(|(name, reason)| name == case && !reason.contains(LIST));
        reason.unwrap_or_else(|| panic!("`{edit}`: {chosen:?}")).1.clone()
    }
}

fn commands(option: &str, cases: &str) -> String {
    cases.split(' ').map(|case| format!("./t {option}={case}\n")).collect()
}

#[test]
fn doctest() {
    let header = "#include <doctest/doctest.h>";
    let main = format!("#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n{header}\n");
    let commands = commands("--test-case", "twice half fixture inner fails 'typed<int>'");
    let suite = Suite::new(Level::O2, (header, &main, ""), DOCTEST, &commands);
    suite.chooses(COMMENTS, &[]);
    suite.chooses(SHIFT, &["half"]);
    // That renumbers all that follows.
    suite.chooses("sed -i 's/CAPTURE(last);/& INFO(1);/' a.cpp", &["twice"]);
    suite.only_changes_list(
        r#"sed -i '/FIRST/a struct A {}; TEST_CASE_FIXTURE(A, "a" * doctest::skip()) { CHECK(set(1)); }' a.cpp
           sed -i '/FIRST/a TEST_SUITE("b") { TEST_CASE_TEMPLATE("b", T, char) { CHECK(set(1)); } }' a.cpp
           echo 'TEST_SUITE_BEGIN("c"); TEST_CASE("c") { CHECK(set(1)); }' > b.cpp"#,
    );

    let reason = suite.breaks("sed -i 's/should_fail(false)/should_fail(true)/' a.cpp", "half");
    assert_eq!(reason, "runs t: the way in which a test is registered changed (a.cpp:6)");
    suite.breaks("sed -i 's/expected_failures(0)/expected_failures(1)/' a.cpp", "inner");
    suite.breaks("sed -i 's/should_fail()/may_fail(false)/' a.cpp", "fails");
    suite.breaks("sed -i '/SUITE_END/d; /SUITE_BEGIN/a TEST_SUITE_END();' a.cpp", "fails");
    suite.breaks("sed -i 's/value = 3/value = 4/' a.cpp", "fixture");
    suite.breaks(r#"echo 'TEST_CASE("Twice") { FAIL(""); }' > b.cpp"#, "twice");
    suite.breaks(r#"echo 'TEST_CASE("a" * doctest::skip(set(1))) {}' >> a.cpp"#, "twice");

    // doctest takes two subcases with one name and one line for the same, and runs them in one pass.
    let subcases = r#"TEST_CASE("twice") { int n = 0; SUBCASE("a") { n++; } SUBCASE("a") { CHECK(n == 1); } }"#;
    suite.start_from(&format!("echo '{subcases}' > a.cpp"), "twice");
    suite.breaks(r"sed -i 's/n++; }/&\n/' a.cpp", "twice");
}

#[test]
fn boost() {
    let framework = (BOOST_HEADER, BOOST_MAIN, "-lboost_unit_test_framework");
    let suite = Suite::new(Level::O2, framework, BOOST, &commands("--run_test", "doubles s/halves s/fails"));
    suite.chooses(COMMENTS, &[]);
    suite.chooses(SHIFT, &["s/halves"]);
    suite.only_changes_list(
        r#"sed -i '/FIRST/a BOOST_TEST_DECORATOR(*utf::label("a")) BOOST_AUTO_TEST_CASE(a) { set(1); }' a.cpp
           echo 'BOOST_AUTO_TEST_SUITE(s) BOOST_AUTO_TEST_CASE(b) {} BOOST_AUTO_TEST_SUITE_END()' > b.cpp"#,
    );

    suite.breaks("sed -i 's/expected_failures(1)/expected_failures(0)/' a.cpp", "s/fails");
    suite.breaks("sed -i '/DECORATOR/a BOOST_AUTO_TEST_CASE(between) {}' a.cpp", "s/fails");
    let in_new_file = |code: &str| format!("echo 'using namespace boost::unit_test; {code}' > b.cpp");
    let reopened = |set_up: &str| {
        in_new_file(&format!("BOOST_AUTO_TEST_SUITE(s, *fixture(+[] {{ {set_up}; }})) BOOST_AUTO_TEST_SUITE_END()"))
    };
    suite.breaks(&reopened("exit(1)"), "s/halves");
    suite.breaks(&in_new_file("namespace { BOOST_AUTO_TEST_CASE(doubles) {} }"), "s/halves");
    suite.breaks(&in_new_file("BOOST_AUTO_TEST_CASE(b, *timeout(set(9))) {}"), "doubles");
    suite.breaks(&in_new_file(r#"BOOST_AUTO_TEST_CASE(b, *depends_on("nothing")) {}"#), "doubles");

    // The failure that one case expects excuses that of the suite's fixture.
    suite.start_from(&reopened("BOOST_CHECK(false)"), "s/halves");
    suite.breaks("sed -i '/DECORATOR/d; /fails/d' a.cpp", "s/halves");
}

#[test]
fn boost_templates_and_data_sets() {
    let framework = (BOOST_HEADER, BOOST_MAIN, "-lboost_unit_test_framework");
    let suite = Suite::new(Level::O0, framework, BOOST_GENERATED, &commands("--run_test", "'typed<int>' even/_1"));
    suite.only_changes_list(
        "sed -i '/FIRST/a BOOST_DATA_TEST_CASE(a, boost::unit_test::data::xrange(2)) { set(1); }' a.cpp
         sed -i '/^using/a BOOST_AUTO_TEST_CASE_TEMPLATE(b, T, Types) { set(1); }' a.cpp",
    );
    suite.breaks("sed -i 's/{2, 4}/{2, 5}/' a.cpp", "even/_1");
}
