//! Lists the chains of commits that a search walks.

use std::collections::HashMap;

use spectrace_model::{Error, Result};

use crate::versions::{Commit, Repository, VersionError};

const SHALLOW: &str =
    "Fetch the rest with `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`.";

/// Finds a revision, and explains its absence from a shallow clone.
pub fn find(repository: &Repository, revision: &str) -> Result<Commit> {
    match repository.commit(revision) {
        Err(error) if matches!(error.cause(), Some(VersionError::UnknownRevision(_))) && repository.is_shallow()? => {
            Err(Error::input(format!("this is a shallow clone, and it has no revision `{revision}`\n{SHALLOW}")))
        }
        commit => Ok(commit?),
    }
}

/// Lists the commits from the good revision to the bad one, by first parents wherever those lead there.
pub fn between(repository: &Repository, good: &str, bad: &str) -> Result<Vec<Commit>> {
    let (oldest, newest) = (find(repository, good)?, find(repository, bad)?);
    let commits = repository.log(&["--ancestry-path", &format!("{}..{}", oldest.id, newest.id)])?;
    if commits.is_empty() {
        return Err(Error::input(if oldest == newest {
            format!(
                "`{good}` and `{bad}` are the same commit\nGive --good an earlier one. Only what is committed is searched."
            )
        } else if repository.is_shallow()? {
            format!("this is a shallow clone, and it has no history from `{good}` to `{bad}`\n{SHALLOW}")
        } else {
            format!(
                "`{good}` is no ancestor of `{bad}`\nSwap them, or give --good what `git merge-base` prints for the two."
            )
        }));
    }
    let by_id: HashMap<&String, &Commit> = commits.iter().chain([&oldest]).map(|commit| (&commit.id, commit)).collect();
    let parent = |commit: &&Commit| commit.parents.iter().find_map(|id| by_id.get(id).copied());
    let mut ancestry: Vec<Commit> = std::iter::successors(Some(&newest), parent).cloned().collect();
    ancestry.reverse();
    Ok(ancestry)
}

/// Lists the commits of a branch that `main` lacks, after the one that it started from.
pub fn branch(repository: &Repository, tip: &str, main: &str) -> Result<Vec<Commit>> {
    let mut ancestry = repository.log(&["--first-parent", tip, "--not", main])?;
    let start = ancestry.last().and_then(|first| first.parents.first()).map(|id| repository.commit(id)).transpose()?;
    ancestry.extend(start);
    ancestry.reverse();
    Ok(ancestry)
}
