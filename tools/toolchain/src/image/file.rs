//! Reads a linked file into an [`Image`] and the models of its modules.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use memmap2::Mmap;
use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use spectrace_abi::FileStamp;
use spectrace_abi::names::SLOTS_SECTION;
use spectrace_model::image::{Image, LinkedModule};
use spectrace_model::record::{self, RecordError};
use spectrace_model::run::Digest;

use crate::image::elf::{Elf, is_library};
use crate::image::{ImageError, ImageProblem, dynamic, link};

/// The magic number, then the marks of a 64-bit, little-endian file.
const ELF_START: &[u8] = b"\x7fELF\x02\x01";

/// A binary with probes, as it was read from disk.
#[derive(Debug)]
pub struct ImageFile {
    pub image: Image,
    /// For each of the image's modules, its digest and what [`record::decode`] takes.
    pub payloads: Vec<(Digest, Vec<u8>)>,
    pub stamp: FileStamp,
}

/// Reads the file at `path`. `root` is the project's, and is only noted in the image.
pub fn read(path: &Path, root: &Path) -> Result<ImageFile, ImageError> {
    load(path, root).map_err(|problem| ImageError { path: path.into(), problem })
}

/// Gives the stamp that a probed process would report for the file as it is now.
pub fn stamp(path: &Path) -> io::Result<FileStamp> {
    Ok(stamp_of(&fs::metadata(path)?))
}

fn stamp_of(metadata: &Metadata) -> FileStamp {
    let modified_nanos = metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec()) as u64;
    FileStamp { inode: metadata.ino(), size: metadata.size(), modified_nanos }
}

fn load(path: &Path, root: &Path) -> Result<ImageFile, ImageProblem> {
    // Opening a named pipe would block.
    if !fs::metadata(path)?.is_file() {
        return Err(ImageProblem::NotElf);
    }
    let file = File::open(path)?;
    let stamp = stamp_of(&file.metadata()?);
    // SAFETY: nothing may shorten the file during this call. Linkers replace their output, which leaves a mapping
    // whole.
    let bytes = unsafe { Mmap::map(&file) }?;
    let sections = Sections::find(&bytes)?;

    let elf = Elf::parse(&*bytes).map_err(|_| ImageProblem::Truncated)?;
    let records = record::split(sections.model)?;
    let root = spectrace_model::path_as_text(root);
    let link::NotedLink { link, unresolved, plain_code_ignores_variables } = link::read(&elf, &root)?;
    let (exports, export_kinds) = dynamic::exports(&elf).into_iter().unzip();
    let mut image = Image {
        root,
        modules: Vec::new(),
        is_library: is_library(&elf),
        dependencies: dynamic::dependencies(&elf).ok_or(ImageProblem::Truncated)?,
        exports,
        link,
        loading: Some(dynamic::loading(&elf, export_kinds, unresolved).ok_or(ImageProblem::Truncated)?),
        plain_code_ignores_variables,
    };
    let mut payloads = Vec::new();
    for record in records {
        let digest = Digest::of(record.payload);
        let slots_offset = sections.slots_offset(record.slots).ok_or(RecordError::Damaged)?;
        image.modules.push(LinkedModule { digest, slots_offset });
        payloads.push((digest, record.payload.to_vec()));
    }
    Ok(ImageFile { image, payloads, stamp })
}

struct Sections<'a> {
    model: &'a [u8],
    model_address: u64,
    slots_address: u64,
    slots_size: u64,
}

impl<'a> Sections<'a> {
    fn find(file: &'a [u8]) -> Result<Self, ImageProblem> {
        if !file.starts_with(ELF_START) {
            return Err(ImageProblem::NotElf);
        }
        let table = FileHeader64::parse(file).and_then(|header| header.sections(LittleEndian, file));
        let table = table.map_err(|_| ImageProblem::Truncated)?;
        let named = |name: &str| table.section_by_name(LittleEndian, name.as_bytes()).map(|(_, section)| section);
        let model =
            named(record::SECTION).filter(|model| model.sh_size(LittleEndian) > 0).ok_or(ImageProblem::NoProbes)?;
        let slots = named(SLOTS_SECTION).ok_or(RecordError::Damaged)?;
        Ok(Self {
            model: model.data(LittleEndian, file).map_err(|_| ImageProblem::Truncated)?,
            model_address: model.sh_addr(LittleEndian),
            slots_address: slots.sh_addr(LittleEndian),
            slots_size: slots.sh_size(LittleEndian),
        })
    }

    /// A module without slots may point at the very end of their section.
    fn slots_offset(&self, distance_from_model: i64) -> Option<u32> {
        let offset = self.model_address.checked_add_signed(distance_from_model)?.checked_sub(self.slots_address)?;
        u32::try_from(offset).ok().filter(|_| offset <= self.slots_size)
    }
}
