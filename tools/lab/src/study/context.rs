//! Lays out and builds one version.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use spectrace_exec::inputs::InputScope;
use spectrace_exec::runners::TestList;
use spectrace_model::{AtPath, Error, Mode, Result};

use crate::study::edited_lines::{self, EditedLines};
use crate::study::folder::{ResultsKey, StudyFolder, file_name};
use crate::study::results::VersionResults;
use crate::study::subject::{Release, Subject, SubjectTests, Version};
use crate::study::{StudyEvent, StudyOptions, StudyProgress};
use crate::versions::{Builder, Edits, OrProblem, VersionError, copy_tree, lay_out, remove_folder, tree_digest};

/// All that the steps of a running study share.
pub struct Study<'a> {
    pub options: &'a StudyOptions,
    pub subject: &'a Subject,
    pub folder: &'a StudyFolder,
    pub progress: StudyProgress<'a>,
    pub jobs: usize,
    builder: Builder,
}

/// A version that has been built, with its tests. Its folder is removed when this is dropped.
pub struct BuiltVersion {
    pub name: String,
    pub tests: TestList,
    pub scope: InputScope,
    pub edits: Edits,
    pub edited_lines: Vec<EditedLines>,
    pub scratch: ScratchFolder,
}

/// A version's source on disk, which is removed when this is dropped.
pub struct ScratchFolder {
    pub root: PathBuf,
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        // What stays is removed, or reported, when the study ends.
        let _ = remove_folder(self.root.parent().unwrap_or(&self.root));
    }
}

impl<'a> Study<'a> {
    pub fn new(
        options: &'a StudyOptions,
        subject: &'a Subject,
        folder: &'a StudyFolder,
        progress: StudyProgress<'a>,
    ) -> Result<Self> {
        let builder = builder(options, subject, folder, options.running.mode)?;
        let jobs = options.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        Ok(Self { options, subject, folder, progress, jobs, builder })
    }

    /// Copies the folder that the tests of all versions run in.
    pub fn lay_out_shared_inputs(&self) -> Result<()> {
        let (from, inputs) = (self.subject.shared_inputs.as_ref(), self.folder.scratch("inputs"));
        from.map_or_else(|| fs::create_dir(&inputs).at(&inputs), |from| copy_tree(from, &inputs))
    }

    /// Writes a version's source to a folder in `area`. Each root has the subject's name, which SIR's scripts expect.
    pub fn lay_out(&self, version: &Version, area: &Path) -> Result<ScratchFolder> {
        let folder = area.join(file_name(&version.name));
        // A task that was lost may have left it half built.
        remove_folder(&folder)?;
        let scratch = ScratchFolder { root: folder.join(&self.subject.name) };
        lay_out(&version.layers, &scratch.root)?;
        Ok(scratch)
    }

    /// Builds a `version` of `release` in a scratch folder, and notes its edits since `source`.
    pub fn build(
        &self,
        version: &Version,
        release: &Release,
        source: Option<&ScratchFolder>,
    ) -> OrProblem<BuiltVersion> {
        let scratch = match self.lay_out(version, &self.folder.scratch("versions")) {
            Err(ref error) if let Some(VersionError::Patch { cause, .. }) = error.cause() => {
                return Ok(Err(format!(
                    "its patch, whose paths must start inside the original, does not apply: {cause}"
                )));
            }
            scratch => scratch?,
        };
        let (root, log) = (&scratch.root, self.folder.log(&version.name));
        let edits = source.map(|source| Edits::between(&source.root, root)).transpose()?.unwrap_or_default();
        let edited = |source: &ScratchFolder| edited_lines::between(&edits, [&source.root, root], release.bug.as_ref());
        let edited_lines = source.map(edited).transpose()?.unwrap_or_default();
        if let Err(problem) = self.builder.build(&release.build, root, root, &log)? {
            return Ok(Err(format!("it does not build: {problem}")));
        }
        // Every test would seem to be chosen, and the tables would mix that with the earlier versions' figures.
        if self.folder.store()?.has_older_models()? {
            return Err(Error::input(format!(
                "{} holds the runs of an older spectrace, with which `{}` cannot be compared\n\
                 Its results stay as they are. To run more versions, name another folder with --out.",
                self.options.out.display(),
                version.name
            )));
        }
        let tests = match &release.tests {
            SubjectTests::Universe(universe) => {
                universe.tests(root, &format!("{}.exe", self.subject.name), &self.folder.scratch("inputs"))
            }
            SubjectTests::Suites(suites) => match self.builder.list_tests(suites, root)? {
                Ok(tests) => tests,
                Err(problem) => return Ok(Err(format!("it has no tests: {problem}"))),
            },
        };
        let mut inputs = self.subject.inputs.clone();
        // A study compares versions, and not the machines that it is spread over.
        inputs.ignore_env.push("(*)".into());
        let scope = InputScope::at(root, inputs, &self.folder.store_path)?;
        Ok(Ok(BuiltVersion { name: version.name.clone(), tests, scope, edits, edited_lines, scratch }))
    }

    /// Gives the same study, building with other probes.
    pub fn with_probes(&self, mode: Mode) -> Result<Self> {
        Ok(Self { builder: builder(self.options, self.subject, self.folder, mode)?, ..*self })
    }

    /// Reports that a version is done, and saves its results.
    pub fn save_results(&self, key: ResultsKey, results: &VersionResults) -> Result<()> {
        (self.progress)(StudyEvent::Finished { version: &results.name, problem: results.problem.as_deref() });
        self.folder.save(key, results)
    }

    /// Fails if tests have written where all of them read, since they would change each other's results.
    pub fn check_shared_inputs(&self) -> Result<()> {
        match &self.subject.shared_inputs {
            Some(inputs) if tree_digest(inputs)? != tree_digest(&self.folder.scratch("inputs"))? => Err(Error::input(
                "the tests write to the folder that they all run in\n\
                 Have them write to $TMPDIR, or use SIR's test language, which gives each test fresh inputs.",
            )),
            _ => Ok(()),
        }
    }
}

fn builder(options: &StudyOptions, subject: &Subject, folder: &StudyFolder, mode: Mode) -> Result<Builder> {
    let after = [&subject.flags[1][..], &options.running.flags].concat();
    Builder::with_probes(&folder.own_scratch.join("compilers").join(mode.name()), mode, [&subject.flags[0], &after])
}
