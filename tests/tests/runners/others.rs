//! What is particular to meson and automake.

use spectrace_tests::Project;

use crate::{PROGRAM, expect, test, test_after};

#[test]
fn mesons_wrappers_and_setups_apply() {
    let build = "project('p', 'c')\nt = executable('t', 't.c')\ntest('has[1]', t, args: ['has', 'WRAPPED'])
        add_test_setup('wrapped', exe_wrapper: ['env', 'WRAPPED=1'])";
    let project = Project::new(&[("t.c", PROGRAM), ("meson.build", build)]);
    project.run("CC=spectrace-cc meson setup build");
    for flags in ["--wrapper 'env WRAPPED=2'", "--setup wrapped"] {
        expect(test(&project, &format!("-- meson test -C build {flags}")), "p:has[1]", "");
        expect(test(&project, ""), "", "");
    }
    assert!(project.path("build/meson-logs/testlog-wrapped.json").exists());
    let filter = project.run("spectrace select --technique all --filters | cut -f2");
    assert_eq!(
        project
            .lines(&format!("meson test -C build --list {filter}"))
            .iter()
            .filter(|it| it.contains("has[1]"))
            .count(),
        1
    );
    expect(test(&project, "--meson build"), "p:has[1]", "p:has[1]");
}

#[test]
fn automake_splits_a_framework_and_runs_its_own_rules_every_time() {
    let configure = "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CXX\nAC_CONFIG_FILES([Makefile inner/Makefile])\nAC_OUTPUT\n";
    let project = Project::new(&[
        ("configure.ac", configure),
        ("Makefile.am", "SUBDIRS = inner\ncheck-local:\n\ttest ! -e broken\n"),
        (
            "inner/Makefile.am",
            "check_PROGRAMS = unit\nunit_SOURCES = a.cpp\nLDADD = -lgtest -lgtest_main\nTESTS = unit\n",
        ),
        ("inner/a.cpp", "#include <gtest/gtest.h>\nTEST(A, One) {}\nTEST(A, Two) { EXPECT_EQ(2, 2); }\n"),
    ]);
    project.run("autoreconf -i; ./configure CXX=spectrace-c++ CXXFLAGS=");
    expect(test(&project, "-- make check"), "inner/unit::A.One inner/unit::A.Two", "");
    expect(test_after(&project, "touch broken", ""), "", "make check,");
    let two = "inner/unit::A.Two";
    expect(test_after(&project, "rm broken; sed -i 's/2, 2/2, 3/' inner/a.cpp", ""), two, two);
    expect(test(&project, "--whole inner/unit"), "inner/unit", "inner/unit");
}

#[test]
fn a_test_that_make_starts_again_is_another_test_and_clean_may_follow() {
    let configure = "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let project = Project::new(&[
        ("configure.ac", configure),
        ("Makefile.am", "TESTS = run\n"),
        ("a.c", "int main(int argc, char **argv) { return argc > 1; }"),
        ("run", "#!/bin/sh\nexec ./a $MODE\n"),
    ]);
    project.run("chmod +x run; $CC a.c -o a; autoreconf -i; ./configure");
    expect(test(&project, "-- make check clean"), "run", "");
    let again = r"printf 'check-local: check-TESTS\n\tMODE=2 $(MAKE) check-TESTS\n' >> Makefile.am; make >&2";
    for start in [again, ":"] {
        let tested = test_after(&project, start, "-- make check");
        assert_eq!((tested.status, &tested.failed[..]), (1, &["run #2".to_owned()][..]), "{}", tested.log);
    }
}
