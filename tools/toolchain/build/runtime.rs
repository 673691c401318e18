//! Packs the runtime so that it links into any program.

use std::fs;
use std::path::Path;
use std::process::Command;

use object::LittleEndian;
use object::elf::{FileHeader64, SHT_SYMTAB, STV_HIDDEN, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use spectrace_abi::names;

use crate::run;

const ENTRY_POINTS: [&str; 17] = [
    names::SAMPLE,
    names::ATTACH,
    names::ADVANCE,
    names::THREAD,
    names::EVENT_BIAS,
    names::ENTER_HANDLER,
    names::LEAVE_HANDLER,
    names::CLOSE,
    names::REOPEN,
    names::MAY_HAVE_FORKED,
    names::WILL_CLONE,
    names::WILL_SWITCH,
    names::SWITCHED,
    names::SKIP_RETURN,
    names::IS_READY,
    names::ATTACH_EXECUTABLE,
    names::FIND_THREAD,
];

/// A static library from rustc holds a part of Rust's own, which would clash with a Rust program's. One object with only
/// the entry points left global links into anything.
pub fn pack(library: &Path, archive: &Path) {
    let object = archive.with_extension("o");
    let roots = ENTRY_POINTS.map(|name| format!("--undefined={name}"));
    run(Command::new("ld").args(["-r", "--gc-sections"]).args(roots).arg(library).arg("-o").arg(&object));
    let keep = format!("--keep-global-symbol={}*", names::PREFIX);
    let unwanted = [".llvmbc", ".llvmcmd", ".comment"].map(|section| format!("--remove-section={section}"));
    run(Command::new("objcopy").args(["--strip-debug", "--wildcard", &keep]).args(unwanted).arg(&object));
    let mut content = fs::read(&object).expect("it was just written");
    for offset in visibility_offsets(&content).expect("it is an object") {
        content[offset] = STV_HIDDEN.0;
    }
    fs::write(&object, content).expect("it was just written");
    let _ = fs::remove_file(archive);
    run(Command::new("ar").arg("rcsD").arg(archive).arg(&object));
}

/// Finds the byte that holds the visibility of each of the runtime's own symbols. GNU objcopy cannot set it.
fn visibility_offsets(content: &[u8]) -> object::Result<Vec<usize>> {
    let sections = FileHeader64::<LittleEndian>::parse(content)?.sections(LittleEndian, content)?;
    let symbols = sections.symbols(LittleEndian, content, SHT_SYMTAB)?;
    let start = sections.section(symbols.section())?.sh_offset(LittleEndian) as usize;
    let is_own = |symbol: &Sym64<_>| {
        symbol.name(LittleEndian, symbols.strings()).is_ok_and(|name| name.starts_with(names::PREFIX.as_bytes()))
    };
    let own = symbols.iter().enumerate().filter(|(_, symbol)| is_own(symbol));
    let field = std::mem::offset_of!(Sym64<LittleEndian>, st_other);
    Ok(own.map(|(index, _)| start + index * size_of::<Sym64<LittleEndian>>() + field).collect())
}
