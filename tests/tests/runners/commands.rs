//! What holds for any runner's command. CTest stands for them.

use crate::{ctest_project, expect, test, test_after};

const TWO: &str = "add_test(passes ./t passes)\nadd_test(other ./t other)\n";

#[test]
fn a_part_keeps_the_history_of_the_rest_until_that_is_gone() {
    let project = ctest_project(TWO);
    let recorded = || spectrace_tests::columns(&project.csv("spectrace spectra --kind frs"), "test");
    expect(test(&project, "-- ctest"), "passes other", "");
    for command in ["test", "test", "record"] {
        project.run(&format!("spectrace {command} -- ctest -R passes"));
    }
    project.run("spectrace gc");
    expect(test(&project, "-- ctest"), "", "");
    assert_eq!(recorded(), ["passes", "other"]);
    project.write("CTestTestfile.cmake", "add_test(other ./t other)");
    expect(test(&project, ""), "", "");
    assert_eq!(recorded(), ["other"]);
}

#[test]
fn the_command_and_the_store_are_found_from_a_subfolder() {
    let project = ctest_project("subdirs(inner)");
    project.write("inner/CTestTestfile.cmake", TWO.replace("./t", "../t"));
    expect(test(&project, "-- ctest"), "passes other", "");
    expect(test_after(&project, "cd inner", "--junit report.xml"), "", "");
    assert!(project.read("inner/report.xml").contains(r#"<testsuite name="ctest" tests="2""#));

    // A command that is typed there runs there, also next time.
    project.write("CTestTestfile.cmake", "add_test(fails ./t fails)");
    assert_eq!(test_after(&project, "cd inner", "-- ctest -R other").status, 0);
    assert_eq!(project.lines("spectrace select --technique all"), ["other"]);
    for setting in ["'ctest -R fails'", "['ctest', '-R', 'fails']"] {
        project.write("spectrace.toml", format!("command = {setting}"));
        expect(test_after(&project, "cd inner", ""), "fails", "fails");
    }
    assert!(!project.path("inner/.spectrace").exists());
}

#[test]
fn any_other_command_is_one_test() {
    let project = ctest_project(TWO);
    let tested = expect(test(&project, "-- sh -c ctest"), "sh -c ctest,", "");
    assert!(tested.log.contains("`sh -c ctest` is one test"), "{}", tested.log);
    project.write("spectrace.toml", "command = './t passes && ./t fails'");
    assert_eq!(test(&project, "").failed.len(), 1);
}

#[test]
fn a_runner_that_cannot_start_its_tests_is_an_error() {
    let project = ctest_project(TWO);
    for (command, what) in
        [("ctest --preset absent", "failed"), ("meson test", "failed"), ("/absent/ctest", "cannot start")]
    {
        let output = project.attempt(&format!("spectrace test -- {command}"));
        assert!(output.status == Some(2) && output.stderr.contains(what), "{command}: {output:?}");
    }
    assert!(test(&project, "-- ctest -R absent").log.contains("started no test"));
}

#[test]
fn a_runner_that_fails_by_itself_fails_the_run_and_its_tests_run_again() {
    let project = ctest_project("add_test(makes ./t makes)");
    project.write("CTestCustom.cmake", "set(CTEST_CUSTOM_POST_TEST \"sh after\")");
    project.write("after", "test ! -e made || ! rm made");
    expect(test(&project, "-- ctest"), "makes", "ctest");
    expect(test(&project, ""), "makes", "ctest");
}

#[test]
fn shards_add_up_to_the_suite() {
    let names = Vec::from_iter((0..12).map(|number| format!("t{number:02}")));
    let project = ctest_project(&String::from_iter(names.iter().map(|name| format!("add_test({name} ./t passes)\n"))));
    let mut ran = [1, 2].map(|number| test(&project, &format!("--shard {number}/2 --jobs 2 -- ctest")).ran);
    assert!(ran.iter().all(|part| !part.is_empty()));
    let [one, other] = &mut ran;
    one.append(other);
    one.sort();
    assert_eq!(*one, names);
    expect(test(&project, ""), "", "");
}

#[test]
fn a_test_sees_nothing_of_the_hook() {
    let project = ctest_project(
        "add_test(env sh -c \"./t passes; env | sort | grep -v 'TMPDIR\\\\|^_=' > seen; ls /proc/self/fd >> seen\")",
    );
    project.run("ctest; mv seen plain");
    test(&project, "-- ctest");
    assert_eq!(project.read("seen"), project.read("plain"));
}

#[test]
fn an_interrupt_ends_the_runner_and_its_tests_and_keeps_what_had_ended() {
    let project = ctest_project("add_test(passes ./t passes)\nadd_test(slow sh -c \"echo $$ > pid; exec ./t slow\")");
    let script = "spectrace test -- ctest & until [ -s pid ]; do sleep 0.05; done; kill $!; wait $! || true
                  while grep -qs ') [RS] ' /proc/$(cat pid)/stat; do sleep 0.05; done";
    assert!(project.run(script).contains("interrupted: ran 1 of 2"));
    assert_eq!(project.lines("spectrace select"), ["slow"]);
}
