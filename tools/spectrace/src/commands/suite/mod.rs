mod choose;
mod compare;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use spectrace_analyzer::suites::Criterion;
use spectrace_engine::{LoadedPool, ModelCache};
use spectrace_model::{Error, Result};
use spectrace_store::{DEFAULT_RECORDING, Store};

use crate::flags::StoreFlags;
use crate::grammar::GrammarFlags;

/// Generate, augment, minimize and compare suites, by coverage or by invariants
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Suite {
    #[command(subcommand)]
    action: Action,
}

const EXAMPLE: &str = "\
Example:
  spectrace record --commands pool.txt
  spectrace suite generate --by branch+operational > small.txt";

#[derive(Subcommand)]
enum Action {
    /// Print a suite that keeps each candidate which adds coverage or changes the invariants
    #[command(after_help = "Example:\n  spectrace suite generate --by operational --stop-after 20 --seed 1")]
    Generate(choose::Grow),
    /// Print a suite, and then the candidates that add to it
    #[command(after_help = "Example:\n  spectrace suite augment small.txt --by operational")]
    Augment(choose::Augment),
    /// Print a part of a suite that has all its coverage and the same invariants
    #[command(after_help = "Example:\n  spectrace suite minimize --by branch")]
    Minimize(choose::Minimize),
    /// Print how close a suite's invariants are to those of all recorded tests
    #[command(after_help = "Example:\n  spectrace suite coverage small.txt")]
    Coverage(choose::Coverage),
    Compare(compare::Compare),
}

impl Suite {
    pub fn run(self) -> Result<ExitCode> {
        match self.action {
            Action::Generate(grow) => grow.run(None, false),
            Action::Augment(augment) => augment.run(),
            Action::Minimize(minimize) => minimize.run(),
            Action::Coverage(coverage) => coverage.run(),
            Action::Compare(compare) => compare.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
struct PoolFlags {
    /// The recording of the pool. Give it again for one of the same tests with other probes
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: Vec<String>,
    #[command(flatten)]
    grammar: GrammarFlags,
    #[command(flatten)]
    store: StoreFlags,
}

impl PoolFlags {
    /// The `optional` criteria are loaded if the probes allow.
    fn load(&self, store: &Store, needed: &[Criterion], optional: &[Criterion]) -> Result<LoadedPool> {
        let recordings: Vec<_> = self.recording.iter().map(|name| store.recording(name)).collect::<Result<_, _>>()?;
        let names = recordings[0].tests()?.into_iter().map(|test| test.name).collect();
        let mut wanted = [needed, optional].concat();
        wanted.sort();
        wanted.dedup();
        let pool = LoadedPool::load(names, &recordings, &ModelCache::new(store), &wanted)?;
        if let Some((_, lack)) = pool.lacks.iter().find(|(criterion, _)| needed.contains(criterion)) {
            return Err(lack.clone().into());
        }
        if pool.criteria.is_empty() {
            return Err(Error::input(format!(
                "`{}` has no sound run\nBuild with probes, and record again.",
                self.recording[0]
            ))
            .into());
        }
        Ok(pool)
    }
}
