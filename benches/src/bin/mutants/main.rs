//! Mutates real packages, and checks that no test which selection skips has changed its result.
//!
//! Nothing of spectrace judges spectrace here: skipped tests are run by a shell, and llvm-cov says who runs a line.

mod faults;
mod mutation;
mod subject;

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use spectrace_benches::folder::Folder;
use spectrace_benches::sources::Sources;

use crate::subject::{PROBED, Subject};

/// Checks the safety and the precision of selection on seeded mutants, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "mutants")]
struct Options {
    /// Separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    subjects: Vec<Subject>,
    /// How many mutants that compile are made of each subject
    #[arg(long, default_value_t = 70)]
    mutants: usize,
    /// Measure `rank` instead, on so many mutants that fail a test
    #[arg(long)]
    rank: bool,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

const COVERED: &str = "flags='-fprofile-instr-generate -fcoverage-mapping'
    export OUT=covered CC=\"clang-22 $flags\" CXX=\"clang++-22 $flags\" CARGO=cargo RUSTFLAGS=-Cinstrument-coverage";
/// As a recording gives each test. In a shared folder, one of GoogleTest's lives on what another has left.
const FRESH_SCRATCH: &str = "rm -rf scratch; mkdir scratch; export TMPDIR=$PWD/scratch TEST_TMPDIR=$PWD/scratch";

/// Sums over all mutants, in tests.
#[derive(Default)]
struct Totals {
    mutants: usize,
    tests: usize,
    run_the_line: usize,
    by_dejavu: usize,
    by_testtube: usize,
    missed: usize,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let sources = Sources::locate()?;
    let subjects = if options.subjects.is_empty() { Subject::value_variants() } else { &options.subjects };
    let unpack = |subject: Subject| {
        let folder = Folder::new(sources.target_directory.join(format!("mutants/{subject:?}")))?;
        subject.unpack(&sources, &folder).map(|()| folder)
    };
    if options.rank {
        println!("| Subject | Faults | First | In the first three | By the formula alone |");
        println!("| --- | ---: | ---: | ---: | ---: |");
        for &subject in subjects {
            let places = faults::rank_faults(subject, &unpack(subject)?, (options.mutants, options.seed))?;
            let within = |way: usize, last| places.iter().filter(|place| place[way] <= last).count();
            let counts = [places.len(), within(0, 1), within(0, 3), within(1, 1), within(1, 3)];
            println!(
                "| {} | {} | {} | {} | {}, {} |",
                subject.label(),
                counts[0],
                counts[1],
                counts[2],
                counts[3],
                counts[4]
            );
        }
        return Ok(());
    }
    println!("| Subject | Tests | Mutants | Missed | Run the line | `dejavu` chose | `testtube` chose |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut missed = 0;
    for &subject in subjects {
        let totals = study(subject, &unpack(subject)?, &options)?;
        let shares = [totals.run_the_line, totals.by_dejavu, totals.by_testtube]
            .map(|count| format!("{:.1}%", 100.0 * count as f64 / (totals.tests * totals.mutants) as f64));
        println!(
            "| {} | {} | {} | {} | {} |",
            subject.label(),
            totals.tests,
            totals.mutants,
            totals.missed,
            shares.join(" | ")
        );
        missed += totals.missed;
    }
    ensure!(missed == 0, "selection skipped {missed} tests whose results changed");
    Ok(())
}

fn study(subject: Subject, folder: &Folder, options: &Options) -> Result<Totals> {
    let build = |compilers: &str| folder.run(&format!("{compilers}\n{}", subject.build_script()));
    build(PROBED)?;
    build(COVERED)?;
    let arguments = subject.tests(folder, "probed/tests")?;
    let tests: Vec<String> = arguments.iter().map(|arguments| format!("probed/tests {arguments}")).collect();
    let runners = line_coverage(subject, folder, &arguments)?;
    let baseline: Vec<String> = tests.iter().map(|test| result(folder, test)).collect::<Result<_>>()?;
    folder.write("tests.txt", &tests.join("\n"))?;
    folder.run("spectrace record --commands tests.txt --jobs 1")?;

    let mut candidates = Vec::new();
    for &file in subject.mutated_files() {
        let text = folder.read(file)?;
        let product = (1..).zip(text.lines()).take_while(|(_, line)| *line != "#[cfg(test)]");
        for (number, line) in product.filter(|(number, _)| runners.contains_key(&(file, *number))) {
            candidates.extend(mutation::mutations(line).into_iter().map(|mutated| (file, number, mutated)));
        }
    }
    fastrand::Rng::with_seed(options.seed).shuffle(&mut candidates);

    let mut totals = Totals { tests: tests.len(), ..Totals::default() };
    while let Some((file, number, mutated)) = candidates.pop().filter(|_| totals.mutants < options.mutants) {
        let original = folder.read(file)?;
        let lines = (1..).zip(original.lines()).map(|(at, line)| if at == number { &mutated } else { line });
        folder.write(file, &lines.flat_map(|line| [line, "\n"]).collect::<String>())?;
        if build(PROBED).is_ok() {
            let select = |technique| folder.run(&format!("spectrace select --changed-only --technique {technique}"));
            let chosen: HashSet<String> = select("dejavu")?.lines().map(Into::into).collect();
            for (test, before) in tests.iter().zip(&baseline).filter(|(test, _)| !chosen.contains(*test)) {
                if result(folder, test)? != *before {
                    eprintln!("MISSED {test}");
                    totals.missed += 1;
                }
            }
            eprintln!(
                "{file}:{number}: chose {}, and {} run `{}`",
                chosen.len(),
                runners[&(file, number)],
                mutated.trim()
            );
            totals.mutants += 1;
            totals.run_the_line += runners[&(file, number)];
            totals.by_dejavu += chosen.len();
            totals.by_testtube += select("testtube")?.lines().count();
        }
        folder.write(file, &original)?;
    }
    Ok(totals)
}

/// The status and the output, less libtest's time.
fn result(folder: &Folder, test: &str) -> Result<String> {
    let output = folder.command(&format!("{FRESH_SCRATCH}; exec timeout 10 {test}")).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(format!("{} {}", output.status, text.split("finished in").next().unwrap_or_default()))
}

/// How many tests run each line that has code.
fn line_coverage(
    subject: Subject,
    folder: &Folder,
    tests: &[String],
) -> Result<BTreeMap<(&'static str, usize), usize>> {
    let files = subject.mutated_files();
    let mut runners = BTreeMap::new();
    for arguments in tests {
        let lcov = folder.run(&format!(
            "{FRESH_SCRATCH}
             LLVM_PROFILE_FILE=test.profraw covered/tests {arguments} > /dev/null || true
             llvm-profdata-22 merge test.profraw -o test.profdata
             llvm-cov-22 export --format lcov --skip-functions --instr-profile test.profdata covered/tests {}",
            files.join(" ")
        ))?;
        let mut file = None;
        for line in lcov.lines() {
            if let Some(path) = line.strip_prefix("SF:") {
                file = files.iter().find(|file| path.ends_with(&format!("/{file}")));
            } else if let Some((file, (number, count))) =
                file.zip(line.strip_prefix("DA:").and_then(|rest| rest.split_once(',')))
            {
                *runners.entry((*file, number.parse()?)).or_default() += usize::from(count != "0");
            }
        }
    }
    Ok(runners)
}
