//! `spectrace difftest`: generates tests for two programs, and runs each on the other.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use spectrace_lab::difftest::{
    Behaviour, CrossResult, CrossTest, DifferenceGroup, DifftestOptions, DifftestReport, Origins, ProgramUnderTest,
    Search, read_commands,
};
use spectrace_model::{Error, Result, counted, printable};
use spectrace_report::{Format, Out};

use crate::flags::{GeneratorFlags, one_of, parse_seconds, text_or_json};
use crate::output::{self, note};
use crate::progress;

/// Generate tests for two versions of a program, and run each on the other
///
/// A test holds a program's output and exit status for one input. Build both with SPECTRACE_PROBES=trace.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct DifftestArgs {
    /// A program, with any arguments in the same quotes
    old: String,
    /// Its later version
    new: String,
    #[command(flatten)]
    generator: GeneratorFlags,
    /// How long to generate for [default: 10, unless --runs is given]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    time: Option<Duration>,
    /// How many inputs to generate for each program. With a seed, this gives the same result each time
    #[arg(long, value_name = "N")]
    runs: Option<u64>,
    /// `directed` steers towards the changes. `independent` makes each program's tests from that program alone
    #[arg(long, value_parser = one_of::<Search>(), ignore_case = true, default_value = "directed")]
    search: Search,
    /// The program whose tests are run on the other
    #[arg(long, value_name = "PROGRAM", value_parser = one_of::<Origins>(), ignore_case = true, default_value = "both")]
    from: Origins,
    /// For the generator
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The old program's commands file, in place of generated tests
    #[arg(long, value_name = "FILE", requires = "new_suite", conflicts_with_all = ["seeds", "args"])]
    old_suite: Option<PathBuf>,
    /// The new program's
    #[arg(long, value_name = "FILE", requires = "old_suite")]
    new_suite: Option<PathBuf>,
    /// The folder for the commands files and their inputs
    #[arg(long, value_name = "DIR", default_value = "difftest")]
    out: PathBuf,
    /// Exit with 1 if the programs differ
    #[arg(long)]
    exit_code: bool,
    #[arg(long, value_parser = text_or_json(), ignore_case = true, default_value = "text")]
    format: Format,
}

const EXAMPLE: &str = "\
Example:
  spectrace difftest old/app new/app --inputs seeds --time 60
  spectrace difftest 'old/app -d @@' 'new/app -d @@' --inputs seeds --runs 10000 --seed 1
  spectrace record --commands difftest/differences.txt";

const DEFAULT_TIME: Duration = Duration::from_secs(10);
const MAX_GROUPS: usize = 20;

impl DifftestArgs {
    pub fn run(self) -> Result<ExitCode> {
        let programs = [ProgramUnderTest::find(&self.old)?, ProgramUnderTest::find(&self.new)?];
        let cases = match self.old_suite.as_ref().zip(self.new_suite.as_ref()) {
            Some((old, new)) => [read_commands(old, &programs)?, read_commands(new, &programs)?],
            None if self.generator.has_seeds() => self.generator.seeds().map(|seeds| [seeds.clone(), seeds])?,
            None => {
                return Err(Error::input(
                    "there is nothing to start from\nGive --inputs DIR, which may be empty, or --args FILE.",
                ));
            }
        };
        let options = DifftestOptions {
            limits: self.generator.limits(&programs),
            programs,
            cases,
            runs: self.runs.unwrap_or(u64::MAX),
            time: self.time.unwrap_or(if self.runs.is_some() { Duration::MAX } else { DEFAULT_TIME }),
            search: self.search,
            origins: self.from,
            seed: self.seed,
            out: self.out,
        };
        let report = progress::while_spinning(|progress| spectrace_lab::difftest::run(&options, progress))?;
        if self.format == Format::Json { output::print_json(&report) } else { print(&report) }?;
        let DifftestReport { tried, unstable, over_limits, .. } = report;
        note(&format!(
            "tried {}, and set aside {unstable} unstable and {over_limits} over a limit",
            counted(tried as usize, "input")
        ));
        Ok(ExitCode::from(u8::from(self.exit_code && !report.groups.is_empty())))
    }
}

fn print(report: &DifftestReport) -> io::Result<()> {
    let mut out = output::stdout();
    report.groups.iter().take(MAX_GROUPS).try_for_each(|group| print_group(&mut out, group))?;
    let counts = |tests: &[CrossTest]| {
        let errors = tests.iter().filter(|test| test.result == CrossResult::Error).count();
        format!("{} ({} fail, {errors} error)", tests.len(), tests.len() - errors)
    };
    writeln!(
        out,
        "preserved {}, regressed {}, progressed {}",
        report.preserved.len(),
        counts(&report.regressed),
        counts(&report.progressed)
    )?;
    if let Some(path) = &report.saved {
        writeln!(out, "saved {} of difference in {}", counted(report.groups.len(), "kind"), path.display())?;
    }
    out.flush()
}

fn print_group(
    out: &mut Out,
    DifferenceGroup { divergence, change, test, old, new, .. }: &DifferenceGroup,
) -> io::Result<()> {
    match (divergence, change) {
        (Some(divergence), _) => writeln!(out, "the runs part {divergence}"),
        (None, Some(change)) => writeln!(out, "the runs reach {change}"),
        (None, None) => writeln!(out, "the results differ for a reason that the probes cannot place"),
    }?;
    writeln!(out, "  {test}")?;
    let same_lines = old.output.lines().zip(new.output.lines()).take_while(|(old, new)| old == new).count();
    [("old", old), ("new", new)].into_iter().try_for_each(|(name, Behaviour { status, output })| {
        let line = printable(output.lines().nth(same_lines).unwrap_or_default());
        writeln!(out, "{}", format!("  {name}: {status}  {line:.100}").trim_end())
    })
}
