//! The canonical form of types and constants.

use inkwell::llvm_sys::core::LLVMGetGEPSourceElementType;
use inkwell::llvm_sys::core::{LLVMBasicBlockAsValue, LLVMGetBlockAddressBasicBlock, LLVMGetBlockAddressFunction};
use inkwell::llvm_sys::{LLVMOpcode, LLVMTypeKind, LLVMValueKind};
use rustc_hash::FxHashMap;
use spectrace_model::{Code, Definition, Fingerprint, Fingerprinter, Reference, Role};

use super::code_builder::{Listing, Tag};
use super::{Lifter, lines};
use crate::ir::{Type, Value, llvm};

impl Lifter {
    /// By structure, since the names of types change with the order in which they are first used.
    pub(super) fn type_shape(&mut self, ty: Type) -> Fingerprint {
        if let Some(&known) = self.type_shapes.get(&ty) {
            return known;
        }
        let mut shape = Fingerprinter::default();
        shape.number(ty.kind() as u64).number(ty.detail());
        for part in ty.parts() {
            shape.part(self.type_shape(part));
        }
        *self.type_shapes.entry(ty).or_insert(shape.finish())
    }

    pub(super) fn initial_value(&mut self, listing: &mut Listing, global: Value, content: Value) {
        if global.name() == b"llvm.global_ctors" {
            for entry in content
                .operands()
                .filter(|entry| !self.registrations.only_registers(entry.operand(1)))
                .collect::<Vec<_>>()
            {
                entry.operands().for_each(|field| self.constant(listing, field));
            }
        } else if let Some(lines) = lines::line_bytes(global, &self.registrations) {
            for (index, field) in content.operands().enumerate() {
                match field.data().filter(|_| index == lines.field) {
                    Some(bytes) => {
                        listing.tag(Tag::Hidden).bytes(&bytes[..lines.bytes.start]).bytes(&bytes[lines.bytes.end..]);
                        let is_registration = self.registrations.key(global).is_some();
                        self.hide_line(listing, Fingerprint::of(&bytes[lines.bytes.clone()]), is_registration);
                    }
                    None => self.constant(listing, field),
                }
            }
        } else {
            self.constant(listing, content);
        }
    }

    /// Keeps a line number apart from the code. That of a registration is the same for every test, and so for none.
    pub(super) fn hide_line(&mut self, listing: &mut Listing, line: Fingerprint, is_registration: bool) {
        self.hidden_lines.part(line);
        if !is_registration {
            let body = Code { shape: line, ..Code::default() }.into();
            let symbol = self.symbols.add_nameless(Definition { position: Default::default(), role: Role::Line, body });
            listing.references.push(Reference { symbol, is_call: false });
        }
    }

    pub(super) fn reference(&mut self, listing: &mut Listing, global: Value, is_call: bool) {
        if global.is_intrinsic() {
            listing.tag(Tag::Constant).bytes(global.name());
        } else {
            listing.tag(Tag::Symbol).part(self.view(global));
            listing.references.push(Reference { symbol: self.symbols.id(global), is_call });
        }
    }

    pub(super) fn constant(&mut self, listing: &mut Listing, constant: Value) {
        use LLVMValueKind::*;
        if constant.is_global() {
            return self.reference(listing, constant, false);
        }
        let ty = self.type_shape(constant.ty());
        let shape = listing.tag(Tag::Constant).number(constant.kind() as u64).part(ty);
        match constant.kind() {
            _ if let Some(integer) = constant.integer() => _ = shape.number(integer),
            _ if let Some(bytes) = constant.data() => _ = shape.bytes(bytes),
            _ if let Some(assembly) = constant.assembly() => {
                shape.part(self.properties.of(constant));
                self.assembly(listing, assembly);
            }
            LLVMConstantIntValueKind | LLVMConstantFPValueKind => _ = shape.bytes(constant.printed()),
            LLVMMetadataAsValueValueKind => _ = shape.part(self.properties.of(constant)),
            LLVMBlockAddressValueKind => {
                let function = Value(llvm!(LLVMGetBlockAddressFunction(constant.0)));
                let block = Value(llvm!(LLVMBasicBlockAsValue(LLVMGetBlockAddressBasicBlock(constant.0))));
                shape.number(self.jump_target(function, block).into());
                self.reference(listing, function, false);
            }
            LLVMConstantExprValueKind if constant.opcode() == LLVMOpcode::LLVMGetElementPtr => {
                shape.part(self.properties.of(constant));
                self.address(listing, constant, &mut Self::constant);
            }
            kind => {
                if kind == LLVMConstantExprValueKind {
                    shape.number(constant.opcode() as u64).part(self.properties.of(constant));
                }
                constant.operands().for_each(|part| self.constant(listing, part));
            }
        }
    }

    /// A `getelementptr` as offsets and strides in bytes, so that a new field changes only the uses that it moves.
    pub(super) fn address(
        &mut self,
        listing: &mut Listing,
        address: Value,
        operand: &mut dyn FnMut(&mut Self, &mut Listing, Value),
    ) {
        operand(self, listing, address.operand(0));
        let mut ty = Type(llvm!(LLVMGetGEPSourceElementType(address.0)));
        let mut offset = 0_u64;
        for (depth, index) in address.operands().skip(1).enumerate() {
            if depth > 0 && ty.kind() == LLVMTypeKind::LLVMStructTypeKind {
                let field = index.first_lane().integer().unwrap_or(0) as u32;
                offset = offset.wrapping_add(self.layout.offset(ty, field));
                ty = ty.field(field);
                continue;
            }
            ty = if depth > 0 { ty.parts()[0] } else { ty };
            if index.integer() != Some(0) {
                listing.tag(Tag::Offset).number(self.layout.size(ty));
                operand(self, listing, index);
            }
        }
        listing.tag(Tag::Offset).number(offset);
    }

    /// The number by which both a label's address and the edges of a computed `goto` know a block.
    pub(super) fn jump_target(&mut self, function: Value, block: Value) -> u32 {
        let targets = self.jump_targets.entry(function).or_insert_with(|| {
            let mut targets = FxHashMap::default();
            let jumps =
                function.blocks().map(Value::terminator).filter(|jump| jump.opcode() == LLVMOpcode::LLVMIndirectBr);
            for target in jumps.flat_map(Value::successors) {
                let next = targets.len() as u32;
                targets.entry(target).or_insert(next);
            }
            targets
        });
        let next = targets.len() as u32;
        *targets.entry(block).or_insert(next)
    }
}
