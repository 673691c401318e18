//! The assembly that probes are made of.
//!
//! A counter is assembly so that it is one instruction at every level of optimization, which a signal cannot split.

use spectrace_abi::names::{ADVANCE, ATTACH, ATTACH_EXECUTABLE, EVENT_BIAS, FIND_THREAD, IS_READY, THREAD};
use spectrace_abi::ring::FULL;

/// How a probe finds its thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ThreadAddressing {
    /// Through `%gs` and `%fs`, which costs no register. Only one image of a process can, so it is the executable.
    Segment,
    /// Through a pointer that the function looks up once.
    Pointer,
}

/// A piece of inline assembly, with what a call of it must know.
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    /// The number of outputs. They are words, and come before the inputs.
    pub outputs: usize,
    /// Whether the first input is a slot, as a memory operand.
    pub takes_slot: bool,
}

/// Calls a routine under a condition, out of line and clear of the red zone. `argument` leaves its argument in `%rax`.
fn unlikely_call(condition: &str, argument: &str, routine: &str, after: &str) -> String {
    format!(
        "j{condition} 8f\n9:\n.subsection 1\n8:\nleaq -128(%rsp), %rsp\npushq %rax\n{argument}\ncallq {routine}\n\
         popq %rax\nleaq 128(%rsp), %rsp\n{after}jmp 9b\n.subsection 0"
    )
}

/// Has the runtime attach the thread, if it is new. With [`ThreadAddressing::Pointer`], it takes the thread's state.
pub fn attach_thread(addressing: ThreadAddressing) -> InlineAsm {
    let (text, input) = match addressing {
        ThreadAddressing::Segment => {
            let call = unlikely_call("e", &format!("movq $${THREAD}@tpoff, %rax"), ATTACH_EXECUTABLE, "");
            (format!("cmpb $$0, {IS_READY}(%rip)\nje 8f\ncmpq $$0, %fs:{THREAD}@tpoff\n{call}"), "")
        }
        ThreadAddressing::Pointer => {
            (format!("cmpq $$0, ($0)\n{}", unlikely_call("e", "movq $0, %rax", ATTACH, "")), "r,")
        }
    };
    InlineAsm { text, constraints: format!("{input}~{{flags}},~{{memory}}"), outputs: 0, takes_slot: false }
}

/// Gives the address of a stand-in for the thread-local.
pub fn find_thread() -> InlineAsm {
    let text = format!("leaq -128(%rsp), %rsp\ncallq {FIND_THREAD}\nleaq 128(%rsp), %rsp");
    InlineAsm { text, constraints: "={ax},~{flags},~{memory}".into(), outputs: 1, takes_slot: false }
}

/// Adds 1 to the slot that it takes.
pub fn increment(addressing: ThreadAddressing) -> InlineAsm {
    let segment = if addressing == ThreadAddressing::Segment { "%gs:" } else { "" };
    InlineAsm { text: format!("incq {segment}$0"), constraints: "*m,~{flags}".into(), outputs: 0, takes_slot: true }
}

/// Appends a slot's event to the ring.
///
/// It takes the slot, the cursor and, with [`ThreadAddressing::Pointer`], the cursor's address. Its first output is the
/// next cursor. The word is added and not stored, for the reason that [`spectrace_abi::ring::EVENT_TAG`] gives.
pub fn write_event(addressing: ThreadAddressing) -> InlineAsm {
    let (address, input) = match addressing {
        ThreadAddressing::Segment => (format!("%fs:{THREAD}@tpoff"), ""),
        ThreadAddressing::Pointer => ("$4".to_owned(), "r,"),
    };
    let advance =
        unlikely_call("ne", &format!("movq {address},%rax"), ADVANCE, &format!("movq {address},$0\nmovq ($0),$0\n"));
    let text = format!(
        "leal $2,${{1:k}}\naddl {EVENT_BIAS}(%rip),${{1:k}}\naddl ${{1:k}},($0)\naddq $$4,$0\ntestl $${FULL},${{0:k}}\n{advance}"
    );
    InlineAsm { text, constraints: format!("=&r,=&r,*m,0,{input}~{{flags}}"), outputs: 2, takes_slot: true }
}
