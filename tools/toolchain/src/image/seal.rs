//! Marks an object with probes as the compiler left it. Its model describes it only while the mark holds. Its model
//! speaks for it only while the mark holds.
//!
//! An ELF object has a fingerprint of its content in its model's header. Bitcode has one after its end, where LLVM's
//! reader allows eight bytes.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use spectrace_model::Fingerprint;
use spectrace_model::record::{self, SEAL_FIELD};

use crate::image::content;
use crate::image::elf::Elf;

pub(crate) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Seals an object that has just been compiled, or each one in an archive. Anything else is left alone.
pub fn seal(path: &Path) -> io::Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let bytes = fs::read(path)?;
    let mut seals = Vec::new();
    if let Ok(archive) = ArchiveFile::parse(&*bytes) {
        for member in archive.members().flatten() {
            let seal = member.data(&*bytes).ok().and_then(missing_seal);
            seals.extend(seal.map(|(offset, seal)| (member.file_range().0 + offset, seal)));
        }
    } else if is_bitcode_with_probes(&bytes) && !is_bitcode_sealed(&bytes) {
        seals.push((bytes.len() as u64, Fingerprint::of(&bytes)));
    } else {
        seals.extend(missing_seal(&bytes));
    }
    let write = |(offset, seal): (u64, Fingerprint)| {
        File::options().write(true).open(path)?.write_all_at(&seal.0.to_le_bytes(), offset)
    };
    seals.into_iter().try_for_each(write)
}

/// The place and the value of the seal, for an object with probes that never had one.
fn missing_seal(object: &[u8]) -> Option<(u64, Fingerprint)> {
    let elf = Elf::parse(object).ok()?;
    let (start, _) = elf.section_by_name(record::SECTION)?.file_range()?;
    was_never_sealed(&elf).then(|| (start + SEAL_FIELD.start as u64, content::of_object(&elf)))
}

fn seal_of<'a>(elf: &Elf<'a>) -> Option<&'a [u8]> {
    elf.section_by_name(record::SECTION)?.data().ok()?.get(SEAL_FIELD)
}

pub(crate) fn was_never_sealed(elf: &Elf) -> bool {
    seal_of(elf).is_some_and(|seal| seal == [0; 8])
}

pub(crate) fn is_sealed(elf: &Elf) -> bool {
    seal_of(elf).is_some_and(|seal| seal == content::of_object(elf).0.to_le_bytes())
}

pub(crate) fn is_bitcode_with_probes(file: &[u8]) -> bool {
    file.starts_with(BITCODE_MAGIC) && memmem::find(file, record::SECTION.as_bytes()).is_some()
}

pub(crate) fn is_bitcode_sealed(file: &[u8]) -> bool {
    file.split_last_chunk().is_some_and(|(bitcode, seal)| *seal == Fingerprint::of(bitcode).0.to_le_bytes())
}
