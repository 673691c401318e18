//! Reads what is stored once by digest. A digest comes from a stored run or image, so one that is absent is damage.

use std::cell::RefCell;

use rusqlite::Connection;
use spectrace_model::image::Image;
use spectrace_model::inputs::SharedInputs;
use spectrace_model::run::Digest;
use spectrace_model::{Module, record};
use zstd::zstd_safe::{DCtx, get_frame_content_size};

use crate::{Store, StoreError, StoreProblem};

/// A table whose rows are a digest and the bytes that have it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ContentTable {
    pub name: &'static str,
    column: &'static str,
}

/// The table of the modules' models. Its rows also have a version, and their bytes are compressed.
pub const MODULES: ContentTable = ContentTable { name: "modules", column: "payload" };
/// The table of linked images.
pub const IMAGES: ContentTable = ContentTable { name: "images", column: "image" };
/// The table of trace frames.
pub const FRAMES: ContentTable = ContentTable { name: "frames", column: "frame" };
/// The table of the inputs that runs share.
pub const INPUTS: ContentTable = ContentTable { name: "inputs", column: "content" };
/// Every table that is keyed by digest.
pub const CONTENT: [ContentTable; 4] = [MODULES, IMAGES, FRAMES, INPUTS];

impl ContentTable {
    /// Gives the statement that adds a row, or repairs one whose bytes are damaged.
    pub fn upsert_statement(self) -> String {
        let Self { name, column } = self;
        format!("INSERT INTO {name} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET {column} = ?2 WHERE {column} != ?2")
    }

    pub fn digests(self, connection: &Connection) -> rusqlite::Result<Vec<Digest>> {
        let mut select = connection.prepare(&format!("SELECT digest FROM {}", self.name))?;
        select.query_map([], |row| row.get(0).map(Digest))?.collect()
    }

    /// Reads a row's bytes, and checks them against their digest.
    pub fn read(self, connection: &Connection, digest: Digest) -> Result<Vec<u8>, StoreProblem> {
        let select = format!("SELECT {} FROM {} WHERE digest = ?", self.column, self.name);
        verify(connection.prepare_cached(&select)?.query_row([digest.0], |row| row.get(0))?, digest)
    }
}

impl Store {
    pub fn image(&self, digest: Digest) -> Result<Image, StoreError> {
        self.access(|connection| Ok(Image::decode(&IMAGES.read(connection, digest)?)?))
    }

    pub fn module(&self, digest: Digest) -> Result<Module, StoreError> {
        self.access(|connection| {
            let (version, payload) = payload(connection, digest)?;
            record::decode_stored(version, &payload).map_err(|_| StoreProblem::Damaged)
        })
    }

    /// Says whether any model is of an earlier format, so that today's builds cannot be compared with it.
    pub fn has_older_models(&self) -> Result<bool, StoreError> {
        let select = "SELECT EXISTS (SELECT 1 FROM modules WHERE version < ?)";
        self.access(|connection| Ok(connection.query_row(select, [record::VERSION], |row| row.get(0))?))
    }

    /// Says whether a module is stored. A damaged one counts as absent, so that recording again repairs it.
    pub(crate) fn has_module(&self, digest: Digest) -> Result<bool, StoreError> {
        self.access(|connection| match payload(connection, digest) {
            Err(StoreProblem::Damaged) => Ok(false),
            result => result.map(|_| true),
        })
    }

    pub fn inputs<T: SharedInputs>(&self, digest: Digest) -> Result<T, StoreError> {
        self.access(|connection| Ok(postcard::from_bytes(&INPUTS.read(connection, digest)?)?))
    }

    /// Reads a trace frame as the collector encoded it.
    pub fn frame(&self, digest: Digest) -> Result<Vec<u8>, StoreError> {
        self.access(|connection| FRAMES.read(connection, digest))
    }

    /// Reads all content, and compares it with its digests.
    pub fn check_content(&self) -> Result<(), StoreError> {
        self.access(|connection| {
            for table in [IMAGES, FRAMES, INPUTS] {
                table
                    .digests(connection)?
                    .into_iter()
                    .try_for_each(|digest| table.read(connection, digest).map(drop))?;
            }
            MODULES.digests(connection)?.into_iter().try_for_each(|digest| payload(connection, digest).map(drop))
        })
    }
}

/// Reads a module's format version and its decompressed bytes.
pub fn payload(connection: &Connection, digest: Digest) -> Result<(u32, Vec<u8>), StoreProblem> {
    let mut select = connection.prepare_cached("SELECT version, payload FROM modules WHERE digest = ?")?;
    let (version, compressed): (u32, Vec<u8>) = select.query_row([digest.0], |row| row.try_into())?;
    if version > record::VERSION {
        return Err(StoreProblem::NewerModel(version));
    }
    Ok((version, verify(decompress(&compressed)?, digest)?))
}

pub fn decompress(compressed: &[u8]) -> Result<Vec<u8>, StoreProblem> {
    thread_local! {
        /// Making one asks the processor for its features, which is slow in a virtual machine.
        static CONTEXT: RefCell<DCtx<'static>> = RefCell::default();
    }
    // In one call, zstd needs no window of its own to copy from. The writer has put the size in each frame.
    let size = get_frame_content_size(compressed).ok().flatten().ok_or(StoreProblem::Damaged)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(|_| StoreProblem::Damaged)?;
    CONTEXT.with_borrow_mut(|context| context.decompress(&mut bytes, compressed)).map_err(|_| StoreProblem::Damaged)?;
    Ok(bytes)
}

fn verify(bytes: Vec<u8>, digest: Digest) -> Result<Vec<u8>, StoreProblem> {
    if Digest::of(&bytes) == digest { Ok(bytes) } else { Err(StoreProblem::Damaged) }
}
