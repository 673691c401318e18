//! Applies a fix to the versions that had the fault, so that the next search sees past it.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde::Serialize;
use spectrace_model::{AtPath, Error, Result};

use crate::bisect::builds::BuildCache;
use crate::bisect::state::{BisectState, Fix};
use crate::bisect::{BuildEnvironment, BuildRecipe, history};
use crate::versions::{Commit, Repository, VersionError};

/// Which fix to apply, and to which versions. What is left out comes from the last search.
pub struct ReflectOptions {
    /// A patch file or a revision. Without one, the changes that are not committed.
    pub fix: Option<String>,
    pub good: Option<String>,
    pub recipe: Option<BuildRecipe>,
}

/// What came of applying a fix to one commit.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReflectOutcome {
    Mended,
    /// It is older than the fault, or has the fix already.
    Unaffected,
    DoesNotApply,
    DoesNotBuild,
}

/// Applies a fix to each commit since the good revision, and gives each one's outcome, from the oldest.
pub fn reflect(
    repository: Repository,
    options: ReflectOptions,
    environment: &BuildEnvironment,
) -> Result<Vec<(Commit, ReflectOutcome)>> {
    let last = BisectState::load(&repository)?.last_search;
    let no_search =
        || Error::input("no search has been made here\nRun `spectrace bisect` first, or give --good and --build.");
    let culprits = last.as_ref().filter(|_| options.good.is_none()).map(|last| last.culprits.clone());
    let good = options.good.or(last.as_ref().map(|last| last.good.clone())).ok_or_else(no_search)?;
    let recipe = options.recipe.or(last.map(|last| last.recipe)).ok_or_else(no_search)?;
    let ancestry = history::between(&repository, &good, "HEAD")?;
    let mut builds = BuildCache::open(repository, &recipe, environment)?;
    let (repository, head) = (builds.repository.clone(), &ancestry[ancestry.len() - 1]);

    let mut state = BisectState::load(&repository)?;
    let (mut fix, fixing_commit) = read_fix(&repository, options.fix.as_deref(), head, &state)?;
    let descendants = |ids: &[String]| -> Result<HashSet<String>> {
        let mut all: HashSet<String> = ids.iter().cloned().collect();
        for id in ids {
            all.extend(
                repository
                    .log(&["--ancestry-path", &format!("{id}..{}", head.id)])?
                    .into_iter()
                    .map(|commit| commit.id),
            );
        }
        Ok(all)
    };
    let (faulty, fixed) = (culprits.as_deref().map(descendants).transpose()?, descendants(fixing_commit.as_slice())?);

    let mut outcomes = Vec::new();
    for commit in repository.log(&["--topo-order", "--reverse", &format!("{}..{}", ancestry[0].id, head.id)])? {
        let Some(tree) = state.tree_of(&repository, &commit)? else { continue };
        let has_fault = faulty.as_ref().is_none_or(|faulty| faulty.contains(&commit.id)) && !fixed.contains(&commit.id);
        let mended = if has_fault { fix.apply(&repository, &commit, &tree, &[])? } else { Some(tree.clone()) };
        let outcome = match mended {
            Some(mended) if mended == tree => ReflectOutcome::Unaffected,
            Some(mended) if builds.activate(&mended, commit.short_id())?.is_ok() => ReflectOutcome::Mended,
            Some(_) => ReflectOutcome::DoesNotBuild,
            None if fix.apply(&repository, &commit, &tree, &["--reverse"])?.is_some() => ReflectOutcome::Unaffected,
            None => ReflectOutcome::DoesNotApply,
        };
        fix.mended.extend((outcome == ReflectOutcome::Mended).then(|| commit.id.clone()));
        fix.left_out.extend(
            matches!(outcome, ReflectOutcome::DoesNotApply | ReflectOutcome::DoesNotBuild).then(|| commit.id.clone()),
        );
        outcomes.push((commit, outcome));
    }
    if fix.mended.is_empty() {
        let why = if fix.left_out.is_empty() {
            "every version has it already"
        } else {
            "it applies to none that then builds"
        };
        return Err(Error::input(format!(
            "the fix mends no version: {why}\nName the fix with --fix, as a commit or a patch file."
        )));
    }
    state.fixes.push(fix);
    state.save(&repository)?;
    Ok(outcomes)
}

/// Reads the fix as a patch, and gives its commit too if it has one.
fn read_fix(
    repository: &Repository,
    given: Option<&str>,
    head: &Commit,
    state: &BisectState,
) -> Result<(Fix, Option<String>)> {
    let (patch, commit) = match given {
        Some(path) if Path::new(path).is_file() => (fs::read(path).at(path)?, None),
        Some(revision) => {
            let commit = match history::find(repository, revision) {
                Err(error) if matches!(error.cause(), Some(VersionError::UnknownRevision(_))) => {
                    return Err(Error::input(format!(
                        "`{revision}` is neither a file nor a revision\nGive --fix a patch file or a commit."
                    )));
                }
                commit => commit?,
            };
            (repository.patch(commit.parents.first().unwrap_or(&commit.id), &commit.id)?, Some(commit.id))
        }
        // An earlier fix may not have been committed either.
        None => {
            let start = state.tree_of(repository, head)?.unwrap_or(head.tree.clone());
            (repository.patch(&start, &repository.snapshot()?)?, None)
        }
    };
    if patch.is_empty() {
        return Err(Error::input(
            "there is no change to reflect\nMake the fix in the work tree, or name it with --fix, such as --fix HEAD.",
        ));
    }
    Ok((Fix::new(repository, &patch, commit.as_ref().unwrap_or(&head.id))?, commit))
}

/// Drops the reflected fixes, and says how many there were.
pub fn forget(repository: &Repository) -> Result<usize> {
    let mut state = BisectState::load(repository)?;
    let count = std::mem::take(&mut state.fixes).len();
    state.save(repository).map(|()| count)
}
