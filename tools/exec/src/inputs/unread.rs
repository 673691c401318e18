//! Decides whether the code without probes that a test ran can have read a variable. The models answer for the rest.

use std::collections::HashMap;
use std::fs;

use spectrace_model::inputs::PathBytes;
use spectrace_model::variables::is_read_by_known_code;

use crate::inputs::InputScope;
use crate::runners::{Runner, Test};

/// The starts of the variables with which a user sets up a runner.
const RUNNER_PREFIXES: [&str; 5] = ["CTEST_", "DART_", "MESON_", "NEXTEST_", "CARGO_"];

/// Remembers which known libraries hold the name of which variable.
#[derive(Default)]
pub struct LibrarySearch(HashMap<(PathBytes, String), bool>);

impl LibrarySearch {
    /// Says whether the variable may be read by one of the known `libraries`. A run that lists none had other code.
    pub fn may_read(&mut self, scope: &InputScope, libraries: &[PathBytes], name: &str) -> bool {
        let has_name = |library: &PathBytes| {
            *self.0.entry((library.clone(), name.into())).or_insert_with(|| {
                let literal = [name.as_bytes(), &[0]].concat();
                fs::read(scope.root.locate(library))
                    .map_or(true, |file| memchr::memmem::find(&file, &literal).is_some())
            })
        };
        // The facts of the machine are named in parentheses.
        name.starts_with('(') || is_read_by_known_code(name) || libraries.is_empty() || libraries.iter().any(has_name)
    }
}

/// Says whether the test's runner may act on a variable that it inherits. Make takes them all for its own.
pub fn is_read_by_runner(test: &Test, name: &str) -> bool {
    test.entry.runner == Runner::Automake
        || test.entry.runner_command.is_some() && RUNNER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
