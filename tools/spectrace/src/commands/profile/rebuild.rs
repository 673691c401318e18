//! Says how to get probes that count.

use std::path::Path;

use spectrace_analyzer::Execution;
use spectrace_engine::build_command;
use spectrace_model::{Error, Mode};

/// For a run that gave no counts.
pub fn advice(command: &str, execution: &Execution) -> Error {
    let mut images = execution.programs.iter().zip(&execution.run.images);
    Error::input(match images.find(|(program, _)| program.weakest_mode() == Some(Mode::Hit)) {
        Some((_, image)) => format!(
            "{} has `hit` probes, which do not count\nBuild it again: SPECTRACE_PROBES=path {}",
            image.path,
            build_command(Path::new(&image.path))
        ),
        None => format!(
            "`{command}` ran no function with probes\nCheck SPECTRACE_INCLUDE and SPECTRACE_EXCLUDE, and build it again."
        ),
    })
}
