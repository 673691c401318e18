//! Runs the programs, and accepts a time only from a run that did all the work.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use spectrace_benches::folder::make_empty;

use crate::build::Build;
use crate::command::{STORE, name, succeed};
use crate::compile::Program;
use crate::traces::{self, Trace};
use crate::workload::Workload;

const OUTPUT_FILE: &str = "output.txt";

pub struct Measurement {
    pub workload: Workload,
    pub build: Build,
    /// The best wall-clock time of all rounds.
    pub run_seconds: f64,
    pub compile_seconds: f64,
    pub program_bytes: u64,
    pub trace: Option<Trace>,
}

struct Run {
    seconds: f64,
    output: Vec<u8>,
}

/// Runs every program once in each round, so that a slow spell of the machine falls on all builds alike.
/// A workload's plain build must come before its others.
pub fn interleaved(
    programs: &[Program],
    spectrace: &Path,
    scratch: &Path,
    rounds: NonZeroUsize,
) -> Result<Vec<Measurement>> {
    let mut measurements: Vec<_> = programs
        .iter()
        .map(|program| Measurement {
            workload: program.recipe.workload,
            build: program.build,
            run_seconds: f64::INFINITY,
            compile_seconds: program.compile_seconds,
            program_bytes: program.bytes,
            trace: None,
        })
        .collect();
    let mut plain_output = Vec::new();
    for round in 1..=rounds.get() {
        eprintln!("Round {round} of {rounds}");
        for (program, measurement) in programs.iter().zip(&mut measurements) {
            let title = format!("{} as {}", program.recipe.workload.label(), name(program.build));
            let run = run(program, spectrace, scratch).with_context(|| format!("{title} did not run properly"))?;
            if program.build == Build::Plain {
                ensure!(!run.output.is_empty(), "{title} printed nothing");
                plain_output.clone_from(&run.output);
            }
            ensure!(
                run.output == plain_output,
                "{title} printed\n{}\nbut the plain build printed\n{}",
                String::from_utf8_lossy(&run.output),
                String::from_utf8_lossy(&plain_output)
            );
            measurement.run_seconds = measurement.run_seconds.min(run.seconds);
            if program.recipe.workload == Workload::Threads && program.build > Build::Hit && round == 1 {
                check_counts_are_doubled(spectrace, scratch).context(title)?;
            }
            if program.build == Build::Trace && program.recipe.workload != Workload::Threads && round == 1 {
                measurement.trace = Some(traces::measure(spectrace, scratch)?);
            }
        }
    }
    Ok(measurements)
}

fn run(program: &Program, spectrace: &Path, scratch: &Path) -> Result<Run> {
    // No run finds a store or a profile to add to.
    make_empty(scratch)?;
    // `record` keeps a test's output to itself, so a shell redirects it. Every build pays for that shell.
    let words = [Some(&program.path), program.recipe.input.as_ref()].into_iter().flatten();
    let words = words.map(|path| path.to_str().context("a path is not UTF-8")).collect::<Result<Vec<_>>>()?;
    let line = format!("exec {} > {OUTPUT_FILE}", shlex::try_join(words)?);

    let recorded = program.build.probes().is_some();
    let mut command = Command::new(if recorded { spectrace } else { Path::new("sh") });
    if recorded {
        fs::write(scratch.join("commands.txt"), line + "\n")?;
        command.args(["record", "--commands", "commands.txt", "--store", STORE, "--timeout", "600"]);
    } else {
        command.args(["-c", &line]).env("GCOV_PREFIX", scratch).env("GCOV_PREFIX_STRIP", "99");
        command.env_remove("LLVM_PROFILE_FILE");
    }
    let start = Instant::now();
    succeed(command.current_dir(scratch))?;
    let seconds = start.elapsed().as_secs_f64();

    if recorded {
        check_recording(spectrace, scratch)?;
    }
    Ok(Run { seconds, output: fs::read(scratch.join(OUTPUT_FILE))? })
}

/// `record` exits 0 even when its test fails or loses events, either of which would flatter its time.
fn check_recording(spectrace: &Path, scratch: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Row {
        status: String,
        recording: String,
    }

    let arguments = ["spectra", "--kind", "frs", "--format", "csv", "--store", STORE];
    let table = succeed(Command::new(spectrace).args(arguments).current_dir(scratch))?.stdout;
    let row = csv::Reader::from_reader(&table[..]).deserialize::<Row>().next().context("no test was recorded")??;
    ensure!(row.status == "exit 0", "the test ended with {}", row.status);
    ensure!(row.recording == "exact", "the recording is not exact: {}", row.recording);
    Ok(())
}

/// Both threads do the same work, so increments that were lost would leave odd counts.
fn check_counts_are_doubled(spectrace: &Path, scratch: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Row {
        function: String,
        count: u64,
    }

    let arguments = ["spectra", "--kind", "bcs", "--format", "csv", "--store", STORE];
    let table = succeed(Command::new(spectrace).args(arguments).current_dir(scratch))?.stdout;
    let mut rows: Vec<Row> = csv::Reader::from_reader(&table[..]).deserialize().collect::<Result<_, _>>()?;
    rows.retain(|row| row.function != "main");
    ensure!(!rows.is_empty() && rows.iter().all(|row| row.count % 2 == 0), "the two threads' counts are not exact");
    Ok(())
}
