//! Makes a run of one attempt at a test.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use spectrace_collector::{Collector, FrameCompressor, FrameSink, LoadedImage};
use spectrace_model::Result;
use spectrace_model::inputs::{FileAspect, FileInput, FileSet, Inputs, SharedInputs, Unwatched};
use spectrace_model::run::{Digest, Doubt, Run};

use crate::inputs::watch::{SeccompFilter, SeccompSupervisor};
use crate::inputs::{
    FileInspector, InputScope, InputTracker, ObservedInputs, RecordedImage, set_of_bodies, shared_environment,
};
use crate::recorder::images::{ImageCache, ProbeData};
use crate::recorder::job::{IDLE_TIMEOUT, Job, JobContext, JobResult, JobRunner, Watch};
use crate::recorder::message::Content;
use crate::recorder::{RecorderError, RunOptions, spawn};
use crate::runners::{Doctest, DoctestStage, EntryId, Test, image_name};

/// A ring holds a few milliseconds of events, and its producer waits once it is full.
const RING_TIMEOUT: Duration = Duration::from_millis(1);
pub const RETIRE_INTERVAL: Duration = Duration::from_millis(50);

/// Turns attempts at tests into runs. All workers share one.
pub struct Recorder<'a> {
    pub context: JobContext<'a>,
    inspector: FileInspector<'a>,
    images: ImageCache,
    /// They are taken when the first test starts, since a runner may build some of them.
    surroundings: OnceLock<Digest>,
    watcher: Result<(SeccompFilter, SeccompSupervisor), Unwatched>,
    announced_sets: Mutex<HashSet<Digest>>,
    /// What the compiler read for each doctest that has yet to run.
    compiled: Mutex<HashMap<EntryId, ObservedInputs>>,
}

impl<'a> Recorder<'a> {
    pub fn new(scope: &'a InputScope, options: &'a RunOptions) -> Result<Self> {
        spawn::check_limits()?;
        let watcher = match SeccompFilter::new() {
            _ if !options.watches_files => Err(Unwatched::Off),
            Some(filter) => Ok((filter, SeccompSupervisor::start().map_err(RecorderError::Resources)?)),
            None => Err(Unwatched::Refused),
        };
        let (inspector, images) = (FileInspector::new(scope), ImageCache::new(scope.root().into()));
        let (surroundings, announced_sets, compiled) = Default::default();
        Ok(Self {
            context: JobContext::new(options, scope)?,
            inspector,
            images,
            surroundings,
            watcher,
            announced_sets,
            compiled,
        })
    }

    pub fn watches_files(&self) -> bool {
        self.watcher.is_ok()
    }

    /// Runs the job, with the watcher unless there is a reason not to. All that the run names has been given to `send`
    /// when this returns.
    pub fn attempt(
        &self,
        job: Job,
        why_unwatched: Option<Unwatched>,
        (job_runner, compressor): (&mut JobRunner, &mut FrameCompressor),
        send: &impl Fn(Content),
    ) -> Result<(JobResult, Run)> {
        let test = job.test;
        self.surroundings(send);
        // Past the limit the rings are still drained, so that the test runs on as it would.
        let room = Cell::new(Some(self.context.options.trace_limit));
        let mut sink = |digest, frame: Vec<u8>| {
            room.set(room.get().and_then(|room| room.checked_sub(frame.len() as u64)));
            if room.get().is_some() {
                send(Content::Frame(digest, frame));
            }
        };
        let mut collector = Collector::new().map_err(RecorderError::Resources)?;
        let scratch = job_runner.fresh_scratch()?.to_owned();
        let mut tracker = InputTracker::new(&self.inspector, &scratch, test);
        let watcher = self.watcher.as_ref().ok().filter(|_| why_unwatched.is_none());
        let watch = watcher.map(|(filter, supervisor)| Watch {
            filter,
            supervisor,
            tracker: &mut tracker,
            server: collector.server(),
        });

        let mut last_retired = Instant::now();
        let ended = job_runner.run(&self.context, job, (Some(collector.handle()), watch), || {
            if last_retired.elapsed() >= RETIRE_INTERVAL {
                // A long test's models are stored while it runs.
                for file in collector.new_images() {
                    self.images.read_ahead(file, &mut |loaded| send(Content::Image(loaded.into())));
                }
                collector.retire_finished(compressor, &mut sink);
                last_retired = Instant::now();
            }
            drain(&mut collector, compressor, &mut sink)
        })?;

        let snapshot = collector.finish(compressor, &mut sink);
        let recorded: Vec<RecordedImage> = snapshot.images.iter().map(recorded_image).collect();
        let ProbeData { mut images, mut sequences, mut doubt } =
            self.images.resolve(snapshot, |loaded| send(Content::Image(loaded.into())))?;
        if let Some(doctest) = &test.entry.doctest {
            let binary = doctest.binary.canonicalize().unwrap_or_default();
            let own = images.iter_mut().filter(|image| self.context.scope.root().join(&image.path) == binary);
            own.for_each(|image| image.path = image_name(&test.name));
            // It may use only macros, types and constants, and those are compared by their source.
            doubt.take_if(|doubt| *doubt == Doubt::NoProbes);
        }
        if ended.has_survivors {
            tracker.lose_track(Unwatched::Outlived);
        } else if !ended.was_watched {
            tracker.lose_track(self.watcher.as_ref().err().cloned().or(why_unwatched).unwrap_or(Unwatched::Refused));
        }
        // A filter that matched nothing would match a new case of that name.
        if test.split_from().is_none()
            && test.case.as_ref().is_some_and(|case| !case.framework.has_summary(&ended.output))
        {
            tracker.depend_on_lists();
        }
        let mut findings = tracker.finish(&recorded);
        if let Some(compiled) = self.compiled.lock().unwrap_or_else(PoisonError::into_inner).remove(&test.entry.id) {
            findings.sets.extend(compiled.sets);
            findings.unwatched = findings.unwatched.or(compiled.unwatched);
        }
        let mut doubt = match doubt {
            None | Some(Doubt::NoProbes) => findings.lost_image.clone().map(Doubt::NeverCheckedIn).or(doubt),
            _ => doubt,
        };
        if room.get().is_none() {
            sequences.clear();
            doubt.get_or_insert(Doubt::TraceLimit);
        }
        let run = Run { images, sequences, doubt, ..self.run_with(test, &ended, findings, send) };
        Ok((ended, run))
    }

