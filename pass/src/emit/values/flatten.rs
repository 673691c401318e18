//! Takes a type's debug information apart into the numbers, arrays and strings that a probe can read.

use spectrace_abi::values::ValueRead;
use spectrace_model::values::C_STRING;

use super::sequences::{self, Sequence};
use super::types::{WORD_BYTES, fields, is_from_library, kind_of, name_of, underlying};
use crate::ir::{DebugNode, dwarf};

const MAX_PER_ROOT: usize = 16;
const MAX_DEPTH: u32 = 5;
/// A probe copies no more of an argument than this.
const MAX_COPIED_BYTES: u64 = 512;

/// A number or an array that a probe reads, with its name and type in the source.
pub struct ObservedVariable {
    pub read: ValueRead,
    pub name: String,
    pub type_name: String,
}

impl ObservedVariable {
    /// Says how many bytes the probe needs, from the address that it starts at.
    pub fn reach(&self) -> u64 {
        let ValueRead { offset, inner, shape, data_offset, extent, size, .. } = self.read;
        let own = match shape {
            _ if inner != ValueRead::NONE => WORD_BYTES,
            ValueRead::NUMBER => size,
            _ if data_offset == ValueRead::NONE => size * extent,
            _ => data_offset.max(extent) + WORD_BYTES,
        };
        u64::from(offset) + u64::from(own)
    }
}

/// Lists the numbers and arrays in a variable of this type, and those one pointer away.
pub fn flatten(ty: Option<DebugNode>, name: &str, start: ValueRead, is_rust: bool) -> Vec<ObservedVariable> {
    let mut walker = TypeWalker { is_rust, is_global: start.phase == ValueRead::STATE, found: Vec::new() };
    walker.visit(ty, name, &format!("{name}."), start, 0);
    walker.found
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
    ValueRead { inner: 0, ..borrowed(at) }
}

/// What an argument only points to can change, and is still there at the exit.
fn borrowed(at: ValueRead) -> ValueRead {
    ValueRead { phase: at.phase.max(ValueRead::STATE), ..at }
}

/// Says whether C keeps strings in elements of this type. `uint8_t` and `int8_t` are for numbers.
fn is_character(declared: Option<DebugNode>) -> bool {
    let is_char = |ty: DebugNode| [dwarf::SIGNED_CHAR, dwarf::UNSIGNED_CHAR].contains(&ty.encoding);
    underlying(declared).is_some_and(is_char) && !name_of(declared).ends_with("int8_t")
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

    fn add_c_string(&mut self, at: ValueRead, name: &str) {
        let at = ValueRead { shape: ValueRead::TERMINATED, ..at };
        self.add(at, (ValueRead::LENGTH, 8), &format!("strlen({name})"), "size_t".into());
        self.add(at, (ValueRead::TEXT, 8), name, C_STRING.into());
    }

    fn add_sequence(&mut self, sequence: Sequence, name: &str, prefix: &str, at: ValueRead, is_freed: bool) {
        let Sequence { shape, data_offset, extent, element_bytes, elements, is_owner } = sequence;
        let (at, bits) = (ValueRead { shape, data_offset, extent, ..at }, 8 * u64::from(element_bytes));
        let (method, type_name) = if self.is_rust { ("len()", "usize") } else { ("size()", "size_t") };
        let length = (format!("{prefix}{method}"), type_name.into());
        if let Some((kind, type_name)) = elements.filter(|_| !is_freed) {
            self.add(if is_owner { at } else { borrowed(at) }, (kind, bits), name, type_name);
        }
        self.add(at, (ValueRead::LENGTH, bits), &length.0, length.1);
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
                    self.add(at, (ValueRead::POINTER, 8 * u64::from(WORD_BYTES)), name, name_of(declared));
                }
                if !is_alias && !self.is_rust && is_character(ty.ty()) {
                    self.add_c_string(ValueRead { data_offset: 0, ..borrowed(at) }, name);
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
                    let at = ValueRead { shape: ValueRead::FIXED, extent: dimension.count as u32, ..at };
                    self.add_elements(ty.ty(), name, at);
                    if !self.is_rust && is_character(ty.ty()) {
                        self.add_c_string(at, name);
                    }
                }
            }
            dwarf::STRUCTURE | dwarf::CLASS => self.visit_struct(ty, name, prefix, at, depth),
            _ => {}
        }
    }

    fn visit_struct(&mut self, ty: DebugNode, name: &str, prefix: &str, at: ValueRead, depth: u32) {
        let fields = fields(ty);
        let names = Vec::from_iter(fields.iter().map(|field| field.name()));
        let is_library_type = self.is_rust && sequences::is_rust_slice(ty) || is_from_library(ty, self.is_rust);
        let recognize = if self.is_rust { sequences::of_rust } else { sequences::of_cpp };
        if let Some(sequence) = Some(ty).filter(|_| is_library_type).and_then(recognize) {
            return self.add_sequence(sequence, name, prefix, at, is_consumed(ty, at));
        }
        let is_opaque = is_library_type || self.is_rust && matches!(names[..], [_, "vtable"]);
        let has_length = is_opaque && ["&", "VecDeque<"].iter().any(|it| ty.name().starts_with(it));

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
}
