//! The tests that `cargo test` would run.

mod build;
mod doctests;
mod environment;

use std::fs;

use cargo_metadata::{Artifact, Package, Target};

use crate::{Command, Entry, EntryId, Framework, Runner, SuiteError, Test, frameworks};
use build::Build;
use environment::Environment;

/// As the tables of a manifest are named. Of targets that share a name, the first kind keeps it.
const KINDS: [&str; 5] = ["lib", "bin", "test", "example", "bench"];

pub fn read(suite: usize, cargo: &[String], arguments: &[String]) -> Result<Vec<Test>, SuiteError> {
    if arguments.iter().any(|argument| argument == "--") {
        return Err(SuiteError::HarnessArguments);
    }
    let build = Build::run(cargo, arguments)?;
    let environment = Environment::new(&build)?;
    let mut ids = (0..).map(|index| EntryId { suite, index });
    let mut tests = Vec::new();
    for ((artifact, package), id) in build.test_binaries().into_iter().zip(&mut ids) {
        let entry = Entry {
            id,
            runner: Runner::Cargo,
            name: nextest_id(package, &artifact.target),
            directory: package.manifest_path.parent().map(Into::into),
            environment: environment.of(artifact, package),
            ..Entry::default()
        };
        let command = Command::from_words(artifact.executable.iter().map(ToString::to_string).collect());
        let whole = Test::whole(target_name(package, &artifact.target), command, entry);
        if has_harness(artifact)? {
            tests.extend(frameworks::cases(&whole, Framework::Libtest)?.unwrap_or_default());
        } else {
            tests.push(whole);
        }
    }
    tests.extend(doctests::list(&build, cargo, arguments, ids));
    Ok(tests)
}

/// An index into [`KINDS`]. A library's own kind is its crate type.
fn rank(target: &Target) -> usize {
    KINDS.iter().position(|name| target.kind.iter().any(|kind| kind.to_string() == *name)).unwrap_or(0)
}

fn target_name(package: &Package, target: &Target) -> String {
    if package.targets.iter().any(|other| other.name == target.name && rank(other) < rank(target)) {
        format!("{}::{}/{}", package.name, KINDS[rank(target)], target.name)
    } else {
        format!("{}::{}", package.name, target.name)
    }
}

fn nextest_id(package: &Package, target: &Target) -> String {
    match KINDS[rank(target)] {
        "lib" => package.name.to_string(),
        "test" => format!("{}::{}", package.name, target.name),
        kind => format!("{}::{kind}/{}", package.name, target.name),
    }
}

/// Only the manifest tells: neither cargo's messages nor its metadata do.
fn has_harness(artifact: &Artifact) -> Result<bool, SuiteError> {
    let not_understood = |cause: String| SuiteError::not_understood(artifact.manifest_path.as_str(), cause);
    let text = fs::read_to_string(&artifact.manifest_path).map_err(|cause| not_understood(cause.to_string()))?;
    let manifest: toml::Table = toml::from_str(&text).map_err(|cause| not_understood(cause.message().into()))?;
    let is_named =
        |table: &&toml::Value| table.get("name").and_then(toml::Value::as_str) == Some(&artifact.target.name);
    let table = match manifest.get(KINDS[rank(&artifact.target)]) {
        Some(toml::Value::Array(tables)) => tables.iter().find(is_named),
        library => library,
    };
    Ok(table.and_then(|table| table.get("harness")?.as_bool()).unwrap_or(true))
}
