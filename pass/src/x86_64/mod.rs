//! All that depends on the processor.

pub mod inline_asm;
pub mod libcalls;
pub mod segment;
