//! Reads the model that an executable or a shared library carries.

mod built;
mod content;
mod dynamic;
mod elf;
mod error;
mod file;
mod inputs;
pub(crate) mod link;
mod order;
mod plain;
mod scripts;
mod seal;
pub(crate) mod segment;
mod symbols;

pub use built::for_each_payload;
pub use error::{ImageError, ImageProblem};
pub use file::{ImageFile, read, stamp};
pub(crate) use seal::seal;
pub use spectrace_abi::FileStamp;
pub use symbols::{DynamicSymbols, Import};
