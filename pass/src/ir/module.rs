//! The LLVM module that the pass is reading and editing.

use std::cell::RefCell;
use std::iter::successors;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use inkwell::llvm_sys::LLVMOpcode::LLVMAlloca;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::target::LLVMGetModuleDataLayout;
use inkwell::module::Module;
use inkwell::values::{BasicMetadataValueEnum, GlobalValue, PointerValue};
use rustc_hash::FxHashSet;

use super::shim::{self, borrow_bytes};
use super::types::DataLayout;
use super::value::Value;

/// Borrows the compiler's module. Its handles, and inkwell's, are live during `'m`.
pub struct IrModule<'m> {
    module: ManuallyDrop<Module<'m>>,
    /// The instructions and variables that have left the module, and that [`Self::finish`] frees.
    detached: RefCell<FxHashSet<Value<'m>>>,
    /// The `alloca`s that [`Self::finish`] turns into registers. Their order shows in debug information.
    promoted: RefCell<Vec<Value<'m>>>,
}

impl<'m> Deref for IrModule<'m> {
    type Target = Module<'m>;

    fn deref(&self) -> &Module<'m> {
        &self.module
    }
}

impl<'m> IrModule<'m> {
    /// # Safety
    /// The module must be valid, and nothing else may use it during `'m`.
    pub(super) unsafe fn new(module: LLVMModuleRef) -> Self {
        // SAFETY: the module is live, and is never dropped here.
        let module = ManuallyDrop::new(unsafe { Module::new(module) });
        Self { module, detached: RefCell::default(), promoted: RefCell::default() }
    }

    /// Makes the deletions that were put off.
    ///
    /// # Safety
    /// No handle into the module may be used afterwards.
    pub(super) unsafe fn finish(self) {
        let mut freed = self.detached.into_inner();
        for value in &freed {
            let block = value.as_instruction().and_then(|instruction| instruction.get_parent());
            assert!(block.is_none() && value.users().next().is_none(), "a removed value is still in use");
            // SAFETY: the value is in the set once, has no parent, and nothing refers to it.
            unsafe { shim::spectrace_delete_detached(value.raw()) }
        }
        for alloca in self.promoted.into_inner().into_iter().filter(|&alloca| freed.insert(alloca)) {
            // SAFETY: it is an `alloca` that is not yet freed, and `instruction` checks that it is in a function.
            unsafe { shim::spectrace_promote_to_register(Value::of(alloca.instruction()).raw()) }
        }
    }

    /// Lists the functions that have a body.
    pub fn defined_functions(&self) -> Vec<Value<'m>> {
        self.get_functions().map(Value::of).filter(|function| !function.is_declaration()).collect()
    }

    /// Lists every global, declared or defined: functions, variables, aliases and then indirect functions.
    pub fn globals(&self) -> impl Iterator<Item = Value<'m>> + use<'m> {
        let module = self.as_mut_ptr();
        // SAFETY: the module is live, and each step gets a global of its own list, all of which stay in the module.
        let (aliases, ifuncs) = unsafe {
            let first = (Value::new(LLVMGetFirstGlobalAlias(module)), Value::new(LLVMGetFirstGlobalIFunc(module)));
            (
                successors(first.0, |last| Value::new(LLVMGetNextGlobalAlias(last.raw()))),
                successors(first.1, |last| Value::new(LLVMGetNextGlobalIFunc(last.raw()))),
            )
        };
        // `llvm.used` may leave its list while the caller iterates.
        let variables: Vec<Value> = self.get_globals().map(Value::of).collect();
        self.get_functions().map(Value::of).chain(variables).chain(aliases).chain(ifuncs)
    }

    pub fn data_layout(&self) -> DataLayout<'m> {
        // SAFETY: the layout is a part of the module.
        unsafe { DataLayout::new(LLVMGetModuleDataLayout(self.as_mut_ptr())) }
    }

    /// Gives the assembly that stands outside any function.
    pub fn inline_asm(&self) -> Vec<u8> {
        // SAFETY: the text is copied before the module can change.
        unsafe { borrow_bytes(|len| LLVMGetModuleInlineAsm(self.as_mut_ptr(), len)) }.to_vec()
    }

    /// Gives the compiler's name and version. With `-fno-ident` there is none, and those of its LLVM stand in.
    pub fn compiler(&self) -> String {
        let ident = self.get_global_metadata("llvm.ident").into_iter().find_map(|node| node.get_node_values());
        match ident.as_deref() {
            Some([BasicMetadataValueEnum::MetadataValue(name), ..])
                if let Some(name @ [_, ..]) = name.get_string_value() =>
            {
                String::from_utf8_lossy(name).into_owned()
            }
            _ => format!("LLVM {:?}", inkwell::support::get_llvm_version()),
        }
    }

    /// Says whether the code is compiled so that it can go into a shared library.
    pub fn may_be_shared(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { shim::spectrace_may_be_shared(self.as_mut_ptr()) }
    }

    pub fn append_inline_asm(&self, text: &str) {
        // SAFETY: the module is live, and LLVM copies the text.
        unsafe { LLVMAppendModuleInlineAsm(self.as_mut_ptr(), text.as_ptr().cast(), text.len()) }
    }

    /// Takes an instruction out of its block. It must have no users by the end of the edit, which frees it.
    pub fn remove_instruction(&self, instruction: Value<'m>) {
        instruction.instruction().remove_from_basic_block();
        self.detached.borrow_mut().insert(instruction);
    }

    /// Has the end of the edit turn an `alloca` into registers, as `mem2reg` would.
    pub fn promote_to_register(&self, alloca: Value<'m>) {
        assert_eq!(alloca.opcode(), LLVMAlloca);
        self.promoted.borrow_mut().push(alloca);
    }

    /// Lists a variable in `llvm.used`, which keeps the optimizer and the linker from dropping it.
    pub fn append_to_used(&self, variable: GlobalValue<'m>) {
        let variable = Value::of(variable);
        assert!(variable.is_variable() && !self.detached.borrow().contains(&variable));
        // SAFETY: it is a variable of the module. The old list is detached and not freed.
        let old_list = unsafe { Value::new(shim::spectrace_append_to_used(variable.raw())) };
        self.detached.borrow_mut().extend(old_list);
    }

    /// Gives the constant address that lies some bytes past the start of a global.
    pub fn address_in(&self, global: GlobalValue<'m>, offset: u64) -> PointerValue<'m> {
        let context = self.get_context();
        // SAFETY: both operands are constants, and a single index is valid for any sized type.
        unsafe {
            global.as_pointer_value().const_gep(context.i8_type(), &[context.i64_type().const_int(offset, false)])
        }
    }
}
