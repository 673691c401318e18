//! Each fault gets one message with the next step, and leaves the store as it was.

use std::fs;

use rusqlite::Connection;
use spectrace_tests::{Level, Project};

const STORE: &str = ".spectrace/store.sqlite";
const READERS: [&str; 4] = ["select", "spectra", "diff latest latest", "why app"];

fn recorded(mode: &str) -> Project {
    let mut project = Project::new(&[("a.c", "int main(int n) { return n > 1; }\n"), ("tests.txt", "./app\n")]);
    project.use_probes(Some(mode), Level::O0);
    project.run("$CC $FLAGS a.c -o app && spectrace record --commands tests.txt");
    project
}

fn edit(project: &Project, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(project.path(file)).unwrap();
    change(&mut bytes);
    project.write(file, bytes);
}

#[test]
fn a_binary_without_probes() {
    let project = recorded("hit");
    let spectra = project.run("spectrace spectra");
    project.run("$PLAIN_CC -w a.c -o app");
    project.refuses("spectrace record", 2, "probes");
    assert_eq!(project.run("spectrace spectra"), spectra);

    let selected = project.attempt("spectrace select");
    assert_eq!(selected.stdout, "./app\n");
    assert!(selected.stderr.contains("app has no probes. Build it with CC=spectrace-cc."), "{}", selected.stderr);
    let doctor = project.attempt("spectrace doctor app");
    assert!(doctor.status == Some(2) && doctor.stdout.contains("FAIL  binary: app has no probes"), "{doctor:?}");
}

#[test]
fn a_truncated_or_newer_model() {
    let project = recorded("hit");
    let (spectra, whole) = (project.run("spectrace spectra"), fs::read(project.path("app")).unwrap());
    let start = [*b"SPTM", spectrace_model::record::VERSION.to_le_bytes()].concat();
    let record = whole.windows(8).position(|bytes| bytes == start).unwrap();
    for (offset, message) in [(4, "Upgrade spectrace"), (40, "damaged model")] {
        edit(&project, "app", |bytes| bytes[record + offset] += 1);
        project.refuses("spectrace select", 2, message);
        project.refuses("spectrace record", 2, message);
        project.write("app", &whole);
    }
    project.write("app", &whole[..whole.len() / 2]);
    project.refuses("spectrace select", 2, "truncated");
    assert_eq!(project.run("spectrace spectra"), spectra);
}

#[test]
fn a_truncated_or_newer_store() {
    let project = recorded("hit");
    let whole = fs::read(project.path(STORE)).unwrap();
    Connection::open(project.path(STORE)).unwrap().pragma_update(None, "user_version", 3).unwrap();
    let newer = fs::read(project.path(STORE)).unwrap();
    for (bytes, message) in [(&newer[..], "Upgrade"), (&whole[..whole.len() / 2], "damaged"), (&whole[..10], "damaged")]
    {
        project.write(STORE, bytes);
        for command in READERS.into_iter().chain(["record --commands tests.txt", "test"]) {
            project.refuses(&format!("spectrace {command}"), 2, message);
        }
        assert_eq!(fs::read(project.path(STORE)).unwrap(), bytes);
    }
}

#[test]
fn a_truncated_trace() {
    let project = recorded("trace");
    let store = Connection::open(project.path(STORE)).unwrap();
    assert_eq!(store.execute("UPDATE frames SET frame = substr(frame, 1, 9)", []), Ok(1));
    drop(store);
    project.refuses("spectrace spectra --kind cps", 2, "damaged");
    // An equal trace would mend the frame, and would not be read.
    project.run("echo 'int main(int n) { while (n--); }' > a.c; $CC -w a.c -o app; spectrace record --as other");
    project.refuses("spectrace diff latest other", 2, "damaged");
}

#[test]
fn doctor_finds_damaged_content_and_recording_again_mends_it() {
    let project = recorded("trace");
    for (table, column) in [("frames", "frame"), ("modules", "payload"), ("images", "image"), ("inputs", "content")] {
        let damage = format!("UPDATE {table} SET {column} = substr({column}, 1, 3)");
        Connection::open(project.path(STORE)).unwrap().execute(&damage, []).unwrap();
        assert!(project.attempt("spectrace doctor").stdout.contains("FAIL  store: "), "{table}");
        project.run("spectrace record && spectrace doctor && spectrace spectra --kind cps");
    }
}

#[test]
fn a_missing_or_wrong_compiler() {
    let project = recorded("hit");
    project.write("old-clang", "#!/bin/sh\necho 'Debian clang version 14.0.6'\n");
    project.run("chmod +x old-clang");
    project.refuses("SPECTRACE_CC=no-such-clang spectrace cc a.c", 3, "no-such-clang was not found");
    project.refuses("SPECTRACE_CC=./old-clang spectrace cc a.c", 3, "14.0.6`) is too old: it has LLVM 14");
    project.refuses("SPECTRACE_PROBES=all spectrace cc a.c", 2, "SPECTRACE_PROBES");
    let doctor = project.attempt("SPECTRACE_CC=./old-clang spectrace doctor");
    assert!(doctor.status == Some(3) && doctor.stdout.starts_with("FAIL  C: "), "{doctor:?}");
    assert!(project.run("spectrace doctor app").contains("app has 1 function with `hit` probes"));
}

#[test]
fn an_empty_or_missing_commands_file() {
    let project = recorded("hit");
    project.write("empty.txt", "\u{feff}# Only a comment.\r\n\r\n");
    for command in ["record", "select", "test"] {
        project.refuses(&format!("spectrace {command} --commands empty.txt"), 2, "empty.txt");
        project.refuses(&format!("spectrace {command} --commands missing.txt"), 2, "missing.txt");
    }
    project.write("typed.txt", "\u{feff}./app\r\n\r\n# A comment.\r\n");
    assert_eq!(project.json("spectrace select --commands typed.txt")["total"], 1);
    assert_eq!(project.run("spectrace select --commands typed.txt"), "");
}

#[test]
fn a_question_that_the_store_cannot_answer() {
    let project = recorded("hit");
    project.refuses("spectrace spectra --kind pcs --format csv", 2, "SPECTRACE_PROBES=path");
    project.refuses("spectrace spectra --test other", 2, "no test is named `other`");
    project.refuses("spectrace diff latest other", 2, "other");
    for command in READERS {
        project.refuses(&format!("spectrace {command} --store nowhere"), 2, "nowhere");
    }
    assert!(!project.path("nowhere").exists());
}
