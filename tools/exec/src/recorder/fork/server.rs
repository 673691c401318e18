//! Starts one fork server, and runs tests from it.

use std::ffi::{CString, OsStr};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spectrace_abi::fork::ARGUMENT_ROOM;
use spectrace_collector::{Checkpoint, Collector};
use spectrace_launcher::SpawnRequest;
use spectrace_model::Result;

use super::connection::{ServerConnection, socket_pair};
use super::stamps::{PathStamp, PathStamps};
use super::trial::{self, Refusal};
use crate::inputs::watch::{SeccompListener, Watcher};
use crate::inputs::{InputTracker, StartUpInputs};
use crate::process::RemoteParent;
use crate::recorder::follow::Watched;
use crate::recorder::job::{Job, JobContext, JobResult, JobRunner};
use crate::recorder::spawn::{self, OutputPipes, SpawnOptions, Spawned};

/// Says what a server for a test would be like.
pub struct ServerOptions<'a, 'b, 'h> {
    pub context: &'a JobContext<'a>,
    pub spawn: SpawnOptions<'a, 'h>,
    pub watcher: Option<&'a Arc<Watcher>>,
    /// Makes a tracker for the server's start-up.
    pub new_tracker: &'a dyn Fn() -> InputTracker<'b>,
}

/// Holds all that the tests of one server have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ServerKind {
    /// It has no environment, and no argument but the first.
    request: SpawnRequest,
    environment_digest: u128,
    /// The C library keeps this number from the start.
    argument_count: usize,
    program: (PathBuf, PathStamp),
    is_watched: bool,
}

impl ServerKind {
    /// Gives `None` for a test that cannot be forked, such as a line that needs a shell.
    pub fn of(ServerOptions { context, spawn, watcher, .. }: &ServerOptions) -> Option<Self> {
        let words = spawn.command.words.as_ref().filter(|_| context.options.forks && spawn.entry.doctest.is_none())?;
        let fits = words.iter().skip(1).map(|word| word.len() + 1).sum::<usize>() <= ARGUMENT_ROOM;
        (fits && watcher.is_none_or(|watcher| watcher.filter.passes_reads())).then_some(())?;
        let mut request = SpawnRequest { line: CString::default(), ..spawn.request_without_environment().ok()? };
        request.arguments.truncate(1);
        let mut candidates = request.candidates.iter().map(|it| spawn.entry.locate(OsStr::from_bytes(it.as_bytes())));
        let program = candidates.find_map(|path| PathStamp::of(&path, true).map(|stamp| (path, stamp)))?;
        let environment_digest = context.spawner.environment_digest(spawn);
        Some(Self { request, environment_digest, argument_count: words.len(), program, is_watched: watcher.is_some() })
    }

    /// Gives the request that starts a server, which has placeholders for its arguments.
    fn server_request(&self, environment: Vec<CString>) -> SpawnRequest {
        let placeholder = |position| CString::new(" ".repeat(if position == 1 { ARGUMENT_ROOM } else { 0 }));
        let mut request = SpawnRequest { environment, ..self.request.clone() };
        request.arguments.extend((1..self.argument_count).flat_map(placeholder));
        request
    }
}

/// Owns a program that has run its constructors, with all that was recorded of them.
pub struct ForkServer<'h> {
    pub kind: ServerKind,
    pub has_launcher: bool,
    /// How many tests it has run.
    pub forked: u32,
    /// Every test records here in turn.
    pub collector: Collector,
    checkpoint: Checkpoint,
    connection: ServerConnection<'h>,
    /// Its tests inherit its filter.
    watched: Option<(SeccompListener, StartUpInputs)>,
    stamps: PathStamps,
}

impl<'h> ForkServer<'h> {
    pub fn start(kind: ServerKind, options: &ServerOptions<'_, '_, 'h>) -> Result<Self, Refusal> {
        let environment = options.context.spawner.environment(&options.spawn).map_err(|_| Refusal::ForGood)?;
        let request = kind.server_request(environment);
        let stamps = trial::run(options.context, &options.spawn, (&kind.program.0, &request))?;
        Self::start_after_trial(kind, request, stamps, options).ok_or(Refusal::ForNow)
    }

    fn start_after_trial(
        kind: ServerKind,
        mut request: SpawnRequest,
        stamps: PathStamps,
        ServerOptions { context, spawn, watcher, new_tracker }: &ServerOptions<'_, '_, 'h>,
    ) -> Option<Self> {
        let (collector, (near, far)) = (Collector::new().ok()?, socket_pair().ok()?);
        collector.ask_for_fork_server();
        request.filter = watcher.map(|watcher| watcher.filter.words()).unwrap_or_default();
        let Spawned { process, listener, programs, .. } =
            spawn::start(request, spawn, Some(collector.handle()), far.as_fd()).ok()?;
        let connection = ServerConnection::new(process, near);
        let watched = match watcher {
            None => connection.wait_until_ready(context, None, || None).map(|()| None)?,
            Some(watcher) => {
                let (listener, mut tracker) = (SeccompListener::new(listener?, watcher), new_tracker());
                tracker.note_start(spawn.entry, &programs);
                let mut watched = Watched { listener: &listener, tracker: &mut tracker, server: collector.server() };
                connection.wait_until_ready(context, Some(listener.as_fd()), || {
                    watched.answer();
                    Some(())
                })?;
                Some((listener, tracker.into_start_up()))
            }
        };
        let (checkpoint, has_launcher) = (collector.checkpoint().ok()?, spawn.host.is_some());
        Some(Self { kind, has_launcher, forked: 0, collector, checkpoint, connection, watched, stamps })
    }

    /// Says whether a start-up would still read what this one did.
    pub fn is_current(&self) -> bool {
        self.stamps.are_current()
    }

    pub fn has_ended(&self) -> bool {
        !self.connection.is_childless()
    }

    /// Runs a job to its end, or gives `None` if it could not start. `tick` is as for [`JobRunner::run`].
    pub fn run(
        &mut self,
        (job_runner, job): (&mut JobRunner, Job),
        ServerOptions { context, spawn, .. }: &ServerOptions,
        tracker: &mut InputTracker,
        mut tick: impl FnMut(&mut Collector) -> Duration,
    ) -> Option<Result<JobResult>> {
        if self.watched.is_some() {
            job.note_input(tracker);
        }
        let file = spawn.open_input().map_or(Some(None), |file| file.map(Some))?;
        let arguments =
            Vec::from_iter(spawn.command.words.iter().flatten().skip(1).flat_map(|it| it.bytes().chain([0])));
        let pipes = OutputPipes::new(spawn).ok()?;
        let ([output, errors], input) = (pipes.writers(), context.spawner.input(spawn, file.as_ref()));
        self.collector.rewind(&self.checkpoint).ok()?;

        let started = Instant::now();
        let process = self.connection.fork(&arguments, [input, output, errors])?;
        self.forked += 1;
        let watched = self.watched.as_ref().map(|(listener, start_up)| {
            tracker.inherit(start_up.clone(), process.id());
            Watched { listener, tracker, server: self.collector.server() }
        });
        let tick = || tick(&mut self.collector);
        Some(job_runner.follow(context, job, (process, pipes.into_readers(), started), watched, tick))
    }
}
