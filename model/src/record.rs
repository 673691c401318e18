//! The bytes in which a binary carries the model of one module. The linker puts these records end to end.
//!
//! | Offset | Bytes | Field, little-endian |
//! | --- | --- | --- |
//! | 0 | 4 | `SPTM` |
//! | 4 | 4 | format version |
//! | 8 | 8 | address of the module's slots, less the address of this field |
//! | 16 | 8 | length of the payload |
//! | 24 | 8 | XXH3 of the payload |
//! | 32 | 8 | the seal of the object file, or 0 if no wrapper compiled it |
//! | 40 | | the [`Module`] in postcard encoding, then zeros up to a multiple of 8 |

use crate::mapping::SourceMapping;
use crate::{Fingerprint, Module};

/// The section of an object or an image that holds the records.
pub const SECTION: &str = "spectrace_model";
/// The format that this version writes.
pub const VERSION: u32 = 4;
/// Each record starts at a multiple of this.
pub const ALIGNMENT: usize = 8;
/// Where the linker writes the distance to the slots.
pub const SLOTS_FIELD: std::ops::Range<usize> = 8..16;
/// Where a wrapper writes a fingerprint of the object that holds the record, so that a later edit shows.
pub const SEAL_FIELD: std::ops::Range<usize> = 32..40;
/// The bytes before the payload.
pub const HEADER_SIZE: usize = 40;

const MAGIC: &[u8; 4] = b"SPTM";

/// Why a record cannot be read. Its text follows the name of the binary.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("has a model of format {0}, and this spectrace reads up to format {VERSION}\nUpgrade spectrace.")]
    Newer(u32),
    #[error("was built by an older spectrace\nClean the build, and build it again.")]
    Older,
    #[error("has a damaged model\nBuild it again.")]
    Damaged,
}

/// Makes a module's whole record.
pub fn encode(module: &Module) -> Vec<u8> {
    frame(&postcard::to_stdvec(module).expect("a module has no sequence of unknown length"))
}

/// Puts a header before an encoded module.
pub fn frame(payload: &[u8]) -> Vec<u8> {
    let mut record = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
    for word in [0, payload.len() as u64, Fingerprint::of(payload).0, 0] {
        record.extend(word.to_le_bytes());
    }
    record.extend(payload);
    record.resize(record.len().next_multiple_of(ALIGNMENT), 0);
    record
}

/// One module's record, whole but not yet decoded.
pub struct ModelRecord<'a> {
    /// The address of the module's slots, less the address of the section.
    pub slots: i64,
    pub payload: &'a [u8],
}

/// Finds the records of a section and checks their checksums.
pub fn split(section: &[u8]) -> Result<Vec<ModelRecord<'_>>, RecordError> {
    let mut records = Vec::new();
    let mut start = 0;
    while start < section.len() {
        let (header, rest) = section[start..].split_first_chunk::<HEADER_SIZE>().ok_or(RecordError::Damaged)?;
        let [tag, slots, len, checksum] = [0, 1, 2, 3].map(|word| u64::from_le_bytes(header.as_chunks().0[word]));
        match (tag >> 32) as u32 {
            _ if !header.starts_with(MAGIC) => return Err(RecordError::Damaged),
            version if version > VERSION => return Err(RecordError::Newer(version)),
            version if version < VERSION => return Err(RecordError::Older),
            _ => {}
        }
        let payload = rest.get(..len as usize).filter(|payload| Fingerprint::of(payload).0 == checksum);
        let payload = payload.ok_or(RecordError::Damaged)?;
        records.push(ModelRecord { slots: (slots as i64).wrapping_add((start + SLOTS_FIELD.start) as i64), payload });
        start += (HEADER_SIZE + payload.len()).next_multiple_of(ALIGNMENT);
    }
    Ok(records)
}

/// Decodes a payload of the present format, and checks that its module is well formed.
pub fn decode(payload: &[u8]) -> Result<Module, RecordError> {
    postcard::from_bytes(payload).ok().filter(Module::is_well_formed).ok_or(RecordError::Damaged)
}

/// Decodes a payload from a store, which may be of any format so far.
pub fn decode_stored(version: u32, payload: &[u8]) -> Result<Module, RecordError> {
    // Formats 1 and 2 lack the first field and some of the last, and zeros are empty lists and ranges.
    let module = if version < 3 { decode(&[&[0], payload, &[0; 3]].concat()) } else { decode(payload) }?;
    Ok(Module { older_format: (version < VERSION).then_some(version), ..module })
}

/// Decodes only the source mapping of a payload of the present format, if it has one.
pub fn decode_mapping(payload: &[u8]) -> Option<SourceMapping> {
    SourceMapping::decode(postcard::from_bytes(payload).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(unit: &str) -> Module {
        Module { unit: unit.into(), ..Module::default() }
    }

    #[test]
    fn records_are_read_back_end_to_end() {
        let section = [encode(&module("a.c")), encode(&module("longer.c"))].concat();
        let modules: Vec<_> = split(&section).unwrap().iter().map(|record| decode(record.payload).unwrap()).collect();
        assert_eq!(modules, [module("a.c"), module("longer.c")]);
    }

    #[test]
    fn a_truncated_or_altered_record_is_refused() {
        let mut record = encode(&module("a.c"));
        for len in 1..record.len() - ALIGNMENT {
            assert_eq!(split(&record[..len]).err(), Some(RecordError::Damaged));
        }
        record[HEADER_SIZE + 1] ^= 1;
        assert_eq!(split(&record).err(), Some(RecordError::Damaged));
    }

    #[test]
    fn a_record_of_another_format_is_refused_as_such() {
        let mut record = encode(&module("a.c"));
        record[4] += 1;
        assert_eq!(split(&record).err(), Some(RecordError::Newer(VERSION + 1)));
        record[4] -= 2;
        assert_eq!(split(&record).err(), Some(RecordError::Older));
    }
}
