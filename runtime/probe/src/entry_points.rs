//! What the probes and the loader call. `spectrace_abi::names` says when.

use core::mem::MaybeUninit;
use core::slice;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Relaxed, Release};

use spectrace_abi::ring::EVENT_TAG;
use spectrace_abi::values::{PAYLOAD_BITS, ValueRead};
use spectrace_abi::{Loss, ThreadView};

use crate::start::{self, EVENT_BIAS, recording};
use crate::thread_state::ThreadState;
use crate::values::Sampler;
use crate::x86_64::segments;
use crate::{fork_server, linux};

/// In an executable, the distance from the thread pointer to the thread-local [`ThreadView`]. It is 0 until it is
/// known.
static THREAD_OFFSET: AtomicUsize = AtomicUsize::new(0);

/// Joins the recording when the loader runs the image's constructors.
pub extern "C" fn load() {
    start::allow_thread_locals();
    linux::without_signals(start::catch_up);
    if let Some((process, _)) = recording() {
        process.arena.require(linux::on_fork(after_fork), Loss::NoAddressSpace);
        if process.arena.header().wants_fork_server.load(Relaxed) == 1 {
            fork_server::serve_after_constructors(load);
        }
    }
}

/// Closes the image when the loader runs its destructors.
pub extern "C" fn unload() {
    if let Some((process, index)) = recording().filter(|(process, _)| process.is_current()) {
        process.set_closed(index, true);
    }
}

pub extern "C" fn find_thread() -> &'static ThreadView {
    start::find_thread()
}

/// Fills in the calling thread's view of this image.
pub extern "C" fn attach(thread: &ThreadView) {
    let found = start::find_thread();
    thread.distance.store(found.distance.load(Relaxed), Relaxed);
    // Release keeps the distance before the cursor, which a signal handler's probes test.
    thread.cursor.store(found.cursor.load(Relaxed), Release);
}

/// Fills in the view that lies `offset` from the thread pointer, which need not exist yet.
pub extern "C" fn attach_executable(offset: usize) {
    THREAD_OFFSET.store(offset, Relaxed);
    let pointer = segments::provide_thread_pointer(offset.wrapping_neg());
    start::allow_thread_locals();
    // SAFETY: the linker put a `ThreadView` that far from each thread's pointer.
    attach(unsafe { &*(pointer.wrapping_add(offset) as *const ThreadView) });
}

/// Moves the thread's cursor from a full chunk to an empty one.
pub extern "C" fn advance(thread_state: &ThreadState) {
    thread_state.advance();
}

/// Writes one sample. `saved` has a word for each read and one more, and lasts from a function's entry to its exit.
#[unsafe(export_name = "__spectrace_sample")]
unsafe extern "C" fn sample(
    thread: &ThreadView,
    slot: usize,
    reads: *const ValueRead,
    count: usize,
    roots: *const usize,
    saved: *mut u64,
    is_exit: usize,
) {
    if thread.cursor.load(Relaxed).is_null() {
        attach(thread);
    }
    let Some((process, _)) = recording() else { return };
    let event = (slot as u32).wrapping_add(EVENT_BIAS.load(Relaxed)).wrapping_sub(EVENT_TAG);
    if event >> PAYLOAD_BITS != 0 {
        return process.arena.report(Loss::NoRoom);
    }
    // SAFETY: a cursor is the start of a `ThreadState`, and the pass gives a table that fits the roots and `saved`.
    unsafe {
        let (reads, saved) = (slice::from_raw_parts(reads, count), slice::from_raw_parts_mut(saved, count + 1));
        let mut window = MaybeUninit::uninit();
        let mut sampler =
            Sampler::new(&*thread.cursor.load(Relaxed).cast::<ThreadState>(), process.pid(), roots, &mut window);
        if is_exit == 0 { sampler.enter(event, reads, saved) } else { sampler.leave(event, reads, saved) }
    }
}

#[unsafe(export_name = "__spectrace_enter_handler")]
extern "C" fn enter_handler(thread_state: &ThreadState) -> usize {
    thread_state.enter_handler()
}

#[unsafe(export_name = "__spectrace_leave_handler")]
extern "C" fn leave_handler(thread_state: &ThreadState, token: usize) {
    thread_state.leave_handler(token);
}

/// Closes or reopens every image. The child of a `vfork` shares its parent's state, and must not speak for it.
fn set_all_closed(is_closed: bool) {
    if let Some((process, _)) = recording().filter(|(process, _)| process.is_current()) {
        (0..process.images().len()).for_each(|index| process.set_closed(index, is_closed));
    }
}

#[unsafe(export_name = "__spectrace_close")]
extern "C" fn close() {
    set_all_closed(true);
}

#[unsafe(export_name = "__spectrace_reopen")]
extern "C" fn reopen() {
    set_all_closed(false);
}

/// Gives a child its own areas. The C library vouches for the `fork`, so this works even where the kernel wipes no
/// page.
extern "C" fn after_fork() {
    linux::without_signals(|| {
        if let Some((process, _)) = recording().filter(|(process, _)| !process.is_current()) {
            process.mark_as_copy();
        }
        start::catch_up();
    });
}

#[unsafe(export_name = "__spectrace_may_have_forked")]
extern "C" fn may_have_forked() {
    if !start::is_ready() && recording().is_some() {
        linux::without_signals(start::catch_up);
    }
}

#[unsafe(export_name = "__spectrace_will_clone")]
extern "C" fn will_clone(flags: usize) {
    const CLONE_VM: usize = 0x100;
    const CLONE_VFORK: usize = 0x4000;
    if let Some((process, _)) = recording().filter(|_| flags & (CLONE_VM | CLONE_VFORK) == CLONE_VM) {
        process.note_shared_thread_state();
    }
}

#[unsafe(export_name = "__spectrace_will_switch")]
extern "C" fn will_switch() -> usize {
    segments::thread_pointer()
}

#[unsafe(export_name = "__spectrace_switched")]
extern "C" fn switched(last_pointer: usize) {
    let (pointer, offset) = (segments::thread_pointer(), THREAD_OFFSET.load(Relaxed));
    if pointer == last_pointer {
        return;
    }
    // SAFETY: as in `attach_executable`.
    if offset != 0 && unsafe { &*(pointer.wrapping_add(offset) as *const ThreadView) }.cursor.load(Relaxed).is_null() {
        attach_executable(offset);
    }
    if let Some((process, _)) = recording().filter(|(process, _)| process.caches_thread_views()) {
        process.note_shared_thread_state();
    }
}

#[unsafe(export_name = "__spectrace_skip_return")]
extern "C" fn skip_return() {
    if let Some((process, _)) = recording() {
        process.arena.report(Loss::SkippedReturns);
    }
}
