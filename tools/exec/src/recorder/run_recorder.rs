//! Makes a run of one attempt at a test.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use spectrace_collector::{Collector, FrameCompressor, FrameSink, LoadedImage};
use spectrace_model::Result;
use spectrace_model::inputs::{FileAspect, FileInput, FileSet, Inputs, SharedInputs, Unwatched};
use spectrace_model::run::{Digest, Doubt, Run};

use crate::inputs::watch::{SeccompFilter, SeccompSupervisor, Watcher};
use crate::inputs::{
    FileInspector, InputScope, InputTracker, ObservedInputs, RecordedImage, set_of_bodies, shared_environment,
};
use crate::recorder::fork::{ForkServers, ServerOptions};
use crate::recorder::images::{ImageCache, ProbeData};
use crate::recorder::job::{IDLE_TIMEOUT, Job, JobContext, JobResult, JobRunner, Watch};
use crate::recorder::message::Content;
use crate::recorder::{RecorderError, RunOptions, spawn};
use crate::runners::{Doctest, DoctestStage, EntryId, Test, doctest_image_name};

/// A ring holds a few milliseconds of events, and its producer waits once it is full.
const RING_TIMEOUT: Duration = Duration::from_millis(1);
/// How often the data of threads and processes that have ended is collected.
pub const RETIRE_INTERVAL: Duration = Duration::from_millis(50);

/// Turns attempts at tests into runs. All workers share one.
pub struct RunRecorder<'a> {
    pub job_context: JobContext<'a>,
    inspector: FileInspector<'a>,
    images: ImageCache,
    /// The digest of the shared environment. It is taken when the first test starts, since a runner may build declared
    /// inputs.
    environment: OnceLock<Digest>,
    watcher: Result<Arc<Watcher>, Unwatched>,
    announced_sets: Mutex<HashSet<Digest>>,
    /// What the compiler read for each doctest that has yet to run.
    compiled: Mutex<HashMap<EntryId, ObservedInputs>>,
}

impl<'a> RunRecorder<'a> {
    pub fn new(scope: &'a InputScope, options: &'a RunOptions) -> Result<Self> {
        spawn::check_limits()?;
        let watcher = match SeccompFilter::new() {
            _ if !options.watches_files => Err(Unwatched::Off),
            Some(filter) => Ok(Arc::new(Watcher {
                filter,
                supervisor: SeccompSupervisor::start().map_err(RecorderError::Resources)?,
            })),
            None => Err(Unwatched::Refused),
        };
        let (inspector, images) = (FileInspector::new(scope), ImageCache::new(scope.root().into()));
        let (environment, announced_sets, compiled) = Default::default();
        Ok(Self {
            job_context: JobContext::new(options, scope)?,
            inspector,
            images,
            environment,
            watcher,
            announced_sets,
            compiled,
        })
    }

    pub fn watches_files(&self) -> bool {
        self.watcher.is_ok()
    }

