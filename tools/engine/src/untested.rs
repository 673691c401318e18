//! Finds the changed lines that still have no test, once the chosen tests have run.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spectrace_analyzer::changes::{ChangedLine, LineChange};
use spectrace_analyzer::coverage::Kept;
use spectrace_analyzer::{LineSites, Location, Program};
use spectrace_model::run::Digest;
use spectrace_model::{Result, text_as_path};
use spectrace_store::Recording;

use crate::ModelCache;
use crate::causes::or_nothing;
use crate::coverage::{SourcePaths, excluded_lines};

/// One binary, as it was when tests last ran it.
pub struct LastBuild {
    pub recorded: Digest,
    /// The binary on disk and its changed lines, unless it is the same.
    pub changed: Option<(Arc<Program>, Vec<ChangedLine>)>,
}

/// Lists the new lines that none of the `tests` ran. Any test that reaches one has been chosen, so those that
/// were skipped need not be read. `fresh` has the new runs and their models, and `earlier` the models of the `builds`.
pub fn untested_lines<'a>(
    (builds, earlier): (&[LastBuild], &ModelCache),
    (tests, fresh, models): (impl Iterator<Item = &'a str>, Option<Recording>, &ModelCache),
    root: &Path,
) -> Result<Vec<ChangedLine>> {
    let new_lines = |build: &'_ LastBuild| -> BTreeMap<Location, ChangedLine> {
        let lines = build.changed.iter().flat_map(|(_, lines)| lines).filter(|line| line.kind == LineChange::New);
        lines.map(|line| (line.location.clone(), line.clone())).collect()
    };
    let mut lines: BTreeMap<Location, ChangedLine> = builds.iter().flat_map(new_lines).collect();
    let (paths, mut exclusions) = (SourcePaths::new(root), FxHashMap::default());
    lines.retain(|location, _| {
        let read = || excluded_lines(&root.join(text_as_path(&location.file)));
        exclusions.entry(location.file.clone()).or_insert_with(read).get(&location.line) != Some(&Kept::Nothing)
    });

    let mut sites: FxHashMap<Digest, LineSites> = FxHashMap::default();
    for test in tests {
        let Some(recording) = fresh.filter(|_| !lines.is_empty()) else { break };
        let Some(run) = recording.run(test)? else { continue };
        if models.is_full() && run.images.iter().any(|image| !sites.contains_key(&image.model)) {
            models.forget_stored();
        }
        let execution = models.execution(&run)?;
        for (index, image) in run.images.iter().enumerate() {
            let sites = match sites.entry(image.model) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(LineSites::new(&execution.programs[index], lines.keys())),
            };
            or_nothing(sites.run_by(&execution, index))?.into_iter().for_each(|line| _ = lines.remove(line));
        }
    }
    // A line is not new if another binary had it when its tests last ran.
    for build in builds {
        let own = new_lines(build);
        let others = Vec::from_iter(lines.keys().filter(|line| !own.contains_key(line)).cloned());
        if !others.is_empty() {
            let program =
                build.changed.as_ref().map_or_else(|| earlier.stored(build.recorded), |it| Ok(it.0.clone()))?;
            LineSites::new(&program, &others).lines().for_each(|line| _ = lines.remove(line));
            earlier.is_full().then(|| earlier.forget_stored());
        }
    }
    Ok(lines.into_values().map(|line| ChangedLine { location: paths.locate(&line.location), ..line }).collect())
}
