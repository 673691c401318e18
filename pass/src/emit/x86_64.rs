//! All that is particular to the processor.
//!
//! A probe is assembly so that it is one instruction at every level of optimization, which a signal cannot split.

use spectrace_abi::names::{ADVANCE, ATTACH, EVENT_BIAS, THREAD};
use spectrace_abi::ring::FULL;
use spectrace_model::Mode;

/// The number of the system call.
pub const FORK: u64 = 57;
/// The first bytes of `mov $15, %rax; syscall`, to which the kernel makes a signal handler return.
pub const SIGRETURN: i64 = i64::from_le_bytes([0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f]);

pub fn is_target(triple: &[u8]) -> bool {
    // `llvm-stress` and other hand-made IR name no target, and mean the host.
    triple.is_empty()
        || triple.starts_with(b"x86_64-") && !triple.ends_with(b"x32") && triple.windows(5).any(|word| word == b"linux")
}

/// How a probe finds its thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Through `%gs` and `%fs`, which costs no register. Only one image of a process can, so it is the executable.
    Segment,
    /// Through a pointer that the function looks up once.
    Pointer,
}

pub struct Snippet {
    pub text: String,
    pub constraints: String,
    /// The outputs, which come before the inputs and are thrown away.
    pub scratch_registers: usize,
    /// Whether the first input is a slot, as a memory operand.
    pub takes_slot: bool,
}

/// Out of line, and clear of the red zone. `argument` leaves the routine's argument in `%rax`.
fn rarely(condition: &str, argument: &str, routine: &str) -> String {
    format!(
        "j{condition} 8f\n9:\n.subsection 1\n8:\nleaq -128(%rsp), %rsp\npushq %rax\n{argument}\ncallq {routine}\n\
         popq %rax\nleaq 128(%rsp), %rsp\njmp 9b\n.subsection 0"
    )
}

/// With [`Reach::Pointer`], takes the address of the thread-local.
pub fn attach(reach: Reach) -> Snippet {
    let (cursor, address, input) = match reach {
        Reach::Segment => {
            (format!("%fs:{THREAD}@tpoff"), format!("movq %fs:0, %rax\nleaq {THREAD}@tpoff(%rax), %rax"), "")
        }
        Reach::Pointer => ("($0)".to_owned(), "movq $0, %rax".to_owned(), "r,"),
    };
    let text = format!("cmpq $$0, {cursor}\n{}", rarely("e", &address, ATTACH));
    Snippet { text, constraints: format!("{input}~{{flags}},~{{memory}}"), scratch_registers: 0, takes_slot: false }
}

/// Takes the slot and, for a trace with [`Reach::Pointer`], the address of the cursor.
pub fn probe(mode: Mode, reach: Reach) -> Snippet {
    let segment = if reach == Reach::Segment { "%gs:" } else { "" };
    let (text, constraints, scratch_registers) = match (mode, reach) {
        (Mode::Hit, _) => (format!("movb $$1, {segment}$0"), "*m", 0),
        (Mode::Branch | Mode::Path, _) => (format!("incq {segment}$0"), "*m,~{flags}", 0),
        (Mode::Trace, Reach::Segment) => {
            (event("$3", &format!("movq %fs:{THREAD}@tpoff, $2\n"), "$2"), "=r,=r,=r,*m,~{flags}", 3)
        }
        (Mode::Trace, Reach::Pointer) => (event("$2", "", "$3"), "=&r,=&r,*m,r,~{flags}", 2),
    };
    Snippet { text, constraints: constraints.to_owned(), scratch_registers, takes_slot: true }
}

fn event(slot: &str, find_cursor: &str, cursor: &str) -> String {
    let advance = rarely("ne", &format!("movq {cursor}, %rax"), ADVANCE);
    format!(
        "leal {slot}, ${{0:k}}\naddl {EVENT_BIAS}(%rip), ${{0:k}}\n{find_cursor}movq ({cursor}), $1\nmovl ${{0:k}}, ($1)\n\
         addq $$4, $1\nmovq $1, ({cursor})\ntestl $${FULL}, ${{1:k}}\n{advance}"
    )
}
