//! Runs parts of a command as the tasks of a Slurm job array. See docs/clusters.md.
//!
//! A task is the same command line again, with an assignment that says which part is its own. It writes to a store of
//! its own, since SQLite's log cannot be shared between machines.

mod array;
mod commands;
mod recording;
mod task;

use std::path::PathBuf;

use spectrace_model::{Classify, ErrorKind};

pub(crate) use array::JobArray;
pub use commands::Slurm;
pub use recording::{record_in_array, record_shard};
pub use task::SlurmTask;

/// Is told what the array is doing, in a line.
pub type StatusLine<'a> = &'a (dyn Fn(String) + Sync);

/// Why work on a cluster could not be done.
#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("cannot start {0}: {1}\nRun this on a machine that can submit to Slurm, or leave out --slurm.")]
    NoSlurm(&'static str, std::io::Error),
    #[error("`{0}` failed: {1}\nCheck the cluster with `sinfo`, and what --sbatch gives.")]
    Refused(&'static str, String),
    #[error("a task stopped: {why}\nIts log is {}.", log.display())]
    BadTask { why: String, log: PathBuf },
    #[error("a task was lost {times} times: {why}\nSee {}. Nodes must share this folder and this spectrace.", log.display())]
    Lost { times: usize, why: String, log: PathBuf },
    #[error("another command has tasks in {}\nWait for it to end.", .0.display())]
    Busy(PathBuf),
}

impl Classify for ClusterError {
    fn classify(&self) -> ErrorKind {
        ErrorKind::bad_input_if(matches!(self, Self::BadTask { .. }))
    }
}