    /// Runs a doctest's compiler, whose macros and linker may read any file of the project. The run is whole if the
    /// doctest is only compiled. Otherwise what it read is kept for the doctest's own run.
    pub fn compile(
        &self,
        (job, doctest): (Job, &Doctest),
        job_runner: &mut JobRunner,
        send: &impl Fn(Content),
    ) -> Result<(JobResult, Run)> {
        let scratch = job_runner.fresh_scratch()?.to_owned();
        let mut tracker = InputTracker::new(&self.inspector, &scratch, job.test);
        let server = Collector::new().map_err(RecorderError::Resources)?.server();
        let watcher = self.watcher.as_ref().ok();
        let watch = watcher.map(|(filter, supervisor)| Watch { filter, supervisor, tracker: &mut tracker, server });
        let ended = job_runner.run(&self.context, job, (None, watch), || IDLE_TIMEOUT)?;
        if !ended.was_watched {
            tracker.lose_track(self.watcher.as_ref().err().cloned().unwrap_or(Unwatched::Refused));
        }
        let ObservedInputs { sets, unwatched, .. } = tracker.finish(&[]);
        // All else is the toolchain's, or temporary.
        let is_own = |file: &FileInput| !file.path.starts_with(b"/") && file.aspect <= FileAspect::Presence;
        let files = FileSet(sets.into_iter().flat_map(|set| set.0).filter(is_own).collect());
        let findings = ObservedInputs { sets: vec![files], unwatched, lost_image: None };
        let run = match doctest.stage {
            DoctestStage::Check => self.run_with(job.test, &ended, findings, send),
            _ => {
                self.compiled.lock().unwrap_or_else(PoisonError::into_inner).insert(job.test.entry.id, findings);
                self.bare_run(job.test, &ended, Some(Doubt::Unrecordable), send)
            }
        };
        Ok((ended, run))
    }

    fn run_with(&self, test: &Test, ended: &JobResult, findings: ObservedInputs, send: &impl Fn(Content)) -> Run {
        let mut run = self.bare_run(test, ended, None, send);
        let bodies = test.entry.doctest.as_ref().map(|doctest| set_of_bodies(&doctest.bodies));
        run.inputs.files.splice(..0, findings.sets.iter().chain(&bodies).map(|set| self.announce(set, send)));
        run.inputs.unwatched = findings.unwatched;
        run
    }

    /// A run with a result and a definition, and no more.
    pub fn bare_run(&self, test: &Test, ended: &JobResult, doubt: Option<Doubt>, send: &impl Fn(Content)) -> Run {
        let (definition, parts) = self.context.scope.definition(test);
        let files = Vec::from_iter((!parts.0.is_empty()).then(|| self.announce(&parts, send)));
        let inputs = Inputs { definition, surroundings: self.surroundings(send), files, unwatched: None };
        let (outcome, output, micros) = (ended.outcome, ended.digest, ended.time.as_micros() as u64);
        let verdict = test.judge(outcome, &ended.output);
        Run { outcome, verdict, output, micros, images: Vec::new(), sequences: Vec::new(), inputs, doubt }
    }

    fn surroundings(&self, send: &impl Fn(Content)) -> Digest {
        *self.surroundings.get_or_init(|| {
            let content = shared_environment(self.context.scope).encode();
            let digest = Digest::of(&content);
            send(Content::Inputs(digest, content));
            digest
        })
    }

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
        starts: image.check_ins.iter().map(|check_in| check_in.loads as usize).sum(),
        processes: image.check_ins.iter().map(|check_in| check_in.pid).collect(),
    }
}

/// Says how long the rings may wait for the next call.
pub fn drain(collector: &mut Collector, compressor: &mut FrameCompressor, sink: FrameSink) -> Duration {
    match collector.drain(compressor, sink) {
        true => Duration::ZERO,
        false if collector.has_rings() => RING_TIMEOUT,
        false => IDLE_TIMEOUT,
    }
}
