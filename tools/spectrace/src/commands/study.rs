//! `spectrace study`: measures spectra, selection and ranking over many versions.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clap::Args;
use spectrace_exec::interrupt;
use spectrace_lab::slurm::SlurmTask;
use spectrace_lab::study::{RunSettings, SamplingSettings, StudyEvent, StudyOptions, StudyTotals, folder_of};
use spectrace_model::{Error, ErrorKind, Mode, Result, counted};

use crate::flags::{SlurmFlags, parse_count, parse_seconds, parse_words};
use crate::output::{note, stdout};
use crate::progress;

/// Build and run every version of a subject, and compare spectra, selection techniques and rankings
///
/// Run it again with the same --out to resume.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct StudyArgs {
    /// A folder in SIR's layout, or one with a study.toml. The results of several are pooled
    #[arg(required = true)]
    subject: Vec<PathBuf>,
    /// The folder for the tables, the plots, the report and the store
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// More flags for the C and C++ compilers
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = parse_words)]
    cflags: Vec<std::vec::Vec<String>>,
    /// hit, branch, path, trace or values. Only `trace` gives all seven spectra
    #[arg(long, value_name = "MODE", default_value = "trace", value_parser = str::parse::<Mode>)]
    probes: Mode,
    /// The tests of a subject in SIR's layout [default: a universe in testplans.alt]
    #[arg(long, value_name = "FILE")]
    universe: Option<PathBuf>,
    /// Skip the runs that selection proves equal. Safety is then assumed, and not measured
    #[arg(long)]
    reuse: bool,
    /// Also run N versions of each order from 2 to 10, merged from independent faults [default: 10]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "10")]
    #[arg(value_parser = clap::value_parser!(u16).range(..=1000))]
    intervals: Option<u16>,
    /// Also compare criteria for suites, as `spectrace suite compare` does
    #[arg(long)]
    compare_suites: bool,
    /// How many suites of each kind to draw
    #[arg(long = "suites", value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    suite_count: u32,
    /// Fill each adequate suite up to N tests with random ones. Give one N, or one for each subject with commas between
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = parse_count, allow_negative_numbers = true)]
    suite_size: Vec<NonZeroUsize>,
    /// Also score the suites in these files, or in this folder, as named from the subject's folder
    #[arg(long, value_name = "GLOB")]
    suite_files: Option<String>,
    /// For the suites, the merged versions and random selection
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many builds or tests run at once [default: one on each core]
    #[arg(long, short, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    jobs: Option<NonZeroUsize>,
    /// When a test counts as hung [default: 600, and with a fault ten times as long as without, at least 2]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    #[command(flatten)]
    cluster: SlurmFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace study subjects/tcas --out results/tcas
  spectrace study subjects/tcas --out results/tcas --intervals    # adds to the same study
  spectrace study subjects/* --out results --suite-files testplans.alt/testplans-bigcov";

/// Drawing the count of runs more often than this would slow short tests.
const RUNS_IN_STEP: usize = 50;

impl StudyArgs {
    /// Gives the options for each subject.
    fn subjects(&self) -> Result<Vec<StudyOptions>> {
        if self.suite_size.len() > 1 && self.suite_size.len() != self.subject.len() {
            let (sizes, subjects) = (counted(self.suite_size.len(), "size"), counted(self.subject.len(), "subject"));
            return Err(Error::input(format!("--suite-size has {sizes} for {subjects}\nGive one, or one for each.")));
        }
        let options = |(index, subject): (usize, &PathBuf)| StudyOptions {
            subject: subject.clone(),
            out: if self.subject.len() == 1 { self.out.clone() } else { folder_of(subject, &self.out) },
            is_pooled: self.subject.len() > 1,
            jobs: self.jobs,
            slurm: self.cluster.slurm(self.jobs),
            running: RunSettings {
                mode: self.probes,
                flags: self.cflags.concat(),
                universe: self.universe.clone(),
                timeout: self.timeout,
                reuses: self.reuse,
            },
            sampling: SamplingSettings {
                seed: self.seed,
                suites: self.suite_count as usize,
                size: self.suite_size.get(index).or(self.suite_size.first()).map(|size| size.get()),
            },
            suite_files: self.suite_files.clone(),
            compares_criteria: self.compare_suites,
            merged: self.intervals.unwrap_or(0).into(),
        };
        Ok(self.subject.iter().enumerate().map(options).collect())
    }

    pub fn run(self, task: Option<SlurmTask>) -> Result<ExitCode> {
        let subjects = self.subjects()?;
        // SAFETY: no thread has been started yet.
        unsafe { spectrace_lab::versions::forget_callers_repository() };
        interrupt::catch();
        if let Some(task) = task {
            return spectrace_lab::study::run_task(&subjects, &task).map(|()| ExitCode::SUCCESS);
        }
        let (bar, runs) = (progress::bar("studying", 0, "versions"), AtomicUsize::new(0));
        let totals = spectrace_lab::study::run(&subjects, &self.out, &|event| match event {
            StudyEvent::Planned(versions) => bar.inc_length(versions as u64),
            StudyEvent::Note(line) => bar.suspend(|| note(line)),
            StudyEvent::Ran => {
                let runs = runs.fetch_add(1, Relaxed) + 1;
                if runs.is_multiple_of(RUNS_IN_STEP) {
                    bar.set_message(format!(", {runs} runs"));
                }
            }
            StudyEvent::Finished { version, problem } => {
                bar.inc(1);
                match problem {
                    Some(problem) => bar.suspend(|| note(&format!("{version}: {problem}"))),
                    None if bar.is_hidden() => {
                        note(&format!("{version}: done, {} of {}", bar.position(), bar.length().unwrap_or(0)))
                    }
                    None => {}
                }
            }
        });
        bar.finish_and_clear();
        if totals.as_ref().is_err_and(|error| error.kind == ErrorKind::Interrupted) {
            note("interrupted: run the same command again to resume");
            return Ok(ExitCode::SUCCESS);
        }
        let mut out = stdout();
        writeln!(out, "{}\nreport: {}", describe(&totals?), self.out.join("report.html").display())?;
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(totals: &StudyTotals) -> String {
    let StudyTotals { versions, without_runs, runs, failing, crashed, hung, unstable, reused, missed, breaches } =
        *totals;
    let rare = |count: usize, what: &str| if count == 0 { String::new() } else { format!(", {count} {what}") };
    let kinds =
        [rare(crashed, "crash"), rare(hung, "hang"), rare(unstable, "are unstable"), rare(reused, "are reused")]
            .concat();
    format!(
        "{}{}\n{}: {failing} fail{kinds}\nfailing runs that a safe technique missed: {missed}\nbreaches of the hierarchy: {breaches}",
        counted(versions, "version"),
        rare(without_runs, "without runs"),
        counted(runs, "run")
    )
}
