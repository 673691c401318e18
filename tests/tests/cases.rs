//! Runs every file under `cases/`. The folder says what the expectations in it mean.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};
use spectrace_tests::{Case, Level, MODES, Project, Row, columns};

type Check = fn(&Case, Level);

fn main() {
    let kinds: [(&str, Check); 3] = [("selection", selection), ("spectra", spectra), ("counts", counts)];
    let mut trials = Vec::new();
    for (kind, check) in kinds {
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(kind)).unwrap() {
            for level in [Level::O0, Level::O2] {
                let path = entry.as_ref().unwrap().path();
                let name = format!("{kind}::{}::{level:?}", path.file_stem().unwrap().display());
                trials.push(Trial::test(name, move || {
                    check(&Case::parse(&fs::read_to_string(path)?), level);
                    Ok(())
                }));
            }
        }
    }
    trials.sort_by(|one, other| one.name().cmp(other.name()));
    // The harness takes one filter, so commas stand between several.
    let mut arguments = Arguments::from_args();
    if let Some(filters) = arguments.filter.take_if(|filters| filters.contains(',')) {
        trials.retain(|trial| filters.split(',').any(|filter| trial.name().contains(filter)));
    }
    libtest_mimic::run(&arguments, trials).exit();
}

fn selection(case: &Case, level: Level) {
    assert_shows_precision(case);
    let modes: &[&str] = match level {
        Level::O0 => &["hit", "branch", "path"],
        Level::O2 => &["hit", "trace"],
    };
    for mode in modes {
        let project = case.changed(mode, level);
        let chosen_by = |technique| -> BTreeSet<String> {
            project.lines(&format!("spectrace select --changed-only --technique {technique}")).into_iter().collect()
        };
        let chosen = chosen_by("dejavu");
        assert!(chosen_by("pythia").is_superset(&chosen) && chosen_by("testtube").is_superset(&chosen), "{mode}");
        let why = || project.attempt("spectrace select --changed-only").stderr;
        let differences = differences(&project);
        for (verdict, test) in &case.tests {
            let outcome = (differences[test]["frs"] == "1", chosen.contains(test));
            assert!(outcome.1 || case.everything.is_none(), "`{test}` is not chosen with {mode}, so it is a skip");
            match verdict.as_str() {
                "must" => assert_eq!(outcome, (true, true), "(changed, chosen) of `{test}` with {mode}: {}", why()),
                "skip" => assert_eq!(outcome, (false, false), "(changed, chosen) of `{test}` with {mode}: {}", why()),
                "may" => assert!(!outcome.0, "`{test}` changed its result, so it is a must"),
                other => panic!("unknown verdict {other}"),
            }
        }
    }
}

/// Choosing every test would pass a case that has no `skip`, so such a case must say that this is right.
fn assert_shows_precision(case: &Case) {
    let has_skip = case.tests.iter().any(|(verdict, _)| verdict == "skip");
    match &case.everything {
        None => assert!(has_skip, "add a `skip` test, or say in a section `everything` why all are chosen"),
        Some(why) => {
            assert!(!has_skip && !why.trim().is_empty(), "`everything` needs a reason, and allows no `skip`");
            assert!(case.tests.len() > 1, "`everything` needs a second test, which runs another part of the program");
        }
    }
}

/// Records the changed version, and checks the hierarchy of the spectra that come from probes.
fn differences(project: &Project) -> BTreeMap<String, Row> {
    project.run("spectrace record --as changed");
    let rows = project.csv("spectrace diff latest changed");
    for row in &rows {
        for (lower, higher) in
            [("bhs", "bcs"), ("bhs", "phs"), ("bcs", "pcs"), ("phs", "pcs"), ("pcs", "cps"), ("cps", "ets")]
        {
            assert!(row[lower] != "1" || row[higher] != "0", "{lower} differs and {higher} does not: {row:?}");
        }
    }
    rows.into_iter().map(|row| (row["test"].clone(), row)).collect()
}

fn spectra(case: &Case, level: Level) {
    for (mode, told) in MODES.into_iter().zip(["bhs", "bhs bcs", "bhs bcs phs pcs", "bhs bcs phs pcs cps ets"]) {
        let differences = differences(&case.changed(mode, level));
        for (differing, test) in &case.tests {
            let mut expected = Row::from([("test".into(), test.clone())]);
            for kind in ["bhs", "bcs", "phs", "pcs", "cps", "ets", "frs"] {
                let verdict = if differing.contains(kind) { "1" } else { "0" };
                expected.insert(kind.into(), if kind == "frs" || told.contains(kind) { verdict } else { "" }.into());
            }
            assert_eq!(differences[test], expected, "{mode}");
        }
    }
}

/// The count of each label on each line, over all tests.
type Counts = BTreeMap<(String, usize), BTreeMap<String, u64>>;

fn counts(case: &Case, level: Level) {
    let results = |project: &Project| -> Vec<_> { case.tests.iter().map(|(_, test)| project.attempt(test)).collect() };
    let plain = results(&case.built(None, level));
    for mode in MODES {
        let project = case.built(Some(mode), level);
        let files = project.run("find . | sort");
        assert_eq!(results(&project), plain, "{mode}, run by itself");
        assert_eq!(project.run("find . | sort"), files, "{mode}, run by itself");

        project.run("spectrace record --commands tests.txt --timeout 60");
        let rows = project.csv("spectrace spectra --kind frs");
        assert_eq!(columns(&rows, "test"), Vec::from_iter(case.tests.iter().map(|(_, test)| test.as_str())), "{mode}");
        for ((row, (soundness, _)), plain) in rows.iter().zip(&case.tests).zip(&plain) {
            assert_eq!(&row["recording"], soundness, "{mode}: {row:?}");
            assert_eq!(row["status"] == "exit 0", plain.status == Some(0), "{mode}: {row:?}");
        }
        let mut expected = annotations(case);
        let mut found: Counts = expected.keys().map(|line| (line.clone(), BTreeMap::new())).collect();
        for row in
            project.csv(if mode == "hit" { "spectrace spectra --kind bhs" } else { "spectrace spectra --kind bcs" })
        {
            if let Some(labels) = found.get_mut(&(row["file"].clone(), row["line"].parse().unwrap())) {
                *labels.entry(row["label"].clone()).or_default() += row["count"].parse::<u64>().unwrap();
            }
        }
        if mode == "hit" {
            expected.values_mut().chain(found.values_mut()).flat_map(BTreeMap::values_mut).for_each(|count| *count = 1);
        }
        assert_eq!(found, expected, "{mode}");
    }
}

/// Reads comments such as `//= true 2, false 1`. One with no labels says that no branch on its line ran.
fn annotations(case: &Case) -> Counts {
    let mut counts = Counts::new();
    for (file, text) in &case.files {
        for (line, (_, labels)) in
            (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("//=")?)))
        {
            let pairs = labels.split(',').filter_map(|pair| pair.trim().split_once(' '));
            counts.insert(
                (file.clone(), line),
                pairs.map(|(label, count)| (label.into(), count.parse().unwrap())).collect(),
            );
        }
    }
    assert!(!counts.is_empty(), "the case expects no counts");
    counts
}
