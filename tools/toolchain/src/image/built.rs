//! Reads the models in any file that a build has made.

use std::path::Path;

use object::{Object, ObjectSection};
use spectrace_model::record;

use crate::image::elf::Elf;
use crate::image::inputs::for_each_member;

/// Shows `visit` what [`record::decode`] takes, for each module in an object, an archive or a linked file. A file that is
/// none of these, or that has no probes of this version, has none.
pub fn for_each_payload(path: &Path, mut visit: impl FnMut(&[u8])) {
    for_each_member(path, &mut |object| {
        let elf = Elf::parse(object).ok();
        let section = elf.as_ref().and_then(|elf| elf.section_by_name(record::SECTION)?.data().ok());
        section.and_then(|section| record::split(section).ok()).into_iter().flatten().for_each(|it| visit(it.payload));
    });
}