    /// Runs the job, with the watcher unless there is a reason not to. It is forked if one of `servers` can do that, and
    /// else executed. All that the run names has been given to `send` when this returns.
    pub fn attempt<'h>(
        &self,
        job: Job<'_, 'h>,
        why_unwatched: Option<Unwatched>,
        (job_runner, compressor, mut servers): (&mut JobRunner, &mut FrameCompressor, Option<&mut ForkServers<'h>>),
        send: &impl Fn(Content),
    ) -> Result<(JobResult, Run)> {
        let test = job.test;
        self.environment_digest(send);
        // Past the limit the rings are still drained, so that the test runs on as it would.
        let room = Cell::new(Some(self.job_context.options.trace_limit));
        let mut sink = |digest, frame: Vec<u8>| {
            room.set(room.get().and_then(|room| room.checked_sub(frame.len() as u64)));
            if room.get().is_some() {
                send(Content::Frame(digest, frame));
            }
        };
        let scratch = job_runner.fresh_scratch()?.to_owned();
        let mut tracker = InputTracker::new(&self.inspector, &scratch, test);
        let mut last_retired = Instant::now();
        let mut tick = |collector: &mut Collector| {
            if last_retired.elapsed() >= RETIRE_INTERVAL {
                // A long test's models are stored while it runs.
                for file in collector.new_images() {
                    self.images.read_ahead(file, &mut |loaded| send(Content::Image(loaded.into())));
                }
                collector.retire_finished(compressor, &mut sink);
                last_retired = Instant::now();
            }
            drain(collector, compressor, &mut sink)
        };

        let (context, watcher) = (&self.job_context, self.watcher.as_ref().ok().filter(|_| why_unwatched.is_none()));
        let new_tracker = &|| InputTracker::of_start_up(&self.inspector, &scratch);
        let options = ServerOptions { context, spawn: job.spawn_options(context, &scratch), watcher, new_tracker };
        let mut server = servers.as_mut().and_then(|servers| servers.take(&options));
        let forked = server.as_mut().and_then(|it| it.run((job_runner, job), &options, &mut tracker, &mut tick));
        let (result, snapshot) = match forked.zip(server.as_mut()) {
            Some((result, server)) => (result?, server.collector.snapshot(compressor, &mut sink)),
            None => {
                if let Some(servers) = &mut servers {
                    server.take().into_iter().for_each(|server| servers.give_back(server));
                    servers.free_launcher();
                }
                let mut collector = Collector::new().map_err(RecorderError::Resources)?;
                let watch = watcher.map(|watcher| Watch { watcher, tracker: &mut tracker, server: collector.server() });
                let result =
                    job_runner.run(context, job, (Some(collector.handle()), watch), || tick(&mut collector))?;
                (result, collector.finish(compressor, &mut sink))
            }
        };
        servers.zip(server).into_iter().for_each(|(servers, server)| servers.give_back(server));

        let recorded: Vec<RecordedImage> = snapshot.images.iter().map(recorded_image).collect();
        let ProbeData { mut images, mut sequences, mut doubt } =
            self.images.resolve(snapshot, |loaded| send(Content::Image(loaded.into())))?;
        if let Some(doctest) = &test.entry.doctest {
            let binary = doctest.binary.canonicalize().unwrap_or_default();
            let own = images.iter_mut().filter(|image| self.job_context.scope.root().join(&image.path) == binary);
            own.for_each(|image| image.path = doctest_image_name(&test.name));
            // It may use only macros, types and constants, and those are compared by their source.
            doubt.take_if(|doubt| *doubt == Doubt::NoProbes);
        }
        if result.has_survivors {
            tracker.lose_track(Unwatched::Outlived);
        } else if !result.was_watched {
            tracker.lose_track(self.watcher.as_ref().err().cloned().or(why_unwatched).unwrap_or(Unwatched::Refused));
        }
        // A filter that matched nothing would match a new case of that name.
        if test.split_from().is_none()
            && test.case.as_ref().is_some_and(|case| !case.framework.has_summary(&result.output))
        {
            tracker.depend_on_lists();
        }
        let mut observed = tracker.finish(&recorded);
        if let Some(compiled) = self.compiled.lock().unwrap_or_else(PoisonError::into_inner).remove(&test.entry.id) {
            observed.sets.extend(compiled.sets);
            observed.unwatched = observed.unwatched.or(compiled.unwatched);
        }
        let mut doubt = match doubt {
            None | Some(Doubt::NoProbes) => observed.lost_image.clone().map(Doubt::NeverCheckedIn).or(doubt),
            _ => doubt,
        };
        if room.get().is_none() {
            sequences.clear();
            doubt.get_or_insert(Doubt::TraceLimit);
        }
        let run = Run { images, sequences, doubt, ..self.run_with(test, &result, observed, send) };
        Ok((result, run))
    }

