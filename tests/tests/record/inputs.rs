//! What is recorded of a test's inputs, and which changes to them choose it.

use std::fs;
use std::path::Path;

use spectrace_exec::inputs::{InputChecker, InputScope, InputSettings};
use spectrace_model::Suite;
use spectrace_model::inputs::Unwatched;
use spectrace_model::run::Verdict;
use spectrace_store::{DEFAULT_FOLDER, Store};

use spectrace_tests::Project;

use crate::recorded::{Recorded, assert_ends, wait_until, with_app};

/// For each test of the commands file, the cause that chooses it or `-`.
fn causes_at(root: &Path, settings: InputSettings) -> Vec<String> {
    let scope = InputScope::at(root, settings, Path::new(DEFAULT_FOLDER)).unwrap();
    let (store, mut checker) = (Store::open(&root.join(DEFAULT_FOLDER)).unwrap(), InputChecker::new(&scope));
    let tests = spectrace_exec::runners::list(&[Suite::Commands(root.join("tests.txt"))], &Default::default()).unwrap();
    let change = tests.iter().map(|test| {
        let run = store.recording("latest").unwrap().run(&test.name).unwrap().unwrap();
        checker.change(test, &run, &store, &|_| Ok(true)).unwrap()
    });
    change.map(|change| change.map_or("-".into(), |change| change.cause())).collect()
}

fn causes(project: &Project) -> Vec<String> {
    causes_at(&project.path("."), InputSettings::default())
}

#[test]
fn a_change_to_a_file_chooses_just_the_tests_that_could_notice() {
    for case in include_str!("inputs.txt").split("\n\n").skip(1) {
        let [start, test, change, cause] = case.lines().collect::<Vec<_>>()[..] else { panic!("bad case: {case}") };
        let project = with_app();
        project.run(start);
        project.record(&[&format!("set -e; ./app; {test}")], &[]);
        assert_eq!((project.runs()[0].verdict, causes(&project)), (Verdict::Passed, vec!["-".into()]), "{case}");
        project.run(change);
        assert_eq!(causes(&project), [cause], "{case}");
    }
}

#[test]
fn a_test_that_left_something_is_recorded_again_and_then_settles() {
    // Each has a test, what it leaves, and a later change that it must notice.
    let cases = [
        ("test -e cache || echo 1 >cache; cat cache", "cache is new", "echo 2 >cache"),
        ("mkdir -p new; test -f new/a || echo 1 >new/a; cat new/a", "new is new", "echo 2 >new/a"),
        ("rm -f out; ls; date +%N >out", "the entries of . changed", "touch other"),
        ("rm -rf new; mkdir new; date +%N >new/out", "new is new", "rm -r new; ln -s app new"),
        ("date +%N >draft; mv draft out; cat out", "out is new", "echo 1 >out"),
        ("date +%N >$TMPDIR/draft; cp $TMPDIR/draft out", "out is new", "rm out; mkdir out"),
    ];
    for (test, cause, change) in cases {
        let project = with_app();
        project.record(&[&format!("set -e; ./app; {test}")], &[]);
        assert_eq!(causes(&project), [cause], "{test}");
        project.record(&[], &[]);
        assert_eq!((project.runs()[0].verdict, causes(&project)), (Verdict::Passed, vec!["-".into()]), "{test}");
        project.run(change);
        assert_ne!(causes(&project), ["-"], "{test}");
    }
}

#[test]
fn a_file_outside_the_project_that_a_test_asks_about_is_compared_by_content() {
    let (project, outside) = (with_app(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&outside, "a + b").unwrap();
    project.record(&[&format!("./app; test -s {}", outside.path().display())], &[]);
    assert_eq!(causes(&project), ["-"]);
    fs::write(&outside, "a - b").unwrap();
    assert_eq!(causes(&project), [format!("{} changed", outside.path().display())]);
}

#[test]
fn an_owner_is_an_input() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: only root can give a file away");
    }
    let project = with_app();
    project.record(&["./app; test -O app.c", "./app"], &[]);
    project.run("chown 65534 app.c");
    assert_eq!(causes(&project), ["app.c changed", "-"]);
}

#[test]
fn a_first_program_is_an_input_though_no_filter_sees_it_start() {
    let project = with_app();
    project.run("cp /bin/true plain; ln -s app link; cp app other");
    project.record(&["./plain", "./link", "./absent", "./app"], &[]);
    project.run("echo >>plain; ln -sf other link; touch absent");
    assert_eq!(causes(&project), ["plain changed", "link changed", "absent is new", "-"]);
}

#[test]
fn a_moved_checkout_matters_only_to_a_test_that_looks_above_it() {
    let project = with_app();
    project.run("mkdir -p old/work new; echo 1 >old/above; echo 2 >new/above; cp app old/work");
    project.write("old/work/tests.txt", "./app; cat \"$(realpath data)\" script\n./app; cat ../above");
    project.run("cd old/work; touch data; pwd -P >script");
    project.recorder(&[], &["--commands=tests.txt"]).current_dir(project.path("old/work")).output().unwrap();
    project.run("mv old/work new/place; cd new/place; pwd -P >script");
    assert_eq!(causes_at(&project.path("new/place"), InputSettings::default()), ["-", ".. changed"]);
}

