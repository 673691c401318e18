//! Reads what is stored once by digest. A digest comes from a stored run or image, so one that is absent is damage.

use rusqlite::Connection;
use spectrace_model::image::Image;
use spectrace_model::inputs::SharedInputs;
use spectrace_model::run::Digest;
use spectrace_model::{Module, record};

use crate::{Problem, Store, StoreError};

impl Store {
    pub fn image(&self, digest: Digest) -> Result<Image, StoreError> {
        self.access(|connection| {
            let bytes = verified_blob(connection, "SELECT image FROM images WHERE digest = ?", digest)?;
            Ok(postcard::from_bytes(&bytes)?)
        })
    }

    pub fn module(&self, digest: Digest) -> Result<Module, StoreError> {
        self.access(|connection| {
            let mut select = connection.prepare_cached("SELECT version, payload FROM modules WHERE digest = ?")?;
            let (version, compressed): (u32, Vec<u8>) = select.query_row([digest.0], |row| row.try_into())?;
            if version > record::VERSION {
                return Err(Problem::NewerModel(version));
            }
            record::decode(&verify(decompress(&compressed)?, digest)?).map_err(|_| Problem::Damaged)
        })
    }

    pub fn inputs<T: SharedInputs>(&self, digest: Digest) -> Result<T, StoreError> {
        self.access(|connection| {
            let bytes = verified_blob(connection, "SELECT content FROM inputs WHERE digest = ?", digest)?;
            Ok(postcard::from_bytes(&bytes)?)
        })
    }

    /// A trace frame as the collector encoded it.
    pub fn frame(&self, digest: Digest) -> Result<Vec<u8>, StoreError> {
        self.access(|connection| verified_blob(connection, "SELECT frame FROM frames WHERE digest = ?", digest))
    }
}

pub fn decompress(compressed: &[u8]) -> Result<Vec<u8>, Problem> {
    zstd::decode_all(compressed).map_err(|_| Problem::Damaged)
}

fn verified_blob(connection: &Connection, select: &str, digest: Digest) -> Result<Vec<u8>, Problem> {
    verify(connection.prepare_cached(select)?.query_row([digest.0], |row| row.get(0))?, digest)
}

fn verify(bytes: Vec<u8>, digest: Digest) -> Result<Vec<u8>, Problem> {
    if Digest::of(&bytes) == digest { Ok(bytes) } else { Err(Problem::Damaged) }
}
