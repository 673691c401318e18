mod rebuild;
mod report;
mod text;

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use spectrace_analyzer::Execution;
use spectrace_analyzer::changes::Comparison;
use spectrace_analyzer::profile::{self, SortKey};
use spectrace_engine::{ModelCache, paired_images};
use spectrace_exec::interrupt;
use spectrace_exec::recorder::foreground::Foreground;
use spectrace_model::run::{Doubt, Run};
use spectrace_model::{Error, Result};
use spectrace_store::{Store, StoreError, StoreProblem};

use crate::failure::note;
use crate::flags::{StoreFlags, parse_seconds};
use crate::output::{self, Format, Out, counted};
use report::Report;

/// Run one command and show its hot paths and branches as source lines
///
/// The report follows the command's own output. With --format json or csv and no --output, the command's standard
/// output goes to standard error. The command's exit status is in the report, and does not change this one's.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Profile {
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
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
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

impl Profile {
    pub fn run(self) -> Result<ExitCode> {
        let store = if self.command.is_empty() { self.store.open() } else { self.store.open_or_create() };
        let store = store.map_err(|error| or_no_profile(error, &self.name))?;
        // What can be refused is refused before a long run.
        let old = self.against.as_ref().map(|name| self.saved(&store, name)).transpose()?;
        self.output.as_deref().map(output::check_writable).transpose()?;
        let (command, run) =
            if self.command.is_empty() { self.saved(&store, &self.name)? } else { self.record(&store)? };

        let models = ModelCache::new(&store);
        let execution = trusted(&models, &command, &run)?;
        let order = if self.by == By::Count { SortKey::Count } else { SortKey::Instructions };
        let mut profile = profile::Profile::new(&execution, order)?;
        if profile.spots.is_empty() {
            return Err(rebuild::advice(&command, &execution).into());
        }
        if !self.command.is_empty() {
            self.save(&store, &command, &run)?;
        }
        if let Some((old_command, old_run)) = &old {
            profile = compare(&trusted(&models, old_command, old_run)?, &execution, order, old_command)?;
        }
        if profile.uncounted > 0 {
            note(&format!("left out for having `hit` probes: {}", counted(profile.uncounted, "function")));
        }
        let top = self.top.unwrap_or(if self.format == Format::Text { 10 } else { 0 });
        let is_exact = !run.is_cut_off() && old.is_none_or(|(_, run)| !run.is_cut_off());
        Report::new(&command, &run, is_exact, &profile, self.function.as_deref(), top)
            .write(self.out()?, self.format)?;
        Ok(ExitCode::SUCCESS)
    }

    /// Gives the command as a shell would spell it, and its run.
    fn record(&self, store: &Store) -> Result<(String, Run)> {
        if store.recording(&self.name).is_ok() && !store.remembered_suites(&self.name)?.is_empty() {
            return Err(
                Error::input(format!("`{}` is a recording of tests\nGive --as another name.", self.name)).into()
            );
        }
        let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
        let line = spectrace_model::quoted(&words);
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        if self.format != Format::Text && self.output.is_none() {
            command.stdout(io::stderr());
        }

        interrupt::catch();
        let mut running = Foreground::start(command, env::current_dir()?, store.writer(&self.name, &[])?)?;
        let (end, interval) = (self.duration.unwrap_or(Duration::MAX), self.snapshot_every.unwrap_or(Duration::MAX));
        while running.run_for(interval, end)? {
            let run = running.snapshot()?;
            if run.doubt.is_none() {
                self.save(store, &line, &run)?;
            }
        }
        running.stop()?;
        Ok((line, running.snapshot()?))
    }

    fn save(&self, store: &Store, command: &str, run: &Run) -> Result<(), StoreError> {
        let mut writer = store.writer(&self.name, &[])?;
        writer.add_run(0, command, run)?;
        writer.finish([command])
    }

    fn saved(&self, store: &Store, name: &str) -> Result<(String, Run)> {
        let mut runs = store.recording(name).map_err(|error| or_no_profile(error, name))?.runs()?;
        match (runs.next(), runs.next()) {
            (Some(only), None) => Ok(only?),
            _ => Err(Error::input(format!(
                "`{name}` is not the recording of one command\nMake one with `spectrace profile --as NAME -- CMD`."
            ))
            .into()),
        }
    }

    fn out(&self) -> Result<Out> {
        let Some(path) = &self.output else { return Ok(output::stdout()) };
        let file = File::create(path).map_err(|cause| Error::cannot_write(path, cause))?;
        Ok(BufWriter::new(Box::new(file)))
    }
}

fn trusted<'a>(models: &'a ModelCache, command: &str, run: &'a Run) -> Result<Execution<'a>> {
    let advice = match &run.doubt {
        None => return Ok(models.execution(run)?),
        Some(Doubt::NoProbes) => "Build it with SPECTRACE_PROBES=path, and CC=spectrace-cc or `spectrace cargo`.",
        Some(Doubt::Overwritten) => "Look for a wild store, as with -fsanitize=address.",
        Some(_) => "Build it again with SPECTRACE_PROBES=path, and leave its binaries alone while it runs.",
    };
    let doubt = run.doubt.iter().map(|doubt| doubt.to_string().replace("the test", "it")).collect::<String>();
    Err(Error::input(format!("`{command}` has no profile: {doubt}\n{advice}")).into())
}

fn compare(old: &Execution, new: &Execution, order: SortKey, old_command: &str) -> Result<profile::Profile> {
    let compared = |(one, other): (usize, usize)| {
        (one, other, Comparison::new(old.programs[one].clone(), new.programs[other].clone()))
    };
    let pairs: Vec<_> = paired_images(&old.run.images, &new.run.images).into_iter().map(compared).collect();
    let profile = profile::Profile::compare(old, new, &pairs, order)?;
    if profile.instructions_before == Some(0) { Err(rebuild::advice(old_command, old).into()) } else { Ok(profile) }
}

/// The store's own advice is to record tests.
fn or_no_profile(error: StoreError, name: &str) -> Error {
    match error.problem {
        StoreProblem::Missing | StoreProblem::NoRecordings | StoreProblem::UnknownRecording { .. } => Error::input(
            format!("no profile is saved as `{name}`\nMake one with `spectrace profile --as {name} -- CMD`."),
        )
        .into(),
        _ => error.into(),
    }
}
