//! `spectrace gc`: frees what no recording needs.

use std::process::ExitCode;

use clap::Args;
use indicatif::DecimalBytes;
use spectrace_model::Result;
use spectrace_store::Freed;

use crate::flags::StoreFlags;
use crate::output::note;

/// Free the models, traces and inputs that no recording needs
#[derive(Args)]
#[command(after_help = "Example:\n  spectrace gc --forget before")]
pub struct GcArgs {
    /// Delete this recording first. May be repeated
    #[arg(long, value_name = "NAME")]
    forget: Vec<String>,
    #[command(flatten)]
    store: StoreFlags,
}

impl GcArgs {
    pub fn run(self) -> Result<ExitCode> {
        let Freed { before, after } = self.store.open()?.collect_garbage(&self.forget)?;
        note(&format!("freed {}, and kept {}", DecimalBytes(before.saturating_sub(after)), DecimalBytes(after)));
        Ok(ExitCode::SUCCESS)
    }
}
