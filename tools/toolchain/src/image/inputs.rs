//! Sorts a linker's inputs into those that a model describes, and the rest.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol};
use spectrace_model::record;
use spectrace_model::run::Digest;
use spectrace_model::variables::VariableReader;

use crate::image::elf::{Elf, map, map_regular};
use crate::image::scripts::names_in_script;
use crate::image::seal;

/// One file, or one member of an archive, that the linker read.
pub enum LinkerInput<'a> {
    /// An object that is as the compiler left it, with the digests of its modules.
    Probed(Vec<Digest>),
    /// The same, in a form whose modules cannot be read here: bitcode, or the compiler's temporary object.
    ProbedUnread,
    /// An object without probes, or one that was edited.
    Object {
        elf: &'a Elf<'a>,
        is_member: bool,
    },
    SharedLibrary(&'a Elf<'a>),
    /// Code whose symbols cannot be read here.
    Bitcode(&'a [u8]),
    /// A script, or anything else.
    Other(&'a [u8]),
}

impl LinkerInput<'_> {
    /// Says whether it is an object without probes that can read the environment, as `main` can by its third argument.
    /// A shared library is judged when a test loads it.
    pub fn may_read_variables(&self) -> bool {
        let elf = match self {
            Self::Object { elf, .. } => elf,
            // A script can give another function that name.
            Self::Other(script) => return names_in_script(&String::from_utf8_lossy(script)).any(|name| name == "main"),
            _ => return false,
        };
        elf.symbols().filter(|symbol| symbol.is_global()).any(|symbol| match symbol.name() {
            Ok("main") => !symbol.is_undefined(),
            name => name.is_ok_and(|name| VariableReader::of(name).is_some()),
        })
    }
}

/// Calls `visit` for the file or, if it is an archive, for each member.
pub fn read(path: &Path, visit: &mut dyn FnMut(LinkerInput)) -> io::Result<()> {
    match map(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => visit(LinkerInput::ProbedUnread),
        file => walk(&file?, path, false, &mut |file, path, is_member| classify(file, path, is_member, visit))?,
    }
    Ok(())
}

/// Calls `visit` for a regular file or, if it is an archive, for each member that can be read.
pub fn for_each_member(path: &Path, visit: &mut dyn FnMut(&[u8])) {
    map_regular(path).inspect(|file| _ = walk(file, path, false, &mut |member, _, _| visit(member)));
}

/// Calls `visit` with each object's bytes, the file that has them, and whether it is a member of an archive.
fn walk(file: &[u8], path: &Path, is_member: bool, visit: &mut dyn FnMut(&[u8], &Path, bool)) -> io::Result<()> {
    if !file.starts_with(&object::archive::MAGIC) && !file.starts_with(&object::archive::THIN_MAGIC) {
        visit(file, path, is_member);
        return Ok(());
    }
    for member in ArchiveFile::parse(file).map_err(io::Error::other)?.members() {
        let member = member.map_err(io::Error::other)?;
        if member.is_thin() {
            // A thin archive holds only paths, which start at its own folder.
            let path = path.with_file_name("").join(OsStr::from_bytes(member.name()));
            walk(&map(&path)?, &path, true, visit)?;
        } else {
            walk(member.data(file).map_err(io::Error::other)?, path, true, visit)?;
        }
    }
    Ok(())
}

fn classify(file: &[u8], path: &Path, is_member: bool, visit: &mut dyn FnMut(LinkerInput)) {
    // Only rustc writes and reads these, so nothing edits the objects in them.
    let is_trusted = path.extension().is_some_and(|extension| extension == "rlib");
    if let Ok(elf) = Elf::parse(file) {
        let model = elf.section_by_name(record::SECTION).and_then(|section| section.data().ok());
        // In an rlib, the objects of a C library stand beside rustc's own, which have no seal.
        let is_intact = || is_trusted && seal::was_never_sealed(&elf) || seal::is_sealed(&elf);
        match model.and_then(|model| record::split(model).ok()) {
            _ if elf.kind() == ObjectKind::Dynamic => visit(LinkerInput::SharedLibrary(&elf)),
            Some(records) if is_intact() => {
                visit(LinkerInput::Probed(records.iter().map(|it| Digest::of(it.payload)).collect()))
            }
            _ => visit(LinkerInput::Object { elf: &elf, is_member }),
        }
    } else if seal::is_bitcode_with_probes(file) && (is_trusted || seal::is_bitcode_sealed(file)) {
        visit(LinkerInput::ProbedUnread);
    } else {
        visit(if file.starts_with(seal::BITCODE_MAGIC) {
            LinkerInput::Bitcode(file)
        } else {
            LinkerInput::Other(file)
        });
    }
}
