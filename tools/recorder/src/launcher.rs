//! Runs one process tree to its end, in a scratch folder of its own.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use spectrace_collector::{ArenaServer, Ticket};
use spectrace_inputs::watch::{Filter, Keeper, Listener};
use spectrace_inputs::{Access, Footprint};
use spectrace_model::run::{Digest, Outcome};
use spectrace_runners::{Command, Test};
use tempfile::TempDir;

use crate::RecorderError;
use crate::digest::OutputDigest;
use crate::output::{BUFFER_LEN, Output, TAIL_LEN, WHOLE_LEN};
use crate::process::Watched;
use crate::spawn::{Request, Spawned};
use crate::worker::{Shared, Stop};

pub const IDLE_PATIENCE: Duration = Duration::from_millis(5);

pub struct Launcher<'a> {
    shared: &'a Shared<'a>,
    scratch: TempDir,
    buffer: Vec<u8>,
}

pub struct Launch<'a, 'b> {
    pub test: &'a Test,
    /// The test's own, that of a batch that it leads, or that of its whole binary.
    pub command: &'a Command,
    pub keeps_all_output: bool,
    pub ticket: Option<Ticket>,
    pub watch: Option<Watch<'a, 'b>>,
}

pub struct Watch<'a, 'b> {
    pub filter: &'a Filter,
    pub keeper: &'a Keeper,
    pub footprint: &'a mut Footprint<'b>,
    pub server: ArenaServer,
}

pub struct Ended {
    pub outcome: Outcome,
    pub time: Duration,
    /// Of standard output.
    pub digest: Digest,
    pub output: Vec<u8>,
    pub was_watched: bool,
    /// A fixture's set-up left a process running.
    pub has_survivors: bool,
}

impl<'a, 'b> Launch<'a, 'b> {
    pub fn plain(test: &'a Test) -> Self {
        let keeps_all_output = test.entry.rules.reads_output();
        Self { test, command: &test.command, keeps_all_output, ticket: None, watch: None }
    }
}

impl Ended {
    /// For a test that could not start, with the status that a shell would give.
    pub fn unstarted(why: String) -> Self {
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

impl<'a> Launcher<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Result<Self, RecorderError> {
        Ok(Self { shared, scratch: new_scratch()?, buffer: vec![0; BUFFER_LEN] })
    }

    /// An empty folder for the next launch, so that no test can depend on what another left there.
    pub fn fresh_scratch(&mut self) -> Result<&Path, RecorderError> {
        if !fs::read_dir(&self.scratch).is_ok_and(|mut entries| entries.next().is_none()) {
            self.scratch = new_scratch()?;
        }
        Ok(self.scratch.path())
    }

    /// `tick` is called while the test runs, and says how long it may wait for the next call.
    pub fn launch(&mut self, launch: Launch, mut tick: impl FnMut() -> Duration) -> Result<Ended, Stop> {
        let Launch { test, command, keeps_all_output, ticket, mut watch } = launch;
        let (shared, entry) = (self.shared, &*test.entry);
        let scratch = (!shared.related.contains(&entry.id)).then(|| self.scratch.path());
        let (filter, limits) = (watch.as_ref().map(|watch| watch.filter), shared.options.limits);
        let request = Request { command, entry, scratch, ticket, filter, limits };
        if let Some((input, Watch { footprint, .. })) = command.input.as_ref().zip(watch.as_mut()) {
            footprint.note_own(&entry.locate(input), Access::Read { instruction: None });
        }
        let started = Instant::now();
        let Spawned { group, pipes, listener, programs } =
            shared.spawner.spawn(&request).map_err(|cause| match cause.kind() {
                io::ErrorKind::ArgumentListTooLong => RecorderError::TooLong { start: format!("{:.60}", test.name) },
                _ => RecorderError::Resources(cause),
            })?;

        let mut watched = listener.zip(watch).map(|(listener, Watch { filter, keeper, footprint, server })| {
            let listener = Listener::new(listener, filter, keeper);
            // These were used before there was anyone to listen.
            let places = entry.directory.iter().chain(&entry.required_files);
            places.for_each(|path| footprint.note_own(path, Access::Presence));
            programs.iter().for_each(|program| footprint.note_own(&entry.locate(program), Access::Execute));
            Watched { listener, footprint, server }
        });
        let tail_len = if keeps_all_output { WHOLE_LEN } else { TAIL_LEN };
        let mut output = Output::new(pipes, tail_len, OutputDigest::new(shared.root(), test.has_framework()));
        output.room = limits.map_or(u64::MAX, |limits| limits.output.saturating_add(1));
        let deadline = (started, shared.options.timeout_for(test));
        let tick = || Some(tick()).filter(|_| !shared.schedule.should_stop());
        let ended = group.watch(&mut output, &mut self.buffer, watched.as_mut(), deadline, tick);
        // The signal that stops the recorder may have ended the test too, and that is no result.
        let ended = ended.map_err(RecorderError::Resources)?.filter(|_| !shared.schedule.should_stop());
        let (outcome, time, has_survivors) = ended.ok_or(Stop::Abandoned)?;
        let (digest, output) = output.finish();
        Ok(Ended { outcome, time, digest, output, was_watched: watched.is_some(), has_survivors })
    }
}

fn new_scratch() -> Result<TempDir, RecorderError> {
    let made = env::temp_dir().canonicalize().and_then(|parent| TempDir::with_prefix_in("spectrace-", parent));
    made.map_err(|cause| RecorderError::NoScratch { parent: env::temp_dir(), cause })
}
