//! Stores of every format version still open, and give the same spectra. `tests/samples/make` writes a sample.

use std::fs;
use std::path::PathBuf;

use spectrace_tests::{Project, columns};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");

fn assert_spectra(project: &Project, recording: &str) {
    let spectrum = |kind: &str, mode: &str| -> Vec<String> {
        let rows = project.csv(&format!("spectrace spectra --recording {recording} --kind {kind} --test {mode}"));
        rows.iter().map(|row| format!("{} x{}", row["label"], row.get("count").map_or("1", String::as_str))).collect()
    };
    assert_eq!(spectrum("bhs", "hit"), ["entry x1", "true x1", "false x1", "true x1", "false x1"]);
    for mode in ["branch", "path", "trace"] {
        assert_eq!(spectrum("bcs", mode), ["entry x1", "true x5", "false x1", "true x3", "false x2"], "{mode}");
    }
    let invariants = project.run(&format!("spectrace invariants --recording {recording} --test values"));
    assert!(invariants.contains("pre   argc == 2"), "{invariants}");
    let mut decisions = spectrum("cps --full", "trace");
    decisions.retain(|step| step != "jump x1");
    assert_eq!(decisions.len(), 12);
}

/// The archive of that name, of each version.
fn unpacked(name: &str) -> Vec<Project> {
    let archives = fs::read_dir(SAMPLES).unwrap().map(|entry| entry.unwrap().path().join(name));
    let unpack = |archive: PathBuf| {
        let project = Project::new(&[]);
        project.run(&format!("tar --extract --no-same-owner --file '{}'", archive.display()));
        project
    };
    let projects: Vec<Project> = archives.filter(|archive| archive.exists()).map(unpack).collect();
    assert!(!projects.is_empty());
    projects
}

#[test]
fn every_reflected_fix_still_counts() {
    for project in unpacked("history.tar.gz") {
        let report = project.json("spectrace bisect --good good --build 'cc sample.c' --test './a.out 5'");
        assert_eq!(report["findings"][0]["commit"]["subject"], "hidden");
    }
}

const REBUILD: &str =
    "for mode in hit branch path trace values; do SPECTRACE_PROBES=$mode $CC -O2 -s sample.c -o $mode; done";

#[test]
fn every_sample_is_read_and_recorded_again() {
    for project in unpacked("project.tar.gz") {
        assert_spectra(&project, "latest");
        project.run("spectrace export lcov --out lcov.info");
        project.run(&format!("{REBUILD}; spectrace record --as again"));
        assert_spectra(&project, "again");
        project.run("spectrace diff latest again --exit-code; spectrace gc");
        assert_spectra(&project, "latest");
    }
}

#[test]
fn tests_of_format_1_are_chosen_once_and_its_binaries_must_be_built_again() {
    let project = Project::new(&[]);
    project.run(&format!("tar --extract --no-same-owner --file '{SAMPLES}/1/project.tar.gz'"));
    let assert_all_chosen = |reason: &str| {
        let rows = project.csv("spectrace select");
        assert_eq!(rows.iter().filter(|row| row["reason"].contains(reason)).count(), 5, "{rows:?}");
    };
    assert_all_chosen("was built by an older spectrace. Clean the build");
    project.run(REBUILD);
    assert_all_chosen("was recorded by an older spectrace");
    project.run("spectrace test");
    assert_eq!(project.run("spectrace select"), "");
}

const STUDY: &str = "spectrace study subject --out results --suites 10";

/// Opens a study again, and checks that each of its tables keeps its columns, in their places, and its rows.
fn assert_tables_stay(project: &Project, flags: &str) {
    project
        .run(&format!("mkdir old; mv results/*.csv old; rm -r results/logs; {STUDY} {flags}; test ! -e results/logs"));
    // The criteria are compared anew each time, and no longer at their own sizes.
    for name in project.lines("ls old").iter().filter(|name| *name != "criteria.csv") {
        let [old, new] = ["old", "results"].map(|folder| project.read(&format!("{folder}/{name}")));
        let mut rows = new.lines();
        for row in old.lines() {
            assert!(
                rows.any(|new| new.strip_prefix(row).is_some_and(|rest| rest.is_empty() || rest.starts_with(','))),
                "{name}: {row}"
            );
        }
    }
}

#[test]
fn every_study_in_sirs_layout_gives_its_tables_again() {
    for project in unpacked("sir.tar.gz") {
        assert_tables_stay(&project, "--compare-suites");
        let [old, new] = ["old", "results"].map(|folder| project.table(&format!("{folder}/criteria.csv")));
        assert_eq!(columns(&new, "version by size detection"), columns(&old, "version by size detection"));
    }
}

#[test]
fn every_study_gives_its_tables_again() {
    for project in unpacked("study.tar.gz") {
        assert_tables_stay(&project, "");
        let rows = project.csv("spectrace diff original one --store results/store");
        assert_eq!(columns(&rows, "test frs"), ["./a.out 5 1", "./a.out 0 0"]);
    }
}

#[test]
fn a_study_of_format_1_is_not_mixed_with_new_builds() {
    let project = Project::new(&[]);
    project.run(&format!("tar --extract --no-same-owner --file '{SAMPLES}/1/study.tar.gz'; rm results/findings/*"));
    project.refuses(STUDY, 2, "holds the runs of an older spectrace");
}
