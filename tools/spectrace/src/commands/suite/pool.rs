//! The flags that name the pool of tests.

use clap::Args;
use spectrace_analyzer::suites::Criterion;
use spectrace_engine::LoadedPool;
use spectrace_model::Result;
use spectrace_store::{DEFAULT_RECORDING, Store};

use crate::flags::{GrammarFlags, StoreFlags};

#[derive(Args)]
pub struct PoolFlags {
    /// The recording of the pool. Give it again for one of the same tests with other probes
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    pub recording: Vec<String>,
    #[command(flatten)]
    pub grammar: GrammarFlags,
    #[command(flatten)]
    pub store: StoreFlags,
}

impl PoolFlags {
    pub fn load(&self, store: &Store, needed: &[Criterion], optional: &[Criterion]) -> Result<LoadedPool> {
        spectrace_lab::suites::load_pool(store, &self.recording, needed, optional)
    }
}
