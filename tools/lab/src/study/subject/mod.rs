//! What a study is about: versions, how to build them, and their tests.

mod definition;
mod language;
mod manifest;
mod paths;
mod sir;
mod universe;

use std::collections::BTreeSet;
use std::path::Path;

use spectrace_model::{Error, Result};

pub use definition::{Release, Subject, SubjectTests, Version};
pub use universe::Universe;

/// Reads a subject from its manifest or, without one, from SIR's layout.
pub fn read(path: &Path, universe: Option<&Path>) -> Result<Subject> {
    let manifest = if path.is_file() { path.into() } else { path.join(manifest::FILE) };
    let subject = match (manifest.is_file(), universe) {
        (true, None) => manifest::read(&manifest)?,
        (true, Some(_)) => {
            let message = "names the tests\nLeave out --universe, which is for SIR's layout.";
            return Err(Error::input(format!("{} {message}", manifest.display())));
        }
        (false, _) => sir::read(path, universe)?,
    };
    let mut names = BTreeSet::new();
    let repeated = subject.versions().find(|version| !names.insert(&version.name)).map(|version| version.name.clone());
    match repeated {
        Some(name) => Err(Error::input(format!("two versions are named `{name}`\nRename one, or leave it out."))),
        None => Ok(subject),
    }
}
