//! Reads what debug information says of types and variables.

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMDIGlobalVariableExpressionGetVariable, LLVMGetSubprogram};
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef, LLVMValueRef};

use super::shim::{self, borrow_bytes};
use super::value::Value;

/// The numbers of DWARF's tags and encodings, and of LLVM's `DIFlags`.
pub mod dwarf {
    pub const ARRAY: u32 = 0x01;
    pub const CLASS: u32 = 0x02;
    pub const ENUMERATION: u32 = 0x04;
    pub const LEXICAL_BLOCK: u32 = 0x0b;
    pub const MEMBER: u32 = 0x0d;
    pub const POINTER: u32 = 0x0f;
    pub const REFERENCE: u32 = 0x10;
    pub const COMPILE_UNIT: u32 = 0x11;
    pub const STRUCTURE: u32 = 0x13;
    pub const TYPEDEF: u32 = 0x16;
    pub const INHERITANCE: u32 = 0x1c;
    pub const MODULE: u32 = 0x1e;
    pub const CONST: u32 = 0x26;
    pub const FILE: u32 = 0x29;
    pub const SUBPROGRAM: u32 = 0x2e;
    pub const VOLATILE: u32 = 0x35;
    pub const RESTRICT: u32 = 0x37;
    pub const RVALUE_REFERENCE: u32 = 0x42;
    pub const ATOMIC: u32 = 0x47;

    pub const BOOLEAN: u32 = 0x02;
    pub const FLOAT: u32 = 0x04;
    pub const SIGNED: u32 = 0x05;
    pub const SIGNED_CHAR: u32 = 0x06;
    pub const UNSIGNED: u32 = 0x07;
    pub const UNSIGNED_CHAR: u32 = 0x08;
    pub const UTF: u32 = 0x10;

    pub const VIRTUAL: u32 = 1 << 5;
    pub const ARTIFICIAL: u32 = 1 << 6;
    pub const OBJECT_POINTER: u32 = 1 << 10;
    pub const STATIC_MEMBER: u32 = 1 << 12;
    pub const BIT_FIELD: u32 = 1 << 19;
}

/// cpp/debug_info.cpp has the same layout. A field that a kind of node lacks is zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DebugFields {
    name: Text,
    file: Text,
    scope: LLVMMetadataRef,
    ty: LLVMMetadataRef,
    elements: LLVMMetadataRef,
    member_declaration: LLVMMetadataRef,
    pub size_in_bits: u64,
    pub offset_in_bits: u64,
    /// The number of elements in an array's dimension, if that is constant.
    pub count: i64,
    pub tag: u32,
    pub encoding: u32,
    pub flags: u32,
    pub line: u32,
    pub is_parameter: bool,
    /// Whether a function has more debug information than lines.
    pub has_variables: bool,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Text(*const c_char, usize);

/// A type, a scope, a variable or an array's dimension.
#[derive(Clone, Copy)]
pub struct DebugNode<'m> {
    fields: DebugFields,
    context: LLVMContextRef,
    lifetime: PhantomData<&'m ()>,
}

impl std::ops::Deref for DebugNode<'_> {
    type Target = DebugFields;

    fn deref(&self) -> &DebugFields {
        &self.fields
    }
}

impl<'m> DebugNode<'m> {
    /// # Safety
    /// The metadata must be null, or a `DINode` of the context, which is live during `'m`.
    unsafe fn read(metadata: LLVMMetadataRef, context: LLVMContextRef) -> Option<Self> {
        let (node, mut fields) = (NonNull::new(metadata)?, MaybeUninit::<DebugFields>::uninit());
        // SAFETY: the caller promises the kind, and the adapter sets every field.
        let fields = unsafe {
            shim::spectrace_read_debug_node(node.as_ptr(), (&raw mut fields).cast());
            fields.assume_init()
        };
        Some(Self { fields, context, lifetime: PhantomData })
    }

    fn follow(self, metadata: LLVMMetadataRef) -> Option<Self> {
        // SAFETY: it is given only this node's links, which lead to other nodes.
        unsafe { Self::read(metadata, self.context) }
    }

    fn text(Text(start, size): Text) -> &'m str {
        // SAFETY: the text is a metadata string's, which the context owns.
        let bytes = unsafe {
            borrow_bytes(|len| {
                *len = size;
                start
            })
        };
        str::from_utf8(bytes).unwrap_or_default()
    }

    pub fn name(self) -> &'m str {
        Self::text(self.name)
    }

    pub fn file(self) -> &'m str {
        Self::text(self.file)
    }

    pub fn scope(self) -> Option<Self> {
        self.follow(self.scope)
    }

    /// Gives the type of a variable or a field, or that from which a type is made.
    pub fn ty(self) -> Option<Self> {
        self.follow(self.ty)
    }

    /// Gives the declaration in its class of a global that is a static member.
    pub fn member_declaration(self) -> Option<Self> {
        self.follow(self.member_declaration)
    }

    /// Lists a struct's members, an array's dimensions, or the types of a function's result and parameters.
    pub fn elements(self) -> Vec<Option<Self>> {
        if self.elements.is_null() {
            return Vec::new();
        }
        // SAFETY: the list is a tuple, and the vector has room for all of it.
        unsafe {
            let list = LLVMMetadataAsValue(self.context, self.elements);
            let mut elements = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(list) as usize];
            LLVMGetMDNodeOperands(list, elements.as_mut_ptr());
            elements.into_iter().map(|it| self.follow(LLVMValueAsMetadata(NonNull::new(it)?.as_ptr()))).collect()
        }
    }
}

/// Says that a variable of the source lives at an address.
pub struct Declaration<'m> {
    pub variable: DebugNode<'m>,
    pub address: Value<'m>,
    /// Whether the whole variable is right there, and is the function's own and not an inlined one's.
    pub is_plain: bool,
}

impl<'m> Value<'m> {
    /// Gives the description of a function or a global variable.
    pub fn debug_node(self) -> Option<DebugNode<'m>> {
        let context = self.context();
        // SAFETY: each call gets its kind of value, and an index below the count. A variable's `dbg` is an expression.
        unsafe {
            if !self.is_variable() {
                return DebugNode::read(self.is_function().then(|| LLVMGetSubprogram(self.raw()))?, context.raw());
            }
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(self.raw(), &mut count);
            let is_debug = |&at: &u32| LLVMValueMetadataEntriesGetKind(entries, at) == context.get_kind_id("dbg");
            let expression =
                (0..count as u32).find(is_debug).map(|at| LLVMValueMetadataEntriesGetMetadata(entries, at));
            LLVMDisposeValueMetadataEntries(entries);
            DebugNode::read(LLVMDIGlobalVariableExpressionGetVariable(expression?), context.raw())
        }
    }

    /// Lists the declarations that stand before an instruction.
    pub fn declarations(self) -> Vec<Declaration<'m>> {
        unsafe extern "C" fn add(list: *mut c_void, variable: LLVMMetadataRef, address: LLVMValueRef, is_plain: bool) {
            // SAFETY: `list` is the vector below, and the adapter passes a variable and a live value or null.
            unsafe {
                let Some(address) = Value::new(address) else { return };
                let variable = DebugNode::read(variable, address.context().raw());
                let declaration = variable.map(|variable| Declaration { variable, address, is_plain });
                (*list.cast::<Vec<Declaration>>()).extend(declaration);
            }
        }
        assert!(self.is_instruction());
        let mut list: Vec<Declaration> = Vec::new();
        // SAFETY: the value is an instruction, and the list outlives the call.
        unsafe { shim::spectrace_visit_declarations(self.raw(), (&raw mut list).cast(), add) };
        list
    }
}
