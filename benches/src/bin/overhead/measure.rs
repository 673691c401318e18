//! Runs the programs, and accepts a time only from a build that does all the work.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use spectrace_benches::duet::Rounds;
use spectrace_benches::folder::make_empty;

use crate::build::Build;
use crate::checks::{check_counts_are_doubled, check_recording};
use crate::command::{STORE, name, succeed};
use crate::compile::Program;
use crate::report::Column;
use crate::traces;
use crate::workload::{Recipe, Workload};

const OUTPUT_FILE: &str = "output.txt";

/// Times the builds of one workload, of which the plain one must be the first.
pub fn runs(recipe: &Recipe, programs: &[Program], spectrace: &Path, scratch: &Path, rounds: usize) -> Result<Column> {
    let folder_of = |program: &Program| scratch.join(name(program.build));
    let command =
        |program, is_recorded: bool| prepare(recipe, program, is_recorded.then_some(spectrace), &folder_of(program));
    let (has_threads, mut trace) = (recipe.workload == Workload::Threads, None);
    for program in programs {
        let (folder, title) = (folder_of(program), format!("{} as {}", recipe.workload.label(), name(program.build)));
        succeed(&mut command(program, program.build.probes().is_some())?)?;
        let [output, plain] = [program, &programs[0]].map(|program| fs::read(folder_of(program).join(OUTPUT_FILE)));
        let (output, plain) = (output?, plain?);
        ensure!(!output.is_empty() && output == plain, "{title} did not print what the plain build does");
        if program.build.probes().is_some() {
            check_recording(spectrace, &folder).context(title.clone())?;
        }
        if has_threads && program.build > Build::Hit {
            check_counts_are_doubled(spectrace, &folder).context(title)?;
        } else if program.build == Build::Trace {
            trace = Some(traces::measure(spectrace, &folder)?);
        }
    }

    // Flags and counters run the same instructions with a recorder and without, but threads share them without.
    let is_recorded = |build: Build| build == Build::Trace || has_threads && build.probes().is_some();
    let commands = || programs.iter().map(|program| command(program, is_recorded(program.build))).collect();
    let times = if has_threads { one_by_one(rounds, commands)? } else { Rounds::run(rounds, commands)? };
    let builds = Vec::from_iter(programs.iter().map(|program| program.build));
    Ok(Column { trace, ..Column::new(recipe.workload, &builds, &times) })
}

/// Takes wall-clock times, since threads that share one core do not contend for memory.
fn one_by_one(rounds: usize, prepare: impl Fn() -> Result<Vec<Command>>) -> Result<Rounds> {
    let time = |mut command: Command| {
        let start = Instant::now();
        succeed(&mut command).map(|_| start.elapsed().as_secs_f64())
    };
    (0..rounds).map(|_| prepare()?.into_iter().map(time).collect()).collect::<Result<_>>().map(Rounds)
}

/// Gives the command that runs a program in an empty folder, under the recorder if there is one.
fn prepare(recipe: &Recipe, program: &Program, recorder: Option<&Path>, folder: &Path) -> Result<Command> {
    // No run finds a store or a profile to add to.
    make_empty(folder)?;
    // `record` keeps a test's output to itself, so a shell redirects it. Every build pays for that shell.
    let words = [Some(&program.path), recipe.input.as_ref()].into_iter().flatten();
    let words = words.map(|path| path.to_str().context("a path is not UTF-8")).collect::<Result<Vec<_>>>()?;
    let line = format!("exec {} > {OUTPUT_FILE}", shlex::try_join(words)?);

    let mut command = Command::new(recorder.unwrap_or(Path::new("sh")));
    if recorder.is_some() {
        fs::write(folder.join("commands.txt"), line + "\n")?;
        command.args(["record", "--commands", "commands.txt", "--store", STORE]).stderr(Stdio::null());
    } else {
        command.args(["-c", &line]).env("GCOV_PREFIX", folder).env("GCOV_PREFIX_STRIP", "99");
        command.env_remove("LLVM_PROFILE_FILE");
    }
    command.current_dir(folder);
    Ok(command)
}
