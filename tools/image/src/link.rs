//! The section in which a wrapper notes what it saw the linker do.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 1 | format version, or 0 if no wrapper ran the linker |
//! | 1 | | the [`LinkFacts`] in postcard encoding, then zeros |

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::{Object, ObjectSection};
use spectrace_abi::names::{LINK_SECTION, LINK_SECTION_SIZE};
use spectrace_model::image::{Link, LinkFacts};
use spectrace_model::record::{self, RecordError};
use spectrace_model::{Fingerprint, Linkage, names};

use crate::plain::{PlainCode, loaded_sections};
use crate::{Elf, Problem};

const VERSION: u8 = 1;

pub(crate) fn read(elf: &Elf) -> Result<Link, Problem> {
    match elf.section_by_name(LINK_SECTION).and_then(|section| section.data().ok()) {
        Some([VERSION, facts @ ..]) => Ok(Link::Seen(postcard::from_bytes(facts).map_err(|_| RecordError::Damaged)?)),
        Some(&[version, ..]) if version > VERSION => Err(RecordError::Newer(version.into()).into()),
        _ => {
            let sections = loaded_sections(elf).map(|section| Fingerprint::of(section.data().unwrap_or_default()));
            Ok(Link::Unseen(Fingerprint::of_all(sections)))
        }
    }
}

/// Writes the facts into a file that has just been linked. One without probes is left alone.
///
/// An input that is gone was the compiler's own temporary object, and had probes.
pub fn note(output: &Path, inputs: &[PathBuf], flags: &str) -> io::Result<()> {
    let linked = fs::read(output)?;
    let Ok(elf) = Elf::parse(&*linked) else { return Ok(()) };
    let place = elf.section_by_name(LINK_SECTION).and_then(|section| section.file_range());
    let model = elf.section_by_name(record::SECTION).and_then(|section| section.data().ok());
    let (Some((offset, _)), Some(model)) = (place, model) else { return Ok(()) };

    let mut plain = PlainCode::default();
    for file in inputs.iter().filter_map(|input| File::open(input).ok()) {
        // SAFETY: the build that has just linked the file does not shorten it meanwhile.
        plain.add(&unsafe { Mmap::map(&file) }?);
    }
    let mut facts = LinkFacts {
        flags: Fingerprint::of(flags),
        plain_code: plain.content.finish(),
        used_from_outside: used_from_outside(model, &plain),
    };
    let encode = |facts: &LinkFacts| postcard::to_extend(facts, vec![VERSION]).map_err(io::Error::other);
    if encode(&facts)?.len() > LINK_SECTION_SIZE {
        facts.used_from_outside = None;
    }
    File::options().write(true).open(output)?.write_all_at(&encode(&facts)?, offset)
}

fn used_from_outside(model: &[u8], plain: &PlainCode) -> Option<Vec<Fingerprint>> {
    let mut used = Vec::new();
    for record in record::split(model).ok().filter(|_| !plain.has_unknown_names)? {
        let module = record::decode(record.payload).ok()?;
        let defined = module
            .symbols
            .values()
            .iter()
            .filter(|symbol| symbol.definition.is_some() && symbol.linkage < Linkage::Inline);
        used.extend(
            defined.filter(|symbol| plain.names.contains(&symbol.name)).map(|symbol| names::fingerprint(&symbol.name)),
        );
    }
    used.sort();
    used.dedup();
    Some(used)
}
