//! Runs one process tree to its end, in a scratch folder of its own.

use std::fs::Metadata;
use std::io::PipeReader;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use spectrace_collector::{ArenaHandle, ArenaServer};
use spectrace_model::run::{Digest, Outcome};
use spectrace_model::{Error, Result};
use tempfile::TempDir;

use crate::change_time::FileMemo;
use crate::inputs::watch::{SeccompListener, Watcher};
use crate::inputs::{FileAccess, InputScope, InputTracker};
use crate::interrupt;
use crate::process::Process;
use crate::recorder::digest::OutputDigest;
use crate::recorder::follow::{Watched, follow};
use crate::recorder::output::{BUFFER_LEN, OutputReader, TAIL_LEN, WHOLE_LEN};
use crate::recorder::spawn::{RunnerHost, SpawnOptions, Spawned, Spawner};
use crate::recorder::{RecorderError, RunOptions};
use crate::runners::{Test, TestCommand, has_framework};

/// How long to wait for a test's processes when there is no trace to drain.
pub const IDLE_TIMEOUT: Duration = Duration::from_millis(5);

/// Holds what is the same for every job of one command.
pub struct JobContext<'a> {
    pub options: &'a RunOptions,
    pub scope: &'a InputScope,
    pub spawner: Spawner,
    is_cancelled: AtomicBool,
}

impl<'a> JobContext<'a> {
    pub fn new(options: &'a RunOptions, scope: &'a InputScope) -> Result<Self> {
        let spawner = Spawner::new().map_err(RecorderError::Resources)?;
        Ok(Self { options, scope, spawner, is_cancelled: AtomicBool::new(false) })
    }

    /// Abandons the jobs that are running, and all later ones.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub fn should_stop(&self) -> bool {
        self.is_cancelled.load(Relaxed) || interrupt::was_caught()
    }
}

/// Runs jobs one after another, each with an empty temporary folder.
pub struct JobRunner {
    scratch: TempDir,
    /// The mode with which it was made.
    scratch_mode: u32,
    is_empty: FileMemo<bool>,
    buffer: Vec<u8>,
}

/// Describes one command to run for a test.
#[derive(Clone, Copy)]
pub struct Job<'a, 'h> {
    pub test: &'a Test,
    /// The test's own, one that asks for a report, or that of its whole binary.
    pub command: &'a TestCommand,
    pub host: Option<RunnerHost<'h>>,
    /// Whether the output goes on to the test's runner.
    pub is_relayed: bool,
    pub keeps_all_output: bool,
}

/// Holds all that is needed to watch a job's system calls.
pub struct Watch<'a, 'b> {
    pub watcher: &'a Arc<Watcher>,
    pub tracker: &'a mut InputTracker<'b>,
    pub server: ArenaServer,
}

/// Says how a job ended.
pub struct JobResult {
    pub outcome: Outcome,
    pub time: Duration,
    /// The digest of standard output.
    pub digest: Digest,
    pub output: Vec<u8>,
    pub was_watched: bool,
    /// It has a runner, and left a process running.
    pub has_survivors: bool,
}

impl<'a, 'h> Job<'a, 'h> {
    pub fn new(test: &'a Test, host: Option<RunnerHost<'h>>) -> Self {
        let is_relayed = host.is_some_and(|host| host.pending_test.wants_output_of(test));
        Self { test, command: &test.command, host, is_relayed, keeps_all_output: false }
    }

    /// Says how to start the job. `scratch` is its temporary folder.
    pub fn spawn_options(&self, context: &JobContext, scratch: &'a Path) -> SpawnOptions<'a, 'h> {
        let (entry, limits) = (&*self.test.entry, context.options.limits);
        SpawnOptions {
            command: self.command,
            entry,
            host: self.host,
            scratch: (!entry.is_related).then_some(scratch),
            limits,
        }
    }

    /// Notes the file that the recorder is about to open as the job's standard input.
    pub fn note_input(&self, tracker: &mut InputTracker) {
        if let Some(input) = &self.command.input {
            tracker.note_own(&self.test.entry.locate(input), FileAccess::Read { instruction: None });
        }
    }
}

impl JobResult {
    /// Makes the result of a test that could not start, with the status that a shell would give.
    pub fn unstarted(why: &str) -> Self {
        let (outcome, output) = (Outcome::Exit(127), format!("not run: {why}\n").into());
        Self {
            outcome,
            time: Duration::ZERO,
            digest: Digest::of(b""),
            output,
            was_watched: false,
            has_survivors: false,
        }
    }
}

impl JobRunner {
    pub fn new() -> Result<Self> {
        let scratch = new_scratch()?;
        let scratch_mode = fs::metadata(&scratch).map_err(RecorderError::Resources)?.mode();
        Ok(Self { scratch, scratch_mode, is_empty: FileMemo::default(), buffer: vec![0; BUFFER_LEN] })
    }

