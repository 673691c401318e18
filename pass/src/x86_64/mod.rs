//! All that depends on the processor.

pub mod inline_asm;
pub mod libcalls;
pub mod linux;
pub mod segment;

use crate::ir::IrModule;

/// Says whether the module is compiled for Linux on x86-64.
pub fn is_target(module: &IrModule) -> bool {
    let triple = module.get_triple();
    let triple = triple.as_str().to_string_lossy();
    // `llvm-stress` and other hand-made IR name no target, and mean the host.
    triple.is_empty() || triple.starts_with("x86_64-") && !triple.ends_with("x32") && triple.contains("linux")
}
