//! Reads a list of real bugs. Each becomes a release, its fixed version, with one fault.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use spectrace_model::{Error, Result};
use toml::Spanned;

use super::keys::{Keys, Texts, listed};
use super::reader::Reader;
use super::{Bug, Release, Version};
use crate::versions::{Layer, TestCode};

pub fn read(reader: &Reader, top: &Keys) -> Result<Vec<Release>> {
    if let Some(key) = top.key_of_versions() {
        let advice = "Put the bugs in a manifest of their own, and name both in one command.";
        return Err(Error::input(format!("{} has both `bugs` and `{key}`\n{advice}", reader.path.display())));
    }
    let bugs = top.bugs.as_deref().filter(|bugs| !bugs.is_empty()).ok_or_else(|| reader.lacks("bug", "[[bugs]]"))?;
    let defaults = Keys { bugs: None, ..top.clone() };
    let mut names = HashSet::new();
    let named_once = |bug: &Spanned<Keys>| match release(reader, bug, &defaults)? {
        release if names.insert(release.version.name.clone()) => Ok(release),
        release => {
            let message = format!("an earlier bug is named `{}` too\nGive this one a `name`.", release.faults[0].name);
            Err(reader.error(bug.span().start, message))
        }
    };
    bugs.iter().map(named_once).collect()
}

fn release(reader: &Reader, bug: &Spanned<Keys>, top: &Keys) -> Result<Release> {
    let start = bug.span().start;
    if let Some(key) = bug.get_ref().key_of_subject() {
        return Err(
            reader.error(start, format!("`{key}` is for all bugs together\nMove it above the first `[[bugs]]`."))
        );
    }
    let keys = &bug.get_ref().over(top);
    let lacks = |key| {
        reader.error(start, format!("this bug names no {key} version\nAdd a line such as `{key} = \"1a2b3c4\"`."))
    };
    let find = |entry| reader.find_one(keys, entry, "Name one revision, folder or patch.");
    let (found_name, fixed) = find(keys.fixed.as_ref().ok_or_else(|| lacks("fixed"))?)?;
    let faulty = match (&keys.faulty, &fixed) {
        (Some(faulty), _) => find(faulty)?.1,
        (None, Layer::Commit { repository, id, .. }) => {
            let id = repository.commit(id)?.parents.into_iter().next().ok_or_else(|| lacks("faulty"))?;
            Layer::Commit { repository: repository.clone(), id, indices: None }
        }
        _ => return Err(lacks("faulty")),
    };
    let (fixed, mut faulty) = match (fixed, faulty) {
        (Layer::Patch(_), Layer::Patch(_)) => {
            return Err(reader.error(start, "both versions of this bug are patches\nMake one a revision or a folder."));
        }
        (patch @ Layer::Patch(_), faulty) => (vec![faulty.clone(), patch], vec![faulty]),
        (fixed, patch @ Layer::Patch(_)) => (vec![fixed.clone()], vec![fixed, patch]),
        (fixed, faulty) => (vec![fixed], vec![faulty]),
    };
    let (globs, offset) = texts(&keys.test_files);
    let test_code = TestCode::new(&globs).map_err(|cause| {
        reader.error(offset, format!("this is no glob: {}\nWrite one such as `checks/*.c`.", cause.msg))
    })?;
    faulty.push(Layer::TestsOf { layers: fixed.clone(), code: test_code.clone() });

    let (places, offset) = texts(&keys.faulty_lines);
    let range = |place: &String| {
        let advice =
            "Write a path from the project's root and lines of the faulty version, as `src/a.c:12` or `src/a.c:12-14`.";
        lines(place).ok_or_else(|| reader.error(offset, format!("`{place}` names no lines\n{advice}")))
    };
    let faulty_lines = places.iter().map(range).collect::<Result<_>>()?;
    let name = keys.name.clone().filter(|name| !name.trim().is_empty()).unwrap_or(found_name);
    let release = reader.release(keys, Version { name: format!("{name} fixed"), layers: fixed })?;
    let faults = vec![reader.overlaid(keys, Version { name, layers: faulty })];
    Ok(Release { faults, bug: Some(Bug { test_code, faulty_lines }), ..release })
}

/// Gives a key's texts, and where it is in the file.
fn texts(key: &Option<Spanned<Texts>>) -> (Vec<String>, usize) {
    (listed(key.as_ref().map(Spanned::get_ref)), key.as_ref().map_or(0, |texts| texts.span().start))
}

fn lines(place: &str) -> Option<(String, RangeInclusive<u32>)> {
    let (file, lines) = place.rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
    (*range.start() > 0 && !range.is_empty()).then(|| (file.trim().trim_start_matches("./").into(), range))
}
