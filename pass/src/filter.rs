//! Decides which functions the user wants probes in.

use globset::{GlobBuilder, GlobSet};
use spectrace_model::{FilterRule, PassSettings, names};

use crate::error::fatal;

/// Where system headers and Rust's own library are, or claim to be.
const SYSTEM_PATHS: [&str; 11] = [
    "/usr/include/**",
    "/usr/local/include/**",
    "/usr/lib/**",
    "**/sysroot/usr/include/**",
    "**/include/c++/**",
    "**/lib/clang/*/include/**",
    "/rustc/**",
    "/rust/deps/**",
    // A distribution's own build of Rust names the folder that it was built in.
    "**/rustc-[0-9]*/library/**",
    "**/rustc-[0-9]*/vendor/**",
    "**/lib/rustlib/src/**",
];

/// The user's rules for including and excluding functions.
pub struct FunctionFilter {
    include: Option<RuleSet>,
    exclude: RuleSet,
    system: GlobSet,
}

struct RuleSet {
    paths: GlobSet,
    crates: GlobSet,
    functions: GlobSet,
}

impl FunctionFilter {
    pub fn new(settings: &PassSettings) -> Self {
        Self {
            include: (!settings.include.is_empty()).then(|| RuleSet::new(&settings.include)),
            exclude: RuleSet::new(&settings.exclude),
            system: glob_set(SYSTEM_PATHS),
        }
    }

    /// Says whether a function gets probes, given its mangled name and its source file.
    pub fn includes(&self, symbol: &str, path: &str) -> bool {
        let is_included = match &self.include {
            Some(rules) => rules.matches(symbol, path),
            None => !self.system.is_match(path),
        };
        is_included && !self.exclude.matches(symbol, path)
    }
}

impl RuleSet {
    fn new(rules: &[FilterRule]) -> Self {
        let of_kind = |glob: fn(&FilterRule) -> Option<&str>| glob_set(rules.iter().filter_map(glob));
        Self {
            paths: of_kind(|rule| if let FilterRule::Path(glob) = rule { Some(glob) } else { None }),
            crates: of_kind(|rule| if let FilterRule::Crate(glob) = rule { Some(glob) } else { None }),
            functions: of_kind(|rule| if let FilterRule::Function(glob) = rule { Some(glob) } else { None }),
        }
    }

    fn matches(&self, symbol: &str, path: &str) -> bool {
        self.paths.is_match(path)
            || !self.crates.is_empty() && names::rust_crate(symbol).is_some_and(|name| self.crates.is_match(name))
            || !self.functions.is_empty() && self.functions.is_match(names::without_parameters(symbol))
    }
}

fn glob_set<'a>(globs: impl IntoIterator<Item = &'a str>) -> GlobSet {
    let globs: Result<Vec<_>, _> =
        globs.into_iter().map(|glob| GlobBuilder::new(glob).literal_separator(true).build()).collect();
    globs.and_then(GlobSet::new).unwrap_or_else(|error| fatal(&format!("{error}\nCorrect the rule.")))
}
