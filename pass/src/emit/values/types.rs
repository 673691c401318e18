//! Answers simple questions about a type's debug information.

use spectrace_abi::values::ValueRead;
use spectrace_model::names::RUST_LIBRARY_CRATES;

use crate::ir::{DebugNode, dwarf};

/// The size of a pointer.
pub const WORD_BYTES: u32 = 8;

/// Lists the namespaces and types that hold a scope, starting with that scope if it is one.
pub fn named_scopes<'m>(scope: Option<DebugNode<'m>>) -> impl Iterator<Item = DebugNode<'m>> {
    use dwarf::{COMPILE_UNIT, FILE, LEXICAL_BLOCK, MODULE, SUBPROGRAM};
    std::iter::successors(scope, |scope| scope.scope())
        .take_while(|scope| ![COMPILE_UNIT, FILE, LEXICAL_BLOCK, MODULE, SUBPROGRAM].contains(&scope.tag))
}

/// Gives a type without its aliases and qualifiers.
pub fn underlying(ty: Option<DebugNode>) -> Option<DebugNode> {
    use dwarf::{ATOMIC, CONST, RESTRICT, TYPEDEF, VOLATILE};
    std::iter::successors(ty, |ty| ty.ty()).find(|ty| ![TYPEDEF, CONST, VOLATILE, RESTRICT, ATOMIC].contains(&ty.tag))
}

/// Spells a type as the source does.
pub fn name_of(ty: Option<DebugNode>) -> String {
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
pub fn kind_of(ty: DebugNode) -> Option<u32> {
    let ty = if ty.tag == dwarf::ENUMERATION { underlying(ty.ty())? } else { ty };
    match (ty.encoding, ty.size_in_bits) {
        (dwarf::FLOAT, 32 | 64) => Some(ValueRead::FLOAT),
        (dwarf::BOOLEAN, 8 | 16 | 32 | 64) => Some(ValueRead::BOOL),
        (dwarf::SIGNED | dwarf::SIGNED_CHAR, 8 | 16 | 32 | 64) => Some(ValueRead::SIGNED),
        (dwarf::UNSIGNED | dwarf::UNSIGNED_CHAR | dwarf::UTF, 8 | 16 | 32 | 64) => Some(ValueRead::UNSIGNED),
        _ => None,
    }
}

/// Lists the fields and base classes that lie at a fixed place in a struct.
pub fn fields(ty: DebugNode) -> Vec<DebugNode> {
    let unreadable = dwarf::STATIC_MEMBER | dwarf::BIT_FIELD | dwarf::VIRTUAL | dwarf::ARTIFICIAL;
    let is_field = |it: &DebugNode| [dwarf::MEMBER, dwarf::INHERITANCE].contains(&it.tag) && it.flags & unreadable == 0;
    ty.elements().into_iter().flatten().filter(is_field).collect()
}

/// Says whether a type is a standard library's, whose fields say nothing to its users.
pub fn is_from_library(ty: DebugNode, is_rust: bool) -> bool {
    let outermost = named_scopes(ty.scope()).last().map_or("", DebugNode::name);
    if is_rust {
        RUST_LIBRARY_CRATES.contains(&outermost)
    } else {
        outermost == "std" || ty.file().contains("usr/include/")
    }
}
