//! What answers a test from outside it: servers, IPC objects, other processes and inherited descriptors.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{self, Child, Command, Stdio};

use spectrace_model::inputs::Unwatched;

use spectrace_tests::Project;

use crate::recorded::{Recorded, with_app};

/// Runs until it is dropped.
struct Server(Child);

impl Server {
    /// Also gives the name, which for port 0 is the system's choice.
    fn start(project: &Project, kind: &str, name: &str) -> (Self, String) {
        let mut command = Command::new(project.path("peer"));
        command.args(["serve", kind, name]).current_dir(project.path("."));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let name = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (Self(child), name)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input first.
        self.0.wait().unwrap();
    }
}

#[test]
fn a_server_is_a_doubt_unless_the_test_started_it_and_its_absence_is_an_input() {
    let project = with_app();
    project.write("peer.c", include_str!("peer.c"));
    project.run("clang-22 -w peer.c -o peer");
    let (unique, key) = (format!("spectrace-{}", process::id()), (0x5000_0000 + process::id()).to_string());
    let kinds = [
        ("path", "socket", ""),
        ("fifo", "pipe", ""),
        ("abstract", &unique, "unix:@"),
        ("tcp", "0", "tcp:127.0.0.1:"),
        ("udp", "0", "udp:127.0.0.1:"),
        ("sysv", &key, "shm:"),
        ("queue", &unique, "mq:"),
        ("shm", &unique, "/dev/shm/"),
    ];
    for (kind, wanted, prefix) in kinds {
        project.record(&[&format!("./app && ./peer both {kind} {wanted}")], &[]);
        assert_eq!(project.reasons(""), ["-"], "{kind}");

        let (server, name) = Server::start(&project, kind, wanted);
        let outsider = format!("{prefix}{name}");
        project.record(&[&format!("./app && ./peer use {kind} {name}")], &["--inputs="]);
        assert_eq!(project.runs()[0].inputs.unwatched, Some(Unwatched::Outsider(outsider.clone())));
        assert!(project.reasons_with("", "--inputs=")[0].contains(&format!("used {outsider}, ")), "{kind}");
        project.record(&[], &[&format!("--ignore={outsider}")]);
        assert_eq!(project.runs()[0].inputs.unwatched, None, "{kind}");

        drop(server);
        project.record(&[], &[]);
        assert_eq!(project.reasons(""), ["-"], "{kind}");
        let _server = Server::start(&project, kind, &name);
        assert!(project.reasons("")[0].contains(&outsider), "{kind}");
    }
}

#[test]
fn a_listener_on_all_addresses_is_found_under_each() {
    let Ok(listener) = TcpListener::bind("[::]:0") else { return eprintln!("skipped: this machine has no IPv6") };
    let (project, port) = (with_app(), listener.local_addr().unwrap().port());
    let tests =
        ["::1", "127.0.0.2", "::ffff:127.0.0.1"].map(|host| format!("./app; bash -c ': </dev/tcp/{host}/{port}'"));
    project.record(&tests.each_ref().map(String::as_str), &[]);
    let unwatched = Vec::from_iter(project.runs().into_iter().map(|run| run.inputs.unwatched));
    assert_eq!(
        unwatched,
        ["[::1]", "127.0.0.2", "127.0.0.1"].map(|host| Some(Unwatched::Outsider(format!("tcp:{host}:{port}"))))
    );
}

#[test]
fn only_processes_outside_the_test_are_a_doubt() {
    let project = with_app();
    let outsider = format!("/proc/{}/status", process::id());
    let own = "./app; sleep 600 & cat /proc/$!/status /proc/$$/status; id; ls -l . /proc/self/fd";
    project.record(
        &[own, &format!("./app; cat {outsider}"), "./app; ls /proc", "./app; cat /proc/sys/fs/pipe-max-size"],
        &[],
    );
    let unwatched = Vec::from_iter(project.runs().into_iter().map(|run| run.inputs.unwatched));
    assert_eq!(unwatched, [None, Some(Unwatched::Outsider(outsider)), Some(Unwatched::Outsider("/proc".into())), None]);
}

#[test]
fn an_inherited_file_is_an_input() {
    let project = with_app();
    project.write("tests.txt", "./app; cat <&7");
    project.run("echo a >data; \"$SPECTRACE\" record --commands tests.txt 7<data 8>log");
    assert_eq!(project.reasons("7<data"), ["-"]);
    assert_eq!(project.reasons("echo b >data; 7<data"), ["it inherits the variable (descriptor 7), which changed"]);
}

#[test]
fn an_inherited_pipe_is_a_doubt_only_for_a_test_that_reads_it() {
    let project = with_app();
    project.write("tests.txt", "./app; cat <&7\n./app; cat /dev/fd/7\n./app\n./app; { cat <&7; } 7<app.c");
    project.run("echo a | \"$SPECTRACE\" record --commands tests.txt 7<&0");
    let unwatched = Vec::from_iter(project.runs().into_iter().map(|run| run.inputs.unwatched));
    let doubt = Some(Unwatched::InheritedStream(7));
    assert_eq!(unwatched, [doubt.clone(), doubt, None, None]);
}
