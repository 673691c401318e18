//! `spectrace record`, through the real binary.

mod config;
mod forking;
mod inputs;
mod outsiders;
mod processes;
mod recorded;
mod running;
mod starts;
mod suites;
mod unread;
mod variables;
mod verdicts;

use std::fs;

use spectrace_collector::frame::Decoder;
use spectrace_model::record;
use spectrace_model::run::{Digest, Doubt, Outcome, SlotWord};

use crate::recorded::{Recorded, with_app};

#[test]
fn a_run_leads_to_its_model_counts_and_trace() {
    let project = with_app();
    let (status, notes) = project.record(&["./app 5; ./app 3; echo out; echo err >&2; exit 4", "true"], &[]);
    let summary = "recorded 2 tests as `latest`: 1 passed, 1 failed, 0 timed out; \
                   1 doubtful because the test ran no code with probes\n";
    assert_eq!((status, notes.as_str()), (0, summary));

    let (store, run) = (project.store().unwrap(), &project.runs()[0]);
    assert_eq!((run.outcome, run.output, &run.doubt), (Outcome::Exit(4), Digest::of(b"out\n"), &None));
    assert_eq!(run.images[0].path, "app");
    assert_eq!(run.images[0].words, [SlotWord { index: 0, sum: 8, union: 7 }]);
    assert_eq!(store.module(store.image(run.images[0].model).unwrap().modules[0].digest).unwrap().unit, "app.c");
    let mut events = Vec::new();
    Decoder::default().decode(&store.frame(run.sequences[1].frames[0]).unwrap(), &mut events).unwrap();
    assert_eq!(events, [8, 9]);
}

#[test]
fn the_order_of_processes_is_not_recorded() {
    let project = with_app();
    fs::copy(project.path("app"), project.path("other")).unwrap();
    project.record(&["./app 1; ./other 2; ./other 2", "./other 2; ./other 2; ./app 1"], &[]);
    let runs = project.runs();
    assert_eq!((&runs[0].images, &runs[0].sequences), (&runs[1].images, &runs[1].sequences));
    assert_eq!(runs[1].sequences.iter().map(|sequence| sequence.bases[0].1).collect::<Vec<_>>(), [0, 1, 1]);
}

#[test]
fn a_binary_that_is_gone_or_replaced_is_doubt() {
    let project = with_app();
    // The recorder may read a binary while the test runs, so these go before they start, and take the kernel's name for that.
    let gone = "cp app a; exec 3< a; rm a; /proc/self/fd/3; ./app";
    project
        .record(&[gone, &format!("cp app 'a (deleted)'; {gone}"), "cp app b; HAS_GROWN=1 ./b; ./app"], &["--jobs=1"]);
    for run in project.runs() {
        assert_eq!((run.doubt, run.images.len()), (Some(Doubt::UnreadableImage), 1));
        assert_eq!(run.sequences.into_iter().map(|sequence| sequence.bases).collect::<Vec<_>>(), [[(8, 0)]]);
    }
}

#[test]
fn the_suite_is_remembered_and_read_again() {
    let project = with_app();
    assert_eq!(project.record(&[], &[]).0, 2);
    assert!(project.store().is_err());
    project.record(&["./app 1", "./app 2"], &[]);
    fs::write(project.path("tests.txt"), "./app 3").unwrap();
    assert_eq!(project.record(&[], &[]).0, 0);
    assert_eq!(project.runs().iter().map(|run| run.images[0].words[0].sum).collect::<Vec<_>>(), [3]);
}

#[test]
fn bad_input_leaves_the_recording_as_it_was() {
    let project = with_app();
    project.record(&["./app", "true"], &[]);
    let before = project.runs();
    let mut newer = record::frame(b"");
    newer[4] += 1;
    project.build("newer", &newer);
    let too_long = format!("./app {}", "x".repeat(4 << 20));

    let cases: [(&[&str], &str); 4] = [
        (&["cat app.c", "true"], "error: no test ran code with probes\n  The first test runs `cat`."),
        (&["./newer"], "error: newer has a model of format"),
        (&["# nothing"], "error: tests.txt has no commands\n  Write"),
        (&[&too_long], "error: the test `./app xxx"),
    ];
    for (lines, start) in cases {
        let (status, notes) = project.record(lines, &[]);
        assert!(status == 2 && notes.starts_with(start), "{status}: {notes}");
        assert_eq!(project.runs(), before);
    }
    for flag in ["--jobs=0", "--timeout=0", "--timeout=-1", "--timeout=nan", "--as=", "--store=app.c"] {
        assert_eq!(project.record(&["./app"], &[flag]).0, 2, "{flag}");
    }
}
