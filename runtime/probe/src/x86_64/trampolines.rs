//! The assembly through which probes and the loader enter the runtime, and the sections that Rust cannot declare.

use core::arch::global_asm;

use crate::entry_points;

// A probe calls these from anywhere in a function, so they keep every register but for a result. The runtime is
// compiled without AVX, which leaves the upper halves of the vector registers alone.
global_asm!(
    r#"
    .macro preserving name, target, has_result=0
    .section .text.\name, "ax", @progbits
    .globl \name
    .type \name, @function
\name:
    push rbp
    mov rbp, rsp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push \register
    .endr
    sub rsp, 512
    and rsp, -16
    fxsave64 [rsp]
    mov rdi, rax
    call \target
    .if \has_result
    mov [rbp - 8], rax
    .endif
    fxrstor64 [rsp]
    lea rsp, [rbp - 72]
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop \register
    .endr
    pop rbp
    ret
    .size \name, . - \name
    .endm

    preserving __spectrace_attach, {attach}
    preserving __spectrace_attach_executable, {attach_executable}
    preserving __spectrace_find_thread, {find_thread}, 1
    preserving __spectrace_advance, {advance}

    .section .tbss.__spectrace_thread, "awT", @nobits
    .globl __spectrace_thread
    .type __spectrace_thread, @tls_object
    .balign 8
__spectrace_thread:
    .zero {thread_size}
    .size __spectrace_thread, {thread_size}

    .section spectrace_link, "aR", @progbits
    .zero {link_size}

    .section .init_array.00000, "aw", @init_array
    .balign 8
    .quad {load}
    .section .fini_array.00000, "aw", @fini_array
    .balign 8
    .quad {unload}
    .text
    "#,
    attach = sym entry_points::attach,
    attach_executable = sym entry_points::attach_executable,
    find_thread = sym entry_points::find_thread,
    advance = sym entry_points::advance,
    load = sym entry_points::load,
    unload = sym entry_points::unload,
    link_size = const spectrace_abi::names::LINK_SECTION_SIZE,
    thread_size = const size_of::<spectrace_abi::ThreadView>(),
);
