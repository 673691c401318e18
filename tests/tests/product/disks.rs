//! Stores that cannot be written, for want of permission or of space.

use spectrace_tests::Project;

use crate::shards::{content, graded};

/// Permissions bind root too, once it has given up the right to override them.
const AS_READER: &str = r#"spectrace() {
    if [ "$(id -u)" = 0 ]; then setpriv --bounding-set=-dac_override spectrace "$@"; else command spectrace "$@"; fi
}"#;
const READING: &str = "for command in select 'why 95' 'spectra --kind cps --full' 'diff latest again' \
    'suite minimize --by branch' 'export lcov --out lcov' 'report --out pages' 'test --read-only --format json'
    do spectrace $command --store $STORE | grep -v saved_seconds || true; done 2>&1 | grep -v ' s] '; cat lcov";

/// Copies the store `whole` while the recording `again` is only in its log, as a kill leaves it.
fn leave_log(project: &Project, copy: &str) {
    let holder = rusqlite::Connection::open(project.path("whole/store.sqlite")).unwrap();
    holder.execute_batch("BEGIN; SELECT count(*) FROM runs").unwrap();
    project.run(&format!("spectrace record --as again --store whole; cp -r whole '{copy}'"));
    assert!(project.path(copy).join("store.sqlite-wal").metadata().unwrap().len() > 0);
}

#[test]
fn a_store_that_cannot_be_written_is_read_whole_and_left_alone() {
    let project = graded();
    leave_log(&project, "killed");
    project.run("cp -r killed 'log?only%'; rm log*/*-shm; cp -r whole old; cp -r whole file");
    rusqlite::Connection::open(project.path("old/store.sqlite"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 1")
        .unwrap();
    let read = |store: &str| project.run(&format!("{AS_READER}\nSTORE='{store}'; {READING}"));
    let steady = |text: String| regex::Regex::new(r"[0-9.]+ s\b").unwrap().replace_all(&text, "").into_owned();
    let expected = steady(read("whole"));
    assert!(!expected.contains("error"), "{expected}");

    for store in ["whole", "killed", "log?only%", "old", "file"] {
        // In the last, the reader could make files that would then be in the owner's way.
        project.run(&format!("chmod -R a-w '{store}'; chmod u+w file"));
        let state = format!("sha1sum '{store}'/*");
        let before = project.run(&state);
        assert_eq!(steady(read(store)), expected, "{store}");
        project.run(&format!("{AS_READER}\nrm -rf merged; spectrace merge '{store}' --store merged"));
        assert_eq!(content(&project, "merged"), content(&project, "whole"), "{store}");
        for command in ["record", "test", "gc"] {
            project.refuses(&format!("{AS_READER}\nspectrace {command} --store '{store}'"), 3, "cannot be written");
        }
        assert_eq!(project.run(&state), before, "{store}");
        project.run(&format!("chmod -R u+w '{store}'"));
    }
}

/// Runs a script beside two small disks, `disk` and `$TMPDIR`. `fill` copies a store to the first, and leaves no byte
/// free. `tests` prints all that the copy holds.
fn with_small_disk(project: &Project, script: &str) -> Option<String> {
    if project.attempt("unshare -rm true").status != Some(0) {
        eprintln!("skipped, since this user cannot make a mount namespace");
        return None;
    }
    let start = "mkdir -p disk scratch; mount -t tmpfs -o size=4m none disk; mount -t tmpfs none scratch
        export TMPDIR=$PWD/scratch
        fill() { rm -rf disk/* scratch/*; cp -r $1 disk/store; ! cat /dev/zero > disk/rest 2> /dev/null; }
        tests() { spectrace spectra --kind cps --full --store disk/store; }";
    project.write("script", format!("{start}\n{script}"));
    Some(project.run("unshare -rm sh -e script"))
}

/// The store `whole` has a megabyte that no run names, and `killed` has it in its log.
fn with_garbage() -> Project {
    let project = graded();
    let connection = rusqlite::Connection::open(project.path("whole/store.sqlite")).unwrap();
    connection.execute_batch("INSERT INTO frames VALUES (randomblob(16), randomblob(1000000))").unwrap();
    leave_log(&project, "killed");
    project.run("rm killed/*-shm; spectrace spectra --kind cps --full --store whole > expected");
    project
}

#[test]
fn gc_frees_space_on_a_full_disk() {
    let script = "for store in whole killed; do
          fill $store; tests | cmp - expected
          spectrace gc --forget again --store disk/store; tests | cmp - expected
          test $(df -k --output=avail disk | tail -n1) -gt 900
          spectrace record --store disk/store; ls -F disk/store scratch | xargs
        done";
    if let Some(listings) = with_small_disk(&with_garbage(), script) {
        assert_eq!(listings, "disk/store: store.sqlite writers.lock scratch:\n".repeat(2));
    }
}

#[test]
fn a_kill_at_any_step_of_gc_on_a_full_disk_loses_nothing() {
    // strace kills it before the first call of one kind, then before the second, and so on until it gets through.
    let script = "for call in symlink rename unlink unlinkat linkat fdatasync; do
          for number in $(seq 100); do
            fill killed
            if strace -o /dev/null -e inject=$call:signal=KILL:when=$number spectrace gc --store disk/store
            then break; fi
            if [ -L disk/store/store.sqlite ]; then echo displaced; fi
            tests | cmp - expected; spectrace diff latest again --exit-code --store disk/store > /dev/null
            spectrace gc --store disk/store; test ! -L disk/store/store.sqlite; tests | cmp - expected
          done
          test $number -lt 100
        done";
    if let Some(kills) = with_small_disk(&with_garbage(), script) {
        assert!(kills.contains("displaced"), "no kill came while the store was on the other disk");
    }
}
