//! Pools the results of several subjects, each of which is an ordinary study in a folder of its own.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use spectrace_model::{AtPath, Error, Result};

use crate::study::StudyOptions;
use crate::study::folder::{self, file_name};
use crate::study::output::{self, StudySummary};
use crate::study::subject::{self, Subject};

/// Says that a folder holds pooled results.
const MARKER: &str = "pool.id";
/// What the pooled results themselves need.
const PLOTS: &str = "plots";

/// The folder that holds the studies, and their pooled results.
pub struct PoolFolder {
    path: PathBuf,
}

/// Gives the folder of one of several subjects.
pub fn folder_of(subject: &Path, out: &Path) -> PathBuf {
    out.join(file_name(&subject::name_at(subject)))
}

/// Gives the name that goes before those of a subject's versions.
pub fn name_of(options: &StudyOptions) -> String {
    subject::name_at(&options.subject)
}

impl PoolFolder {
    /// Creates the folder, or takes one that holds nothing but studies.
    pub fn open(out: &Path, options: &[StudyOptions], subjects: &[(Subject, Vec<String>)]) -> Result<Self> {
        let mut names = HashSet::from([PLOTS.into()]);
        if let Some(name) = options.iter().map(name_of).find(|name| !names.insert(name.clone())) {
            let advice = "Rename one subject's folder, or its manifest.";
            return Err(Error::input(format!("the folder `{name}` in {} is needed twice\n{advice}", out.display())));
        }
        subjects.iter().try_for_each(|(subject, _)| folder::check_outside(out, subject))?;
        fs::create_dir_all(out).at(out)?;
        let mut entries = fs::read_dir(out).at(out)?.flatten();
        if !out.join(MARKER).exists() && entries.any(|entry| !entry.path().join(folder::MARKER).exists()) {
            let why = "is not empty, and holds no study of several subjects\nName a new folder with --out.";
            return Err(Error::input(format!("{} {why}", out.display())));
        }
        fs::write(out.join(MARKER), "").at(out)?;
        Ok(Self { path: out.into() })
    }

    /// Writes the tables and the report over the versions of all subjects, which are given with their names.
    pub fn write(&self, subjects: Vec<(String, StudySummary)>) -> Result<StudySummary> {
        let mut pooled = StudySummary::default();
        for (subject, mut own) in subjects {
            let prefix = |name: &mut String| name.insert_str(0, &format!("{subject}/"));
            for version in &mut own.versions {
                prefix(&mut version.name);
                version.pairs.iter_mut().for_each(|pair| prefix(&mut pair.base));
            }
            own.comparisons.iter_mut().for_each(|comparison| prefix(&mut comparison.version));
            own.settings.iter_mut().for_each(|(key, _)| prefix(key));
            pooled.subjects.push((subject, pooled.versions.len()..pooled.versions.len() + own.versions.len()));
            pooled.versions.append(&mut own.versions);
            pooled.comparisons.append(&mut own.comparisons);
            pooled.settings.append(&mut own.settings);
            pooled.warnings.append(&mut own.warnings);
            pooled.oracles.append(&mut own.oracles);
            pooled.seed = own.seed;
        }
        // What all subjects have in common is said once.
        let unprefixed =
            |(key, value): &(String, String)| (key.rsplit('/').next().unwrap_or(key).to_owned(), value.clone());
        let shared = |setting: &(String, String)| {
            pooled.settings.iter().filter(|other| unprefixed(other) == unprefixed(setting)).count()
        };
        let mut seen = HashSet::new();
        let settings = pooled
            .settings
            .iter()
            .map(|it| if shared(it) == pooled.subjects.len() { unprefixed(it) } else { it.clone() });
        pooled.settings = settings.filter(|(key, _)| seen.insert(key.clone())).collect();
        pooled.title = Vec::from_iter(pooled.subjects.iter().map(|(name, _)| name.as_str())).join(", ");
        output::write_summary(&pooled, &self.path).map(|()| pooled)
    }
}
