//! The actions that make or measure one suite.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use spectrace_analyzer::suites::{Criteria, Criterion, Strategy};
use spectrace_lab::difftest::{ProgramUnderTest, SuiteGenerator};
use spectrace_lab::study::criteria::STOP_AFTER;
use spectrace_lab::suites::{SuiteChooser, operational_coverage};
use spectrace_model::{Error, Result, counted};
use spectrace_report::{Format, cells};

use super::pool::PoolFlags;
use crate::flags::{GeneratorFlags, one_of, parse_count};
use crate::output::{self, note};
use crate::progress;

#[derive(Args)]
pub struct ChoiceArgs {
    /// statement, branch, path, def-use, operational or random, or several joined by `+`
    #[arg(long, value_name = "CRITERIA")]
    by: Criteria,
    /// The most tests that the suite may have. `random` needs it
    #[arg(long, value_name = "N", value_parser = parse_count)]
    size: Option<NonZeroUsize>,
    /// Take the tests in a random order from this seed [default: as recorded, and 0 for `random`]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    pool: PoolFlags,
}

#[derive(Args)]
pub struct GrowArgs {
    #[command(flatten)]
    choice: ChoiceArgs,
    /// Stop once so many candidates in a row change nothing
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(STOP_AFTER).expect("it is not 0"), value_parser = parse_count)]
    stop_after: NonZeroUsize,
    /// Generate the candidates for this program, as `difftest` does, and print their commands
    #[arg(long, value_name = "CMD")]
    program: Option<String>,
    #[command(flatten)]
    generator: GeneratorFlags,
    /// The folder for the generated inputs that are kept
    #[arg(long, value_name = "DIR", default_value = "generated")]
    out: PathBuf,
}

#[derive(Args)]
pub struct AugmentArgs {
    /// A file with one test's name a line. With --program, the seeds are the suite
    #[arg(required_unless_present = "program", conflicts_with = "program")]
    suite: Option<PathBuf>,
    #[command(flatten)]
    grow: GrowArgs,
}

#[derive(Args)]
pub struct MinimizeArgs {
    /// A file with one test's name a line [default: all recorded tests]
    suite: Option<PathBuf>,
    #[command(flatten)]
    choice: ChoiceArgs,
}

#[derive(Args)]
pub struct OrderArgs {
    /// A file with one test's name a line [default: all recorded tests]
    suite: Option<PathBuf>,
    /// `total` puts first the test that covers the most, and `additional` the one that adds the most
    #[arg(long, value_parser = one_of::<Strategy>(), ignore_case = true, default_value = "additional")]
    strategy: Strategy,
    #[command(flatten)]
    choice: ChoiceArgs,
}

#[derive(Args)]
pub struct CoverageArgs {
    /// A file with one test's name a line
    suite: PathBuf,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    pool: PoolFlags,
}

impl ChoiceArgs {
    fn size(&self) -> Result<usize> {
        match self.size {
            None if self.by.has(Criterion::Random) => {
                Err(Error::input("`random` keeps every test\nSay how many with --size N."))
            }
            size => Ok(size.map_or(usize::MAX, NonZeroUsize::get)),
        }
    }

    fn chooser(&self) -> Result<SuiteChooser<'_>> {
        let pool = self.pool.load(&self.pool.store.open()?, &self.by.0, &[])?;
        Ok(SuiteChooser { pool, grammar: self.pool.grammar.grammar(), criteria: &self.by, seed: self.seed })
    }

    fn print<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> io::Result<()> {
        let mut table = output::table(self.format, &["test"]);
        names.into_iter().try_for_each(|name| table.row_or_text(cells![name], |out| writeln!(out, "{name}")))?;
        table.finish()
    }
}

impl GrowArgs {
    pub fn run(self, given: Option<&Path>, is_augmenting: bool) -> Result<()> {
        let (choice, stop_after, size) = (&self.choice, self.stop_after.get(), self.choice.size()?);
        let (names, tried) = if let Some(command) = &self.program {
            let program = &ProgramUnderTest::find(command)?;
            let (seeds, grammar) = (&self.generator.seeds()?, &choice.pool.grammar.grammar());
            let (limits, seed) = (self.generator.limits(std::slice::from_ref(program)), choice.seed.unwrap_or(0));
            let generator = SuiteGenerator {
                program,
                seeds,
                keeps_seeds: is_augmenting,
                criteria: &choice.by,
                grammar,
                stop_after,
                size,
                seed,
                limits,
                out: &self.out,
            };
            progress::while_spinning(|progress| generator.run(progress))?
        } else if self.generator.has_seeds() {
            return Err(Error::input("seeds are for the generator\nName the program with --program."));
        } else {
            choice.chooser()?.augment(given, stop_after, size)?
        };
        choice.print(&names)?;
        note(&format!("{} after {}", counted(names.len(), "test"), counted(tried, "candidate")));
        Ok(())
    }
}

impl AugmentArgs {
    pub fn run(self) -> Result<()> {
        self.grow.run(self.suite.as_deref(), true)
    }
}

impl MinimizeArgs {
    pub fn run(self) -> Result<()> {
        let (choice, size) = (&self.choice, self.choice.size()?);
        let (kept, original_size) = choice.chooser()?.minimize(self.suite.as_deref())?;
        choice.print(kept.iter().take(size))?;
        note(&format!("kept {} of {}", kept.len().min(size), counted(original_size, "test")));
        if kept.len() > size && !choice.by.has(Criterion::Random) {
            note(&format!("warning: --size has cut the {} that keep all the coverage", counted(kept.len(), "test")));
        }
        Ok(())
    }
}

impl OrderArgs {
    pub fn run(self) -> Result<()> {
        let ordered = self.choice.chooser()?.order(self.suite.as_deref(), self.strategy)?;
        Ok(self.choice.print(ordered.iter().take(self.choice.size.map_or(usize::MAX, NonZeroUsize::get)))?)
    }
}

impl CoverageArgs {
    pub fn run(self) -> Result<()> {
        let pool = self.pool.load(&self.pool.store.open()?, &[Criterion::Operational], &[])?;
        let (tests, closeness) = operational_coverage(&pool, &self.pool.grammar.grammar(), &self.suite)?;
        let mut table = output::table(self.format, &["tests", "operational_coverage"]);
        table.row_or_text(cells![tests, closeness], |out| match closeness {
            Some(share) => writeln!(out, "operational coverage {:.1}%", share * 100.0),
            None => writeln!(out, "the pool has no invariants"),
        })?;
        Ok(table.finish()?)
    }
}
