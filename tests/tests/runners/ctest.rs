//! What is particular to CTest.

use crate::{ctest_project, expect, test, test_after};

const FIXTURE: &str = "add_test(cleans ./t removes)\nadd_test(uses ./t needs)\nadd_test(sets-up ./t makes)
    add_test(passes ./t passes)
    set_tests_properties(cleans PROPERTIES FIXTURES_CLEANUP f)
    set_tests_properties(uses PROPERTIES FIXTURES_REQUIRED f)
    set_tests_properties(sets-up PROPERTIES FIXTURES_SETUP f)\n";

#[test]
fn words_reach_a_test_as_they_are() {
    let project = ctest_project(
        r#"add_test("a b;c" sh -c "./t passes; printf '<%s>' \"$@\" > words" sh "x;y" "" "[" "\\" "\${z}")"#,
    );
    expect(test(&project, "-- ctest"), "a b;c,", "");
    assert_eq!(project.read("words"), r"<x;y><><[><\><${z}>");
}

#[test]
fn a_chosen_test_brings_its_fixture_and_no_other_does() {
    let project = ctest_project(&format!(
        "{FIXTURE}add_test(other ./t other)\nset_tests_properties(other PROPERTIES FIXTURES_REQUIRED f)"
    ));
    expect(test(&project, "--ignore made -- ctest"), "cleans uses sets-up passes other", "");
    expect(test(&project, "--ignore made"), "", "");
    project.run("sed -i '/int other/s/0/0 * getpid()/' t.c; $CC t.c -o t");
    expect(test(&project, "--ignore made"), "sets-up other cleans", "");
}

#[test]
fn a_test_that_an_earlier_one_affects_is_chosen_then_and_still_gets_its_fixture() {
    let first = "add_test(first sh -c \"./t passes; cp original copy\")\n";
    let late = "add_test(late sh -c \"./t needs && grep -q old copy\")\nset_tests_properties(late PROPERTIES FIXTURES_REQUIRED f)";
    let project = ctest_project(&format!("{first}{FIXTURE}{late}"));
    project.run("echo old | tee original > copy");
    expect(test(&project, "--ignore made -- ctest"), "first cleans uses sets-up passes late", "");
    let tested = test_after(&project, "echo old and new > original", "--ignore made");
    expect(tested, "first sets-up late cleans", "");
    expect(test_after(&project, "echo new > original", "--ignore made"), "first sets-up late cleans", "late");
}

#[test]
fn custom_commands_and_presets_stay_ctests_own() {
    let project =
        ctest_project("add_test(uses grep -q a copy)\nadd_test(passes ./t passes)\nadd_test(other ./t other)");
    project.write("CTestCustom.cmake", "set(CTEST_CUSTOM_PRE_TEST \"cp original copy\")");
    let presets = r#"{"version": 3, "configurePresets": [{"name": "c", "binaryDir": "${sourceDir}", "generator": "Ninja"}],
        "testPresets": [{"name": "ci", "configurePreset": "c", "filter": {"exclude": {"name": "other"}}}]}"#;
    project.write("CMakePresets.json", presets);
    expect(test_after(&project, "echo a > original", "-- ctest --preset ci"), "uses passes", "");
    expect(test_after(&project, "echo b > original", ""), "uses", "uses");
}

#[test]
fn a_failure_is_its_own_tests_though_ctest_does_not_count_those_that_it_leaves_out() {
    let list = "add_test(slow ./t passes)\nadd_test(before ./t passes)\nadd_test(fails ./t passes)
        add_test(after ./t other)\nadd_test(unstarted ./t passes)
        set_tests_properties(slow PROPERTIES LABELS long)
        set_tests_properties(fails PROPERTIES PASS_REGULAR_EXPRESSION never)
        set_tests_properties(unstarted PROPERTIES REQUIRED_FILES absent)";
    let ignore = "echo 'set(CTEST_CUSTOM_TESTS_IGNORE slow)' > CTestCustom.cmake";
    for (start, filter) in [(":", "-E slow"), (":", "-LE long"), (":", "-E slow -I 1,4"), (ignore, "")] {
        let (project, failed) = (ctest_project(list), "fails unstarted");
        expect(test_after(&project, start, &format!("-- ctest {filter}")), "before fails after unstarted", failed);
        expect(test(&project, ""), failed, failed);
    }
}

#[test]
fn of_tests_with_one_name_only_the_one_that_failed_is_blamed_under_a_filter() {
    let project = ctest_project("add_test(other ./t other)\nsubdirs(a b)");
    project.write("a/CTestTestfile.cmake", "add_test(t ../t passes)");
    project.write("b/CTestTestfile.cmake", "add_test(t sh -c \"../t passes; false\")");
    for filter in ["-R ^t", "-I 2,3", "-E other"] {
        expect(test_after(&project, "rm -rf .spectrace", &format!("-- ctest {filter}")), "t,t #2", "t #2,");
    }
}

#[test]
fn a_failure_with_a_name_of_two_lines_leaves_the_other_verdicts_alone() {
    let list = "add_test(\"a\\nb\" sh -c \"./t passes; false\")\nadd_test(matches sh -c \"./t passes; echo yes\")
        set_tests_properties(matches PROPERTIES PASS_REGULAR_EXPRESSION yes)";
    assert_eq!(test(&ctest_project(list), "-- ctest").failed, ["a\nb"]);
}

