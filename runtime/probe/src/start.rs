//! Brings this image into the recording, and its threads to their states.
//!
//! A probe can run long before the image's constructors: in an ifunc resolver, in a replacement of `malloc`, or in a
//! program without a C library. So nothing here needs that library or thread-local storage.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};

use spectrace_abi::ring::EVENT_TAG;
use spectrace_abi::{Loss, ThreadView};

use crate::image;
use crate::linux::{self, WipedFlag};
use crate::lock::Lock;
use crate::process::ProcessState;
use crate::thread_state::{ThreadId, ThreadState};
use crate::x86_64::segments;

/// See [`spectrace_abi::names::EVENT_BIAS`].
#[unsafe(export_name = "__spectrace_event_bias")]
pub static EVENT_BIAS: AtomicU32 = AtomicU32::new(0);

/// A function's probes test this before they touch thread-local storage. The kernel clears it in the child of any kind
/// of `fork`, which thus comes back to the runtime.
#[unsafe(export_name = "__spectrace_is_ready")]
static IS_READY: WipedFlag = WipedFlag::new();

static HAS_THREAD_LOCALS: AtomicBool = AtomicBool::new(false);
static HAS_RUN_UNRELOCATED: AtomicBool = AtomicBool::new(false);
static STARTING: Lock = Lock::new();
static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static PROCESS: AtomicPtr<ProcessState> = AtomicPtr::new(core::ptr::null_mut());
static IMAGE_INDEX: AtomicUsize = AtomicUsize::new(0);

/// Gives the process and this image's index in it, if this image is being recorded.
pub fn recording() -> Option<(&'static ProcessState, usize)> {
    // SAFETY: the state is never freed. Acquire pairs with the Release in `join`.
    Some((unsafe { PROCESS.load(Acquire).as_ref() }?, IMAGE_INDEX.load(Relaxed)))
}

pub fn is_ready() -> bool {
    IS_READY.get()
}

/// Makes the child of a fork server record as its parent did.
pub fn replace_parent() -> Option<()> {
    recording()?.0.replace_parent()?;
    IS_READY.set();
    Some(())
}

/// From the next [`catch_up`] on, the image's probes may use thread-local storage.
pub fn allow_thread_locals() {
    HAS_THREAD_LOCALS.store(true, Relaxed);
}

/// Joins the recording if nobody has tried to yet, and gives the child of a `fork` its own areas. A thread that comes
/// while another is joining waits for it. Signals must be blocked.
pub fn catch_up() {
    if !image::is_relocated() {
        return HAS_RUN_UNRELOCATED.store(true, Relaxed);
    }
    // Acquire pairs with the Release below.
    if !HAS_STARTED.load(Acquire) {
        STARTING.hold(|| {
            if !HAS_STARTED.load(Relaxed) {
                join();
                // Release pairs with the Acquire above.
                HAS_STARTED.store(true, Release);
            }
        });
    }
    if let Some((process, _)) = recording().filter(|(process, _)| process.is_copy()) {
        process.separate_from_parent();
    }
    if HAS_THREAD_LOCALS.load(Relaxed) {
        IS_READY.set();
    }
}

fn join() -> Option<()> {
    if image::slots().is_empty() {
        return None;
    }
    let (process, index) = ProcessState::join()?;
    let event_base = process.images().get(index)?.event_base();
    EVENT_BIAS.store((EVENT_TAG + event_base).wrapping_sub(image::slots().start as u32), Relaxed);
    IMAGE_INDEX.store(index, Relaxed);
    IS_READY.wipe_on_fork();
    if HAS_RUN_UNRELOCATED.load(Relaxed) {
        process.arena.report(Loss::BeforeRelocation);
    }
    // Release pairs with the Acquire in `recording`.
    PROCESS.store(core::ptr::from_ref(process).cast_mut(), Release);
    Some(())
}

/// Finds the calling thread's view of this image, without thread-local storage.
pub fn find_thread() -> &'static ThreadView {
    let in_thread_state = || {
        let (process, index) = recording()?;
        let thread_state = process.thread_state_of(ThreadId::current(process))?;
        let view = thread_state.view(index, image::slots().start)?;
        if image::uses_gs() {
            process.arena.require(segments::set_segment(view.distance.load(Relaxed)), Loss::NoRoom)?;
        }
        if image::wants_ring() {
            thread_state.open_ring();
        }
        Some(view)
    };
    linux::without_signals(|| {
        catch_up();
        in_thread_state().unwrap_or_else(ThreadState::unrecorded)
    })
}