    /// Gives an empty folder for the next job, so that no test can depend on what another left there.
    pub fn fresh_scratch(&mut self) -> Result<&Path> {
        let is_empty = || Ok(fs::read_dir(&self.scratch)?.next().is_none());
        let is_fresh = |folder: Metadata| {
            folder.mode() == self.scratch_mode && self.is_empty.get(&folder, is_empty).unwrap_or(false)
        };
        if !fs::metadata(&self.scratch).is_ok_and(is_fresh) {
            // The path is a part of a fork server's environment, so it stays if it can.
            let remade = fs::remove_dir_all(&self.scratch).and_then(|()| fs::create_dir(&self.scratch));
            if remade.is_err() {
                self.scratch = new_scratch()?;
            }
        }
        Ok(self.scratch.path())
    }

    /// Executes a job, and follows it to its end. `tick` is called while the test runs, and says how long it may wait
    /// for the next call.
    pub fn run(
        &mut self,
        context: &JobContext,
        job: Job,
        (handle, mut watch): (Option<ArenaHandle>, Option<Watch>),
        tick: impl FnMut() -> Duration,
    ) -> Result<JobResult> {
        let Job { test, host, .. } = job;
        watch.iter_mut().for_each(|watch| job.note_input(watch.tracker));
        let filter = watch.as_ref().map(|watch| watch.watcher.filter.words()).unwrap_or_default();
        let started = Instant::now();
        let spawned = context.spawner.spawn(&job.spawn_options(context, self.scratch.path()), handle, filter);
        let Spawned { process, pipes, listener, programs } = match spawned {
            Ok(spawned) => spawned,
            Err(_) if host.is_some_and(|host| host.launcher.is_gone()) => {
                return Ok(JobResult {
                    outcome: Outcome::TimedOut,
                    ..JobResult::unstarted("its runner stopped it first")
                });
            }
            Err(cause) if cause.kind() == io::ErrorKind::ArgumentListTooLong => {
                return Err(RecorderError::TooLong { start: format!("{:.60}", test.name) }.into());
            }
            Err(cause) => return Err(RecorderError::Resources(cause).into()),
        };

        let listener =
            listener.zip(watch.as_ref()).map(|(listener, watch)| SeccompListener::new(listener, watch.watcher));
        let watched = listener.as_ref().zip(watch).map(|(listener, Watch { tracker, server, .. })| {
            tracker.note_start(&test.entry, &programs);
            Watched { listener, tracker, server }
        });
        self.follow(context, job, (process, pipes, started), watched, tick)
    }

    /// Follows a job that has started to its end.
    pub fn follow(
        &mut self,
        context: &JobContext,
        job: Job,
        (process, pipes, started): (Process, [Option<PipeReader>; 2], Instant),
        mut watched: Option<Watched>,
        mut tick: impl FnMut() -> Duration,
    ) -> Result<JobResult> {
        let (Job { test, host, .. }, entry, limits) = (job, &*job.test.entry, context.options.limits);
        let tail_len = if job.keeps_all_output { WHOLE_LEN } else { TAIL_LEN };
        let mut output =
            OutputReader::new(pipes, tail_len, OutputDigest::new(Some(context.scope.root()), has_framework(test)));
        output.room = limits.map_or(u64::MAX, |limits| limits.output.saturating_add(1));
        output.relay = host.filter(|_| job.is_relayed).map(|host| &host.pending_test.streams);
        let deadline = (started, context.options.timeout_for(test));
        let tick = || Some(tick()).filter(|_| !context.should_stop());
        let ended =
            follow((process, host.is_some()), (&mut output, &mut self.buffer), watched.as_mut(), deadline, tick);
        // The signal that stops the recorder may have ended the test too, and that is no result.
        let ended = ended.map_err(RecorderError::Resources)?.filter(|_| !context.should_stop());
        let (outcome, time, has_survivors) = ended.ok_or(Error::interrupted())?;
        if has_survivors {
            output.keep_relaying().map_err(RecorderError::Resources)?;
        }
        let (digest, output) = output.finish();
        let time = time + entry.doctest.as_ref().map_or(Duration::ZERO, |doctest| doctest.compiling);
        Ok(JobResult { outcome, time, digest, output, was_watched: watched.is_some(), has_survivors })
    }
}

fn new_scratch() -> Result<TempDir> {
    let made = env::temp_dir().canonicalize().and_then(|parent| TempDir::with_prefix_in("spectrace-", parent));
    Ok(made.map_err(|cause| RecorderError::NoScratch { parent: env::temp_dir(), cause })?)
}
