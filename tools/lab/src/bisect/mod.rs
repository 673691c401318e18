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
pub use report::{BisectCosts, BisectReport, Culprit, CulpritHunk, ResultClass, SetAside, VersionResult};

/// Finds the commit and the hunks that broke each test, and saves the search for `reflect`.
pub fn bisect(repository: Repository, options: &BisectOptions, environment: &BuildEnvironment) -> Result<BisectReport> {
    let ancestry = history::between(&repository, &options.good, &options.bad)?;
    let builds = builds::BuildCache::open(repository, &options.recipe, environment)?;
    let (repository, store) = (builds.repository.clone(), Store::open_or_create(&builds.home.join("store"))?);
    let (mut tester, mut state) = (tester::Tester::new(builds, &store, options), BisectState::load(&repository)?);
    let mut search = commit_search::CommitSearch { tester: &mut tester, state: &state };

    let (mut cases, mut set_aside) = (Vec::new(), Vec::new());
    let (BisectTests::Commands(names) | BisectTests::Named(_, names)) = &options.tests;
    for test in names {
        match search.open(test, &ancestry)? {
            Ok(case) => cases.push(case),
            Err(reason) => set_aside.push(SetAside { test: test.clone(), reason }),
        }
    }
    if cases.is_empty() {
        return Err(Error::input(set_aside.remove(0).reason));
    }
    search.search(&mut cases, &ancestry)?;
    let latest = line_tracker::LineTracker::new(&repository, &ancestry[ancestry.len() - 1])?;
    let culprits = cases.into_iter().map(|case| culprit::locate(&mut search, case, &latest));
    let culprits: Vec<Culprit> = culprits.collect::<Result<_, _>>()?;

    let suspects =
        culprits.iter().map(|culprit| culprit.inconclusive.first().unwrap_or(&culprit.commit).id.clone()).collect();
    state.last_search =
        Some(LastSearch { good: ancestry[0].id.clone(), recipe: options.recipe.clone(), culprits: suspects });
    state.save(&repository)?;
    remove_folder(store.folder())?;
    let (builds, runs, skipped_runs) = (&tester.builds, tester.runs, tester.skipped_runs);
    Ok(BisectReport {
        culprits,
        set_aside,
        costs: BisectCosts { builds: builds.built, cached_builds: builds.cached, runs, skipped_runs },
    })
}
