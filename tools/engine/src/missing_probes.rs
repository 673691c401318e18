//! Says how to get the probes that a question needs.

use std::path::Path;

use spectrace_analyzer::Execution;
use spectrace_analyzer::spectra::SpectrumKind;
use spectrace_model::{Classify, ErrorKind, Mode};

/// Says which probes are missing and, after a line break, which command builds with them.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct MissingProbes(String);

impl Classify for MissingProbes {
    fn classify(&self) -> ErrorKind {
        ErrorKind::BadInput
    }
}

impl MissingProbes {
    /// Refuses a kind of spectrum that probes of this mode cannot tell.
    pub fn check_spectrum(kind: SpectrumKind, mode: Option<Mode>) -> Result<(), Self> {
        match (kind.needs(), mode) {
            (Some(needed), Some(mode)) if mode < needed => Err(Self(format!(
                "`{mode}` probes cannot tell the spectrum `{kind}`\n\
                 Build everything again with SPECTRACE_PROBES={needed}, and record again."
            ))),
            _ => Ok(()),
        }
    }

    /// Says what the run's probes lack for the `needed` mode, if anything. A run without any binary gives `None`.
    pub fn of(execution: &Execution, needed: Mode) -> Option<Self> {
        let binary = &execution.run.images.first()?.path;
        let (what, flags) = match needed {
            Mode::Values if execution.programs.iter().any(|program| program.observes_any()) => return None,
            Mode::Values if execution.has_probes(needed) => {
                ("debug information on any variable".into(), " with -g or `debug = true`, and no lower level")
            }
            Mode::Hit => return None,
            _ if [Mode::Branch, Mode::Path, Mode::Trace]
                .iter()
                .any(|&mode| mode >= needed && execution.has_probes(mode)) =>
            {
                return None;
            }
            _ => (format!("`{needed}` probes"), ""),
        };
        let command = build_command(Path::new(binary));
        Some(Self(format!(
            "{binary} has no {what}\nBuild it again{flags}, and record: SPECTRACE_PROBES={needed} {command}"
        )))
    }
}

/// Guesses the command that rebuilds a binary, from the files that each build system leaves above it. Only cargo
/// notices a new mode by itself.
pub fn build_command(binary: &Path) -> String {
    let in_folder = |folder: &Path| {
        let name = if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy() };
        let name = spectrace_model::quoted(&[name]);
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
