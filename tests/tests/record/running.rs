//! Order, retries, shards and scratch folders.

use std::num::NonZeroUsize;

use spectrace_exec::inputs::{InputScope, InputSettings};
use spectrace_exec::recorder::RunOptions;
use spectrace_model::run::{Doubt, Verdict};
use spectrace_model::{Suite, TestId};

use crate::recorded::{Recorded, with_app};

#[test]
fn a_flaky_test_passes_only_with_retries() {
    let flaky = "./app; test -e tried || { touch tried; false; }";
    for (flags, verdict) in [(&[][..], "failed"), (&["--retries=1"], "passed")] {
        let project = with_app();
        let (_, notes) = project.record(&[flaky], flags);
        assert_eq!(project.verdicts(), format!("{verdict} {flaky}\n"));
        assert!(notes.contains("1 flaky"), "{notes}");
    }
}

#[test]
fn a_trace_past_its_limit_is_a_doubt_and_is_not_stored() {
    let project = with_app();
    project.write(
        "long.c",
        "volatile int sum; int main(int count, char **words) {
           for (unsigned x = 1, turn = 0; turn < 20000000 * (count - 1); turn++) {
             x ^= x << 13; x ^= x >> 17; x ^= x << 5;
             if (x & 1) sum++;
           }
         }",
    );
    project.run("SPECTRACE_PROBES=trace \"$SPECTRACE\" cc -O1 long.c -o long");
    project.write("spectrace.toml", "trace-limit = '200K'");
    project.record(&["./long", "./long run"], &[]);
    let results =
        || Vec::from_iter(project.runs().into_iter().map(|run| (run.verdict, run.sequences.len(), run.doubt)));
    assert_eq!(results(), [(Verdict::Passed, 1, None), (Verdict::Passed, 0, Some(Doubt::TraceLimit))]);
    assert!(project.path(".spectrace/store.sqlite").metadata().unwrap().len() < 1 << 20);
    assert!(project.reasons("")[1].contains("--trace-limit"));
    project.record(&[], &["--trace-limit=1GiB"]);
    assert_eq!(results()[1], (Verdict::Passed, 1, None));
    for size in ["0", "-1", "1X", "M", "99999999T"] {
        assert_eq!(project.record(&[], &[&format!("--trace-limit={size}")]).0, 2, "{size}");
    }
}

#[test]
fn shards_run_each_test_once_and_keep_each_others_runs() {
    let project = with_app();
    let lines: Vec<String> = (10..30).map(|number| format!("./app; echo {number} >>log")).collect();
    let mut counts = Vec::new();
    for shard in ["--shard=1/3", "--shard=2/3", "--shard=3/3"] {
        project.record(&lines.iter().map(String::as_str).collect::<Vec<_>>(), &[shard]);
        counts.push(project.runs().len());
    }
    assert!(counts[0] < counts[1] && counts[1] < counts[2] && counts[2] == 20, "{counts:?}");
    assert_eq!(project.run("sort log"), project.run("seq 10 29"));
    for shard in ["--shard=0/2", "--shard=3/2", "--shard=1", "--shard=1/0"] {
        assert_eq!(project.record(&[], &[shard]).0, 2, "{shard}");
    }
}

#[test]
fn each_test_finds_an_empty_scratch_folder_that_is_removed_afterwards() {
    let project = with_app();
    let test = "./app && mkdir \"$TEST_TMPDIR/mine\" && echo \"$TMPDIR\" >>folders";
    project.record(&[test, test], &["--jobs=1"]);
    let folders = project.read("folders");
    assert_eq!(folders.lines().map(|folder| project.path(folder).exists()).collect::<Vec<_>>(), [false; 2]);
}

#[test]
fn the_scratch_folders_mode_is_the_same_whatever_the_last_test_did() {
    let project = with_app();
    let test = |then: &str| format!("./app; stat -c %a $TMPDIR >>modes; {then}");
    project.record(&[&test("touch $TMPDIR/left"), &test("chmod 500 $TMPDIR"), &test("true")], &["--jobs=1"]);
    let modes = project.read("modes");
    assert_eq!(modes, modes[..4].repeat(3));
}

#[test]
fn a_part_is_recorded_in_the_given_order_and_the_rest_is_kept() {
    let project = with_app();
    let lines = ["a", "b", "c"].map(|name| format!("cd {}; ./app; echo {name} >>log", project.path(".").display()));
    project.record(&lines.each_ref().map(String::as_str), &[]);
    let before = project.runs();
    project.write("log", "");

    let suites = [Suite::Commands(project.path("tests.txt"))];
    let (tests, store) =
        (spectrace_exec::runners::list(&suites, &Default::default()).unwrap(), project.store().unwrap());
    let scope = InputScope::at(&project.path("."), InputSettings::default(), store.folder()).unwrap();
    let options = RunOptions { jobs: Some(NonZeroUsize::MIN), ..RunOptions::default() };
    for chosen in [&[TestId(2), TestId(0)][..], &[]] {
        let mut writer = store.writer("latest", &suites).unwrap();
        let results =
            spectrace_exec::recorder::record((&tests, chosen), (&options, &scope), (&mut writer, true), |_| {})
                .unwrap();
        assert_eq!(results.summary.passed, chosen.len());
    }
    assert_eq!(project.read("log"), "c\na\n");
    assert_eq!(project.runs()[1], before[1]);
    assert_eq!(project.runs().len(), 3);
}
