//! Sums up what a Rust library holds that its source does not show.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};
use spectrace_model::run::Digest;

/// Hashes the native objects that are bundled in an rlib, and the foreign symbols that its own code needs. A doctest
/// fails to link for one of those, whether it would call it or not.
pub fn foreign_parts(path: &Path) -> Option<Digest> {
    let bytes = fs::read(path).ok()?;
    let (mut bundled, mut needed) = (Vec::new(), BTreeSet::new());
    for member in ArchiveFile::parse(&bytes[..]).ok()?.members() {
        let member = member.ok()?;
        let data = member.data(&bytes[..]).ok()?;
        if member.name().ends_with(b".rcgu.o") {
            let code = object::File::parse(data).ok();
            let symbols = code.iter().flat_map(|code| code.symbols()).filter(|symbol| symbol.is_undefined());
            needed.extend(
                symbols.filter_map(|symbol| symbol.name().ok()).filter(|name| is_foreign(name)).map(String::from),
            );
        } else if !member.name().starts_with(b"lib.rmeta") && !member.name().ends_with(b".dwo") {
            bundled.push(Digest::of(data));
        }
    }
    Some(Digest::of(format!("{bundled:?} {needed:?}").as_bytes()))
}

/// Says whether a symbol is neither Rust's own, nor one that a compiler calls by itself and that is always there.
fn is_foreign(name: &str) -> bool {
    !["_R", "_ZN", "__", "_Unwind_", "_GLOBAL_", "rust_", "anon.", ".L", "DW."]
        .iter()
        .any(|start| name.starts_with(start))
        && !["", "memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen"].contains(&name)
}
