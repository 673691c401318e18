//! Chooses a doctest that ran a function whose source has changed. Its binary is gone, and is not built to be compared.

use std::ops::RangeInclusive;
use std::path::Path;

use spectrace_analyzer::Location;
use spectrace_analyzer::changes::{Change, ChangeKind};
use spectrace_analyzer::selection::Reason;
use spectrace_exec::inputs::stored_bodies;
use spectrace_exec::runners::{DOCTEST_CRATE, Doctest, FunctionBody};
use spectrace_model::Result;
use spectrace_model::run::Run;
use spectrace_store::Store;

use crate::ModelCache;

/// Lists the changed functions that the run depends on. Its definition is unchanged, so the crates have the same
/// functions in the same order.
pub fn reached<'a>(
    (store, models, root): (&Store, &ModelCache, &Path),
    doctest: &'a Doctest,
    (run, image): (&Run, usize),
) -> Result<Vec<(&'a FunctionBody, ChangeKind)>> {
    let old = stored_bodies(run, store)?;
    let differs = |((lines, digest), body): (&(RangeInclusive<u32>, _), &'a FunctionBody)| match body {
        _ if body.digest != *digest => Some((lines.clone(), body, ChangeKind::Code)),
        _ => (body.lines != *lines).then(|| (lines.clone(), body, ChangeKind::Line)),
    };
    let mut changed = Vec::from_iter(old.iter().zip(&*doctest.bodies).filter_map(differs));
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let execution = models.execution(run)?;
    let (program, reach) = (&execution.programs[image], execution.reach(image)?);
    if !program.shows_lines(&reach) {
        changed.retain(|(.., kind)| *kind == ChangeKind::Code);
    }
    // An instance that the doctest's own crate makes can fail to compile without ever running.
    let functions = program.functions_that_matter(&reach, DOCTEST_CRATE);
    changed.retain(|(lines, body, _)| {
        functions
            .iter()
            .any(|function| lines.contains(&function.line) && may_be_same(&root.join(&function.file), &body.file))
    });
    if models.is_full() {
        models.forget_stored();
    }
    Ok(changed.into_iter().map(|(_, body, kind)| (body, kind)).collect())
}

/// Gives the reason to run a doctest, if it has reached any changed function.
pub fn reason(reached: &[(&FunctionBody, ChangeKind)], root: &Path) -> Option<Reason> {
    let (body, kind) = reached.first()?;
    let location = Location { file: relative(body, root), line: *body.lines.start() };
    let change = Change {
        location,
        function: body.function.clone(),
        kind: kind.clone(),
        source_name: Some(body.function.clone()),
        is_in_data: false,
    };
    Some(Reason::Reaches { change, total: reached.len() })
}

/// Gives the path of a function's file from the project's root.
pub fn relative(body: &FunctionBody, root: &Path) -> String {
    body.file.strip_prefix(root).unwrap_or(&body.file).display().to_string()
}

/// A build may rename its folders, so a path that leads nowhere goes by its last part.
fn may_be_same(compiled: &Path, source: &Path) -> bool {
    compiled.file_name() == source.file_name()
        && !is_of_standard_library(compiled)
        && compiled.canonicalize().ok().zip(source.canonicalize().ok()).is_none_or(|(one, other)| one == other)
}

/// Says whether the path is `/rustc/COMMIT/library/...`. Many of those files share a project's names, such as `mod.rs`.
fn is_of_standard_library(path: &Path) -> bool {
    let mut parts = path.strip_prefix("/rustc").into_iter().flatten();
    parts.next().is_some_and(|commit| commit.len() == 40) && parts.next().is_some_and(|folder| folder == "library")
}
