//! Tests the store through its methods, and through damage to its file.

use std::fs;
use std::path::Path;

use spectrace_model::image::{Image, LinkedModule};
use spectrace_model::inputs::Inputs;
use spectrace_model::run::{Digest, ImageRun, Outcome, Run, Verdict};
use spectrace_model::{Module, Suite, record};
use tempfile::{TempDir, tempdir};

use crate::connection::{self, Database};
use crate::retained::Retained;
use crate::{Store, StoreProblem, TestResult, file};

fn new_store() -> (TempDir, Store) {
    let folder = tempdir().unwrap();
    let store = Store::open_or_create(folder.path()).unwrap();
    (folder, store)
}

fn run(status: i32) -> Run {
    let outcome = Outcome::Exit(status);
    let verdict = if status == 0 { Verdict::Passed } else { Verdict::Failed };
    Run {
        outcome,
        verdict,
        inputs: Inputs::default(),
        output: Digest::of(b""),
        micros: 5,
        images: Vec::new(),
        sequences: Vec::new(),
        doubt: None,
    }
}

fn record_all(store: &Store, recording: &str, tests: &[&str], status: i32) {
    let mut writer = store.writer(recording, &[Suite::Commands(recording.into())]).unwrap();
    for (position, test) in tests.iter().enumerate().rev() {
        writer.add_run(position, test, &run(status)).unwrap();
    }
    writer.finish(tests.iter().copied()).unwrap();
}

fn runs(store: &Store, recording: &str) -> Vec<(String, Run)> {
    store.recording(recording).unwrap().runs().unwrap().map(Result::unwrap).collect()
}

/// Gives the digests of an image, of its module and of a frame.
fn add_content(store: &Store, module: &Module) -> [Digest; 3] {
    let payload = postcard::to_stdvec(module).unwrap();
    let digest = Digest::of(&payload);
    let image =
        Image { root: "/project".into(), modules: vec![LinkedModule { digest, slots_offset: 8 }], ..Image::default() };
    let mut writer = store.writer("a", &[]).unwrap();
    writer.content.add_image(&image, &[(digest, payload)]).unwrap();
    writer.content.add_frame(Digest::of(b"frame"), b"frame".into()).unwrap();
    writer.content.commit().unwrap();
    [image.digest(), digest, Digest::of(b"frame")]
}

#[test]
fn recording_again_replaces_runs_and_drops_other_tests() {
    let (_folder, store) = new_store();
    record_all(&store, "old", &["b", "a"], 0);
    record_all(&store, "new", &["b", "a"], 0);
    record_all(&store, "new", &["c", "b"], 1);
    assert_eq!(runs(&store, "old"), [("b".into(), run(0)), ("a".into(), run(0))]);
    assert_eq!(runs(&store, "new"), [("c".into(), run(1)), ("b".into(), run(1))]);
    let new = store.recording("new").unwrap();
    let TestResult { name, outcome, verdict, micros, .. } = new.tests().unwrap().remove(0);
    assert_eq!((name.as_str(), outcome, verdict, micros), ("c", Outcome::Exit(1), Verdict::Failed, 5));
    assert_eq!(new.run("a").unwrap(), None);
}

#[test]
fn tests_that_did_not_run_keep_their_runs_and_follow_the_suites_order() {
    let (_folder, store) = new_store();
    record_all(&store, "a", &["x", "y", "z"], 0);
    store.writer("a", &[]).unwrap().finish(["z", "x"]).unwrap();
    assert_eq!(runs(&store, "a"), [("z".into(), run(0)), ("x".into(), run(0))]);
}

#[test]
fn suites_are_the_recordings_own_or_the_last() {
    let (_folder, store) = new_store();
    ["a", "b", "c", "b"].iter().for_each(|name| record_all(&store, name, &["t"], 0));
    assert_eq!(store.remembered_suites("a").unwrap(), [Suite::Commands("a".into())]);
    assert_eq!(store.remembered_suites("other").unwrap(), [Suite::Commands("b".into())]);
    let message = store.recording("other").unwrap_err().to_string();
    assert!(message.contains("no recording named `other`\nUse one of `a`, `b`, `c`"), "{message}");
}

