//! How tests start and end.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use spectrace_model::run::{Digest, Outcome};

use crate::recorded::{Recorded, assert_ends, wait_until, with_app};

#[test]
fn a_line_gives_what_the_shell_would() {
    let project = with_app();
    fs::write(project.path("script"), "echo no interpreter line $1").unwrap();
    fs::set_permissions(project.path("script"), Permissions::from_mode(0o755)).unwrap();
    let lines = [
        "./absent",
        "absent-from-path",
        "./app.c",
        "/",
        "./script 'a b'",
        "cat",
        "seq 300000",
        "seq 300000 >&2",
        "ls /proc/self/fd",
        "grep SigBlk /proc/self/status",
        "sh -c 'kill -PIPE $$; echo survived' || exit 1",
    ];
    project.record(&[&lines[..], &["./app"]].concat(), &[]);
    assert_eq!(project.runs().len(), lines.len() + 1);
    for (line, run) in lines.iter().zip(project.runs()) {
        let shell = Command::new("sh").args(["-c", line]).current_dir(project.path(".")).output().unwrap();
        let expected = (Outcome::Exit(shell.status.code().unwrap()), Digest::of(&shell.stdout));
        assert_eq!((run.outcome, run.output), expected, "{line}");
    }
}

#[test]
fn a_crash_is_an_outcome() {
    let project = with_app();
    project.record(&["./app; kill -SEGV $$"], &[]);
    assert_eq!(project.runs()[0].outcome, Outcome::Signal(Signal::SEGV.as_raw()));
}

#[test]
fn a_timeout_ends_the_whole_group() {
    let project = with_app();
    project.record(&["./app; sleep 600 & echo $! >pid; yes"], &["--timeout=1.5"]);
    assert_eq!(project.runs()[0].outcome, Outcome::TimedOut);
    assert_ends(&project.pid_in("pid"));
}

#[test]
fn a_process_that_is_left_behind_is_ended() {
    let project = with_app();
    project.record(&["./app; sleep 600 & echo $! >pid"], &[]);
    assert_eq!(project.runs()[0].outcome, Outcome::Exit(0));
    assert_ends(&project.pid_in("pid"));
}

#[test]
fn an_interrupt_keeps_what_was_finished_and_the_rest_of_the_old() {
    let project = with_app();
    project.record(&["./app 1", "./app 2"], &[]);
    let mut command = project.recorder(&["./app 3", "sleep 600 & echo $! >pid; wait", "./app 4"], &["--jobs=1"]);
    let recorder = command.stderr(Stdio::piped()).spawn().unwrap();
    let sleeper = project.pid_in("pid");
    kill_process(Pid::from_child(&recorder), Signal::TERM).unwrap();

    let output = recorder.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(Signal::TERM.as_raw()));
    assert!(String::from_utf8_lossy(&output.stderr).contains("\ninterrupted: recorded 1 of 3 tests"));
    assert_eq!(project.runs().iter().map(|run| run.images[0].words[0].sum).collect::<Vec<_>>(), [1, 3, 2]);
    assert_ends(&sleeper);
}

#[test]
fn a_finished_test_survives_a_kill_during_the_next() {
    let project = with_app();
    let mut recorder = project.recorder(&["./app", "echo $$ >pid; exec sleep 600"], &["--jobs=1"]).spawn().unwrap();
    let sleeper = project.pid_in("pid");
    wait_until(|| project.store().is_ok_and(|store| store.recording("latest").is_ok()));
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    assert_eq!(project.runs().len(), 1);
    assert_ends(&sleeper);
}

#[test]
fn a_limit_that_forbids_recording_is_explained() {
    let project = with_app();
    for (resource, name) in [(Resource::Locks, "file locks"), (Resource::Fsize, "file size")] {
        let mut command = project.recorder(&["./app"], &[]);
        let limit = Rlimit { current: Some(1 << 30), maximum: Some(1 << 30) };
        // SAFETY: the closure makes one system call.
        let output = unsafe { command.pre_exec(move || Ok(setrlimit(resource, limit)?)) }.output().unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert!(String::from_utf8(output.stderr).unwrap().contains(&format!("limit on {name}")));
    }
}