#[test]
fn a_dry_run_leaves_the_list_of_tests_to_run_again() {
    let list = format!(
        "{FIXTURE}add_test(fails sh -c \"./t passes; false\")\nset_tests_properties(uses PROPERTIES REQUIRED_FILES made)"
    );
    let project = ctest_project(&list);
    expect(test(&project, "--ignore made -- ctest"), "cleans uses sets-up passes fails", "fails");
    let failures = project.read("Testing/Temporary/LastTestsFailed.log");
    project.run("spectrace select --ignore made");
    assert_eq!(project.read("Testing/Temporary/LastTestsFailed.log"), failures);
    expect(test(&project, "--ignore made -- ctest --rerun-failed"), "fails", "fails");
}

#[test]
fn a_cause_names_the_property_or_variable() {
    let list = |more: &str| format!("add_test(passes ./t has MODE)\nset_tests_properties(passes PROPERTIES {more})");
    let project = ctest_project(&list("ENVIRONMENT MODE=a"));
    test(&project, "-- ctest");
    for (properties, cause) in [
        ("ENVIRONMENT MODE=b", "its variable MODE changed"),
        ("ENVIRONMENT MODE=a WILL_FAIL ON", "its property WILL_FAIL is new"),
        ("ENVIRONMENT MODE=a WORKING_DIRECTORY /", "changed"),
        ("ENVIRONMENT MODE=a LABELS new", "skipped"),
    ] {
        project.write("CTestTestfile.cmake", list(properties));
        let why = project.run("spectrace why passes");
        assert!(why.contains(cause), "{properties}: {why}");
    }
}

#[test]
fn a_test_stays_chosen_if_ctest_fails_it_for_its_output() {
    let project = ctest_project(
        "add_test(order sh -c \"./t says one >&2; ./t says two\")
         set_tests_properties(order PROPERTIES FAIL_REGULAR_EXPRESSION \"one.two\")",
    );
    for flags in ["-Q", ""] {
        expect(test(&project, &format!("-- ctest {flags}")), "order", "order");
    }
}

#[test]
fn namesakes_are_numbered_and_judged_apart() {
    let project = ctest_project("subdirs(inner)\nadd_test(same ./t fails)");
    project.write(
        "inner/CTestTestfile.cmake",
        "add_test(same ../t fails)\nset_tests_properties(same PROPERTIES WILL_FAIL ON)",
    );
    let failed = test(&project, "-- ctest").failed;
    assert_eq!(failed.len(), 1);
    assert_eq!(test(&project, "").ran, failed);
}

#[test]
fn timeouts_and_retries_of_spectrace_apply_too() {
    let project = ctest_project(
        "add_test(slow ./t slow)\nadd_test(flaky ./t flaky)\nadd_test(nap sh -c \"./t passes; sleep 1.2\")
         set_tests_properties(slow PROPERTIES WILL_FAIL ON)\nset_tests_properties(nap PROPERTIES TIMEOUT 1)",
    );
    expect(test(&project, "--timeout 0.2 -- ctest -R slow"), "slow", "slow");
    expect(test(&project, "--timeout 60 -- ctest -R nap"), "nap", "");
    assert_eq!(expect(test(&project, "--retries 1 -- ctest -R flaky"), "flaky", "").flaky, ["flaky"]);
}

#[test]
fn a_step_that_puts_a_checker_around_the_launcher_makes_the_command_one_test() {
    let project = ctest_project("add_test(passes ./t passes)");
    project
        .write("checker", "#!/bin/sh\nwhile [ \"$2\" != passes ]; do shift; done; echo \"$1\" > checked; exec \"$@\"");
    project.run("chmod +x checker; printf 'MemoryCheckCommand: %s/checker\\nMemoryCheckType: Valgrind\\nBuildDirectory: %s\\n' $PWD $PWD > DartConfiguration.tcl");
    assert!(test(&project, "-- ctest -T memcheck").log.contains("is one test"));
    assert!(project.read("checked").ends_with("t\n"));
    expect(test(&project, "-- ctest -T Test"), "passes", "");
}

#[test]
fn a_pass_holds_only_for_the_limits_and_tries_that_it_had() {
    let project =
        ctest_project("add_test(nap sh -c \"./t passes; sleep 1.2\")\nadd_test(twice sh -c \"./t flaky && rm tried\")");
    expect(test(&project, "--ignore tried -- ctest -R nap"), "nap", "");
    expect(test(&project, "--ignore tried -- ctest -R nap --timeout 1"), "nap", "nap");
    for _ in 0..2 {
        expect(test(&project, "--ignore tried -- ctest -R twice --repeat until-pass:2"), "twice", "");
    }
}

#[test]
fn a_test_whose_argument_is_not_text_runs_every_time_but_never_for_a_question() {
    let project = ctest_project("");
    project.write("CTestTestfile.cmake", b"add_test(plain ./t passes)\nadd_test(bytes sh -c \"echo >>log\" \xff)");
    expect(test(&project, "-- ctest"), "plain", "");
    project.run("spectrace select; spectrace why plain");
    assert_eq!(project.read("log"), "\n");
    expect(test(&project, ""), "", "");
    assert_eq!(project.read("log"), "\n\n");
}
