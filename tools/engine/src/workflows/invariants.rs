//! `spectrace invariants`: infers what held at the entry and the exits of each function.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use spectrace_analyzer::invariants::{FunctionCatalog, Grammar, InvariantText, OperationalAbstraction};
use spectrace_analyzer::{Execution, Location};
use spectrace_model::{AtPath, Error, Mode, Result, counted};
use spectrace_store::Store;

use crate::daikon::DaikonWriter;
use crate::{MissingProbes, ModelCache, ProgressEvent, ProgressFn, named_tests};

/// The samples to infer from.
pub struct Samples<'a> {
    pub store: &'a Store,
    /// Parts of the names of the tests to read. If there are none, all are read.
    pub tests: &'a [String],
    /// A part of the names of the functions that count.
    pub function: &'a str,
}

/// One invariant of one function.
pub struct FoundInvariant {
    pub function: String,
    pub location: Location,
    pub statement: InvariantText,
    pub samples: u64,
    /// In a comparison, `gained` or `lost`.
    pub change: Option<&'static str>,
}

impl Samples<'_> {
    /// Infers the invariants of a recording, for the functions that count.
    pub fn infer(&self, recording: &str, grammar: &Grammar, progress: ProgressFn) -> Result<Vec<FoundInvariant>> {
        let (mut catalog, mut abstraction) = (FunctionCatalog::default(), OperationalAbstraction::default());
        self.for_each_run(recording, progress, |execution| {
            let summary = catalog.summarize(execution)?;
            abstraction.add(&catalog, &summary);
            Ok(())
        })?;
        let mut found = Vec::new();
        for (id, function) in catalog.functions.iter_enumerated().filter(|(_, one)| one.name.contains(self.function)) {
            found.extend(abstraction.invariants(&catalog, id, grammar).iter().map(|invariant| FoundInvariant {
                function: function.name.clone(),
                location: function.location.clone(),
                statement: invariant.statement(function),
                samples: abstraction.samples(id, &invariant.point),
                change: None,
            }));
        }
        Ok(found)
    }

    /// Writes the samples as `PATH.decls` and `PATH.dtrace`.
    pub fn export_for_daikon(&self, recording: &str, path: &Path, progress: ProgressFn) -> Result<()> {
        let create = |ending| File::create(path.with_added_extension(ending)).map(BufWriter::new);
        let mut daikon = None;
        self.for_each_run(recording, progress, |execution| {
            // Not before there is something to write, so that an earlier export outlives a mistake.
            let writer = daikon.take().map_or_else(|| DaikonWriter::new(create("dtrace")?, self.function), Ok);
            daikon.insert(writer.at(path)?).add(execution).or_else(|error| match error.cause::<io::Error>() {
                Some(cause) => Err(io::Error::new(cause.kind(), cause.to_string())).at(path),
                None => Err(error),
            })
        })?;
        daikon.map_or(Ok(()), |daikon| daikon.finish(create("decls")?)).at(path)
    }

    fn for_each_run(
        &self,
        name: &str,
        progress: ProgressFn,
        mut visit: impl FnMut(&Execution) -> Result<()>,
    ) -> Result<()> {
        let (recording, models) = (self.store.recording(name)?, ModelCache::new(self.store));
        let (tests, mut missing, mut read) = (named_tests(recording, self.tests)?, None, 0);
        for test in &tests {
            let Some(run) = recording.run(&test.name)?.filter(|run| run.doubt.is_none()) else { continue };
            let execution = models.execution(&run)?;
            match MissingProbes::of(&execution, Mode::Values) {
                None => read += visit(&execution).map(|()| 1)?,
                reason => missing = missing.or(reason),
            }
        }
        if read == 0 {
            let advice = "Build with SPECTRACE_PROBES=values, and record again.";
            return Err(
                missing.map_or_else(|| Error::input(format!("`{name}` has no sound run\n{advice}")), Error::from)
            );
        }
        if read < tests.len() {
            progress(ProgressEvent::Note(&format!("left out {} without values", counted(tests.len() - read, "test"))));
        }
        Ok(())
    }
}

/// Gives the invariants that only one of two recordings has.
pub fn changes(old: Vec<FoundInvariant>, new: Vec<FoundInvariant>) -> Vec<FoundInvariant> {
    let key = |one: &FoundInvariant| (one.location.file.clone(), one.function.clone(), one.statement.key.clone());
    let [before, after]: [HashSet<_>; 2] = [&old, &new].map(|all| all.iter().map(key).collect());
    let lost = old
        .into_iter()
        .filter(|one| !after.contains(&key(one)))
        .map(|one| FoundInvariant { change: Some("lost"), ..one });
    lost.chain(
        new.into_iter()
            .filter(|one| !before.contains(&key(one)))
            .map(|one| FoundInvariant { change: Some("gained"), ..one }),
    )
    .collect()
}
