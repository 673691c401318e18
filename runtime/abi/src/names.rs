//! The symbols and sections that join probes to the runtime. Each image has its own, hidden copy.

/// Every symbol of the runtime starts with this.
pub const PREFIX: &str = "__spectrace_";

/// The zero-filled section in which each module reserves its slots.
pub const SLOTS_SECTION: &str = "spectrace_slots";
/// Zeros in the runtime, over which a wrapper writes what it saw the linker do.
pub const LINK_SECTION: &str = "spectrace_link";
/// The size of [`LINK_SECTION`], in bytes.
pub const LINK_SECTION_SIZE: usize = 4096;
/// A thread-local [`crate::ThreadView`].
pub const THREAD: &str = "__spectrace_thread";
/// A `u32`: the low half of a slot's address, plus this, is the word of its event.
pub const EVENT_BIAS: &str = "__spectrace_event_bias";
/// A byte. While it is 0, thread-local storage may be missing, or a `fork` has yet to be dealt with.
pub const IS_READY: &str = "__spectrace_is_ready";

/// Defined by each module that writes events.
pub const WANTS_RING: &str = "__spectrace_wants_ring";
/// Defined by each module that writes samples.
pub const WRITES_SAMPLES: &str = "__spectrace_writes_samples";
/// Defined by each module that reaches its slots through `%gs`.
pub const WANTS_SEGMENT: &str = "__spectrace_wants_segment";
/// The section of [`WANTS_SEGMENT`], which outlasts `strip`.
pub const WANTS_SEGMENT_SECTION: &str = "spectrace_gs_probes";
/// Defined, as the module's name, by each module whose own code uses `%gs`.
pub const USES_SEGMENT: &str = "__spectrace_uses_segment";
/// The section of [`USES_SEGMENT`].
pub const USES_SEGMENT_SECTION: &str = "spectrace_gs_user";
/// A no-op that stands before the runtime's own `wrgsbase`.
pub const OWN_SEGMENT_MARK: [u8; 8] = *b"\x0f\x1f\x84\0SPTG";
/// Defined by each module whose functions look up their thread's counters or ring once, and keep them across calls.
pub const KEEPS_VIEWS: &str = "__spectrace_keeps_views";

/// Fills in the `ThreadView` at `%rax`. Keeps every register.
pub const ATTACH: &str = "__spectrace_attach";
/// The same for the `ThreadView` that lies `%rax` from the thread pointer, which need not exist yet.
pub const ATTACH_EXECUTABLE: &str = "__spectrace_attach_executable";
/// Gives a filled `ThreadView` in `%rax`, without thread-local storage. Keeps every other register.
pub const FIND_THREAD: &str = "__spectrace_find_thread";
/// Moves the cursor at `%rax` from a full chunk to an empty one. Keeps every register.
pub const ADVANCE: &str = "__spectrace_advance";

/// `(thread, slot, reads, count, roots, saved, is_exit)`, at the entry or an exit of a function with `values` probes.
pub const SAMPLE: &str = "__spectrace_sample";

/// `(cursor) -> token`, before a signal handler runs.
pub const ENTER_HANDLER: &str = "__spectrace_enter_handler";
/// `(cursor, token)`, after it returns.
pub const LEAVE_HANDLER: &str = "__spectrace_leave_handler";
/// Before `_exit` or `exec`, which run no destructor.
pub const CLOSE: &str = "__spectrace_close";
/// After an `exec` that failed.
pub const REOPEN: &str = "__spectrace_reopen";
/// After anything that may be a `fork` which runs no handler.
pub const MAY_HAVE_FORKED: &str = "__spectrace_may_have_forked";
/// `(flags)`, before a raw `clone`.
pub const WILL_CLONE: &str = "__spectrace_will_clone";
/// `() -> token`, before a fiber is suspended.
pub const WILL_SWITCH: &str = "__spectrace_will_switch";
/// `(token)`, when it goes on, perhaps in another thread.
pub const SWITCHED: &str = "__spectrace_switched";
/// Before a tail call that leaves probes unrun.
pub const SKIP_RETURN: &str = "__spectrace_skip_return";
