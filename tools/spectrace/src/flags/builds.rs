//! The flags with which `bisect` and `reflect` build versions.

use std::env;

use clap::Args;
use spectrace_lab::bisect::{BuildEnvironment, BuildRecipe};
use spectrace_lab::versions::Repository;
use spectrace_model::{Mode, Result};

use crate::progress;

#[derive(Args)]
pub struct BuildFlags {
    /// A shell command that builds a fresh checkout
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// Make every compiler that the build finds add probes. They spare runs, and say where runs part [default: trace]
    #[arg(long, value_name = "MODE", num_args = 0..=1, default_missing_value = "trace", value_parser = str::parse::<Mode>)]
    probes: Option<Mode>,
    /// Start each build from the last one's files. That is right only if the build knows all its dependencies
    #[arg(long)]
    incremental: bool,
    /// Drop the builds that earlier searches have kept, as after a change to a system library
    #[arg(long)]
    rebuild: bool,
}

impl BuildFlags {
    pub fn recipe(&self, repository: &Repository) -> Result<Option<BuildRecipe>> {
        let folder = env::current_dir()?.strip_prefix(&repository.root).unwrap_or("".as_ref()).to_owned();
        Ok(self.build.clone().map(|command| BuildRecipe {
            command,
            folder,
            probes: self.probes,
            is_incremental: self.incremental,
        }))
    }

    /// Does `work`, which builds versions, behind a spinner.
    pub fn with_environment<T>(&self, work: impl FnOnce(&BuildEnvironment) -> Result<T>) -> Result<T> {
        progress::while_spinning(|progress| work(&BuildEnvironment::current(self.rebuild, progress)?))
    }
}

/// Opens the repository that the working directory is in.
pub fn current_repository() -> Result<Repository> {
    // SAFETY: no thread has been started yet.
    unsafe { spectrace_lab::versions::forget_callers_repository() };
    Repository::open(&env::current_dir()?)
}
