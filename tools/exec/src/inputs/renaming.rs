//! Follows a test's binary to its new name.
//!
//! Cargo names a test binary with a hash of the versions of its package and of all dependencies. A new version thus
//! makes a new file, which is still a build of the same program.

use std::collections::HashMap;
use std::path::Path;

use spectrace_model::Result;
use spectrace_model::inputs::{FileAspect, FileSet, Inputs, SharedInputs};
use spectrace_model::run::{Digest, Run};
use spectrace_store::{Recording, RecordingWriter, Store};

use crate::inputs::InputScope;
use crate::runners::{Runner, Test};

const HASH_LEN: usize = 16;

/// Holds the runs that have been rewritten as if their binaries had had their new names.
#[derive(Default)]
pub struct RenamedRuns {
    /// By the test's name.
    runs: HashMap<String, (Renaming, Inputs)>,
    /// The sets of files that those runs name, and that the store may lack.
    sets: HashMap<Digest, FileSet>,
}

/// Holds the file name that a test's binary had in a run, and the one that it has now.
struct Renaming {
    old: String,
    new: String,
}

impl RenamedRuns {
    /// Rewrites the test's run, if its binary has another name now and its command is otherwise the same.
    pub(crate) fn rename(
        &mut self,
        test: &Test,
        run: &Run,
        (scope, store): (&InputScope, &Store),
    ) -> Result<Option<Run>> {
        let Some(renaming) = Renaming::find(test, run, scope.root()) else { return Ok(None) };
        let sets: Vec<FileSet> =
            run.inputs.files.iter().map(|&digest| store.inputs(digest)).collect::<Result<_, _>>()?;
        let parts = sets.iter().flat_map(|set| &set.0).filter(|file| file.aspect == FileAspect::Definition);
        let (parts, command) = (FileSet(parts.cloned().collect()), test.defining_command());
        if scope.definition_digest(&command.replace(&renaming.new, &renaming.old), &parts) != run.inputs.definition {
            return Ok(None);
        }
        let keep = |set| {
            let set = renaming.of_set(set);
            let digest = Digest::of(&set.encode());
            self.sets.insert(digest, set);
            digest
        };
        let (definition, files) = (scope.definition_digest(&command, &parts), sets.into_iter().map(keep).collect());
        let inputs = Inputs { definition, files, ..run.inputs.clone() };
        let renamed = renaming.of_run(run.clone(), inputs.clone());
        self.runs.insert(test.name.clone(), (renaming, inputs));
        Ok(Some(renamed))
    }

    pub(crate) fn set(&self, digest: Digest) -> Option<&FileSet> {
        self.sets.get(&digest)
    }

    /// Stores those that have not run again since, so that reports too take their lines from today's binary.
    pub fn store(self, recording: Recording, writer: &mut RecordingWriter) -> Result<()> {
        if self.runs.is_empty() {
            return Ok(());
        }
        self.sets.iter().try_for_each(|(&digest, set)| writer.content.add_inputs(digest, set.encode()))?;
        for test in recording.tests()? {
            if let Some((renaming, inputs)) = self.runs.get(&test.name)
                && let Some(run) = recording.run(&test.name)?
                && run.images.iter().any(|image| image.path.ends_with(&renaming.old))
            {
                writer.restate(&test, &renaming.of_run(run, inputs.clone()))?;
            }
        }
        Ok(())
    }
}

impl Renaming {
    /// Finds the binary of a run whose path differs from that of the test's program only in cargo's hash.
    fn find(test: &Test, run: &Run, root: &Path) -> Option<Self> {
        matches!(test.entry.runner, Runner::Cargo | Runner::Nextest).then_some(())?;
        let program = test.entry.locate(test.command.words.as_ref()?.get(test.entry.wrapper_len)?);
        let (new, folder) = (program.file_name()?.to_str()?, program.parent()?);
        let names = run.images.iter().map(|image| root.join(&image.path)).filter(|path| path.parent() == Some(folder));
        let names = Vec::from_iter(names.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())));
        let old = names
            .iter()
            .find(|old| without_cargo_hash(old).is_some_and(|stem| without_cargo_hash(new) == Some(stem)))?;
        names.iter().all(|name| name != new).then(|| Self { old: old.clone(), new: new.into() })
    }

    fn of_run(&self, mut run: Run, inputs: Inputs) -> Run {
        run.images.iter_mut().for_each(|image| image.path = image.path.replace(&self.old, &self.new));
        Run { inputs, ..run }
    }

    fn of_set(&self, FileSet(mut files): FileSet) -> FileSet {
        files.retain_mut(|file| {
            let Some(at) = memchr::memmem::find(&file.path, self.old.as_bytes()) else { return true };
            file.path.splice(at..at + self.old.len(), self.new.bytes());
            // This says only that the binary was at its old path.
            file.aspect != FileAspect::Identity
        });
        FileSet(files)
    }
}

/// Gives a binary's name or path without the hash that cargo ends it with, if it has one.
pub fn without_cargo_hash(name: &str) -> Option<&str> {
    let (stem, hash) = name.rsplit_once('-')?;
    (hash.len() == HASH_LEN && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(stem)
}
