//! The layout of the Software-artifact Infrastructure Repository.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use spectrace_exec::inputs::InputSettings;
use spectrace_model::{AtPath, Error, Fingerprint, Result};

use super::paths::{matching, name_of};
use super::{Release, Subject, SubjectTests, Universe, Version, language, manifest};
use crate::versions::{HEADER_VARIABLE, Layer};

const ORIGINAL: &str = "source.alt/source.orig";
const VERSIONS: &str = "versions.alt/versions.orig";
const SEEDED_VERSIONS: &str = "versions.alt/versions.seeded";
const SEEDS: &str = "FaultSeeds.h";

/// The subjects are older than standard C, and than a compiler that refuses what they do.
const FLAGS: [&str; 4] = ["-O0", "-std=gnu89", "-fcommon", "-Wno-everything"];

/// Leaves one program in `source`, with SIR's ending. In some makefiles the first target only prints advice.
const BUILD: &str = r#"set -e
[ ! -d testplans.alt ] || chmod -R u+x testplans.alt
name=${PWD##*/}
cd source
rm -f ./*.o ./*.exe
[ ! -f "$name" ] || [ "$(head -c 4 "$name")" != "$(printf '\177ELF')" ] || rm "$name"
is_built() {
  for program in "$name.exe" *.exe "$name"; do
    if [ -f "$program" ] && [ -x "$program" ]; then [ "$program" = "$name.exe" ] || ln "$program" "$name.exe"; return; fi
  done
  false
}
if [ ! -f Makefile ] && [ ! -f makefile ]; then exec cc -o "$name.exe" *.c -lm; fi
for target in "" build all "$name.exe" "$name"; do
  if make ${target:+"$target"} && is_built; then exit; fi
done
echo "error: no target of the makefile (the first, build, all, $name.exe or $name) made a program that ends in .exe"
exit 1"#;

/// Stands for the build and its settings in a study's identity, so that study folders outlive a change to [`BUILD`].
const BUILD_IDENTITY: Fingerprint = Fingerprint(0x3990_cd16_5668_781f);

pub fn read(given: &Path, universe: Option<&Path>) -> Result<Subject> {
    let seeded: Vec<PathBuf> = numbered(&given.join(SEEDED_VERSIONS));
    if seeded.is_empty() && !given.join(ORIGINAL).is_dir() {
        let why = match given.exists() {
            true => format!("it has no {}, {ORIGINAL} or {SEEDED_VERSIONS}", manifest::FILE),
            false => "it does not exist".into(),
        };
        let advice = format!("Name a folder in SIR's layout, or describe the versions in a {}.", manifest::FILE);
        return Err(Error::input(format!("{} is no subject: {why}\n{advice}", given.display())));
    }
    let folder = given.canonicalize().at(given)?;
    let release = |name: String, source: &Path| -> Result<Release> {
        let universe = Universe::read(&universe.map_or_else(|| find_universe(given, &name), |path| Ok(path.into()))?)?;
        let mut layers = vec![in_source(source)];
        layers.extend(universe.has_language().then(|| language::layers(&folder)).into_iter().flatten());
        Ok(Release::new(Version { name, layers }, SubjectTests::Universe(universe), BUILD))
    };
    let releases = if seeded.is_empty() {
        let mut original = release("original".into(), &folder.join(ORIGINAL))?;
        let fault = |path: &PathBuf| original.version.with(name_of(path), in_source(path));
        original.faults = numbered(&folder.join(VERSIONS)).iter().map(fault).collect();
        if original.faults.is_empty() {
            let message = "has no versions\nPut each in a folder of its own there: v1, v2 and so on.";
            return Err(Error::input(format!("{} {message}", given.join(VERSIONS).display())));
        }
        vec![original]
    } else {
        seeded.iter().map(|path| with_seeds(release(name_of(path), path)?, path)).collect::<Result<_, _>>()?
    };
    let is_plain =
        |release: &Release| matches!(&release.tests, SubjectTests::Universe(universe) if !universe.has_language());
    Ok(Subject {
        name: name_of(&folder),
        shared_inputs: Some(folder.join("inputs")).filter(|inputs| inputs.is_dir() && releases.iter().any(is_plain)),
        releases,
        build_identity: Some(BUILD_IDENTITY),
        flags: [FLAGS.map(String::from).into(), Vec::new()],
        // Every version gets the same inputs, so there is no need to watch which a test reads.
        inputs: InputSettings { inputs: Some(Vec::new()), ..Default::default() },
        folders: vec![folder.clone()],
        folder,
        ..Subject::default()
    })
}

fn in_source(from: &Path) -> Layer {
    Layer::Folder { from: from.into(), to: "source".into() }
}

fn numbered(folder: &Path) -> Vec<PathBuf> {
    matching(folder, "v[0-9]*").into_iter().filter(|path| path.is_dir()).collect()
}

fn find_universe(folder: &Path, version: &str) -> Result<PathBuf> {
    let plans = folder.join("testplans.alt");
    let patterns = [&format!("{version}/*universe"), &format!("{version}.*universe"), "universe", "*universe"];
    let found =
        patterns.into_iter().find_map(|pattern| matching(&plans, pattern).into_iter().find(|path| path.is_file()));
    let message = "has no universe\nPut one there, with one test a line, or name it with --universe.";
    found.ok_or_else(|| Error::input(format!("{} {message}", plans.display())))
}

/// Adds a faulty version for each macro of `FaultSeeds.h`. Each fault has a line of its own in the header, so that any
/// of them can be merged.
fn with_seeds(mut release: Release, source: &Path) -> Result<Release> {
    let path = source.join(SEEDS);
    let text = if path.exists() { fs::read(&path).at(&path)? } else { Vec::new() };
    let (text, mut seen) = (String::from_utf8_lossy(&text), BTreeSet::new());
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty()).collect();
    let macros: Vec<&str> =
        words.windows(2).filter(|pair| pair[0] == "define" && seen.insert(pair[1])).map(|pair| pair[1]).collect();
    let header = |on: Option<&str>| {
        let line =
            |&name: &&str| if on == Some(name) { format!("#define {name}\n") } else { format!("/* {name} */\n") };
        Layer::File { path: Path::new("source").join(SEEDS), text: macros.iter().map(line).collect() }
    };
    // Some subjects never include the header, and expect a flag for the compiler instead.
    release.build.insert_str(0, &format!("export {HEADER_VARIABLE}=\"$PWD/source/{SEEDS}\"\n"));
    let version = &mut release.version;
    release.faults =
        macros.iter().map(|name| version.with(format!("{}.{name}", version.name), header(Some(name)))).collect();
    version.layers.push(header(None));
    Ok(release)
}
