//! `spectrace profile`: runs one command, and finds where it spent its instructions.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use spectrace_analyzer::Execution;
use spectrace_analyzer::changes::Comparison;
use spectrace_analyzer::profile::{Profile, SortKey};
use spectrace_exec::interrupt;
use spectrace_exec::recorder::foreground::Foreground;
use spectrace_model::run::{Doubt, Run};
use spectrace_model::{Error, Mode, Result, quoted};
use spectrace_store::{Store, StoreError, StoreProblem};

use crate::{ModelCache, build_command, paired_images};

/// What to profile, and what to compare it with.
pub struct ProfileOptions<'a> {
    pub store: &'a Path,
    /// The name to save the profile under or, with no command, that of the saved profile to read.
    pub name: &'a str,
    pub command: Option<Command>,
    /// The name of a saved profile.
    pub against: Option<&'a str>,
    /// When to stop the command.
    pub duration: Option<Duration>,
    /// How often to save the profile while the command runs.
    pub snapshot_every: Option<Duration>,
    pub order: SortKey,
}

/// A profile, with the run that it is of.
pub struct ProfileRun {
    /// As a shell would spell it.
    pub command: String,
    pub run: Run,
    pub profile: Profile,
    /// Neither this run nor the one that it is compared with was cut off.
    pub is_exact: bool,
}

/// Runs the command or reads a saved profile, and compares it with another if asked. `check` is the caller's last
/// chance to refuse, before a run that may be long.
pub fn run(mut options: ProfileOptions, check: impl FnOnce() -> Result<()>) -> Result<ProfileRun> {
    let (name, order, is_new) = (options.name, options.order, options.command.is_some());
    let store = if is_new { Store::open_or_create(options.store) } else { Store::open(options.store) };
    let store = store.map_err(|error| or_no_profile(error, name))?;
    let old = options.against.map(|name| load_saved(&store, name)).transpose()?;
    check()?;
    let (command, run) = match options.command.take() {
        Some(command) => run_command(&store, command, &options)?,
        None => load_saved(&store, name)?,
    };

    let models = ModelCache::new(&store);
    let execution = sound_execution(&models, &command, &run)?;
    let mut profile = Profile::new(&execution, order)?;
    if profile.spots.is_empty() {
        return Err(missing_counts(&command, &execution));
    }
    if is_new {
        save(&store, name, &command, &run)?;
    }
    if let Some((old_command, old_run)) = &old {
        profile = compare(&sound_execution(&models, old_command, old_run)?, &execution, order, old_command)?;
    }
    let is_exact = !run.is_cut_off() && old.is_none_or(|(_, run)| !run.is_cut_off());
    Ok(ProfileRun { command, run, profile, is_exact })
}

/// Runs the command. Gives it as a shell would spell it, and its run.
fn run_command(store: &Store, command: Command, options: &ProfileOptions) -> Result<(String, Run)> {
    let name = options.name;
    if store.recording(name).is_ok() && !store.remembered_suites(name)?.is_empty() {
        return Err(Error::input(format!("`{name}` is a recording of tests\nGive --as another name.")));
    }
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = quoted(&Vec::from_iter(words.map(|word| word.to_string_lossy())));

    interrupt::catch();
    let mut running = Foreground::start(command, env::current_dir()?, store.content_writer()?)?;
    let [end, interval] = [options.duration, options.snapshot_every].map(|time| time.unwrap_or(Duration::MAX));
    while running.run_for(interval, end)? {
        let run = running.snapshot()?;
        if run.doubt.is_none() {
            save(store, name, &line, &run)?;
        }
    }
    running.stop()?;
    Ok((line, running.snapshot()?))
}

fn save(store: &Store, name: &str, command: &str, run: &Run) -> Result<(), StoreError> {
    let mut writer = store.writer(name, &[])?;
    writer.add_run(0, command, run)?;
    writer.finish([command])
}

fn load_saved(store: &Store, name: &str) -> Result<(String, Run)> {
    let mut runs = store.recording(name).map_err(|error| or_no_profile(error, name))?.runs()?;
    match (runs.next(), runs.next()) {
        (Some(only), None) => Ok(only?),
        _ => Err(Error::input(format!(
            "`{name}` is not the recording of one command\nMake one with `spectrace profile --as NAME -- CMD`."
        ))),
    }
}

/// Says how to get probes that count, for a run that gave no counts.
fn missing_counts(command: &str, execution: &Execution) -> Error {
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

fn sound_execution<'a>(models: &'a ModelCache, command: &str, run: &'a Run) -> Result<Execution<'a>> {
    let advice = match &run.doubt {
        None => return models.execution(run),
        Some(Doubt::NoProbes) => "Build it with SPECTRACE_PROBES=path, and CC=spectrace-cc or `spectrace cargo`.",
        Some(Doubt::Overwritten) => "Look for a wild store, as with -fsanitize=address.",
        Some(_) => "Build it again with SPECTRACE_PROBES=path, and leave its binaries alone while it runs.",
    };
    let doubt = run.doubt.iter().map(|doubt| doubt.to_string().replace("the test", "it")).collect::<String>();
    Err(Error::input(format!("`{command}` has no profile: {doubt}\n{advice}")))
}

fn compare(old: &Execution, new: &Execution, order: SortKey, old_command: &str) -> Result<Profile> {
    let compared = |(one, other): (usize, usize)| {
        (one, other, Comparison::new(old.programs[one].clone(), new.programs[other].clone()))
    };
    let pairs: Vec<_> = paired_images(&old.run.images, &new.run.images).into_iter().map(compared).collect();
    let profile = Profile::compare(old, new, &pairs, order)?;
    if profile.instructions_before == Some(0) { Err(missing_counts(old_command, old)) } else { Ok(profile) }
}

/// Replaces the store's own advice, which is to record tests, with advice on profiles.
fn or_no_profile(error: StoreError, name: &str) -> Error {
    match error.problem {
        StoreProblem::Missing | StoreProblem::NoRecordings | StoreProblem::UnknownRecording { .. } => Error::input(
            format!("no profile is saved as `{name}`\nMake one with `spectrace profile --as {name} -- CMD`."),
        ),
        _ => error.into(),
    }
}
