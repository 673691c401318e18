//! From the commit that broke a test to the lines that did.

use std::collections::HashSet;

use spectrace_engine::{ModelCache, RunComparer, lines_reached};
use spectrace_model::Result;

use crate::bisect::commit_search::{CommitSearch, TestSearch};
use crate::bisect::delta::Delta;
use crate::bisect::line_tracker::LineTracker;
use crate::bisect::narrowing::{HunkCoverage, narrow};
use crate::bisect::tester::NamedTree;
use crate::bisect::{Finding, ResultClass};

pub fn indicate(detector: &mut CommitSearch, case: TestSearch, latest: &LineTracker) -> Result<Finding> {
    let TestSearch { test, oracle, steps, mut span } = case;
    let (commit, last_good) = (span.remove(span.len() - 1), span.remove(0));
    let [correct, wrong] = [&last_good, &commit].map(|commit| detector.tree(commit));
    let trees = [correct?, wrong?].map(|tree| tree.expect("a version that was classed is not left out"));
    let tester = &mut *detector.tester;
    let (repository, models) = (tester.builds.repository.clone(), ModelCache::new(tester.store));

    let (mut runs, mut coverage) = (Vec::new(), HunkCoverage::default());
    for ((tree, commit), lines) in trees.iter().zip([&last_good, &commit]).zip(&mut coverage) {
        let run = tester.observe(NamedTree { tree, title: commit.short_id() }, &test, &oracle, true)?.run;
        *lines = run.as_ref().map(|run| lines_reached(run, &models)).transpose()?.unwrap_or_default();
        runs.extend(run);
    }
    let mut parting =
        if let [old, new] = &runs[..] { RunComparer::new(&models).difference(old, new)?.parting } else { None };

    let delta = Delta::new(&repository, &trees[0], &trees[1])?;
    let mut tried = HashSet::from([trees[0].clone()]);
    let culprits = narrow(&delta, &coverage, |pieces| {
        let tree = delta.without(&repository, pieces)?;
        if !tried.contains(&tree) && tried.len() > tester.search.narrowing {
            return Ok(None);
        }
        let title = format!("{} without {} of its {} hunks", commit.short_id(), pieces.len(), delta.pieces.len());
        let class = tester.observe(NamedTree { tree: &tree, title: &title }, &test, &oracle, false)?.class;
        tried.insert(tree);
        Ok(Some(class == ResultClass::Correct))
    })?;

    let routes = [latest.route(&last_good, &trees[0])?, latest.route(&commit, &trees[1])?];
    for (place, route) in parting.iter_mut().flat_map(|parting| [&mut parting.old, &mut parting.new]).zip(&routes) {
        place.iter_mut().try_for_each(|place| route.locate(&mut place.location))?;
    }
    let (hunks, is_confirmed) = (delta.pieces.len(), culprits.is_some());
    let sites = routes[1].sites(&delta, &culprits.unwrap_or_else(|| (0..hunks).collect()))?;

    // The search met the good revision, the bad one, and then the others in its own order.
    let order = repository.log(&["--topo-order", "--reverse", &steps[1].commit.id, "--not", &steps[0].commit.id])?;
    let mut versions = steps;
    versions.sort_by_cached_key(|step| order.iter().position(|commit| *commit == step.commit));
    Ok(Finding { test, commit, last_good, untold: span, hunks, is_confirmed, sites, parting, versions })
}
