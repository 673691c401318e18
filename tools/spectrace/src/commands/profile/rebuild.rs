//! Says how to get probes that count.

use std::path::Path;

use spectrace_analyzer::Execution;
use spectrace_model::Mode;

use crate::failure::Usage;

/// For a run that gave no counts.
pub fn advice(command: &str, execution: &Execution) -> Usage {
    let mut images = execution.programs.iter().zip(&execution.run.images);
    Usage(match images.find(|(program, _)| program.weakest_mode() == Some(Mode::Hit)) {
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

/// Goes by the files that each build system leaves above its binaries. Only cargo notices a new mode by itself.
fn build_command(binary: &Path) -> String {
    let in_folder = |folder: &Path| {
        let name = if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy() };
        let name = shlex::try_quote(&name).ok()?;
        let commands = [
            (
                ".fingerprint",
                format!("spectrace cargo build{}", if folder.ends_with("debug") { "" } else { " --release" }),
            ),
            ("CMakeCache.txt", format!("cmake --build {name} --clean-first")),
            ("meson-info", format!("ninja -C {name} clean all")),
        ];
        commands.into_iter().find(|(sign, _)| folder.join(sign).exists()).map(|(_, command)| command)
    };
    binary.ancestors().skip(1).find_map(in_folder).unwrap_or_else(|| "make -B CC=spectrace-cc CXX=spectrace-c++".into())
}
