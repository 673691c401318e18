//! Takes a type's debug information apart into the numbers and arrays that a probe can read.

use spectrace_abi::values::ValueRead;

use crate::ir::{DebugNode, dwarf};

const MAX_PER_ROOT: usize = 12;
const MAX_DEPTH: u32 = 5;
/// A probe copies no more of an argument than this.
const MAX_COPIED_BYTES: u64 = 512;
const WORD_BYTES: u64 = 8;

/// A number or an array that a probe reads, with its name and type in the source.
pub struct ObservedVariable {
    pub read: ValueRead,
    pub name: String,
    pub type_name: String,
}

impl ObservedVariable {
    /// Says how many bytes the probe needs, from the address that it starts at.
    pub fn reach(&self) -> u64 {
        let ValueRead { offset, inner, size, count, length_offset, .. } = self.read;
        let own = if inner == ValueRead::NONE { u64::from(size) * u64::from(count.max(1)) } else { WORD_BYTES };
        let length = if length_offset == ValueRead::NONE { 0 } else { u64::from(length_offset) + WORD_BYTES };
        length.max(u64::from(offset) + own)
    }
}

/// Lists the numbers and arrays in a variable of this type, and those one pointer away.
pub fn flatten(ty: Option<DebugNode>, name: &str, start: ValueRead, is_rust: bool) -> Vec<ObservedVariable> {
    let mut walker = TypeWalker { is_rust, is_global: start.phase == ValueRead::STATE, found: Vec::new() };
    walker.visit(ty, name, &format!("{name}."), start, 0);
    walker.found
}

/// Lists the namespaces and types that hold a scope, starting with that scope if it is one.
pub fn named_scopes<'m>(scope: Option<DebugNode<'m>>) -> impl Iterator<Item = DebugNode<'m>> {
    use dwarf::{COMPILE_UNIT, FILE, LEXICAL_BLOCK, MODULE, SUBPROGRAM};
    std::iter::successors(scope, |scope| scope.scope())
        .take_while(|scope| ![COMPILE_UNIT, FILE, LEXICAL_BLOCK, MODULE, SUBPROGRAM].contains(&scope.tag))
}

fn underlying(ty: Option<DebugNode>) -> Option<DebugNode> {
    use dwarf::{ATOMIC, CONST, RESTRICT, TYPEDEF, VOLATILE};
    std::iter::successors(ty, |ty| ty.ty()).find(|ty| ![TYPEDEF, CONST, VOLATILE, RESTRICT, ATOMIC].contains(&ty.tag))
}

fn name_of(ty: Option<DebugNode>) -> String {
    match ty {
        None => "void".into(),
        Some(ty) if !ty.name().is_empty() || [dwarf::ENUMERATION, dwarf::ARRAY].contains(&ty.tag) => ty.name().into(),
        Some(ty) if ty.tag == dwarf::POINTER => name_of(ty.ty()) + "*",
        // A nameless struct has members and no base type.
        Some(ty) if ty.ty().is_none() && !ty.elements().is_empty() => String::new(),
        Some(ty) => name_of(ty.ty()),
    }
}

/// Gives the kind of a number that a probe can read.
fn kind_of(ty: DebugNode) -> Option<u32> {
    let ty = if ty.tag == dwarf::ENUMERATION { underlying(ty.ty())? } else { ty };
    match (ty.encoding, ty.size_in_bits) {
        (dwarf::FLOAT, 32 | 64) => Some(ValueRead::FLOAT),
        (dwarf::BOOLEAN, 8 | 16 | 32 | 64) => Some(ValueRead::BOOL),
        (dwarf::SIGNED | dwarf::SIGNED_CHAR, 8 | 16 | 32 | 64) => Some(ValueRead::SIGNED),
        (dwarf::UNSIGNED | dwarf::UNSIGNED_CHAR | dwarf::UTF, 8 | 16 | 32 | 64) => Some(ValueRead::UNSIGNED),
        _ => None,
    }
}

/// Says whether a type is a box that was passed by value, which has been freed by the exit.
fn is_consumed(ty: DebugNode, at: ValueRead) -> bool {
    at.phase == ValueRead::ARGUMENT && ty.name().starts_with("alloc::boxed::Box<")
}

fn of_field(mut at: ValueRead, field: DebugNode) -> ValueRead {
    let offset = if at.inner == ValueRead::NONE { &mut at.offset } else { &mut at.inner };
    *offset = offset.wrapping_add((field.offset_in_bits / 8) as u32);
    at
}

fn dereferenced(at: ValueRead) -> ValueRead {
    ValueRead { inner: 0, phase: at.phase.max(ValueRead::STATE), ..at }
}

struct TypeWalker {
    is_rust: bool,
    is_global: bool,
    found: Vec<ObservedVariable>,
}

impl TypeWalker {
    fn add(&mut self, at: ValueRead, (kind, bits): (u32, u64), name: &str, type_name: String) {
        let read = ValueRead { kind, size: (bits / 8) as u32, ..at };
        let variable = ObservedVariable { read, name: name.into(), type_name };
        if self.found.len() < MAX_PER_ROOT && (self.is_global || variable.reach() <= MAX_COPIED_BYTES) {
            self.found.push(variable);
        }
    }

