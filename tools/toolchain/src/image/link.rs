//! The section in which a wrapper notes what it saw the linker do.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 1 | format version, or 0 if no wrapper ran the linker |
//! | 1 | | the [`Note`] in postcard encoding, then zeros |

use std::collections::BTreeSet;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use object::{Object, ObjectSection, ObjectSymbol};
use serde::{Deserialize, Serialize};
use spectrace_abi::names::{LINK_SECTION, LINK_SECTION_SIZE};
use spectrace_model::image::{Link, LinkFacts};
use spectrace_model::masked::{MaskedText, PossibleRoots};
use spectrace_model::record::{self, RecordError};
use spectrace_model::run::Digest;
use spectrace_model::{Fingerprint, Linkage, names, variables};

use crate::image::elf::{Elf, is_library, map};
use crate::image::plain::{LinkerOutput, PlainCode};
use crate::image::{ImageError, ImageProblem, content, dynamic, inputs, scripts, symbols};

const VERSION: u8 = 4;

#[derive(Serialize, Deserialize)]
struct Note {
    /// A fingerprint of what gets loaded, as the linker wrote it.
    content: Fingerprint,
    flags: MaskedText,
    plain_code: Fingerprint,
    used_from_outside: Option<Vec<Fingerprint>>,
    unresolved: Vec<Fingerprint>,
    plain_code_ignores_variables: bool,
}

/// What the note says of an image.
pub(crate) struct NotedLink {
    pub link: Link,
    /// The names that the image needs, and that no library had.
    pub unresolved: Vec<Fingerprint>,
    pub plain_code_ignores_variables: bool,
}

pub(crate) fn read(elf: &Elf, root: &str) -> Result<NotedLink, ImageProblem> {
    let content = content::of_image(elf);
    let note: Note = match elf.section_by_name(LINK_SECTION).and_then(|section| section.data().ok()) {
        Some([VERSION, note @ ..]) => postcard::from_bytes(note).map_err(|_| RecordError::Damaged)?,
        Some(&[version, ..]) if version > VERSION => return Err(RecordError::Newer(version.into()).into()),
        _ => {
            return Ok(NotedLink {
                link: Link::Unseen(content),
                unresolved: Vec::new(),
                plain_code_ignores_variables: false,
            });
        }
    };
    let Note { flags, plain_code, used_from_outside, unresolved, .. } = note;
    let facts = LinkFacts { flags: flags.without_root(root), plain_code, used_from_outside };
    let is_intact = note.content == content;
    Ok(NotedLink {
        link: if is_intact { Link::Seen(facts) } else { Link::Edited(content) },
        unresolved,
        plain_code_ignores_variables: is_intact && note.plain_code_ignores_variables,
    })
}

/// Writes the note into a file that has just been linked. One without probes is left alone.
///
/// An input that is gone was the compiler's own temporary object, and had probes. If the rest cannot be summed up,
/// there is no note, and the file is compared as bytes.
pub fn note(output: &Path, inputs: &[PathBuf], flags: &str) -> Result<(), ImageError> {
    write_note(output, inputs, flags).map_err(|problem| ImageError { path: output.into(), problem })
}

fn write_note(output: &Path, inputs: &[PathBuf], flags: &str) -> Result<(), ImageProblem> {
    let linked = map(output)?;
    let Ok(elf) = Elf::parse(&*linked) else { return Ok(()) };
    let place = elf.section_by_name(LINK_SECTION).and_then(|section| section.file_range());
    let model = elf.section_by_name(record::SECTION).and_then(|section| section.data().ok());
    let (Some((offset, _)), Some(model)) = (place, model) else { return Ok(()) };

    let decode = |record: &record::ModelRecord| Ok((Digest::of(record.payload), record::decode(record.payload)?));
    // The wrapper is about to exit, so the model, with its many small allocations, is not freed.
    let linker_output = ManuallyDrop::new(LinkerOutput {
        defined: elf.symbols().filter(|symbol| !symbol.is_undefined()).flat_map(|symbol| symbol.name()).collect(),
        modules: record::split(model)?.iter().map(decode).collect::<Result<_, RecordError>>()?,
    });
    let mut plain = PlainCode::new(&linker_output);
    let mut reads_variables = scripts::moves_entry(flags);
    let add = |path: &PathBuf| {
        inputs::read(path, &mut |input| {
            reads_variables = reads_variables || !variables::is_known_library(path) && input.may_read_variables();
            plain.add(input);
        })
    };
    if inputs.iter().try_for_each(add).is_err() || plain.lays_out_used_data() {
        return Ok(());
    }
    plain.names.extend(scripts::names_in_flags(flags));
    let mut roots = PossibleRoots::default();
    roots.add(&env::current_dir()?);
    linker_output.modules.iter().for_each(|(_, module)| roots.add(module.unit.as_ref()));
    let unresolved = dynamic::needed_names(&elf).filter(|name| !plain.shared_names.contains(*name));
    let mut note = Note {
        content: content::of_image(&elf),
        flags: roots.mask(flags.as_bytes()),
        plain_code: plain.fingerprint(),
        used_from_outside: (!plain.has_unknown_names)
            .then(|| used_from_outside(&linker_output, &plain, &elf))
            .flatten(),
        unresolved: BTreeSet::from_iter(unresolved.map(names::fingerprint)).into_iter().collect(),
        plain_code_ignores_variables: !reads_variables && !plain.has_unknown_names,
    };

    // What does not fit gives way to something coarser.
    let encode = |note: &Note| postcard::to_extend(note, vec![VERSION]).map_err(io::Error::other);
    if encode(&note)?.len() > LINK_SECTION_SIZE {
        note.unresolved = vec![Fingerprint::of_all(note.unresolved)];
    }
    if encode(&note)?.len() > LINK_SECTION_SIZE {
        note.used_from_outside = None;
    }
    let encoded = encode(&note)?;
    if encoded.len() <= LINK_SECTION_SIZE {
        File::options().write(true).open(output)?.write_all_at(&encoded, offset)?;
    }
    Ok(())
}

fn used_from_outside(linker_output: &LinkerOutput, plain: &PlainCode, elf: &Elf) -> Option<Vec<Fingerprint>> {
    let defined =
        linker_output.symbols().filter(|symbol| symbol.definition.is_some() && symbol.linkage < Linkage::Inline);
    let named = defined.filter(|symbol| plain.names.contains(&symbol.name));
    let mut used: BTreeSet<Fingerprint> = named.map(|symbol| names::fingerprint(&symbol.name)).collect();
    let imports = symbols::imports(elf, |_, _| {})?.into_iter().map(|import| import.name);
    used.extend(imports.filter(|name| plain.may_use_as_data(name)).map(|name| names::fingerprint(&name)));
    if plain.loads_plugins && !is_library(elf) {
        used.extend(dynamic::exports(elf).into_iter().map(|(name, _)| name));
    }
    Some(used.into_iter().collect())
}
