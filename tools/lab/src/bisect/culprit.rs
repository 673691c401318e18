//! From the commit that broke a test to the lines that did.

use std::collections::HashSet;

use spectrace_engine::{ModelCache, RunComparer, lines_reached};
use spectrace_model::Result;

use crate::bisect::commit_search::{CommitSearch, TestSearch};
use crate::bisect::delta::Delta;
use crate::bisect::line_tracker::LineTracker;
use crate::bisect::narrowing::{HunkCoverage, narrow};
use crate::bisect::report::TestOutput;
use crate::bisect::tester::NamedTree;
use crate::bisect::{Culprit, ResultClass};

/// Narrows a finished search to the hunks that broke its test, and places them in the latest source.
pub fn locate(search: &mut CommitSearch, case: TestSearch, latest: &LineTracker) -> Result<Culprit> {
    let TestSearch { test, oracle, steps, mut span } = case;
    let (commit, last_good) = (span.remove(span.len() - 1), span.remove(0));
    let [correct, wrong] = [&last_good, &commit].map(|commit| search.tree(commit));
    let trees = [correct?, wrong?].map(|tree| tree.expect("a version that was classed is not left out"));
    let tester = &mut *search.tester;
    let (repository, models) = (tester.builds.repository.clone(), ModelCache::new(tester.store));

    let (mut runs, mut coverage) = (Vec::new(), HunkCoverage::default());
    let (mut results, mut steps) = (Vec::new(), steps);
    for ((tree, commit), lines) in trees.iter().zip([&last_good, &commit]).zip(&mut coverage) {
        let run = tester.observe(NamedTree { tree, title: commit.short_id() }, &test, &oracle, true)?.run;
        *lines = run.as_ref().map(|run| lines_reached(run, &models)).transpose()?.unwrap_or_default();
        // The search may have taken its result from another version, but now it has run.
        if let Some((step, run)) = steps.iter_mut().find(|step| step.commit == *commit).zip(run.as_ref()) {
            step.note = Some(run.outcome.to_string());
        }
        results.push(
            run.as_ref()
                .map(|run| TestOutput { outcome: run.outcome.to_string(), output: tester.output(tree, &test, run) }),
        );
        runs.extend(run);
    }
    let mut divergence =
        if let [old, new] = &runs[..] { RunComparer::new(&models).difference(old, new)?.divergence } else { None };

    let delta = Delta::new(&repository, &trees[0], &trees[1])?;
    let mut tried = HashSet::from([trees[0].clone()]);
    let narrowed = narrow(&delta, &coverage, |pieces| {
        let tree = delta.without(&repository, pieces)?;
        if !tried.contains(&tree) && tried.len() > tester.options.narrowing_limit {
            return Ok(None);
        }
        let title = format!("{} without {} of its {} hunks", commit.short_id(), pieces.len(), delta.pieces.len());
        let class = tester.observe(NamedTree { tree: &tree, title: &title }, &test, &oracle, false)?.class;
        tried.insert(tree);
        Ok(Some(class == ResultClass::Correct))
    })?;

    let line_maps = [latest.line_map(&last_good, &trees[0])?, latest.line_map(&commit, &trees[1])?];
    for (place, line_map) in
        divergence.iter_mut().flat_map(|divergence| [&mut divergence.old, &mut divergence.new]).zip(&line_maps)
    {
        place.iter_mut().try_for_each(|place| line_map.locate(&mut place.location))?;
    }
    let (hunks, is_confirmed) = (delta.pieces.len(), narrowed.is_some());
    let culprit_hunks = line_maps[1].culprit_hunks(&delta, &narrowed.unwrap_or_else(|| (0..hunks).collect()))?;

    // The search met the good revision, the bad one, and then the others in its own order.
    let order = repository.log(&["--topo-order", "--reverse", &steps[1].commit.id, "--not", &steps[0].commit.id])?;
    let mut versions = steps;
    versions.sort_by_cached_key(|step| order.iter().position(|commit| *commit == step.commit));
    Ok(Culprit {
        test,
        commit,
        last_good,
        inconclusive: span,
        hunks,
        is_confirmed,
        culprit_hunks,
        divergence,
        actual: results.pop().flatten(),
        expected: results.pop().flatten(),
        versions,
    })
}
