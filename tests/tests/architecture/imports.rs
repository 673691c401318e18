//! Finds which files of a crate use items of which others. A re-export is followed, and is no use itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

type Sources = BTreeMap<PathBuf, String>;

static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(pub(?:\(\w+\))? )?\buse ([\w:]+)(\{[^;]*)?;").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+(::\w+)*").unwrap());

pub fn files_in_circles(sources: &Sources) -> Vec<PathBuf> {
    let graph = BTreeMap::from_iter(sources.keys().map(|file| (file, used_files(sources, file))));
    let leads_back = |start: &&PathBuf| {
        let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(&graph[start]));
        while let Some(file) = pending.pop() {
            pending.extend(graph[file].iter().filter(|&next| seen.insert(next)));
        }
        seen.contains(start)
    };
    sources.keys().filter(leads_back).cloned().collect()
}

fn used_files(sources: &Sources, file: &Path) -> BTreeSet<PathBuf> {
    let (text, code) = (&sources[file], USE.replace_all(&sources[file], ""));
    let inline = PATH.find_iter(&code).map(|path| path.as_str().to_owned()).filter(|path| path.contains("::"));
    let paths = imports(text).filter(|(_, is_public)| !is_public).map(|(path, _)| path).chain(inline);
    let items = paths.filter_map(|path| resolve(sources, file, &path)).filter(|(_, is_item)| *is_item);
    items.map(|(used, _)| used).filter(|used| used != file).collect()
}

/// Gives each imported path, and whether it is exported again.
fn imports(text: &str) -> impl Iterator<Item = (String, bool)> {
    USE.captures_iter(text).flat_map(|found| {
        let leaves =
            found.get(3).map_or(vec![""], |list| PATH.find_iter(list.as_str()).map(|it| it.as_str()).collect());
        let path = |leaf| format!("{}{leaf}", &found[2]).replace("::self", "");
        Vec::from_iter(leaves.into_iter().map(|leaf| (path(leaf), found.get(1).is_some())))
    })
}

/// Gives the file that a path leads to, and whether it names an item there rather than the module.
fn resolve(sources: &Sources, from: &Path, path: &str) -> Option<(PathBuf, bool)> {
    let is_index = |file: &Path| ["mod.rs", "lib.rs", "main.rs"].iter().any(|name| file.ends_with(name));
    let folder = |file: &Path| if is_index(file) { file.parent().unwrap().into() } else { file.with_extension("") };
    let module = |folder: PathBuf| {
        let files = [folder.with_extension("rs"), folder.join("mod.rs"), folder.join("lib.rs"), folder.join("main.rs")];
        files.into_iter().find(|file| sources.contains_key(file))
    };
    let mut file = from.to_owned();
    for (index, name) in path.split("::").enumerate() {
        let mut imported =
            imports(&sources[&file]).map(|(path, _)| path).filter(|it| it.ends_with(&format!("::{name}")));
        let child = module(folder(&file).join(name));
        let next = match (name, child, imported.find(|it| it != path || file != from)) {
            ("crate", ..) => (module(file.ancestors().find(|folder| folder.ends_with("src"))?.into())?, false),
            ("super", ..) => (module(folder(&file).parent()?.into())?, false),
            (_, Some(child), None) => (child, false),
            (_, Some(child), _) if index + 1 < path.split("::").count() => (child, false),
            (_, _, Some(import)) => resolve(sources, &file, &import)?,
            _ => return (index > 0).then_some((file.clone(), true)),
        };
        drop(imported);
        if next.1 {
            return Some(next);
        }
        file = next.0;
    }
    Some((file, false))
}

#[test]
fn a_circle_is_found_through_a_re_export_and_a_call() {
    let circles = |second: &str| {
        let files = [("lib", "pub use a::A;"), ("a", "use crate::b; fn f() { b::g() }"), ("b", second)];
        files_in_circles(&files.map(|(name, text)| (format!("src/{name}.rs").into(), text.into())).into()).len()
    };
    assert_eq!(["use std::fs;", "use crate::{A, b};", "type B = super::a::A;"].map(circles), [0, 2, 2]);
}
