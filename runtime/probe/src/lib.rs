//! The runtime inside a probed program. Each executable and shared library has its own hidden copy.
//!
//! It starts no thread, uses no heap and keeps no descriptor open. It makes its own system calls, so that it needs no C
//! library, `errno` stays as it was, and no sanitizer or probed `memset` sees it.
//!
//! Outside a recording, probes write to the image's own zero-filled section and to a scratch chunk, which nobody reads.

#![no_std]

mod arena;
mod entry_points;
mod fork_server;
mod image;
mod linux;
mod lock;
mod process;
mod ring;
mod start;
mod thread_state;
mod values;
mod x86_64;

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    x86_64::trap()
}
