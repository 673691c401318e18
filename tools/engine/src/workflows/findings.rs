//! What `spectrace test` says about the changed lines, once the tests have run.

use std::collections::BTreeMap;
use std::path::Path;

use spectrace_analyzer::changes::{ChangedLine, LineChange};
use spectrace_exec::recorder::RunResults;
use spectrace_model::run::{Run, Verdict};
use spectrace_model::{Result, TestId};
use spectrace_store::{Recording, Store};

use crate::coverage::SourcePaths;
use crate::untested::{LastBuild, untested_lines};
use crate::{CauseFinder, ModelCache};

/// The changed lines that matter after a run.
#[derive(Default)]
pub struct Findings {
    /// For each failed test that has passed before, the lines that it ran and that have changed since.
    pub causes: BTreeMap<TestId, Vec<ChangedLine>>,
    /// The new lines that no test ran.
    pub untested: Vec<ChangedLine>,
}

/// Compares the new runs, in the `fresh` store, with the earlier ones and their `builds`. The two stores may be one.
pub(crate) fn find(
    ((earlier, recording), builds): ((&ModelCache, Recording), &[LastBuild]),
    (fresh, name): (&Store, &str),
    results: &RunResults,
    (root, ran_all_chosen): (&Path, bool),
) -> Result<Findings> {
    let (is_one_store, other) = (std::ptr::eq(earlier.store, fresh), ModelCache::new(fresh));
    let (models, runs) = (if is_one_store { earlier } else { &other }, fresh.recording_if_any(name)?);
    let (paths, mut findings) = (SourcePaths::new(root), Findings::default());
    let mut finder = CauseFinder::new([earlier, models], &paths);
    for failed in results.in_order().filter(|finished| finished.verdict == Verdict::Failed) {
        let test = &results.tests[failed.test_id].name;
        let has_passed = |run: &Run| run.verdict == Verdict::Passed;
        let passing = recording.failure(test)?.last_pass.or(recording.run(test)?.filter(has_passed));
        let failing = runs.map(|runs| runs.run(test)).transpose()?.flatten().filter(|run| !has_passed(run));
        if let Some((passing, failing)) = passing.zip(failing) {
            findings.causes.insert(failed.test_id, finder.changed_lines(&passing, &failing)?);
        }
    }
    if ran_all_chosen {
        // Each doctest has a program of its own, which is slow to read and often not needed.
        let mut tests = Vec::from_iter(results.in_order().map(|finished| &results.tests[finished.test_id]));
        tests.sort_by_key(|test| test.entry.doctest.is_some());
        findings.untested =
            untested_lines((builds, earlier), (tests.iter().map(|test| &*test.name), runs, models), root)?;
    }
    let changed =
        builds.iter().filter_map(|build| build.changed.as_ref()).filter(|(_, lines)| is_one_store && !lines.is_empty());
    let changed = Vec::from_iter(changed.map(|(program, lines)| {
        (
            program.image.digest(),
            lines
                .iter()
                .filter(|line| line.kind <= LineChange::Affected)
                .map(|line| (&*line.location.file, line.location.line))
                .collect(),
        )
    }));
    if !changed.is_empty() {
        fresh.note_changed_lines(&changed)?;
    }
    Ok(findings)
}