#[test]
fn content_is_read_back_and_verified() {
    let (_folder, store) = new_store();
    let original = Module { unit: "a.c".into(), ..Module::default() };
    add_content(&store, &original);
    let [image, module, frame] = add_content(&store, &original);
    assert_eq!(store.image(image).unwrap().digest(), image);
    assert_eq!(store.module(module).unwrap(), original);
    assert_eq!(store.frame(frame).unwrap(), b"frame");
    assert!(matches!(store.recording("a").unwrap_err().problem, StoreProblem::NoRecordings));

    let other = zstd::encode_all(postcard::to_stdvec(&Module::default()).unwrap().as_slice(), 1).unwrap();
    store.database.connection.execute("UPDATE modules SET payload = ?", [other]).unwrap();
    store
        .database
        .connection
        .execute_batch("UPDATE images SET image = x'0000'; UPDATE frames SET frame = x'01'")
        .unwrap();
    for error in [store.image(image).err(), store.module(module).err(), store.frame(frame).err()] {
        assert!(matches!(error.unwrap().problem, StoreProblem::Damaged));
    }
    store.database.connection.execute("UPDATE modules SET version = ?", [record::VERSION + 1]).unwrap();
    assert!(matches!(store.module(module).unwrap_err().problem, StoreProblem::NewerModel(_)));
}

#[test]
fn a_full_disk_keeps_the_last_commit() {
    let (folder, store) = new_store();
    record_all(&store, "a", &["t"], 0);
    store.database.connection.pragma_update(None, "max_page_count", 32).unwrap();
    let mut writer = store.writer("a", &[]).unwrap();
    writer.content.add_frame(Digest::default(), vec![0; 1 << 20]).unwrap();
    assert!(matches!(writer.content.commit().unwrap_err().problem, StoreProblem::Full));
    writer.add_run(0, "t", &run(1)).unwrap();
    assert!(matches!(writer.content.commit().unwrap_err().problem, StoreProblem::Full));
    assert_eq!(runs(&Store::open(folder.path()).unwrap(), "a"), [("t".into(), run(0))]);
}

#[test]
fn writers_can_create_and_fill_one_store_at_once() {
    let folder = tempdir().unwrap();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let folder = folder.path();
            scope.spawn(move || record_all(&Store::open_or_create(folder).unwrap(), name, &["t"], 0));
        }
    });
    assert_eq!(Store::open(folder.path()).unwrap().recording_names().unwrap(), ["a", "b", "c", "d"]);
}

#[test]
fn only_a_folder_of_its_own_is_hidden_from_git() {
    let folder = tempdir().unwrap();
    let inner = folder.path().join("inner");
    assert!(matches!(Store::open(&inner).unwrap_err().problem, StoreProblem::Missing));
    assert!(!inner.exists());
    Store::open_or_create(&inner).unwrap();
    assert_eq!(fs::read_to_string(inner.join(".gitignore")).unwrap(), "*\n");
    Store::open_or_create(folder.path()).unwrap();
    assert!(!folder.path().join(".gitignore").exists());
}

#[test]
fn a_bad_file_is_refused_and_left_alone() {
    let (folder, store) = new_store();
    record_all(&store, "a", &["t"], 0);
    drop(store);
    let path = folder.path().join("store.sqlite");
    let whole = fs::read(&path).unwrap();
    let refusal = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let problem = Store::open_or_create(folder.path()).unwrap_err().problem;
        assert!(fs::read(&path).unwrap() == bytes);
        problem
    };
    let with_byte = |offset: usize, byte: u8| [&whole[..offset], &[byte], &whole[offset + 1..]].concat();

    for len in [0, 1, 100, 4096, 8192, whole.len() - 4096, whole.len() - 1] {
        assert!(matches!(refusal(&whole[..len]), StoreProblem::Damaged), "at {len} bytes");
    }
    assert!(matches!(refusal(&[b'x'; 8192]), StoreProblem::Damaged));
    // SQLite's header has the user version at 60, and the application's id at 68.
    assert!(matches!(refusal(&with_byte(63, 3)), StoreProblem::Newer(3)));
    assert!(matches!(refusal(&with_byte(68, 0)), StoreProblem::Damaged));
}

fn format_of(store: &Store) -> i32 {
    connection::version(&store.database.connection).unwrap()
}

