//! What a study is about: versions, how to build them, and their tests.

mod bugs;
mod definition;
mod keys;
mod language;
mod manifest;
mod paths;
mod reader;
mod sir;
mod suite_files;
mod universe;

use std::collections::BTreeSet;
use std::path::Path;

use spectrace_model::{Error, Result};

use crate::study::StudyOptions;

pub use definition::{Bug, Release, Subject, SubjectTests, Version};
pub use universe::Universe;

/// Reads a subject from its manifest or, without one, from SIR's layout. Gives it with warnings about what was left out.
pub fn read(options: &StudyOptions) -> Result<(Subject, Vec<String>)> {
    let (path, universe) = (&options.subject, options.running.universe.as_deref());
    let manifest = if path.is_file() { path.into() } else { path.join(manifest::FILE) };
    let mut subject = match (manifest.is_file(), universe) {
        (true, None) => manifest::read(&manifest)?,
        (true, Some(_)) => {
            let message = "names the tests\nLeave out --universe, which is for SIR's layout.";
            return Err(Error::input(format!("{} {message}", manifest.display())));
        }
        (false, _) => sir::read(path, universe)?,
    };
    let mut names = BTreeSet::new();
    let repeated = subject.versions().find(|version| !names.insert(&version.name)).map(|version| version.name.clone());
    if let Some(name) = repeated {
        return Err(Error::input(format!("two versions are named `{name}`\nRename one, or leave it out.")));
    }
    let mut warnings = Vec::new();
    for release in &subject.releases {
        if let SubjectTests::Universe(universe) = &release.tests
            && !universe.warnings.first().is_some_and(|first| warnings.contains(first))
        {
            warnings.extend_from_slice(&universe.warnings);
        }
    }
    if let Some(pattern) = &options.suite_files {
        warnings.extend(suite_files::read(&mut subject, pattern, options.sampling.suites)?);
    }
    Ok((subject, warnings))
}

/// Names a subject without reading it: by its manifest's name if that is its own, and otherwise by its folder's.
pub fn name_at(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or(path.into());
    match path.file_name() {
        Some(name) if name == manifest::FILE => paths::name_of(path.parent().unwrap_or(&path)),
        _ if path.is_file() => paths::name_of(&path.with_extension("")),
        _ => paths::name_of(&path),
    }
}
