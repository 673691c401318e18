//! The compiler's module, at the times when no handle into it exists.

use std::ffi::c_void;

use inkwell::llvm_sys::core::{LLVMDeleteFunction, LLVMDeleteGlobal, LLVMSetInitializer};
use inkwell::llvm_sys::prelude::LLVMModuleRef;

use super::module::{IrModule, USED_LISTS};
use super::shim;
use super::value::Value;

/// The pass's entry points, which say whether they changed the module. cpp/pipeline.cpp has the same layout.
#[repr(C)]
pub struct Steps {
    pub plan: extern "C" fn(HostModule) -> bool,
    pub lower: extern "C" fn(HostModule, is_for_thin_lto: bool, is_optimized: bool) -> bool,
}

impl Steps {
    /// Writes the `PassPluginLibraryInfo` of a plugin that runs these steps.
    ///
    /// # Safety
    /// There must be room for that struct, as the running LLVM defines it.
    pub unsafe fn describe(&'static self, description: *mut c_void) {
        let version = concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();
        // SAFETY: the caller promises the room, and the other two live for ever.
        unsafe { shim::spectrace_describe_plugin(description, version, std::ptr::from_ref(self).cast()) }
    }
}

/// The valid module that the pass manager lends to an entry point, for that call alone. Only C++ can make one.
#[repr(transparent)]
pub struct HostModule(LLVMModuleRef);

impl HostModule {
    /// Lends the module to a closure, from which no handle can escape, and then frees what the closure removed.
    pub fn edit<T>(&mut self, edit: impl for<'m> FnOnce(&IrModule<'m>) -> T) -> T {
        // SAFETY: the module is live and ours alone until this method returns.
        let module = unsafe { IrModule::new(self.0) };
        let result = edit(&module);
        // SAFETY: the result's type cannot name the lifetime of a handle, so none is left.
        unsafe { module.finish() };
        result
    }

    /// Gives each C++ function a form that does not depend on the order in which clang emitted the module.
    pub fn canonicalize_exception_handling(&mut self) {
        // SAFETY: no handle exists to the instructions and blocks that this deletes.
        unsafe { shim::spectrace_canonicalize_exception_handling(self.0) }
    }

    /// Deletes the functions and variables that `is_unwanted` picks. Only the lists of used globals, and those
    /// variables themselves, may refer to them.
    pub fn delete_globals(&mut self, is_unwanted: impl Fn(&[u8]) -> bool) {
        self.edit(|module| {
            let unwanted = Vec::from_iter(module.globals().filter(|global| is_unwanted(global.name())));
            for list in USED_LISTS {
                // SAFETY: no handle is to a list, whose names are not among the unwanted.
                unsafe { module.rewrite_list(list, |listed| listed.retain(|global| !is_unwanted(global.name()))) }
            }
            // SAFETY: each global is deleted once, when it has no users, and the only handles to them end here.
            unsafe {
                for variable in unwanted.iter().filter(|global| global.is_variable()) {
                    LLVMSetInitializer(variable.raw(), std::ptr::null_mut());
                }
                for global in unwanted {
                    shim::spectrace_remove_dead_constant_users(global.raw());
                    assert!(global.users().next().is_none(), "a deleted global is still in use");
                    if global.is_function() { LLVMDeleteFunction(global.raw()) } else { LLVMDeleteGlobal(global.raw()) }
                }
            }
        });
    }

    /// Makes weak each declared variable whose users all pass a test, so that the linker does not insist on it.
    pub fn weaken_declarations(&mut self, is_optional: impl Fn(Value) -> bool) {
        self.edit(|module| {
            for variable in module.get_globals().map(Value::of).filter(|variable| variable.is_declaration()) {
                // SAFETY: it is a declaration, and no handle exists to the dead constants that are deleted.
                unsafe {
                    shim::spectrace_remove_dead_constant_users(variable.raw());
                    if variable.users().next().is_some() && variable.users().all(&is_optional) {
                        shim::spectrace_make_external_weak(variable.raw());
                    }
                }
            }
        });
    }

    #[expect(clippy::disallowed_methods, reason = "no handle exists to what this deletes")]
    pub fn strip_debug_info(&mut self) {
        self.edit(|module| module.strip_debug_info());
    }

    /// Deletes a global variable, if it exists. Its users get the variable `replacement`, or else a null pointer.
    #[expect(clippy::disallowed_methods, reason = "no handle exists to the constants that this replaces")]
    pub fn delete_variable(&mut self, name: &str, replacement: Option<&str>) {
        self.edit(|module| {
            let Some(variable) = module.get_global(name) else { return };
            let old = variable.as_pointer_value();
            let new = replacement.and_then(|name| module.get_global(name)).filter(|&new| new != variable);
            old.replace_all_uses_with(new.map_or(old.get_type().const_null(), |new| new.as_pointer_value()));
            // SAFETY: the variable has no users left, and the only handles to it end here.
            unsafe { variable.delete() }
        });
    }
}