/// Makes a store of format 1, whose one run names a model of format 1.
fn old_store(recording: &str) -> (TempDir, Store) {
    let (folder, store) = new_store();
    let [model, ..] = add_content(&store, &Module { unit: recording.into(), ..Module::default() });
    let image = ImageRun { path: "app".into(), model, words: Vec::new(), is_cut_off: false };
    let mut writer = store.writer(recording, &[]).unwrap();
    let inputs = Inputs { environment: Digest::of(b"inputs"), ..Inputs::default() };
    writer.content.add_inputs(inputs.environment, b"inputs".into()).unwrap();
    writer.add_run(0, "t", &Run { images: vec![image], inputs, ..run(0) }).unwrap();
    writer.finish(["t"]).unwrap();
    store.database.connection.execute_batch("PRAGMA user_version = 1; UPDATE modules SET version = 1").unwrap();
    drop(store);
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

fn model_versions(folder: &Path) -> Vec<u32> {
    let store = Store::open(folder).unwrap();
    let mut select = store.database.connection.prepare("SELECT version FROM modules ORDER BY version").unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn an_old_store_keeps_its_format_until_it_is_written() {
    let (_folder, store) = old_store("a");
    assert_eq!((runs(&store, "a").len(), format_of(&store)), (1, 1));
    record_all(&store, "b", &["t"], 0);
    assert_eq!((runs(&store, "a").len(), format_of(&store)), (1, 2));
}

#[test]
fn each_model_keeps_its_version_through_merge_and_gc() {
    let [(_one, old), (_other, new)] = ["old", "new"].map(old_store);
    new.transact(|connection| Ok(connection.execute("UPDATE modules SET version = ?", [record::VERSION])?)).unwrap();
    let (sources, (folder, store)) = ([old, new], new_store());
    store.merge(&sources, |_| true).unwrap();
    assert_eq!(sources.each_ref().map(format_of), [1, 2]);
    assert_eq!(model_versions(folder.path()), [1, record::VERSION]);
    store.collect_garbage(&[]).unwrap();
    assert_eq!(model_versions(folder.path()), [1, record::VERSION]);

    let store = Store::open(folder.path()).unwrap();
    let retained = Retained::new(&store, &[]).unwrap();
    store.rescue(&retained).unwrap();
    assert_eq!(model_versions(folder.path()), [1, record::VERSION]);
}

#[test]
fn gc_leaves_no_byte_of_what_it_drops() {
    for is_rescue in [false, true] {
        let (folder, store) = new_store();
        record_all(&store, "a", &["t"], 0);
        record_all(&store, "secret", &["secret"], 0);
        store.mark_complete("secret").unwrap();
        let mut writer = store.writer("a", &[]).unwrap();
        // The short ones share a page with other rows, and the long ones have pages of their own.
        for frame in [1, 10, 10_000].map(|times| b"secret".repeat(times)) {
            writer.content.add_frame(Digest::of(&frame), frame).unwrap();
        }
        writer.finish(["t"]).unwrap();
        let has_secret = || {
            let mut files = fs::read_dir(folder.path()).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
            files.any(|bytes| bytes.windows(6).any(|word| word == b"secret"))
        };
        assert!(has_secret());
        let forgotten = ["secret".into()];
        if is_rescue {
            let retained = Retained::new(&store, &forgotten).unwrap();
            store.rescue(&retained).unwrap();
        } else {
            // The log outlives `gc` when another command has the store open.
            let _other = Store::open(folder.path()).unwrap();
            store.collect_garbage(&forgotten).unwrap();
            assert!(!has_secret());
        }
        assert!(!has_secret());
        assert_eq!(runs(&Store::open(folder.path()).unwrap(), "a"), [("t".into(), run(0))]);
    }
}

#[test]
fn a_store_that_is_open_elsewhere_is_not_replaced() {
    let (folder, store) = new_store();
    let (_other, retained) = (Store::open(folder.path()).unwrap(), Retained::new(&store, &[]).unwrap());
    assert!(matches!(store.rescue(&retained), Err(StoreProblem::Busy)));
}

#[test]
fn a_reader_without_locks_notices_a_writer() {
    let (folder, store) = new_store();
    drop(store);
    let database = Database::without_locks(
        folder.path(),
        connection::ReadOnlyCause::Permissions,
        &folder.path().join(file::LOG_NAME),
    )
    .unwrap();
    let reader = Store { folder: folder.path().into(), database, in_use: file::mark_in_use(folder.path()).unwrap() };
    assert!(reader.recording_names().unwrap().is_empty());
    record_all(&Store::open(folder.path()).unwrap(), "a", &[&"long".repeat(5000)], 0);
    assert!(matches!(reader.recording_names().unwrap_err().problem, StoreProblem::Disturbed));
}
