//! What `select`, `why`, `test` and `report` share: the flags that steer selection.

use clap::Args;
use spectrace_analyzer::selection::{Selection, Technique};
use spectrace_engine::SelectionOptions;
use spectrace_engine::workflows::select;
use spectrace_exec::runners::TestList;
use spectrace_model::Result;
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{StoreFlags, SuiteFlags};
use crate::log;

#[derive(Args)]
pub struct TechniqueFlags {
    /// dejavu, pythia, testtube or all, which are safe; or minimize or random:N, which are not
    #[arg(long, value_name = "NAME", default_value = "dejavu")]
    pub technique: Technique,
    /// The seed of random:N
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Leave out the tests whose only reason is that they failed or timed out last time
    #[arg(long)]
    changed_only: bool,
}

impl TechniqueFlags {
    pub fn options(&self) -> SelectionOptions {
        let Self { technique, seed, changed_only } = *self;
        SelectionOptions { technique, seed, changed_only }
    }
}

/// The tests to select from, and how.
#[derive(Args)]
pub struct SelectionFlags {
    #[command(flatten)]
    suites: SuiteFlags,
    /// The recording to compare with
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    pub recording: String,
    #[command(flatten)]
    selection: TechniqueFlags,
    #[command(flatten)]
    pub store: StoreFlags,
}

impl SelectionFlags {
    pub fn technique(&self) -> Technique {
        self.selection.technique
    }

    pub fn select(&self) -> Result<(TestList, Selection)> {
        let project = self.suites.project(&self.store, &self.recording);
        select::run(&project, self.selection.options(), &mut log::printer(None))
    }
}
