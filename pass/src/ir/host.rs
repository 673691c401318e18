//! The compiler's module, at the times when no handle into it exists.

use inkwell::llvm_sys::prelude::LLVMModuleRef;

use super::module::IrModule;
use super::shim;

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

    /// Deletes the front end's coverage counters and records.
    pub fn remove_coverage(&mut self) {
        // SAFETY: no handle exists to the instructions and globals that this deletes.
        unsafe { shim::spectrace_remove_coverage(self.0) }
    }

    /// Makes weak each declaration that only value probes refer to, so that the linker does not insist on it.
    pub fn weaken_unused_roots(&mut self) {
        // SAFETY: no handle exists to the dead constants that this deletes.
        unsafe { shim::spectrace_weaken_unused_roots(self.0) }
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