#[test]
fn variables_are_compared_but_not_stored() {
    let project = with_app();
    let with = |name: &str, ignored: &[&str]| {
        project.recorder(&["./app"], &[]).env(name, "a-secret-value").output().unwrap();
        let ignore_env = ignored.iter().map(|glob| glob.to_string()).collect();
        causes_at(&project.path("."), InputSettings { ignore_env, ..InputSettings::default() }).remove(0)
    };
    assert_eq!(with("APP_MODE", &[]), "the variable APP_MODE is gone");
    assert_eq!(with("CARGO_PKG_NAME", &[]), "the variable CARGO_PKG_NAME changed");
    assert_eq!(with("APP_MODE", &["APP_*"]), "-");
    assert_eq!(with("GITHUB_RUN_ID", &[]), "-");
    let stored = fs::read(project.path(".spectrace/store.sqlite")).unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("APP_MODE") && !stored.contains("a-secret-value"));
}

#[test]
fn ignored_files_count_again_when_the_glob_goes() {
    let project = with_app();
    project.write("logs/deep/today", "1");
    project.record(&["./app; cat logs/deep/today"], &["--ignore=./logs/"]);
    project.write("logs/deep/today", "2");
    assert_eq!(
        causes_at(&project.path("."), InputSettings { ignore: vec!["./logs/".into()], ..InputSettings::default() }),
        ["-"]
    );
    assert_eq!(causes(&project), ["`./logs/` is no longer ignored"]);
    let (status, notes) = project.record(&["./app"], &["--ignore=a["]);
    assert!(status == 2 && notes.contains("a["), "{notes}");
}

#[test]
fn without_watching_only_declared_inputs_let_a_test_be_skipped() {
    let project = with_app();
    project.write("data/a.txt", "1");
    project.record(&["./app"], &["--files=off", "--inputs=data/*.txt"]);
    assert_eq!(causes(&project), ["files are unknown because watching was off"]);
    let settings = InputSettings { inputs: Some(vec!["data/*.txt".into()]), ..InputSettings::default() };
    for (change, cause) in [("touch data/b.log", "-"), ("touch data/b.txt", "data/b.txt is new")] {
        project.run(change);
        assert_eq!(causes_at(&project.path("."), settings.clone()), [cause]);
    }
}

#[test]
fn tests_share_their_sets_of_files() {
    let project = with_app();
    project.record(&["./app 1", "./app 2"], &[]);
    let runs = project.runs();
    assert_eq!((runs[0].inputs.files.len(), &runs[0].inputs.files), (2, &runs[1].inputs.files));
}

#[test]
fn what_cannot_be_followed_is_doubt() {
    let project = with_app();
    project.run("mkdir folder");
    project.write("call.c", "long syscall(), atol(); int main(int c, char **v) { syscall(atol(v[1]), 0L, 0L, 0L); }");
    project.run("clang-22 -w call.c -o call");
    // The filter's own count of filters is the plainest thing that only a watched test can see.
    let filters = fs::read_to_string("/proc/self/status").unwrap();
    let filters = filters.lines().find(|line| line.starts_with("Seccomp_filters")).unwrap();
    let disturbed = format!("./app; grep -x '{filters}' /proc/self/status");
    let tests = [&disturbed, "./app; mv folder moved", "./app; ./call 425", "./app; ./call 999", "./app; ./call 39"];
    let (_, notes) = project.record(&tests, &["--retries=1"]);
    let runs = project.runs().into_iter().map(|run| (run.verdict, run.inputs.unwatched));
    let [known, unknown] = ["io_uring_setup", "number 999"].map(|name| Some(Unwatched::SystemCall(name.into())));
    let expected = [Some(Unwatched::Disturbed), Some(Unwatched::Hidden), known, unknown, None];
    assert_eq!(runs.collect::<Vec<_>>(), expected.map(|why| (Verdict::Passed, why)), "{notes}");
}

/// Waits for the file `go`, and then uses some more.
const SURVIVOR: &str = "echo $$ >pid; until test -e go || ! test -e app; do sleep 0.02; done; cat app.c >copy";

#[test]
fn a_process_that_outlives_the_recorder_can_still_open_files() {
    for is_killed in [false, true] {
        let project = with_app();
        let wait = if is_killed { "wait" } else { "until test -s pid; do sleep 0.01; done" };
        let test = format!("./app; setsid sh -c '{SURVIVOR}' >/dev/null 2>&1 & {wait}");
        let mut recorder = project.recorder(&[&test], &[]).spawn().unwrap();
        let survivor = project.pid_in("pid");
        if is_killed {
            recorder.kill().unwrap();
        }
        recorder.wait().unwrap();
        project.write("go", "");
        wait_until(|| project.path("copy").exists() && project.read("copy") == project.read("app.c"));
        assert_ends(&survivor);
    }
}
