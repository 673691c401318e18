//! Why a compiler wrapper cannot do its work.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use spectrace_model::{Classify, ErrorKind};

use crate::llvm::Mismatch;

/// A failure of a wrapper itself, as opposed to the compiler that it runs.
#[derive(Debug, thiserror::Error)]
pub enum ToolchainError {
    #[error("{name} was not found\n{install}.")]
    NoCompiler { name: String, install: String },
    #[error("{compiler} {mismatch}\n{next_step}")]
    UnusableCompiler { compiler: String, mismatch: Mismatch, next_step: String },
    #[error("rustc does not run: {0}\nInstall the toolchain that the project asks for.")]
    NoRust(String),
    #[error("cannot start {}: {cause}\nCheck that it is installed and on PATH.", program.display())]
    CannotStart { program: PathBuf, cause: io::Error },
    #[error("{variable}: {problem}")]
    BadSetting { variable: &'static str, problem: String },
    #[error("cannot unpack the plugin into {}: {cause}\nSet SPECTRACE_CACHE to a folder that you can write to.", folder.display())]
    NoCache { folder: PathBuf, cause: io::Error },
    #[error("rustc cannot load a plugin from {}, which has a space\nSet SPECTRACE_CACHE to a folder without one.", .0.display())]
    SpaceInCache(PathBuf),
    #[error("cannot note what was built: {0}\nCheck that the disk has room, and build again.")]
    CannotNote(io::Error),
    #[error("{user} uses %gs, and so do the probes of {}\nCompile the program's files with -fPIC, whose probes do not.", output.display())]
    UsesSegment { user: String, output: PathBuf },
    #[error(
        "{0} was compiled without -fPIC, so its probes work only in an executable\nCompile it with -fPIC. With CMake, \
         add -DCMAKE_POSITION_INDEPENDENT_CODE=ON."
    )]
    NotPositionIndependent(String),
    #[error("probes need the processor's own thread-local storage\nBuild without -femulated-tls.")]
    EmulatedThreadLocals,
    #[error("sccache cannot tell the probes of preprocessed source apart\nCompile {0} without sccache.")]
    PreprocessedForSccache(String),
    #[error(transparent)]
    Output(#[from] crate::image::ImageError),
}

impl ToolchainError {
    pub(crate) fn cannot_start(command: &Command, cause: io::Error) -> Self {
        Self::CannotStart { program: command.get_program().into(), cause }
    }
}

impl Classify for ToolchainError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::bad_input_if(matches!(
            self,
            Self::BadSetting { .. }
                | Self::UsesSegment { .. }
                | Self::NotPositionIndependent(_)
                | Self::EmulatedThreadLocals
                | Self::PreprocessedForSccache(_)
        ))
    }
}
