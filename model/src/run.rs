//! What the probes saw during one test. The field order is the stored format: see docs/formats.md.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::inputs::Inputs;

pub use crate::digest::Digest;
pub use crate::slot_words::SlotWord;

/// The recording of one run of one test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub outcome: Outcome,
    pub verdict: Verdict,
    /// The digest of all that the test wrote to standard output.
    pub output: Digest,
    pub micros: u64,
    /// The binaries with probes that the test's processes loaded, in order of path.
    pub images: Vec<ImageRun>,
    /// One for each thread, and for each call of a signal handler, that wrote events.
    pub sequences: Vec<Sequence>,
    pub inputs: Inputs,
    /// Why the rest cannot be trusted to be complete, if it cannot.
    pub doubt: Option<Doubt>,
}

/// How a test's process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outcome {
    Exit(i32),
    Signal(i32),
    TimedOut,
}

/// What the test's own runner makes of its outcome and output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    Skipped,
}

/// What the probes of one executable or shared library saw during a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageRun {
    /// Relative to the project's root, if the file is under it.
    pub path: String,
    pub model: Digest,
    /// The words of the image's slots that are not zero, in order.
    #[serde(with = "crate::slot_words")]
    pub words: Vec<SlotWord>,
    /// A thread may have ended between two probes, so that counts are approximate.
    pub is_cut_off: bool,
}

/// The trace of one thread, or of one call of a signal handler.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sequence {
    /// In order: the event for the first byte of an image's slots, and the image's index in [`Run::images`].
    pub bases: Vec<(u32, u32)>,
    pub frames: Vec<Digest>,
    pub events: u64,
}

/// Why a recording may be incomplete, so that its test cannot be skipped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
pub enum Doubt {
    #[error("the test wrote over the probes' memory")]
    Overwritten,
    #[error("a process ran out of room to record")]
    NoRoom,
    #[error("a process gave up waiting for the collector")]
    CollectorStalled,
    #[error("a binary was linked by another version of spectrace (build it again)")]
    OtherRuntime,
    #[error("a process forked in a signal handler")]
    ForkInHandler,
    #[error(
        "a binary with probes was gone or replaced before it could be read (run it where the build left it, or through \
         a symbolic link, and not as a temporary copy)"
    )]
    UnreadableImage,
    #[error("the test ran no code with probes")]
    NoProbes,
    #[error("the test cannot be recorded")]
    Unrecordable,
    #[error(
        "{0} has probes and started, but recorded nothing: it may have died before its first function, been built by \
         another spectrace, or had no descriptor or address space left (build it again, or loosen its limits)"
    )]
    NeverCheckedIn(String),
    #[error("the test's trace passed its size limit (raise --trace-limit, or use `path` probes)")]
    TraceLimit,
    #[error("a process had too little address space or memory to record (raise its limit, such as `ulimit -v`)")]
    NoAddressSpace,
    #[error(
        "two writers shared one trace, as a signal handler without probes, a raw `clone` or a fiber that changes \
         threads can (give the handler probes, or use `hit` probes)"
    )]
    MixedTrace,
    #[error("signal handlers were nested too deeply for a trace (use `path` probes)")]
    NestedHandlers,
    #[error(
        "an ifunc resolver ran code with probes before its library was relocated (link each library with those that it \
         calls)"
    )]
    BeforeRelocation,
    #[error(
        "a deep recursion went on by tail calls, past probes that depend on how those calls end (return the call's \
         result as it is, or build with -O0)"
    )]
    SkippedReturns,
    #[error("its runner failed, and did not say that this test was not the cause")]
    Unjudged,
    #[error("it passed only when it was tried again")]
    Flaky,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Verdict::Passed => "passed",
            Verdict::Failed => "failed",
            Verdict::Skipped => "skipped",
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Outcome::Exit(status) => write!(formatter, "exit {status}"),
            Outcome::Signal(signal) => write!(formatter, "signal {signal}"),
            Outcome::TimedOut => formatter.write_str("timeout"),
        }
    }
}

impl Outcome {
    /// Whether the program came to an end of its own. A shell reports a crash, or a missing program, by a high status.
    pub fn is_orderly(self) -> bool {
        matches!(self, Outcome::Exit(status) if !(126..160).contains(&status))
    }
}

impl Run {
    /// Whether any thread may have ended between two probes.
    pub fn is_cut_off(&self) -> bool {
        self.images.iter().any(|image| image.is_cut_off)
    }

    pub fn soundness(&self) -> Soundness {
        match self.doubt {
            Some(Doubt::NoProbes | Doubt::Unrecordable) => Soundness::None,
            Some(_) => Soundness::Lost,
            None if self.is_cut_off() => Soundness::Approximate,
            None => Soundness::Exact,
        }
    }
}

/// How far a run's probes can be trusted, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Soundness {
    Exact,
    Approximate,
    Lost,
    None,
}

/// Converts a time as runs hold it.
pub fn seconds(micros: u64) -> f64 {
    micros as f64 / 1e6
}
