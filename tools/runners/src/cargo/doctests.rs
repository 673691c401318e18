//! One test for all doctests of a package.

use super::build::Build;
use crate::{Command, Entry, EntryId, Runner, Test, Unrecordable};

/// With one of these, `cargo test` runs no doctests.
const TARGET_OPTIONS: &str = "--lib --bin --bins --example --examples --test --tests --bench --benches --all-targets";

pub fn list(build: &Build, cargo: &[String], arguments: &[String], ids: impl Iterator<Item = EntryId>) -> Vec<Test> {
    let chooses_targets =
        |argument: &String| TARGET_OPTIONS.split(' ').any(|option| argument.split('=').next() == Some(option));
    if arguments.iter().any(chooses_targets) {
        return Vec::new();
    }
    let packages = build.packages.values().filter(|package| package.targets.iter().any(|target| target.doctest));
    let tests = packages.zip(ids).map(|(package, id)| {
        let own = ["test", "--doc", "--manifest-path", package.manifest_path.as_str()].map(String::from);
        let choice = [format!("--package={}", package.id)];
        let command = Command::from_words([cargo, &own, &choice, &without_packages(arguments)].concat());
        let entry = Entry { id, runner: Runner::Cargo, name: package.name.to_string(), ..Entry::default() };
        let test = Test::whole(format!("{}::doctests", package.name), command, entry);
        Test { unrecordable: Some(Unrecordable::Doctests), ..test }
    });
    tests.collect()
}

fn without_packages(arguments: &[String]) -> Vec<String> {
    let (mut arguments, mut kept) = (arguments.iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "-p" | "--package" | "--exclude" | "--manifest-path" => drop(arguments.next()),
            "--workspace" | "--all" => {}
            _ if ["-p", "--package=", "--exclude=", "--manifest-path="]
                .iter()
                .any(|start| argument.starts_with(start)) => {}
            _ => kept.push(argument.clone()),
        }
    }
    kept
}
