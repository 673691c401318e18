//! The LLVM module that the pass is reading and editing.

use std::cell::RefCell;
use std::iter::successors;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::target::LLVMGetModuleDataLayout;
use inkwell::module::{Linkage, Module};
use inkwell::values::{BasicMetadataValueEnum, GlobalValue, PointerValue};
use rustc_hash::FxHashSet;

use super::kinds::Opcode;
use super::shim::{self, borrow_bytes};
use super::types::DataLayout;
use super::value::Value;

/// The variables that list what the linker, and what the optimizer, must not drop.
pub(super) const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];

/// Borrows the compiler's module. Its handles, and inkwell's, are live during `'m`.
pub struct IrModule<'m> {
    module: ManuallyDrop<Module<'m>>,
    /// The instructions that have left the module, and that [`Self::finish`] frees.
    detached: RefCell<FxHashSet<Value<'m>>>,
    /// The `alloca`s that [`Self::finish`] turns into registers. Their order shows in debug information.
    promoted: RefCell<Vec<Value<'m>>>,
    /// The variables that [`Self::finish`] adds to `llvm.used`. A list grows only by being replaced.
    used: RefCell<Vec<Value<'m>>>,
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
        Self { module, detached: RefCell::default(), promoted: RefCell::default(), used: RefCell::default() }
    }

    /// Makes the deletions that were put off.
    ///
    /// # Safety
    /// No handle into the module may be used afterwards.
    pub(super) unsafe fn finish(self) {
        let mut used = self.used.take();
        if !used.is_empty() {
            // SAFETY: no handle is used afterwards.
            unsafe { self.rewrite_list(USED_LISTS[0], |listed| listed.append(&mut used)) }
        }
        let mut freed = self.detached.into_inner();
        for value in &freed {
            let block = value.as_instruction().and_then(|instruction| instruction.get_parent());
            assert!(block.is_none() && value.users().all(|user| freed.contains(&user)), "a removed value is in use");
        }
        // SAFETY: each instruction is in the set once and has no parent. Only the others refer to it, until they let go.
        unsafe {
            let operands = freed.iter().flat_map(|at| (0..at.operands().len()).map(|index| (at.raw(), index as u32)));
            operands.for_each(|(at, index)| LLVMSetOperand(at, index, std::ptr::null_mut()));
            freed.iter().for_each(|at| LLVMDeleteInstruction(at.raw()));
        }
        for alloca in self.promoted.into_inner().into_iter().filter(|&alloca| freed.insert(alloca)) {
            // SAFETY: it is an `alloca` that is not yet freed, and `instruction` checks that it is in a function.
            unsafe { shim::spectrace_promote_to_register(Value::of(alloca.instruction()).raw()) }
        }
    }

    /// Replaces one of the [`USED_LISTS`] with an edited copy.
    ///
    /// # Safety
    /// No handle to the old list may be used afterwards.
    pub(super) unsafe fn rewrite_list(&self, name: &str, edit: impl FnOnce(&mut Vec<Value<'m>>)) {
        let old = self.get_global(name);
        let mut listed =
            Vec::from_iter(old.and_then(|old| Value::of(old).initializer()).into_iter().flat_map(Value::operands));
        edit(&mut listed);
        // SAFETY: nothing refers to a list, and its elements are pointers.
        let pointers = unsafe {
            old.into_iter().for_each(|old| old.delete());
            Vec::from_iter(listed.iter().map(|global| PointerValue::new(global.raw())))
        };
        let Some(first) = pointers.first() else { return };
        let content = first.get_type().const_array(&pointers);
        let list = self.add_global(content.get_type(), None, name);
        list.set_initializer(&content);
        list.set_linkage(Linkage::Appending);
        list.set_section(Some("llvm.metadata"));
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
        let variables = self.get_globals().map(Value::of);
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
        let level = |name| match self.get_flag(name).and_then(|flag| flag.get_node_values()).as_deref() {
            Some(&[BasicMetadataValueEnum::IntValue(level)]) => level.get_zero_extended_constant().unwrap_or(0),
            _ => 0,
        };
        level("PIC Level") > 0 && level("PIE Level") == 0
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
        assert_eq!(alloca.opcode(), Opcode::Alloca);
        self.promoted.borrow_mut().push(alloca);
    }

    /// Lists a variable in `llvm.used`, which keeps the optimizer and the linker from dropping it.
    pub fn append_to_used(&self, variable: GlobalValue<'m>) {
        self.used.borrow_mut().push(Value::of(variable));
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