    fn add_elements(&mut self, element: Option<DebugNode>, name: &str, at: ValueRead) {
        if let Some(number) = underlying(element).and_then(|ty| Some((kind_of(ty)?, ty.size_in_bits))) {
            self.add(at, number, name, name_of(element) + "[]");
        }
    }

    /// Adds what a value of a type holds. `prefix` goes before the name of a field.
    fn visit(&mut self, declared: Option<DebugNode>, name: &str, prefix: &str, at: ValueRead, depth: u32) {
        let has_room = depth <= MAX_DEPTH && self.found.len() < MAX_PER_ROOT;
        let Some(ty) = underlying(declared).filter(|_| has_room) else { return };
        match ty.tag {
            _ if let Some(kind) = kind_of(ty) => self.add(at, (kind, ty.size_in_bits), name, name_of(declared)),
            dwarf::POINTER | dwarf::REFERENCE | dwarf::RVALUE_REFERENCE => {
                let is_alias = ty.tag != dwarf::POINTER;
                let is_never_null = is_alias || if self.is_rust { !ty.name().starts_with('*') } else { name == "this" };
                if !is_never_null {
                    self.add(at, (ValueRead::POINTER, 8 * WORD_BYTES), name, name_of(declared));
                }
                if at.inner == ValueRead::NONE && !is_consumed(ty, at) {
                    let prefix = format!("{name}{}", if is_alias || self.is_rust { "." } else { "->" });
                    let name = format!("{}{name}", if is_alias { "" } else { "*" });
                    self.visit(ty.ty(), &name, &prefix, dereferenced(at), depth + 1);
                }
            }
            dwarf::ARRAY => {
                if let [Some(dimension)] = ty.elements()[..]
                    && (1..=spectrace_abi::values::MAX_ELEMENTS as i64).contains(&dimension.count)
                {
                    self.add_elements(ty.ty(), name, ValueRead { count: dimension.count as u32, ..at });
                }
            }
            dwarf::STRUCTURE | dwarf::CLASS => self.visit_struct(ty, name, prefix, at, depth),
            _ => {}
        }
    }

    fn visit_struct(&mut self, ty: DebugNode, name: &str, prefix: &str, at: ValueRead, depth: u32) {
        let unreadable = dwarf::STATIC_MEMBER | dwarf::BIT_FIELD | dwarf::VIRTUAL | dwarf::ARTIFICIAL;
        let is_field =
            |it: &DebugNode| [dwarf::MEMBER, dwarf::INHERITANCE].contains(&it.tag) && it.flags & unreadable == 0;
        let fields = Vec::from_iter(ty.elements().into_iter().flatten().filter(is_field));
        let names = Vec::from_iter(fields.iter().map(|field| field.name()));
        let is_slice = self.is_rust && names == ["data_ptr", "length"];
        if is_slice && at.inner == ValueRead::NONE && !is_consumed(ty, at) {
            let length_offset = of_field(at, fields[1]).offset;
            let elements = ValueRead { length_offset, ..dereferenced(of_field(at, fields[0])) };
            self.add_elements(fields[0].ty().and_then(DebugNode::ty), name, elements);
        }
        let is_opaque = is_slice || self.is_from_library(ty) || self.is_rust && matches!(names[..], [_, "vtable"]);
        let has_length = is_slice || is_opaque && ["Vec<", "VecDeque<"].iter().any(|it| ty.name().starts_with(it));

        // The base class that each variable from here on comes from, if any.
        let (first, mut bases) = (self.found.len(), Vec::new());
        for (field, own) in fields.into_iter().zip(names) {
            // Rust calls the fields of a tuple `__0` and so on.
            let index = own.strip_prefix("__").filter(|rest| self.is_rust && rest.starts_with(char::is_numeric));
            let (own, place) = (index.unwrap_or(own), of_field(at, field));
            match own {
                "length" | "len" if has_length => {
                    self.visit(field.ty(), &format!("{prefix}len()"), "", place, depth + 1)
                }
                // The inside of `std::array`.
                "_M_elems" | "__elems_" if is_opaque => self.visit(field.ty(), name, prefix, place, depth + 1),
                _ if is_opaque => {}
                // A base class, or a nameless struct.
                "" => self.visit(field.ty(), name, prefix, place, depth + 1),
                _ => self.visit(field.ty(), &format!("{prefix}{own}"), &format!("{prefix}{own}."), place, depth + 1),
            }
            let base = field.ty().filter(|_| field.tag == dwarf::INHERITANCE);
            bases.resize(self.found.len() - first, base.map_or("", DebugNode::name));
        }
        for (index, base) in (first..).zip(bases).filter(|(_, base)| !base.is_empty()) {
            let is_hidden = self.found[index + 1..].iter().any(|later| later.name == self.found[index].name);
            let own = &mut self.found[index].name;
            if let Some(place) = own.find(prefix).filter(|_| is_hidden) {
                own.insert_str(place + prefix.len(), &format!("{base}::"));
            }
        }
    }

    /// Says whether a type is a standard library's, whose fields say nothing to its users.
    fn is_from_library(&self, ty: DebugNode) -> bool {
        let outermost = named_scopes(ty.scope()).last().map_or("", DebugNode::name);
        match self.is_rust {
            true => ["core", "alloc", "std"].contains(&outermost),
            false => outermost == "std" || ty.file().contains("usr/include/"),
        }
    }
}
