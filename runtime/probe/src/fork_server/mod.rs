//! Stops a program between its last constructor and `main`, and forks it there once for each test.
//!
//! [`spectrace_abi::fork`] has the protocol. The recorder has checked in a trial that start-up leaves nothing which a
//! `fork` would lose or share. A server has placeholders for arguments, so it exits on any error and never runs `main`.

mod arguments;
mod children;
mod socket;

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use spectrace_abi::fork::ForkReply;

use crate::x86_64::{call, trap, weak_address};
use crate::{image, linux, start};
use arguments::ArgumentArea;
use children::Children;

/// An entry of `.init_array`. glibc passes `argc`, `argv` and `envp`.
type Constructor = extern "C" fn(usize, usize, usize);

/// The entry of `.init_array` whose place [`last_constructor`] has taken.
static DISPLACED: AtomicUsize = AtomicUsize::new(0);

/// Makes the server start once all constructors have run, if this image is the executable. `running` is the constructor
/// that calls this.
///
/// No priority sorts after the constructors that have none, so the last entry of the table is replaced in memory.
pub fn serve_after_constructors(running: extern "C" fn()) {
    if !image::is_executable() {
        return;
    }
    let Some(last) = weak_address!("__init_array_end").checked_sub(size_of::<usize>()) else { exit() };
    // SAFETY: the table has at least the entry that is running.
    let displaced = unsafe { *(last as *const usize) };
    if displaced == running as usize {
        return serve().unwrap_or_else(|| exit());
    }
    DISPLACED.store(displaced, Relaxed);
    // SAFETY: the new entry calls the old one.
    unsafe { linux::overwrite(last, last_constructor as Constructor as usize) }.unwrap_or_else(|| exit());
}

extern "C" fn last_constructor(count: usize, arguments: usize, environment: usize) {
    // SAFETY: it was an entry of the table.
    let displaced = unsafe { core::mem::transmute::<usize, Constructor>(DISPLACED.load(Relaxed)) };
    displaced(count, arguments, environment);
    serve().unwrap_or_else(|| exit());
}

/// Gives `Some` in each test's process, and `None` when the server is to end.
fn serve() -> Option<()> {
    let (mut arguments, children) = (ArgumentArea::find()?, Children::prepare()?);
    // No test then has to map the first thread's slots.
    start::find_thread();
    socket::send(ForkReply::default())?;
    loop {
        let (len, streams) = socket::receive(arguments.room())?;
        arguments.set(len)?;
        let pid = children.fork()?;
        if pid == 0 {
            streams.make_standard()?;
            start::replace_parent()?;
            children.restore_signals();
            return Some(());
        }
        drop(streams);
        socket::send(ForkReply { value: pid as i32, is_last: 0 })?;
        let reply = children.wait_for(pid);
        socket::send(reply).filter(|()| reply.is_last == 0)?;
    }
}

fn exit() -> ! {
    let _ = linux::plain_call(call::EXIT_GROUP, [1]);
    trap()
}
