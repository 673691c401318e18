//! Keeps with a doctest's run what the functions of its crates were.

use std::ops::RangeInclusive;

use spectrace_model::inputs::{FileAspect, FileInput, FileSet, FileState};
use spectrace_model::run::{Digest, Run};
use spectrace_store::{Store, StoreError};

use crate::runners::FunctionBody;

/// Encodes the lines and the digest of each function body as a set of inputs.
pub fn set_of_bodies(bodies: &[FunctionBody]) -> FileSet {
    let input = |body: &FunctionBody| FileInput {
        path: format!("{}-{}", body.lines.start(), body.lines.end()).into(),
        aspect: FileAspect::Body,
        state: FileState::Present { mode: 0, detail: body.digest },
        left: None,
    };
    FileSet(bodies.iter().map(input).collect())
}

/// Reads the lines and the digest of each function body from a doctest's run.
pub fn stored_bodies(run: &Run, store: &Store) -> Result<Vec<(RangeInclusive<u32>, Digest)>, StoreError> {
    let body = |input: FileInput| {
        let FileState::Present { detail, .. } = input.state else { return None };
        let (first, last) =
            str::from_utf8(&input.path).ok().filter(|_| input.aspect == FileAspect::Body)?.split_once('-')?;
        Some((first.parse().ok()?..=last.parse().ok()?, detail))
    };
    let sets: Vec<FileSet> = run.inputs.files.iter().map(|&digest| store.inputs(digest)).collect::<Result<_, _>>()?;
    Ok(sets.into_iter().flat_map(|set| set.0).filter_map(body).collect())
}
