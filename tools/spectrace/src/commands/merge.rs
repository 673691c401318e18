//! `spectrace merge`: joins stores.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use spectrace_model::{Result, counted};
use spectrace_store::{Merged, ShardGap, Store};

use crate::flags::StoreFlags;
use crate::output::note;

/// Add the recordings of other stores, such as those of shards, to a store
///
/// Of two runs of one test, the later stays. It exits with 1 if the shards were split in different ways.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct MergeArgs {
    /// The stores to read
    #[arg(value_name = "STORE", required = true)]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace record --ctest build --shard 1/2 --store one
  spectrace record --ctest build --shard 2/2 --store two
  spectrace merge one two --store .spectrace";

impl MergeArgs {
    pub fn run(self) -> Result<ExitCode> {
        let sources: Vec<Store> = self.sources.iter().map(|folder| Store::open(folder)).collect::<Result<_, _>>()?;
        let merged = self.store.open_or_create()?.merge(&sources, |_| true)?;
        for Merged { recording, tests, dropped, has_probes, gap } in &merged {
            note(&format!("`{recording}` has {}", counted(*tests, "test")));
            if *dropped > 0 {
                note(&format!("dropped {} that the shards no longer list", counted(*dropped, "older test")));
            }
            if !has_probes && *tests > 0 {
                note("warning: none of them ran code with probes\n  Build with `spectrace cc` or `spectrace cargo`.");
            }
            match gap {
                Some(ShardGap::Missing { numbers, count, .. }) => {
                    let more =
                        if numbers.len() > 1 { format!(" and {} more", numbers.len() - 1) } else { String::new() };
                    note(&format!("warning: it lacks shard {}/{count}{more}", numbers[0]));
                }
                Some(ShardGap::OtherPlans) => note(
                    "warning: its shards were split in different ways, so some tests may have run in none\n  \
                     Start every shard from the same store, or give --balance off.",
                ),
                None => {}
            }
        }
        Ok(ExitCode::from(u8::from(merged.iter().any(|one| one.gap == Some(ShardGap::OtherPlans)))))
    }
}
