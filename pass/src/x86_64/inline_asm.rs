//! All that is particular to the processor.
//!
//! A counter is assembly so that it is one instruction at every level of optimization, which a signal cannot split.

use spectrace_abi::names::{ADVANCE, ATTACH, ATTACH_EXECUTABLE, EVENT_BIAS, FIND_THREAD, IS_READY, THREAD};
use spectrace_abi::ring::FULL;

/// The address space of `%gs`.
pub const SEGMENT_SPACE: u16 = 256;
pub const SYSTEM_CALL: &str = "syscall";
pub const CLONE: u64 = 56;
/// The numbers of `clone`, `fork` and `clone3`.
pub const FORKS: [u64; 3] = [CLONE, 57, 435];
pub const ARCH_PRCTL: u64 = 158;
/// `ARCH_SET_GS` and `ARCH_GET_GS`.
pub const SEGMENT_CODES: [u64; 2] = [0x1001, 0x1004];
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
    /// They are words, and come before the inputs.
    pub outputs: usize,
    /// Whether the first input is a slot, as a memory operand.
    pub takes_slot: bool,
}

/// Out of line, and clear of the red zone. `argument` leaves the routine's argument in `%rax`.
fn rarely(condition: &str, argument: &str, routine: &str, after: &str) -> String {
    format!(
        "j{condition} 8f\n9:\n.subsection 1\n8:\nleaq -128(%rsp), %rsp\npushq %rax\n{argument}\ncallq {routine}\n\
         popq %rax\nleaq 128(%rsp), %rsp\n{after}jmp 9b\n.subsection 0"
    )
}

/// With [`Reach::Pointer`], takes the address of the thread-local.
pub fn attach(reach: Reach) -> Snippet {
    let (text, input) = match reach {
        Reach::Segment => {
            let call = rarely("e", &format!("movq $${THREAD}@tpoff, %rax"), ATTACH_EXECUTABLE, "");
            (format!("cmpb $$0, {IS_READY}(%rip)\nje 8f\ncmpq $$0, %fs:{THREAD}@tpoff\n{call}"), "")
        }
        Reach::Pointer => (format!("cmpq $$0, ($0)\n{}", rarely("e", "movq $0, %rax", ATTACH, "")), "r,"),
    };
    Snippet { text, constraints: format!("{input}~{{flags}},~{{memory}}"), outputs: 0, takes_slot: false }
}

/// Gives the address of a stand-in for the thread-local.
pub fn find_thread() -> Snippet {
    let text = format!("leaq -128(%rsp), %rsp\ncallq {FIND_THREAD}\nleaq 128(%rsp), %rsp");
    Snippet { text, constraints: "={ax},~{flags},~{memory}".into(), outputs: 1, takes_slot: false }
}

/// Takes the slot.
pub fn count(reach: Reach) -> Snippet {
    let segment = if reach == Reach::Segment { "%gs:" } else { "" };
    Snippet { text: format!("incq {segment}$0"), constraints: "*m,~{flags}".into(), outputs: 0, takes_slot: true }
}

/// Takes the slot, the cursor and, with [`Reach::Pointer`], the cursor's address. Its first output is the next cursor.
/// The word is added and not stored, for the reason that [`spectrace_abi::ring::EVENT_TAG`] gives.
pub fn event(reach: Reach) -> Snippet {
    let (address, input) = match reach {
        Reach::Segment => (format!("%fs:{THREAD}@tpoff"), ""),
        Reach::Pointer => ("$4".to_owned(), "r,"),
    };
    let advance = rarely("ne", &format!("movq {address},%rax"), ADVANCE, &format!("movq {address},$0\nmovq ($0),$0\n"));
    let text = format!(
        "leal $2,${{1:k}}\naddl {EVENT_BIAS}(%rip),${{1:k}}\naddl ${{1:k}},($0)\naddq $$4,$0\ntestl $${FULL},${{0:k}}\n{advance}"
    );
    Snippet { text, constraints: format!("=&r,=&r,*m,0,{input}~{{flags}}"), outputs: 2, takes_slot: true }
}
