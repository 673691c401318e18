//! Records one command that keeps the user's terminal, streams and environment.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use spectrace_collector::{Collector, FrameCompressor, FrameSink};
use spectrace_model::Result;
use spectrace_model::inputs::{Inputs, SharedEnvironment, SharedInputs, Unwatched};
use spectrace_model::run::{Digest, Outcome, Run, Verdict};
use spectrace_store::{ContentWriter, StoreError};
use spectrace_toolchain::image::ImageFile;

use crate::interrupt;
use crate::process::{KillScope, Process};
use crate::recorder::images::{ImageCache, ProbeData};
use crate::recorder::run_recorder::{RETIRE_INTERVAL, drain};
use crate::recorder::{RecorderError, spawn};

/// Ctrl-C reaches the command too, which gets this long to end with a status of its own.
const INTERRUPT_WAIT: Duration = Duration::from_millis(250);

/// Records a command while it runs, and can give its run at any time.
pub struct Foreground<'a> {
    process: Process<'static>,
    started: Instant,
    ended: Option<(Outcome, Duration)>,
    collector: Collector,
    last_retired: Instant,
    compressor: FrameCompressor,
    images: ImageCache,
    writer: ContentWriter<'a>,
}

impl<'a> Foreground<'a> {
    /// Starts the command. `writer` takes the models and the trace. Which runs to keep is left to the caller.
    pub fn start(mut command: Command, root: PathBuf, writer: ContentWriter<'a>) -> Result<Self> {
        spawn::check_limits()?;
        let collector = Collector::new().map_err(RecorderError::Resources)?;
        let limit = Rlimit { current: Some(collector.handle().to_limit()), ..getrlimit(Resource::Locks) };
        // SAFETY: the closure makes one system call.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Locks, limit)?)) };
        let program = command.get_program().to_string_lossy().into_owned();
        let process = Process::spawn(&mut command, KillScope::Descendants)
            .map_err(|cause| RecorderError::CannotStart { program, cause })?;
        let (started, compressor, images) = (Instant::now(), FrameCompressor::default(), ImageCache::new(root));
        Ok(Self { process, started, ended: None, collector, last_retired: started, compressor, images, writer })
    }

    /// Records for `interval`, and says whether there is more to record. There is not once the command has ended or
    /// has run for `limit` in all, or an [`interrupt`] has come.
    pub fn run_for(&mut self, interval: Duration, limit: Duration) -> Result<bool> {
        let began = Instant::now();
        while self.ended.is_none() && !interrupt::was_caught() && self.started.elapsed() < limit {
            self.step()?;
            if began.elapsed() >= interval {
                return Ok(true);
            }
        }
        let interrupted = Instant::now();
        while self.ended.is_none() && interrupt::was_caught() && interrupted.elapsed() < INTERRUPT_WAIT {
            self.step()?;
        }
        Ok(false)
    }

    /// Ends all the command's processes, unless it has ended by itself. They may still run code as they go.
    pub fn stop(&mut self) -> Result<()> {
        if self.ended.is_none() {
            self.ended = Some((Outcome::TimedOut, self.started.elapsed()));
            while self.process.stop() {
                self.step()?;
            }
        }
        Ok(())
    }

    /// Gives the run so far. All that it names is in the store when this returns.
    pub fn snapshot(&mut self) -> Result<Run> {
        let snapshot = self.storing_frames(Collector::snapshot)?;
        let mut loaded = Vec::new();
        let ProbeData { images, sequences, doubt } = self.images.resolve(snapshot, |image| loaded.push(image))?;
        self.store_images(&loaded)?;
        let environment = SharedEnvironment::default().encode();
        let inputs =
            Inputs { environment: Digest::of(&environment), unwatched: Some(Unwatched::Off), ..Inputs::default() };
        self.writer.add_inputs(inputs.environment, environment)?;
        self.writer.commit()?;

        let (outcome, time) = self.ended.unwrap_or((Outcome::TimedOut, self.started.elapsed()));
        let verdict = if outcome == Outcome::Exit(0) { Verdict::Passed } else { Verdict::Failed };
        let (output, micros) = (Digest::of(b""), time.as_micros() as u64);
        Ok(Run { outcome, verdict, output, micros, images, sequences, inputs, doubt })
    }

    fn step(&mut self) -> Result<()> {
        if self.last_retired.elapsed() >= RETIRE_INTERVAL {
            // A binary may be built again during a long run. A fault in one shows again in the next snapshot.
            let mut loaded = Vec::new();
            for file in self.collector.new_images() {
                let _ = self.images.digest(file, &mut |image| loaded.push(image));
            }
            self.store_images(&loaded)?;
            self.storing_frames(Collector::retire_finished)?;
            self.last_retired = Instant::now();
        }
        let wait = self.storing_frames(drain)?;
        self.process.poll([None; 3], wait).map_err(RecorderError::Resources)?;
        if self.process.has_exited() {
            self.ended.get_or_insert((self.process.reap().map_err(RecorderError::Resources)?, self.started.elapsed()));
        }
        Ok(())
    }

    fn store_images(&mut self, images: &[ImageFile]) -> Result<(), StoreError> {
        images.iter().try_for_each(|loaded| self.writer.add_image(&loaded.image, &loaded.payloads))
    }

    fn storing_frames<T>(
        &mut self,
        work: impl FnOnce(&mut Collector, &mut FrameCompressor, FrameSink) -> T,
    ) -> Result<T> {
        let mut failure = None;
        let result = work(&mut self.collector, &mut self.compressor, &mut |digest, frame| {
            if failure.is_none() {
                failure = self.writer.add_frame(digest, frame).err();
            }
        });
        failure.map_or(Ok(result), |error| Err(error.into()))
    }
}
