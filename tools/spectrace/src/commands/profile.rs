//! `spectrace profile`: shows where one command spends its instructions.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use spectrace_analyzer::profile::SortKey;
use spectrace_engine::workflows::profile::{self, ProfileOptions};
use spectrace_model::{Error, Result, counted};
use spectrace_report::profile::ProfileReport;
use spectrace_report::{Format, Out};

use crate::flags::{StoreFlags, one_of, parse_seconds};
use crate::output::{self, note};

/// Run one command and show its hot paths and branches as source lines
///
/// The report follows the command's own output. With --format json or csv and no --output, the command's standard
/// output goes to standard error. The command's exit status is in the report, and does not change this one's.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct ProfileArgs {
    /// The name to save the profile under or, with no command, the saved profile to show
    #[arg(long = "as", value_name = "NAME", default_value = "profile")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    name: String,
    /// Show what has changed since this saved profile
    #[arg(long, value_name = "NAME")]
    against: Option<String>,
    /// Stop the command after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    duration: Option<Duration>,
    /// Save the profile this often while the command runs, for `spectrace profile` to show
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    snapshot_every: Option<Duration>,
    /// Rank by count times size, or by count alone
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    by: By,
    /// How many functions, paths and branches to show, or 0 for all [default: 10 in text, and otherwise all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Only the functions whose names hold this text
    #[arg(long, value_name = "TEXT")]
    function: Option<String>,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    /// Write the report here, and leave standard output to the command
    #[arg(long, visible_alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

const EXAMPLE: &str = "\
Example:
  SPECTRACE_PROBES=path make CC=spectrace-cc
  spectrace profile --as before -- ./app input.txt
  spectrace profile --against before -- ./app input.txt    # after a change";

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum By {
    #[default]
    Instructions,
    Count,
}

impl ProfileArgs {
    pub fn run(self) -> Result<ExitCode> {
        let options = ProfileOptions {
            store: &self.store.folder,
            name: &self.name,
            command: self.command(),
            against: self.against.as_deref(),
            duration: self.duration,
            snapshot_every: self.snapshot_every,
            order: if self.by == By::Count { SortKey::Count } else { SortKey::Instructions },
        };
        let run = profile::run(options, || self.output.as_deref().map_or(Ok(()), output::check_writable))?;
        if run.profile.uncounted > 0 {
            note(&format!("left out for having `hit` probes: {}", counted(run.profile.uncounted, "function")));
        }
        let top = self.top.unwrap_or(if self.format == Format::Text { 10 } else { 0 });
        ProfileReport::new(&run, self.function.as_deref(), top).write(self.out()?, self.format)?;
        Ok(ExitCode::SUCCESS)
    }

    fn command(&self) -> Option<Command> {
        let mut command = Command::new(self.command.first()?);
        command.args(&self.command[1..]);
        if self.format != Format::Text && self.output.is_none() {
            command.stdout(io::stderr());
        }
        Some(command)
    }

    fn out(&self) -> Result<Out> {
        let Some(path) = &self.output else { return Ok(output::stdout()) };
        Ok(BufWriter::new(Box::new(File::create(path).map_err(|cause| Error::cannot_write(path, cause))?)))
    }
}