    /// Runs a doctest's compiler, whose macros and linker may read any file of the project. The run is whole if the
    /// doctest is only compiled, or if rustdoc runs them all merged. Otherwise what it read is kept for the doctest's own
    /// run.
    pub fn compile(
        &self,
        (job, doctest): (Job, &Doctest),
        why_unwatched: Option<Unwatched>,
        job_runner: &mut JobRunner,
        send: &impl Fn(Content),
    ) -> Result<(JobResult, Run)> {
        let scratch = job_runner.fresh_scratch()?.to_owned();
        let mut tracker = InputTracker::new(&self.inspector, &scratch, job.test);
        let server = Collector::new().map_err(RecorderError::Resources)?.server();
        let watcher = self.watcher.as_ref().ok().filter(|_| why_unwatched.is_none());
        let watch = watcher.map(|watcher| Watch { watcher, tracker: &mut tracker, server });
        let result = job_runner.run(&self.job_context, job, (None, watch), || IDLE_TIMEOUT)?;
        if result.has_survivors && doctest.stage == DoctestStage::Merged {
            tracker.lose_track(Unwatched::Outlived);
        } else if !result.was_watched {
            tracker.lose_track(self.watcher.as_ref().err().cloned().or(why_unwatched).unwrap_or(Unwatched::Refused));
        }
        let ObservedInputs { sets, unwatched, .. } = tracker.finish(&[]);
        if doctest.stage == DoctestStage::Merged {
            let run = self.run_with(job.test, &result, ObservedInputs { sets, unwatched, lost_image: None }, send);
            return Ok((result, run));
        }
        // All else is the toolchain's, or temporary.
        let is_own = |file: &FileInput| !file.path.starts_with(b"/") && file.aspect <= FileAspect::Presence;
        let files = FileSet(sets.into_iter().flat_map(|set| set.0).filter(is_own).collect());
        let observed = ObservedInputs { sets: vec![files], unwatched, lost_image: None };
        let run = match doctest.stage {
            DoctestStage::Check => self.run_with(job.test, &result, observed, send),
            _ => {
                self.compiled.lock().unwrap_or_else(PoisonError::into_inner).insert(job.test.entry.id, observed);
                self.bare_run(job.test, &result, Some(Doubt::Unrecordable), send)
            }
        };
        Ok((result, run))
    }

    fn run_with(&self, test: &Test, result: &JobResult, observed: ObservedInputs, send: &impl Fn(Content)) -> Run {
        let mut run = self.bare_run(test, result, None, send);
        let bodies = test.entry.doctest.as_ref().map(|doctest| set_of_bodies(&doctest.bodies));
        run.inputs.files.splice(..0, observed.sets.iter().chain(&bodies).map(|set| self.announce(set, send)));
        run.inputs.unwatched = observed.unwatched;
        run
    }

    /// Makes a run with a result and a definition, and no more.
    pub fn bare_run(&self, test: &Test, result: &JobResult, doubt: Option<Doubt>, send: &impl Fn(Content)) -> Run {
        let (definition, parts) = self.job_context.scope.definition(test);
        let files = Vec::from_iter((!parts.0.is_empty()).then(|| self.announce(&parts, send)));
        let inputs = Inputs { definition, environment: self.environment_digest(send), files, unwatched: None };
        let (outcome, output, micros) = (result.outcome, result.digest, result.time.as_micros() as u64);
        let verdict = test.judge(outcome, &result.output);
        Run { outcome, verdict, output, micros, images: Vec::new(), sequences: Vec::new(), inputs, doubt }
    }

    fn environment_digest(&self, send: &impl Fn(Content)) -> Digest {
        *self.environment.get_or_init(|| {
            let content = shared_environment(self.job_context.scope).encode();
            let digest = Digest::of(&content);
            send(Content::Inputs(digest, content));
            digest
        })
    }

    /// Sends a set to the store unless it has been sent, and gives its digest.
    fn announce(&self, set: &FileSet, send: &impl Fn(Content)) -> Digest {
        let content = set.encode();
        let digest = Digest::of(&content);
        // The lock is held while sending, so that no other worker's run can overtake the set.
        let mut announced = self.announced_sets.lock().unwrap_or_else(PoisonError::into_inner);
        if announced.insert(digest) {
            send(Content::Inputs(digest, content));
        }
        digest
    }
}

fn recorded_image(image: &LoadedImage) -> RecordedImage {
    RecordedImage {
        path: image.path.clone(),
        stamp: image.stamp,
        starts: image.registrations.iter().map(|check_in| check_in.loads as usize).sum(),
        processes: image.registrations.iter().map(|check_in| check_in.pid).collect(),
    }
}

/// Drains the rings, and says how long they may wait for the next call.
pub fn drain(collector: &mut Collector, compressor: &mut FrameCompressor, sink: FrameSink) -> Duration {
    match collector.drain(compressor, sink) {
        true => Duration::ZERO,
        false if collector.has_rings() => RING_TIMEOUT,
        false => IDLE_TIMEOUT,
    }
}
