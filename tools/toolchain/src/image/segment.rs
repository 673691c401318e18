//! Finds the links in which an executable's probes cannot work. They reach their slots through `%gs`, which the program
//! may use itself, and which no shared library can have.

use std::path::{Path, PathBuf};

use memchr::memmem;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind};
use spectrace_abi::names::{ATTACH_EXECUTABLE, OWN_SEGMENT_MARK, USES_SEGMENT_SECTION, WANTS_SEGMENT_SECTION};

use crate::image::elf::{Elf, map_regular};
use crate::image::inputs::for_each_member;

/// `ARCH_SET_GS` and the number of `arch_prctl`, as the operands of `mov`.
const SET_GS: [u8; 4] = 0x1001_u32.to_le_bytes();
const ARCH_PRCTL: [u8; 4] = 158_u32.to_le_bytes();
const MOVE_TO_EAX: u8 = 0xb8;
const MOVE_TO_ESI: u8 = 0xbe;
const MOVE_TO_EDI: u8 = 0xbf;
/// How many bytes may lie between the moves that set up one call.
const NEARBY: usize = 48;

/// Names the file that uses `%gs`, if the probes of `output` need that register. Of the link's `inputs` only shared
/// libraries are searched, since what the others gave is in the output.
pub fn conflict(output: &Path, inputs: &[PathBuf]) -> Option<String> {
    let in_output = inspect(output, |elf| {
        elf.section_by_name(WANTS_SEGMENT_SECTION)?;
        Some(user_in(elf, output))
    })?;
    let in_library =
        |path: &PathBuf| inspect(path, |elf| (elf.kind() == ObjectKind::Dynamic).then(|| user_in(elf, path))?);
    in_output.or_else(|| inputs.iter().find_map(in_library))
}

/// Says whether an object, or any in an archive, has probes that a shared library cannot hold.
pub fn is_only_for_executables(input: &Path) -> bool {
    let mut attaches_executable = false;
    for_each_member(input, &mut |object| {
        let is_undefined = |elf: Elf| elf.symbol_by_name(ATTACH_EXECUTABLE).is_some_and(|symbol| symbol.is_undefined());
        attaches_executable |= Elf::parse(object).is_ok_and(is_undefined);
    });
    attaches_executable
}

fn inspect<T>(path: &Path, read: impl FnOnce(&Elf) -> Option<T>) -> Option<T> {
    read(&Elf::parse(&*map_regular(path)?).ok()?)
}

/// The pass notes the modules that it compiled. Other code is known by its instructions.
fn user_in(elf: &Elf, path: &Path) -> Option<String> {
    if let Some(names) = elf.section_by_name(USES_SEGMENT_SECTION).and_then(|section| section.data().ok()) {
        return names.split(|&byte| byte == 0).next().map(|name| String::from_utf8_lossy(name).into_owned());
    }
    let is_wrapper = |symbol: object::read::elf::ElfSymbol64<_>| symbol.name_bytes() == Ok(b"arch_prctl");
    let calls_wrapper =
        || elf.dynamic_symbols().filter(ObjectSymbol::is_undefined).chain(elf.symbols()).any(is_wrapper);
    let sections = elf.sections().filter(|section| section.kind() == SectionKind::Text);
    let mut codes = sections.filter_map(|section| section.data().ok());
    let is_user = codes.any(|code| writes_base(code) || asks_kernel(code, calls_wrapper));
    is_user.then(|| format!("code in {}", path.display()))
}

/// `wrgsbase` of a 64-bit register is `F3 48|49 0F AE D8..DF`.
fn writes_base(code: &[u8]) -> bool {
    memmem::find_iter(code, b"\x0f\xae").any(|at| match (&code[..at], code.get(at + 2)) {
        ([before @ .., 0xf3, 0x48 | 0x49], Some(0xd8..=0xdf)) => !before.ends_with(&OWN_SEGMENT_MARK),
        _ => false,
    })
}

/// Looks for the arguments of `arch_prctl(ARCH_SET_GS, ..)`, as the C library's function, `syscall` or the kernel take
/// them.
fn asks_kernel(code: &[u8], calls_wrapper: impl Fn() -> bool) -> bool {
    memmem::find_iter(code, &SET_GS).any(|at| {
        let around = &code[at.saturating_sub(NEARBY)..code.len().min(at + NEARBY)];
        let has_number =
            |opcodes: &[u8]| around.windows(5).any(|bytes| opcodes.contains(&bytes[0]) && bytes[1..] == ARCH_PRCTL);
        match code[..at] {
            [.., MOVE_TO_ESI] => has_number(&[MOVE_TO_EDI]),
            [.., MOVE_TO_EDI] => has_number(&[MOVE_TO_EAX]) || calls_wrapper(),
            // The long form of `mov`, which assembly often has: `48 C7 C7` for `%rdi`, and `48 C7 C0` for `%rax`.
            [.., 0x48, 0xc7, 0xc7] => has_number(&[MOVE_TO_EAX, 0xc0]),
            _ => false,
        }
    })
}
