//! What the user chose when compiling.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Which probes a module has. Up to `Trace`, each mode tells all that the ones before it do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Hit,
    Branch,
    Path,
    Trace,
    /// Only a user chooses this. Its modules have the mode `Hit`, and observe values besides.
    Values,
}

impl Mode {
    /// Every mode, in order.
    pub const ALL: [Mode; 5] = [Mode::Hit, Mode::Branch, Mode::Path, Mode::Trace, Mode::Values];

    pub fn name(self) -> &'static str {
        match self {
            Mode::Hit => "hit",
            Mode::Branch => "branch",
            Mode::Path => "path",
            Mode::Trace => "trace",
            Mode::Values => "values",
        }
    }

    /// Gives the bytes that one slot takes. A trace slot is never written: its offset is the event.
    pub fn slot_size(self) -> u32 {
        match self {
            Mode::Hit | Mode::Trace | Mode::Values => 1,
            Mode::Branch | Mode::Path => 8,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = Mode::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(text.trim()));
        named.ok_or_else(|| format!("`{text}` is not a probe mode\nUse hit, branch, path, trace or values."))
    }
}

/// How the pass is to treat every module of a build.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassSettings {
    pub mode: Mode,
    /// If there are any, only the functions that one of these matches get probes.
    pub include: Vec<FilterRule>,
    pub exclude: Vec<FilterRule>,
}

/// A glob over one property of a function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FilterRule {
    /// The absolute path of its source file.
    Path(String),
    /// The Rust crate that defines it.
    Crate(String),
    /// Its demangled name, without parameters.
    Function(String),
}

impl PassSettings {
    /// The file beside the plugin that holds its settings, as JSON. A build tool that notices the plugin's path
    /// therefore notices a change of settings too.
    pub const FILE_NAME: &str = "settings.json";
    /// The variable in which a wrapper passes the flags that can change a module without changing its IR.
    pub const FLAGS_VARIABLE: &str = "SPECTRACE_INTERNAL_FLAGS";
    /// The variable that a wrapper sets if it turned line tables on, so that the pass drops them once it has read them.
    pub const DROP_LINES_VARIABLE: &str = "SPECTRACE_INTERNAL_DROP_LINES";
    /// The variable that a wrapper sets if it asked for coverage counters, so that the pass removes them once it has seen
    /// where they are.
    pub const DROP_COUNTERS_VARIABLE: &str = "SPECTRACE_INTERNAL_DROP_COUNTERS";
    /// The variable in which a wrapper passes the compiler's prefix maps, as `OLD=NEW` on each line.
    pub const PREFIX_MAPS_VARIABLE: &str = "SPECTRACE_INTERNAL_PREFIX_MAPS";
    /// The variable that a wrapper sets if it links a shared library from sources that it compiles without `-fPIC`.
    pub const SHARED_VARIABLE: &str = "SPECTRACE_INTERNAL_SHARED";

    /// Gives the name of the library, also beside the plugin, that adapts it to one major version of LLVM.
    pub fn adapter_name(llvm: u32) -> String {
        format!("llvm-{llvm}.so")
    }
}
