//! On a project with passing, failing, skipped, slow, flaky and dependent tests, the failures and the exit status are
//! those of the runner alone. Put other versions of the runners first on `PATH` to try those.

use spectrace_tests::Project;

use crate::{MANIFEST, PROGRAM, expect, sorted, test, test_after};

const RESET: &str = "rm -rf tried made */tried */made";

/// `failures` is a script that prints the names of the tests that the plain run failed, from its output in `plain.log`.
#[track_caller]
fn agrees(project: &Project, command: &str, failures: &str) -> Vec<String> {
    let plain = project.attempt(&format!("{RESET}; {command} > plain.log 2>&1"));
    let expected = sorted(project.run(&format!("{failures} || true")).lines());
    assert_eq!(plain.status == Some(0), expected.is_empty(), "{command}: {}", project.read("plain.log"));
    // The second run has the first one's recording.
    for flags in ["", "--read-only"] {
        let tested = test_after(project, RESET, &format!("{flags} -- {command}"));
        let status = i32::from(!expected.is_empty());
        assert_eq!((&tested.failed, tested.status), (&expected, status), "{command} {flags}: {}", tested.log);
    }
    expected
}

/// For a command whose tests all pass. Once they are recorded none runs, and a fault runs and fails just its own.
#[track_caller]
fn selects(project: &Project, (file, build): (&str, &str), command: &str, other: &str) {
    // A test that leaves a file which it looked for is recorded once more.
    (0..2).for_each(|_| _ = test(project, &format!("-- {command}")));
    expect(test(project, ""), "", "");
    project.run(&format!("sed -i '/ other(.*{{ \\(return \\)\\?0/s/0/1/' {file}; {build}"));
    assert_eq!(project.lines("spectrace select"), [other]);
    expect(test(project, ""), other, other);
}

#[test]
fn ctest() {
    let project = Project::new(&[("t.c", PROGRAM), ("CMakeLists.txt", include_str!("fixtures/CMakeLists.txt"))]);
    project.run("cmake -B build -DCMAKE_C_COMPILER=spectrace-cc; cmake --build build");
    let failures = r"sed -n '/tests FAILED:/,$s/^\t *[0-9]* - \([^ ]*\) .*/\1/p' plain.log";
    assert_eq!(agrees(&project, "ctest --test-dir build -j2", failures).len(), 10);
    assert_eq!(
        agrees(&project, "ctest --test-dir build -R 'fails|flaky|uses$' --repeat until-pass:2", failures),
        ["fails"]
    );
    assert_eq!(agrees(&project, "ctest --test-dir build -R 'fails|says' --stop-on-failure", failures).len(), 1);
    // A test is chosen while a file that it read is gone, as this one is after its fixture.
    project.write("spectrace.toml", "ignore = 'build/made'");
    selects(&project, ("t.c", "cmake --build build"), "ctest --test-dir build -LE red", "other");
}

#[test]
fn meson() {
    let project = Project::new(&[("t.c", PROGRAM), ("meson.build", include_str!("fixtures/meson.build"))]);
    project.run("CC=spectrace-cc meson setup build");
    let failures = r#"grep -E '"result": "(FAIL|ERROR|TIMEOUT|UNEXPECTEDPASS)"' build/meson-logs/testlog.json |
        sed 's/^{"name": "[^"]*[ :]\([a-z-]*\)".*/p:\1/'"#;
    assert_eq!(agrees(&project, "meson test -C build", failures).len(), 6);
    assert_eq!(
        agrees(&project, "meson test -C build flaky passes --repeat 2 --num-processes 1", failures),
        ["p:flaky"]
    );
    // Meson builds by itself.
    selects(&project, ("t.c", ":"), "meson test -C build --no-suite red", "p:other");
}

#[test]
fn automake() {
    let configure = "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_REQUIRE_AUX_FILE([tap-driver.sh])\nAC_PROG_CC\n\
                     AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let project = Project::new(&[
        ("t.c", PROGRAM),
        ("Makefile.am", include_str!("fixtures/Makefile.am")),
        ("configure.ac", configure),
        ("run", "eval \"exec timeout 1 ./t $(cat $1)\""),
    ]);
    let modes = ["passes", "other", "skips", "fails", "crashes", "slow", "flaky"];
    modes.iter().for_each(|mode| project.write(&format!("{mode}.mode"), mode));
    let others = [
        ("expected.mode", "fails"),
        ("unexpected.mode", "has FROM_PROJECT"),
        ("uses.mode", "needs"),
        ("sets-up.mode", "makes"),
        ("tap-passes.tap", "says '1..1\nok 1'"),
        ("tap-fails.tap", "says '1..1\nnot ok 1'"),
        ("own-passes.own", "passes"),
        ("own-fails.own", "fails"),
    ];
    others.iter().for_each(|(name, words)| project.write(name, words));
    project.run("autoreconf -i; cp test-driver own-driver; ./configure CC=spectrace-cc");
    let failures = r"sed -n 's/^\(FAIL\|XPASS\|ERROR\): \([a-z.-]*\).*/\2/p' plain.log";
    assert_eq!(agrees(&project, "make check -j2", failures).len(), 7);
    selects(&project, ("t.c", ":"), "make check 'TESTS=$(GREEN)'", "other.mode");
}

fn crate_project() -> Project {
    let slow = "[profile.default]\nslow-timeout = { period = '1s', terminate-after = 1 }";
    Project::new(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", include_str!("fixtures/lib.rs.txt")),
        ("tests/outer.rs", "#[test] fn fails() { panic!() }\n#[test] fn passes() {}"),
        (".config/nextest.toml", slow),
    ])
}

#[test]
fn cargo_test() {
    let project = crate_project();
    let failures = r"sed -n 's/^test \(.*::[a-z]*\) .*FAILED$/p::p::\1/p; s/^test \([a-z]*\) \.\.\. FAILED$/p::outer::\1/p' plain.log";
    // Cargo stops at the first binary that fails.
    assert_eq!(agrees(&project, "cargo test", failures).len(), 3);
    assert_eq!(agrees(&project, "cargo test --no-fail-fast -- --include-ignored --skip slow", failures).len(), 5);
    selects(&project, ("src/lib.rs", ":"), "cargo test --lib green", "p::p::green::other");
}

#[test]
fn nextest() {
    let project = crate_project();
    let failures = r"sed -n '/Summary/,$s/^ *\(TRY [0-9] \)\?\(FAIL\|TIMEOUT\|TMT\) .*) \([a-z:]*\) /\3::/p' plain.log | sed s/^p::red/p::p::red/";
    assert_eq!(agrees(&project, "cargo nextest run --no-fail-fast", failures).len(), 5);
    assert_eq!(agrees(&project, "cargo nextest run --no-fail-fast --retries 1 flaky unexpected", failures).len(), 1);
    assert_eq!(test_after(&project, RESET, "-- cargo nextest run --retries 1 flaky").flaky, ["p::p::red::flaky"]);
    selects(&project, ("src/lib.rs", ":"), "cargo nextest run -E 'test(green)'", "p::p::green::other");
}
