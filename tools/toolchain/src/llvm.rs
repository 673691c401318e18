//! The LLVM that clang and rustc must have to load the plugin.

/// The major version that the plugin is built for.
pub const LLVM: &str = "22";
