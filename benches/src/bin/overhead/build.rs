//! The ways to compile a workload.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Build {
    Plain,
    /// The plain build once more, which shows the noise
    Again,
    BoolFlag,
    Pgo,
    Gcov,
    LlvmCov,
    Atomic,
    RustCov,
    Hit,
    Branch,
    Path,
    Trace,
}

impl Build {
    /// The value of `SPECTRACE_PROBES`, if this build is one of spectrace's.
    pub fn probes(self) -> Option<&'static str> {
        match self {
            Build::Hit => Some("hit"),
            Build::Branch => Some("branch"),
            Build::Path => Some("path"),
            Build::Trace => Some("trace"),
            _ => None,
        }
    }

    /// The flags that turn on the compiler's own instrumentation.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Build::BoolFlag => &["-fsanitize-coverage=inline-bool-flag"],
            Build::Pgo => &["-fprofile-generate", "-mllvm", "-disable-vp"],
            Build::Gcov => &["-fprofile-arcs"],
            Build::LlvmCov => &["-fprofile-instr-generate"],
            Build::Atomic => &["-fprofile-instr-generate", "-fprofile-update=atomic"],
            Build::RustCov => &["-Cinstrument-coverage"],
            Build::Plain | Build::Again | Build::Hit | Build::Branch | Build::Path | Build::Trace => &[],
        }
    }

    /// The heading of this build's row, in Markdown.
    pub fn label(self) -> String {
        match (self.probes(), self.flags()) {
            (Some(probes), _) => format!("spectrace `{probes}`"),
            _ if self == Build::Again => "plain again".to_owned(),
            (None, []) => "plain".to_owned(),
            (None, flags) => format!("`{}`", flags.join(" ")),
        }
    }
}
