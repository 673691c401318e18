//! Hashes all that a value carries besides its type and operands. cpp/property_hasher.cpp does the work.

use std::ffi::c_void;
use std::marker::PhantomData;

use spectrace_model::Fingerprint;

use super::module::IrModule;
use super::shim::*;
use super::value::Value;

/// Hashes flags, attributes and metadata. It remembers its answers, so an edit of the module can make them stale.
pub struct PropertyHasher<'m>(*mut c_void, PhantomData<&'m ()>);

impl<'m> PropertyHasher<'m> {
    pub fn new(module: &IrModule<'m>) -> Self {
        // SAFETY: the module outlives the hasher, which refers to it.
        Self(unsafe { spectrace_hasher_new(module.as_mut_ptr()) }, PhantomData)
    }

    /// Hashes a value's flags, attributes and metadata, and a global's section and alignment.
    pub fn of(&mut self, value: Value<'m>) -> Fingerprint {
        // SAFETY: the hasher is ours, and takes any kind of value.
        Fingerprint(unsafe { spectrace_hash_value(self.0, value.raw()) })
    }

    /// Hashes the target, the module's flags and its named metadata.
    pub fn of_module(&mut self) -> Fingerprint {
        // SAFETY: the hasher is ours, and its module is live.
        Fingerprint(unsafe { spectrace_hash_module(self.0) })
    }

    /// Hashes what tells the linker and the loader how to treat a global's name: its linkage and its visibility.
    pub fn of_binding(global: Value) -> Fingerprint {
        assert!(global.is_global());
        // SAFETY: the value is a global.
        Fingerprint(unsafe { spectrace_hash_binding(global.raw()) })
    }
}

impl Drop for PropertyHasher<'_> {
    fn drop(&mut self) {
        // SAFETY: the hasher is ours, and is not used again.
        unsafe { spectrace_hasher_delete(self.0) }
    }
}
