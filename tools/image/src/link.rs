//! The section in which a wrapper notes what it saw the linker do.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 1 | format version, or 0 if no wrapper ran the linker |
//! | 1 | | the [`LinkFacts`] in postcard encoding, then zeros |

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::{Object, ObjectSection, ObjectSymbol};
use spectrace_abi::names::{LINK_SECTION, LINK_SECTION_SIZE};
use spectrace_model::image::{Link, LinkFacts};
use spectrace_model::record::{self, RecordError};
use spectrace_model::{Body, Definition, Fingerprint, Fingerprinter, Linkage, Module, Role, Symbol, names};

use crate::plain::{Output, PlainCode, loaded_sections};
use crate::{Elf, Problem, dynamic};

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

    let decode = |record: record::Record| record::decode(record.payload);
    let modules: Vec<Module> =
        record::split(model).and_then(|records| records.into_iter().map(decode).collect()).map_err(io::Error::other)?;
    let symbols = || modules.iter().flat_map(|module| module.symbols.values());
    let made = Output {
        defined: elf.symbols().filter(|symbol| !symbol.is_undefined()).flat_map(|symbol| symbol.name()).collect(),
        modelled: modules.iter().flat_map(defined_names).collect(),
    };
    let mut plain = PlainCode::default();
    for input in inputs {
        match File::open(input) {
            // SAFETY: the build that has just linked the file does not shorten it meanwhile.
            Ok(file) => plain.add(&unsafe { Mmap::map(&file) }?, &made),
            Err(_) => plain.pass_object_with_probes(),
        }
    }
    let mut facts = LinkFacts {
        flags: Fingerprint::of(flags),
        plain_code: Fingerprint::of_all([plain.content.finish()].into_iter().chain(contests(symbols(), &plain, &made))),
        used_from_outside: (!plain.has_unknown_names).then(|| used_from_outside(symbols(), &plain, &elf)),
    };
    let encode = |facts: &LinkFacts| postcard::to_extend(facts, vec![VERSION]).map_err(io::Error::other);
    if encode(&facts)?.len() > LINK_SECTION_SIZE {
        facts.used_from_outside = None;
    }
    File::options().write(true).open(output)?.write_all_at(&encode(&facts)?, offset)
}

/// Module-level assembly may define any name that it has.
fn defined_names(module: &Module) -> impl Iterator<Item = &str> {
    module.symbols.values().iter().flat_map(|symbol| {
        let in_assembly = match &symbol.definition {
            Some(Definition { role: Role::Gathered(_), body: Body::Data(data), .. }) if symbol.name.is_empty() => {
                &data.code.references[..]
            }
            _ => &[],
        };
        let words = in_assembly.iter().map(|word| &module.symbols[word.symbol]);
        words.chain(symbol.definition.is_some().then_some(symbol)).map(|named| named.name.as_str())
    })
}

/// What decides the linker's choice for each name that code without probes defines, where the choice is open:
/// the order of two weak definitions, and whether a weak reference found one.
fn contests<'a>(symbols: impl Iterator<Item = &'a Symbol>, plain: &PlainCode, made: &Output) -> BTreeSet<Fingerprint> {
    let contest = |Symbol { name, linkage, definition }: &Symbol| {
        let place = *plain.places.get(name)?;
        match (linkage, definition) {
            (Linkage::Weak, Some(_)) if names::has_one_definition(name) => None,
            (Linkage::Weak, Some(_)) => Some(Fingerprinter::default().bytes(name).number(place).finish()),
            (Linkage::Weak, None) => made.defined.contains(name.as_str()).then(|| Fingerprint::of(name)),
            _ => None,
        }
    };
    symbols.filter_map(contest).collect()
}

fn used_from_outside<'a>(symbols: impl Iterator<Item = &'a Symbol>, plain: &PlainCode, elf: &Elf) -> Vec<Fingerprint> {
    let defined = symbols.filter(|symbol| symbol.definition.is_some() && symbol.linkage < Linkage::Inline);
    let named = defined.filter(|symbol| plain.names.contains(&symbol.name));
    let mut used: BTreeSet<Fingerprint> = named.map(|symbol| names::fingerprint(&symbol.name)).collect();
    if plain.loads_plugins && !dynamic::is_library(elf) {
        used.extend(dynamic::exports(elf));
    }
    used.into_iter().collect()
}
