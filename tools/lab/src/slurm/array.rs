//! Submits tasks, waits for them, and submits again those that were lost.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::Serialize;
use spectrace_exec::interrupt;
use spectrace_model::{AtPath, Fingerprint, Result};
use spectrace_store::{Store, StoreError, StoreProblem};

use crate::slurm::commands::SlurmJob;
use crate::slurm::{ClusterError, Slurm, SlurmTask, StatusLine, task};
use crate::versions::{failure_line, remove_folder};

const TRIES: usize = 4;
const BAD_INPUT: u8 = 2;
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// The controller serves a whole site, so it is asked less and less often.
const QUEUE_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];

/// The tasks that work for one store, in a folder of that store.
pub struct JobArray {
    folder: PathBuf,
    job: SlurmJob,
    _lock: File,
}

impl JobArray {
    /// Says whether a command that was cut off has left tasks.
    pub fn is_left_in(store: &Path) -> bool {
        store.join("tasks").exists()
    }

    /// Locks a store's job array, and stops the tasks that an earlier command has left running.
    pub fn open(store: &Path) -> Result<Self> {
        let (folder, lock_path) = (store.canonicalize().at(store)?.join("tasks"), store.join("tasks.lock"));
        let lock = File::create(&lock_path).at(lock_path)?;
        lock.try_lock().map_err(|_| ClusterError::Busy(store.into()))?;
        let name = format!("spectrace-{:016x}", Fingerprint::of(folder.as_os_str().as_encoded_bytes()).0);
        let job = SlurmJob { name, clusters_file: folder.join("clusters") };
        let array = Self { folder, job, _lock: lock };
        // The folder may have been brought to a machine without Slurm.
        if Self::is_left_in(store) && array.job.cancel().is_ok() {
            array.wait(|| false)?;
        }
        Ok(array)
    }

    /// Gives the task with this number, from 1.
    pub fn task(&self, number: usize) -> SlurmTask {
        SlurmTask { folder: self.folder.join(number.to_string()) }
    }

    /// Opens the stores that the tasks have now. No task may be running.
    pub fn stores(&self) -> Result<Vec<Store>, StoreError> {
        let stores = (1..).map(|number| Store::open(&self.task(number).store_folder()));
        stores.take_while(|store| !matches!(store, Err(StoreError { problem: StoreProblem::Missing, .. }))).collect()
    }

    /// Removes the tasks' folders.
    pub fn clear(&self) -> Result<()> {
        remove_folder(&self.folder)
    }

    /// Runs one task for each assignment, until all have ended well. A task that is tried again finds what it has
    /// stored.
    pub fn run(&self, slurm: &Slurm, assignments: &[impl Serialize], progress: StatusLine) -> Result<()> {
        for (task, assignment) in (1..).map(|number| self.task(number)).zip(assignments) {
            task.store()?;
            task.assign(assignment)?;
        }
        let result = self.try_until_done(slurm, assignments.len(), progress);
        if result.is_err() {
            // The first error is the one to report, and the next command cancels again.
            let _ = self.job.cancel();
        }
        result
    }

    fn try_until_done(&self, slurm: &Slurm, count: usize, progress: StatusLine) -> Result<()> {
        let (script, mut pending) = (self.folder.join("job.sh"), Vec::from_iter(1..=count));
        fs::write(&script, task::script(&self.folder)?).at(&script)?;
        for attempt in 0..TRIES {
            pending.iter().try_for_each(|&number| self.task(number).forget_status())?;
            slurm.submit(&self.job, &script, &pending)?;
            let verb = if attempt == 0 { "submitted" } else { "lost, and submitted again:" };
            progress(format!("{verb} {} of {count} tasks, as the job {}", pending.len(), self.job.name));
            let statuses = || pending.iter().map(|&number| self.task(number).status());
            self.wait(|| {
                statuses().all(|status| status.is_some()) || statuses().any(|status| status == Some(BAD_INPUT))
            })?;
            pending.retain(|&number| self.task(number).status() != Some(0));
            if let Some(bad) =
                pending.iter().map(|&number| self.task(number)).find(|task| task.status() == Some(BAD_INPUT))
            {
                return Err(ClusterError::BadTask { why: failure_line(&bad.log()), log: bad.log() }.into());
            }
            if pending.is_empty() {
                return Ok(());
            }
        }
        let log = self.task(pending[0]).log();
        Err(ClusterError::Lost { times: TRIES, why: failure_line(&log), log }.into())
    }

    /// Waits until `is_over`, or at the latest until the job has left the queue. A controller that does not answer may
    /// only be restarting.
    fn wait(&self, is_over: impl Fn() -> bool) -> Result<()> {
        let (mut pause, mut asked, mut answered) = (QUEUE_PAUSES[0], Instant::now(), Instant::now());
        while !is_over() {
            sleep(POLL_INTERVAL.max(pause / 30));
            interrupt::check()?;
            if asked.elapsed() >= pause {
                match self.job.is_queued() {
                    Ok(false) => break,
                    Ok(true) => answered = Instant::now(),
                    Err(error) if answered.elapsed() > 20 * QUEUE_PAUSES[1] => return Err(error),
                    Err(_) => {}
                }
                (pause, asked) = (pause.mul_f32(1.3).min(QUEUE_PAUSES[1]), Instant::now());
            }
        }
        Ok(())
    }
}
