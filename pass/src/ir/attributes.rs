//! The attributes of functions and of calls.

use inkwell::llvm_sys::LLVMAttributeFunctionIndex;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMAttributeRef;

use super::{Value, borrow, llvm};

/// What an attribute is attached to: 0 is the result, and the parameters count from 1.
#[derive(Clone, Copy)]
pub struct Place(pub u32);

impl Place {
    pub const FUNCTION: Place = Place(LLVMAttributeFunctionIndex);
}

#[derive(Clone, Copy)]
pub struct Attribute(LLVMAttributeRef);

/// The number of a built-in attribute.
pub fn kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Attribute {
    pub fn kind(self) -> Option<u32> {
        (llvm!(LLVMIsStringAttribute(self.0)) == 0).then(|| llvm!(LLVMGetEnumAttributeKind(self.0)))
    }

    pub fn text<'a>(self) -> Option<(&'a [u8], &'a [u8])> {
        self.kind().is_none().then(|| {
            let key = borrow(|len| llvm!(LLVMGetStringAttributeKind(self.0, len)));
            (key, borrow(|len| llvm!(LLVMGetStringAttributeValue(self.0, len))))
        })
    }
}

/// Functions and calls.
impl Value {
    pub fn attributes(self, Place(place): Place) -> impl Iterator<Item = Attribute> {
        let mut all = Vec::new();
        if self.is_function() {
            all.resize(llvm!(LLVMGetAttributeCountAtIndex(self.0, place)) as usize, std::ptr::null_mut());
            llvm!(LLVMGetAttributesAtIndex(self.0, place, all.as_mut_ptr()));
        } else {
            all.resize(llvm!(LLVMGetCallSiteAttributeCount(self.0, place)) as usize, std::ptr::null_mut());
            llvm!(LLVMGetCallSiteAttributes(self.0, place, all.as_mut_ptr()));
        }
        all.into_iter().map(Attribute)
    }

    /// A call also has the attributes of the function that it names.
    pub fn has(self, name: &str) -> bool {
        let (place, kind) = (Place::FUNCTION.0, kind(name));
        if self.is_function() {
            return !llvm!(LLVMGetEnumAttributeAtIndex(self.0, place, kind)).is_null();
        }
        !llvm!(LLVMGetCallSiteEnumAttribute(self.0, place, kind)).is_null()
            || self.callee().is_some_and(|callee| callee.is_function() && callee.has(name))
    }

    pub fn has_option(self, key: &[u8]) -> bool {
        self.attributes(Place::FUNCTION).any(|attribute| attribute.text().is_some_and(|(found, _)| found == key))
    }

    /// Whether a call is declared to come back, exactly once.
    pub fn always_returns(self) -> bool {
        self.has("willreturn") && self.has("nounwind") && !self.has("returns_twice")
    }

    pub fn remove(self, name: &str) {
        if self.is_function() {
            llvm!(LLVMRemoveEnumAttributeAtIndex(self.0, Place::FUNCTION.0, kind(name)));
        } else {
            llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, Place::FUNCTION.0, kind(name)));
        }
    }
}
