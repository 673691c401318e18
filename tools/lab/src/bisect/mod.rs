//! Finds the change that broke a test, and carries its fix back through history. See docs/bisect.md.
//!
//! A version is a git tree. Mended and partly undone versions are trees too, in an object folder of our own, so one
//! cache serves them all and the user's repository is only read.

mod builds;
mod commit_search;
mod culprit;
mod delta;
mod history;
mod history_search;
mod line_tracker;
mod narrowing;
mod options;
mod oracle;
mod page;
mod reflection;
mod report;
mod state;
mod tester;

use spectrace_model::{Error, Result};
use spectrace_store::Store;

use crate::bisect::state::{BisectState, LastSearch};
use crate::versions::{Repository, remove_folder};

pub use options::{BisectOptions, BisectTests, BuildEnvironment, BuildRecipe};
pub use page::render;
pub use reflection::{ReflectOptions, ReflectOutcome, forget, reflect};
pub use report::{BisectCosts, BisectReport, CulpritHunk, Finding, ResultClass, SetAside, VersionResult};

pub fn bisect(repository: Repository, search: &BisectOptions, surroundings: &BuildEnvironment) -> Result<BisectReport> {
    let line = history::between(&repository, &search.good, &search.bad)?;
    let builds = builds::BuildCache::open(repository, &search.recipe, surroundings)?;
    let (repository, store) = (builds.repository.clone(), Store::open_or_create(&builds.home.join("store"))?);
    let (mut tester, mut memory) = (tester::Tester::new(builds, &store, search), BisectState::load(&repository)?);
    let mut detector = commit_search::CommitSearch { tester: &mut tester, memory: &memory };

    let (mut cases, mut set_aside) = (Vec::new(), Vec::new());
    let (BisectTests::Commands(names) | BisectTests::Named(_, names)) = &search.tests;
    for test in names {
        match detector.open(test, &line)? {
            Ok(case) => cases.push(case),
            Err(reason) => set_aside.push(SetAside { test: test.clone(), reason }),
        }
    }
    if cases.is_empty() {
        return Err(Error::input(set_aside.remove(0).reason));
    }
    detector.search(&mut cases, &line)?;
    let latest = line_tracker::LineTracker::new(&repository, &line[line.len() - 1])?;
    let findings = cases.into_iter().map(|case| culprit::indicate(&mut detector, case, &latest));
    let findings: Vec<Finding> = findings.collect::<Result<_, _>>()?;

    let culprits =
        findings.iter().map(|finding| finding.untold.first().unwrap_or(&finding.commit).id.clone()).collect();
    memory.last_search = Some(LastSearch { good: line[0].id.clone(), recipe: search.recipe.clone(), culprits });
    memory.save(&repository)?;
    remove_folder(store.folder())?;
    let (builds, runs, skipped_runs) = (&tester.builds, tester.runs, tester.proved);
    Ok(BisectReport {
        findings,
        set_aside,
        costs: BisectCosts { builds: builds.built, cached_builds: builds.cached, runs, skipped_runs },
    })
}
