//! Recognizes the strings, slices and vectors of the standard libraries, and finds their elements.

use spectrace_abi::values::ValueRead;

use super::types::{fields, kind_of, name_of, underlying};
use crate::ir::{DebugNode, dwarf};

/// Where an object keeps its elements and their number.
pub struct Sequence {
    pub shape: u32,
    pub data_offset: u32,
    pub extent: u32,
    pub element_bytes: u32,
    /// The kind of the elements and the name of the whole's type, if a probe can read them.
    pub elements: Option<(u32, String)>,
    /// Its elements go when it does.
    pub is_owner: bool,
}

/// The starts of the types' names, with whether each owns its elements.
const CPP_TYPES: [(&str, bool); 4] =
    [("basic_string<", true), ("vector<", true), ("basic_string_view<", false), ("span<", false)];

/// The names of the fields: libstdc++'s, and then libc++'s. The latter's `string` is a union, and is left out.
const CPP_DATA: [&str; 6] = ["_M_p", "_M_start", "_M_str", "_M_ptr", "__begin_", "__data_"];
const CPP_LENGTH: [&str; 4] = ["_M_string_length", "_M_len", "_M_extent_value", "__size_"];
const CPP_END: [&str; 2] = ["_M_finish", "__end_"];

/// Recognizes a type of C++'s library.
pub fn of_cpp(ty: DebugNode) -> Option<Sequence> {
    let &(start, is_owner) = CPP_TYPES.iter().find(|(start, _)| ty.name().starts_with(start))?;
    let (data_offset, data) = find_field(ty, &CPP_DATA)?;
    // That of `vector<bool>` is no pointer.
    let element = underlying(data.ty()).filter(|pointer| pointer.tag == dwarf::POINTER)?.ty();
    let counted = find_field(ty, &CPP_LENGTH).map(|(offset, _)| (ValueRead::COUNTED, offset));
    let (shape, extent) = counted.or_else(|| Some((ValueRead::RANGE, find_field(ty, &CPP_END)?.0)))?;
    let element_bytes = Some((underlying(element)?.size_in_bits / 8) as u32).filter(|&bytes| bytes > 0)?;
    let elements = match start.starts_with("basic_string") && element_bytes == 1 {
        true => Some((ValueRead::TEXT, "string".into())),
        false => numbers(element),
    };
    Some(Sequence { shape, data_offset, extent, element_bytes, elements, is_owner })
}

/// Says whether a struct of Rust is a pointer to a slice or a `str`.
pub fn is_rust_slice(ty: DebugNode) -> bool {
    let is_pointer = ["&", "*", "alloc::boxed::Box<"].iter().any(|start| ty.name().starts_with(start));
    is_pointer && fields(ty).iter().map(|field| field.name()).eq(["data_ptr", "length"])
}

/// Recognizes a slice, or a type of Rust's library.
pub fn of_rust(ty: DebugNode) -> Option<Sequence> {
    let text = || (1, Some((ValueRead::TEXT, "string".into())));
    let (is_owner, (data_offset, data)) = (!is_rust_slice(ty), find_field(ty, &["data_ptr", "ptr"])?);
    let (element_bytes, elements) = match ty.name() {
        "&str" | "&mut str" | "String" => text(),
        name if name.starts_with("alloc::boxed::Box<str,") => text(),
        _ if !is_owner => {
            let element = data.ty()?.ty();
            ((underlying(element)?.size_in_bits / 8) as u32, numbers(element))
        }
        // Its pointer is one to bytes, whatever it holds.
        name => {
            let element = name.strip_prefix("Vec<")?.split(',').next()?;
            rust_number(element).map_or((0, None), |(kind, bytes)| (bytes, Some((kind, format!("{element}[]")))))
        }
    };
    let extent = find_field(ty, &["length", "len"])?.0;
    Some(Sequence { shape: ValueRead::COUNTED, data_offset, extent, element_bytes, elements, is_owner })
}

fn numbers(element: Option<DebugNode>) -> Option<(u32, String)> {
    Some((kind_of(underlying(element)?)?, name_of(element) + "[]"))
}

/// Gives the kind and the size of a primitive type.
fn rust_number(name: &str) -> Option<(u32, u32)> {
    Some(match name.split_at_checked(1)? {
        ("b", "ool") => (ValueRead::BOOL, 1),
        ("c", "har") => (ValueRead::UNSIGNED, 4),
        (letter, bits) => {
            let kinds = [("i", ValueRead::SIGNED), ("u", ValueRead::UNSIGNED), ("f", ValueRead::FLOAT)];
            let sizes = [("8", 1), ("16", 2), ("32", 4), ("64", 8), ("size", 8)];
            let (kind, bytes) = (kinds.iter().find(|it| it.0 == letter)?.1, sizes.iter().find(|it| it.0 == bits)?.1);
            (kind != ValueRead::FLOAT || bytes >= 4).then_some((kind, bytes))?
        }
    })
}

/// Finds a field of one of the names, however deep in a struct, and gives it with its offset.
fn find_field<'m>(ty: DebugNode<'m>, names: &[&str]) -> Option<(u32, DebugNode<'m>)> {
    fields(ty).into_iter().find_map(|field| {
        let inside = || {
            let own = underlying(field.ty()).filter(|own| [dwarf::STRUCTURE, dwarf::CLASS].contains(&own.tag))?;
            find_field(own, names)
        };
        let (offset, found) = if names.contains(&field.name()) { (0, field) } else { inside()? };
        Some((offset + (field.offset_in_bits / 8) as u32, found))
    })
}
