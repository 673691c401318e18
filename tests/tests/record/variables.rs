//! Which tests depend on the variables that differ between jobs, and on the machine.

use crate::recorded::{Recorded, with_app};

const JOB: &str = "env GITHUB_RUN_ID=1 GITHUB_RUN_NUMBER=1 GITHUB_SHA=1 CI_JOB_ID=1 BUILD_NUMBER=1 JOB_NAME=1 SHLVL=1 \
                   SSH_CLIENT=1 SSH_AUTH_SOCK=1 HOSTNAME=1 OLDPWD=/1 PWD=/1 _=1 RUNNER_NAME=1 SLURM_JOB_ID=1 GITHUB_ACTIONS=true";

const READERS: [(&str, &str); 7] = [
    ("literal.c", "char *getenv(); int main() { return !getenv(\"GITHUB_RUN_ID\"); }"),
    (
        "built.c",
        "int sprintf(); char *getenv(), name[99];
         int main(int count, char **words) { sprintf(name, \"%s_%s\", \"GITHUB\", words[0]); return !!getenv(name); }",
    ),
    (
        "short.cpp",
        "#include <string>
         int main(int count, char **words) { return !!getenv((std::string(\"SLURM_\") + words[0]).c_str()); }",
    ),
    ("none.c", "char *getenv(); int main() { return !getenv(\"GITHUB_ACTIONS\"); }"),
    ("script.sh", "echo ${BUILD_NUMBER}"),
    ("helper.py", "import os\nname, nothing = 'JOB_NAME', None\nprint(os.environ.get(name))"),
    ("unset.sh", "test -z \"$CHANGE_ID\""),
];

#[test]
fn a_volatile_variable_counts_only_for_the_tests_that_name_it() {
    let project = with_app();
    READERS.iter().for_each(|(name, text)| project.write(name, text));
    project.run(
        "for name in literal built none; do \"$SPECTRACE\" cc -w -O2 $name.c -o $name; done
         \"$SPECTRACE\" c++ -O2 short.cpp -o short
         /usr/bin/python3 -m py_compile helper.py; mkdir one other",
    );
    let tests = [
        ("./literal", "GITHUB_RUN_ID, which changed"),
        ("./built", "GITHUB_*, which changed"),
        ("./short", "SLURM_*, which changed"),
        ("./app; bash script.sh", "BUILD_NUMBER, which changed"),
        ("./app; /usr/bin/python3 -c 'import helper'", "JOB_NAME, which changed"),
        ("./app; echo $CI_JOB_ID", "CI_JOB_*, which changed"),
        ("./app; sh unset.sh", "CHANGE_ID, which is new"),
        ("./app; env | wc -c", "BUILD_NUMBER, which changed"),
        ("./none", "-"),
        ("./app; bash -c 'env ls; mktemp; cmake -E true; perl -e 1'", "-"),
        ("./app; /usr/bin/python3 -c 'import subprocess, tempfile, unittest'", "-"),
    ];
    project.write("tests.txt", tests.map(|(test, _)| test).join("\n"));
    project.run(&format!("{JOB} TMPDIR=$PWD/one \"$SPECTRACE\" record --commands tests.txt"));
    assert_eq!(project.reasons(JOB), ["-"; 11]);
    let reasons = project.reasons(&format!("{} CHANGE_ID=2 TMPDIR=$PWD/other", JOB.replace('1', "2")));
    let reasons = Vec::from_iter(reasons.iter().map(|reason| reason.trim_start_matches("it inherits the variable ")));
    assert_eq!(reasons, tests.map(|(_, reason)| reason));

    assert_eq!(project.reasons_with(&JOB.replace('1', "2"), "--ignore-env GITHUB_RUN_ID")[0], "-");
}

#[test]
fn a_stale_pwd_is_mended_as_a_shell_would() {
    let project = with_app();
    project.recorder(&["printenv PWD", "./app; echo $PWD"], &[]).env("PWD", "/").output().unwrap();
    assert_eq!(project.runs()[0].output, project.runs()[1].output);
    assert_eq!(project.reasons("env PWD=/usr")[1], "-");
}

#[test]
fn a_rust_test_names_its_variable() {
    let project = with_app();
    project.write("Cargo.toml", "[package]\nname = 'sample'\nedition = '2024'\n[lib]\ndoctest = false\n[workspace]");
    project.write("src/lib.rs", "#[test]\nfn quiet() {}\n#[test]\n#[should_panic]\nfn panics() { panic!(); }");
    project.write("tests/reads.rs", "#[test]\nfn reads() { std::env::var(\"JOB_NAME\").unwrap(); }");
    project.run(&format!("{JOB} RUST_BACKTRACE=1 \"$SPECTRACE\" record --cargo"));
    // The backtrace of a panic does not make the binary's bytes an input.
    project.run("sed -i '1i // A comment.' src/lib.rs; sed -i 's/quiet() {}/quiet() { let _ = (); }/' src/lib.rs");
    let reasons = project.reasons(&format!("{} RUST_BACKTRACE=1", JOB.replace('1', "2")));
    assert!(!reasons[0].contains("it used"), "{reasons:?}");
    assert_eq!(reasons[1..], ["-", "it inherits the variable JOB_NAME, which changed"]);
}

#[test]
fn a_projects_own_setting_and_the_limits_count_for_every_test() {
    let project = with_app();
    project.record(&["./app"], &[]);
    for name in ["JOB_QUEUE_LIMIT", "AGENT_MODE", "CI_FULL_SUITE", "CHANGE_DETECTION", "RUNNER_THREADS"] {
        assert_eq!(project.reasons(&format!("{name}=1")), [format!("it inherits the variable {name}, which is new")]);
    }
    assert_eq!(project.reasons("ulimit -s 4321;"), ["it inherits the variable (limit on the stack), which changed"]);
}

#[test]
fn no_value_and_no_text_of_a_file_is_stored() {
    let project = with_app();
    project.write("script", "echo $GITHUB_TOKEN GITHUB_MADEUP_NAME; cat $URL || true");
    project.write(
        "CTestTestfile.cmake",
        "add_test(a sh -c \"./app MADEUP; . ./script\")\nset_tests_properties(a PROPERTIES ENVIRONMENT A=MADEUP)",
    );
    project.run("GITHUB_TOKEN=MADEUP URL=db://user:MADEUP@host \"$SPECTRACE\" record --ctest .");
    let stored = String::from_utf8_lossy(&std::fs::read(project.path(".spectrace/store.sqlite")).unwrap()).into_owned();
    assert!(stored.contains("GITHUB_*") && !stored.contains("MADEUP"));
    assert_eq!(
        project.reasons("GITHUB_TOKEN=OTHER URL=db://user:MADEUP@host"),
        ["it inherits the variable GITHUB_*, which changed"]
    );
}

#[test]
fn a_value_that_is_tried_as_a_path_is_not_stored_and_still_counts() {
    let project = with_app();
    project.write("tests.txt", "test ! -e \"$KEY\" && ./app\n");
    project.run("KEY=madeupsecret \"$SPECTRACE\" record --commands tests.txt; ! grep -rq madeupsecret .spectrace");
    assert_eq!(project.reasons("KEY=madeupsecret"), ["-"]);
    project.write("madeupsecret", "");
    assert_ne!(project.reasons("KEY=madeupsecret"), ["-"]);

    project.run("mkdir one two; touch two/key; ln -s one link; KEY=link/key \"$SPECTRACE\" record");
    assert_eq!(project.reasons("KEY=link/key"), ["-"]);
    project.run("ln -sfn two link");
    assert_ne!(project.reasons("KEY=link/key"), ["-"]);
}

#[test]
fn the_manual_lists_the_volatile_variables() {
    let manual = include_str!("../../../docs/inputs.md");
    let listed = manual.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(listed.split_whitespace().eq(spectrace_exec::inputs::VOLATILE_VARIABLES.split_whitespace()));
}
