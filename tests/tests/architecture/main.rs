//! The layers of docs/architecture.md, and the rules that keep the source easy to enter.

mod imports;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{DependencyKind, MetadataCommand, Package};
use regex::Regex;

/// Each crate of the product, with those that it may use.
const LAYERS: [(&str, &str); 14] = [
    ("model", ""),
    ("abi", ""),
    ("probe", "abi"),
    ("collector", "abi model"),
    ("pass", "abi model"),
    ("analyzer", "model"),
    ("store", "model"),
    ("toolchain", "abi model"),
    ("launcher", "abi"),
    ("exec", "abi collector launcher model store toolchain"),
    ("engine", "analyzer collector exec model store toolchain"),
    ("report", "analyzer engine model"),
    ("lab", "analyzer engine exec model report store toolchain"),
    ("spectrace", "analyzer engine exec lab model report store toolchain"),
];

/// Each library that stands for a whole concern, with the crates that may have it.
const CONCERNS: [(&str, &str); 7] = [
    ("inkwell", "pass"),
    ("rusqlite", "store"),
    ("clap", "spectrace"),
    ("indicatif", "report spectrace"),
    ("csv", "engine report"),
    ("libc", "collector exec lab launcher pass"),
    ("rustix", "collector exec lab launcher store"),
];

fn product() -> BTreeMap<String, Package> {
    let packages = MetadataCommand::new().no_deps().exec().unwrap().packages.into_iter();
    let named = packages.map(|package| (package.name.trim_start_matches("spectrace-").to_owned(), package));
    named.filter(|(name, _)| !is_among(name, "tests benches workload fuzz")).collect()
}

fn is_among(name: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Gives each source file of a crate, without its comments and its unit tests.
fn sources(package: &Package) -> BTreeMap<PathBuf, String> {
    let hidden = Regex::new(r"(?m)^\s*//.*$|^#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)").unwrap();
    let files = walkdir::WalkDir::new(package.manifest_path.with_file_name("src")).into_iter();
    let files = files.filter_entry(|entry| entry.path().file_stem().is_none_or(|stem| stem != "tests"));
    let files =
        files.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension().is_some_and(|it| it == "rs"));
    let read = |path: &Path| hidden.replace_all(&fs::read_to_string(path).unwrap(), "").into_owned();
    files.map(|path| (path.clone(), read(&path))).collect()
}

#[test]
fn each_crate_uses_only_the_layers_below_it() {
    let (product, layers) = (product(), BTreeMap::from(LAYERS));
    assert!(product.keys().eq(layers.keys()), "{:?}", product.keys());
    for (name, package) in &product {
        for used in package.dependencies.iter().filter(|it| it.kind == DependencyKind::Normal) {
            let is_allowed = match used.name.strip_prefix("spectrace-") {
                Some(own) => is_among(own, layers[name.as_str()]),
                None => CONCERNS.iter().all(|(library, users)| *library != used.name || is_among(name, users)),
            };
            assert!(is_allowed, "{name} uses {}", used.name);
        }
    }
}

#[test]
fn each_layer_keeps_to_its_job() {
    let rules = [
        ("model analyzer", r"\b(fs|env|process|thread)::|std::\{[^}]*\b(fs|env|process|thread)\b"),
        ("report store", r"\bCommand\b"),
        ("store exec engine report lab", r"\be?print(ln)?!|io::std(out|err)\(\)"),
        ("exec", r"\b(Reason|Technique|Selection)\b"),
    ];
    for (name, package) in product() {
        for (_, forbidden) in rules.iter().filter(|(crates, _)| is_among(&name, crates)) {
            let forbidden = Regex::new(forbidden).unwrap();
            for (path, text) in sources(&package) {
                assert_eq!(forbidden.find(&text).map(|found| found.as_str()), None, "{}", path.display());
            }
        }
    }
}

/// The runtime's files share one state, that of the process.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let crates = product().into_iter().filter(|(name, _)| name != "probe");
    let circles = Vec::from_iter(crates.flat_map(|(_, package)| imports::files_in_circles(&sources(&package))));
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn no_public_type_has_the_name_of_two_others() {
    let definition = Regex::new(r"(?m)^pub (?:struct|enum|trait|type) (\w+)").unwrap();
    let mut places: BTreeMap<String, BTreeSet<PathBuf>> = BTreeMap::new();
    for (path, text) in product().values().flat_map(sources) {
        for found in definition.captures_iter(&text) {
            places.entry(found[1].into()).or_default().insert(path.clone());
        }
    }
    assert!(places.contains_key("Decision"));
    places.retain(|_, paths| paths.len() > 2);
    assert!(places.is_empty(), "{places:#?}");
}

#[test]
fn the_code_map_names_only_files_that_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = ["docs/architecture.md", "CONTRIBUTING.md"].map(|page| fs::read_to_string(root.join(page)).unwrap());
    let (text, path) = (pages.concat(), Regex::new(r"`([a-z]+/[\w/.-]*)`").unwrap());
    let paths = Vec::from_iter(path.captures_iter(&text).map(|found| found[1].to_owned()));
    assert!(paths.len() > LAYERS.len());
    assert_eq!(Vec::from_iter(paths.iter().filter(|path| !root.join(path).exists())), Vec::<&String>::new());
}
