//! The flag that names the store.

use std::path::PathBuf;

use clap::Args;
use spectrace_store::{DEFAULT_FOLDER, Store, StoreError};

#[derive(Args)]
pub struct StoreFlags {
    /// The folder that holds the recordings
    #[arg(long = "store", value_name = "DIR", default_value = DEFAULT_FOLDER)]
    pub folder: PathBuf,
}

impl StoreFlags {
    pub fn open(&self) -> Result<Store, StoreError> {
        Store::open(&self.folder)
    }

    pub fn open_or_create(&self) -> Result<Store, StoreError> {
        Store::open_or_create(&self.folder)
    }
}
