//! The canonical form of types and constants.

use rustc_hash::FxHashMap;
use spectrace_model::{Code, Definition, Fingerprint, Fingerprinter, Reference, SymbolRole};

use super::code_builder::{CodeBuilder, FieldTag};
use super::lifter::Lifter;
use super::lines;
use crate::ir::{Opcode, Type, TypeKind, Value, ValueKind};

impl<'m> Lifter<'m> {
    /// Hashes a type by its structure, since the names of types change with the order in which they are first used.
    pub(super) fn type_shape(&mut self, ty: Type<'m>) -> Fingerprint {
        if let Some(&known) = self.type_shapes.get(&ty) {
            return known;
        }
        let mut shape = Fingerprinter::default();
        shape.bytes(ty.kind().name()).number(ty.parameter());
        if ty.kind() == TypeKind::Other {
            shape.bytes(ty.to_text());
        }
        for part in ty.subtypes() {
            shape.part(self.type_shape(part));
        }
        *self.type_shapes.entry(ty).or_insert(shape.finish())
    }

    /// Adds a variable's initial value, less the registrations of tests and their lines.
    pub(super) fn initial_value(&mut self, code: &mut CodeBuilder, global: Value<'m>, content: Value<'m>) {
        if global.name() == b"llvm.global_ctors" {
            for entry in content
                .operands()
                .filter(|entry| !self.registrations.only_registers(entry.operand(1)))
                .collect::<Vec<_>>()
            {
                entry.operands().for_each(|field| self.constant(code, field));
            }
        } else if let Some(lines) = lines::line_bytes(global, &self.registrations) {
            for (index, field) in content.operands().enumerate() {
                match field.data().filter(|_| index == lines.field) {
                    Some(bytes) => {
                        code.tag(FieldTag::Hidden).bytes(&bytes[..lines.bytes.start]).bytes(&bytes[lines.bytes.end..]);
                        let is_registration = self.registrations.key(global).is_some();
                        self.hide_line(code, Fingerprint::of(&bytes[lines.bytes.clone()]), is_registration);
                    }
                    None => self.constant(code, field),
                }
            }
        } else {
            self.constant(code, content);
        }
    }

    /// Keeps a line number apart from the code. That of a registration counts for no test.
    pub(super) fn hide_line(&mut self, code: &mut CodeBuilder, line: Fingerprint, is_registration: bool) {
        self.hidden_lines.part(line);
        if !is_registration {
            let body = Code { shape: line, ..Code::default() }.into();
            let symbol =
                self.symbols.add_anonymous(Definition { position: Default::default(), role: SymbolRole::Line, body });
            code.references.push(Reference { symbol, is_call: false });
        }
    }

    /// Adds a use of a global: an intrinsic by its name, and any other as a reference to its symbol.
    pub(super) fn reference(&mut self, code: &mut CodeBuilder, global: Value<'m>, is_call: bool) {
        if global.is_intrinsic() {
            code.tag(FieldTag::Constant).bytes(global.name());
        } else {
            code.tag(FieldTag::Symbol).part(self.declaration(global));
            code.references.push(Reference { symbol: self.symbols.id(global), is_call });
        }
    }

    /// Adds a constant, or any other operand that belongs to no function.
    pub(super) fn constant(&mut self, code: &mut CodeBuilder, constant: Value<'m>) {
        if constant.is_global() {
            return self.reference(code, constant, false);
        }
        if let Some((file, numbers)) = lines::sanitizer_location(constant) {
            self.reference(code, file, false);
            code.tag(FieldTag::Hidden);
            return self.hide_line(code, Fingerprint::of_all(numbers.map(Fingerprint)), false);
        }
        let ty = self.type_shape(constant.ty());
        let shape = code.tag(FieldTag::Constant).bytes(constant.kind().name()).part(ty);
        match constant.kind() {
            _ if let Some(integer) = constant.integer() => _ = shape.number(integer),
            _ if let Some(bytes) = constant.data() => _ = shape.bytes(bytes),
            _ if let Some(assembly) = constant.inline_asm() => {
                shape.part(self.properties.of(constant));
                self.assembly(code, assembly);
            }
            ValueKind::Integer | ValueKind::Other => {
                shape.bytes(constant.to_text());
                constant.operands().for_each(|part| self.constant(code, part));
            }
            ValueKind::Metadata => _ = shape.part(self.properties.of(constant)),
            _ if let Some((function, block)) = constant.block_address() => {
                shape.number(self.jump_target(function, block).into());
                self.reference(code, function, false);
            }
            ValueKind::Expression if constant.opcode() == Opcode::GetElementPtr => {
                shape.part(self.properties.of(constant));
                self.address(code, constant, &mut Self::constant);
            }
            kind => {
                if kind == ValueKind::Expression {
                    shape.bytes(constant.opcode().name()).part(self.properties.of(constant));
                }
                constant.operands().for_each(|part| self.constant(code, part));
            }
        }
    }

    /// Adds a `getelementptr` as offsets and strides in bytes, so that a new field changes only the uses that it moves.
    pub(super) fn address(
        &mut self,
        code: &mut CodeBuilder,
        address: Value<'m>,
        operand: &mut dyn FnMut(&mut Self, &mut CodeBuilder, Value<'m>),
    ) {
        operand(self, code, address.operand(0));
        let mut ty = address.source_element_type();
        let mut offset = 0_u64;
        for (depth, index) in address.operands().skip(1).enumerate() {
            if depth > 0 && ty.kind() == TypeKind::Struct {
                let (field_offset, field) = self.layout.field(ty, index.first_integer().unwrap_or(0) as u32);
                (offset, ty) = (offset.wrapping_add(field_offset), field);
                continue;
            }
            ty = if depth > 0 { ty.subtypes()[0] } else { ty };
            if index.integer() != Some(0) {
                code.tag(FieldTag::Offset).number(self.layout.size(ty));
                operand(self, code, index);
            }
        }
        code.tag(FieldTag::Offset).number(offset);
    }

    /// Gives the number by which both a label's address and the edges of a computed `goto` know a block.
    pub(super) fn jump_target(&mut self, function: Value<'m>, block: Value<'m>) -> u32 {
        let targets = self.jump_targets.entry(function).or_insert_with(|| {
            let mut targets = FxHashMap::default();
            let jumps = function.blocks().map(Value::terminator).filter(|jump| jump.opcode() == Opcode::IndirectBr);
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
