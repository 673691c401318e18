//! Reads a subject from its `study.toml`.

use std::path::Path;

use spectrace_exec::inputs::InputSettings;
use spectrace_exec::runners::read_user_text;
use spectrace_model::{AtPath, Error, Result};
use toml::Spanned;

use super::keys::{Keys, Texts, listed};
use super::paths::name_of;
use super::reader::Reader;
use super::{Release, Subject, Version, bugs};
use crate::study::oracle::Oracle;
use crate::versions::Layer;

/// The manifest's file name.
pub const FILE: &str = "study.toml";

pub fn read(path: &Path) -> Result<Subject> {
    let unreadable = |cause| Error::input(format!("cannot read {}: {cause}\nSave it as UTF-8 text.", path.display()));
    let text = &read_user_text(path).map_err(unreadable)?;
    let folder = path.canonicalize().at(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let reader = Reader { path, text, folder };
    let manifest: Keys = toml::from_str(text).map_err(|error| {
        let message = error.message().replace("unknown field", "there is no key");
        let (what, keys) = message.split_once(", expected one of ").unzip();
        let advice = keys.map_or("Write one setting a line, such as `build = \"make\"`.".into(), |keys| {
            format!("The keys are {keys}.")
        });
        reader.error(error.span().map_or(0, |span| span.start), format!("{}\n{advice}", what.unwrap_or(&message)))
    })?;
    subject(&reader, &manifest)
}

fn subject(reader: &Reader, manifest: &Keys) -> Result<Subject> {
    if let Some(key) = manifest.key_of_bug() {
        let advice = "Put it under a line `[[bugs]]`.";
        return Err(Error::input(format!("{}: `{key}` is for a bug\n{advice}", reader.path.display())));
    }
    let mut flags = Vec::new();
    if let Some(given) = &manifest.cflags {
        flags = reader.words(&listed(Some(given.get_ref())).join(" "), given.span().start)?;
    }
    let releases = if manifest.bugs.is_some() { bugs::read(reader, manifest)? } else { releases(reader, manifest)? };
    let copied =
        releases.iter().flat_map(Release::versions).flat_map(|version| &version.layers).filter_map(
            |layer| match layer {
                Layer::Folder { from, .. } | Layer::Overlay { from, .. } => from.canonicalize().ok(),
                _ => None,
            },
        );
    Ok(Subject {
        name: name_of(&reader.folder),
        folders: copied.chain([reader.folder.clone()]).collect(),
        folder: reader.folder.clone(),
        build_identity: None,
        oracle: manifest.verdicts.unwrap_or(if manifest.bugs.is_some() { Oracle::Runner } else { Oracle::Output }),
        flags: [Vec::new(), flags],
        inputs: InputSettings {
            inputs: manifest.inputs.as_ref().map(|inputs| listed(Some(inputs))),
            ignore: listed(manifest.ignore.as_ref()),
            ignore_env: listed(manifest.ignore_env.as_ref()),
            ..InputSettings::default()
        },
        shared_inputs: None,
        releases,
    })
}

fn releases(reader: &Reader, manifest: &Keys) -> Result<Vec<Release>> {
    let find_all = |entries: &Option<Spanned<Texts>>| -> Result<Vec<_>> {
        let Some(entries) = entries else { return Ok(Vec::new()) };
        let find = |entry: &String| reader.find(manifest, entry, entries.span().start);
        Ok(listed(Some(entries.get_ref())).iter().map(find).collect::<Result<Vec<_>, _>>()?.concat())
    };
    let mut history = find_all(&manifest.history)?;
    if let Some(original) = &manifest.original {
        history.insert(0, ("original".into(), reader.find_one(manifest, original, "List those as `history`.")?.1));
    }
    let mut versions: Vec<Version> = Vec::new();
    for (name, layer) in history {
        versions.push(match (&layer, versions.last()) {
            (Layer::Patch(_), Some(last)) => last.with(name, layer),
            _ => Version { name, layers: vec![layer] },
        });
    }
    let first = versions.first().ok_or_else(|| reader.lacks("original", "original = \"src\""))?;
    let fault = |(name, layer)| match layer {
        Layer::Commit { .. } => Version { name, layers: vec![layer] },
        _ => first.with(name, layer),
    };
    let faults: Vec<Version> =
        find_all(&manifest.faults)?.into_iter().map(|found| reader.overlaid(manifest, fault(found))).collect();
    if faults.is_empty() && versions.len() == 1 {
        return Err(reader.lacks("second version", "faults = \"faults/*\"` or `history = \"v1.0..v2.0\""));
    }
    let mut releases =
        versions.into_iter().map(|version| reader.release(manifest, version)).collect::<Result<Vec<_>>>()?;
    releases[0].faults = faults;
    Ok(releases)
}
