//! `spectrace export`: writes a recording in another tool's format.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use spectrace_model::Result;
use spectrace_report::coverage::{ExportFormat, export};
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{CoverageFlags, StoreFlags, one_of};

/// Write a recording in another tool's format
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct ExportArgs {
    /// perfetto needs `trace` probes, and so does folded for whole stacks
    #[arg(value_name = "FORMAT", ignore_case = true, value_parser = one_of::<ExportFormat>())]
    to: ExportFormat,
    /// The file to write, `-` for standard output, or the folder for gzoltar
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// The recording to read
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: String,
    #[command(flatten)]
    coverage: CoverageFlags,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace export lcov --out coverage.info --exclude tests
  spectrace export perfetto --out trace.json --test Parser.Empty";

impl ExportArgs {
    pub fn run(self) -> Result<ExitCode> {
        let source = (&self.store.open()?, self.recording.as_str());
        let out = if self.out.as_os_str() == "-" { "/dev/stdout".into() } else { self.out };
        self.coverage.write_with(source, &out, |request| export(request, self.to, &out))?;
        Ok(ExitCode::SUCCESS)
    }
}
