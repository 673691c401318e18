//! Makes a run of one attempt at a test.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use spectrace_collector::{Collector, FrameSink, LoadedImage, Packer};
use spectrace_inputs::watch::{Filter, Keeper};
use spectrace_inputs::{Findings, Footprint, Inspector, RecordedImage, Scope};
use spectrace_model::inputs::{FileSet, Inputs, SharedInputs, Unwatched};
use spectrace_model::run::{Digest, Doubt, Run, Verdict};
use spectrace_runners::{Command, Test};
use spectrace_store::Writer;

use crate::images::{Images, Resolved};
use crate::launcher::{Ended, IDLE_PATIENCE, Launch, Launcher, Watch};
use crate::worker::{Message, Stop};
use crate::{Options, RecorderError, spawn};

/// A ring holds a few milliseconds of events, and its producer waits once it is full.
const RING_PATIENCE: Duration = Duration::from_millis(1);
pub const RETIRE_INTERVAL: Duration = Duration::from_millis(50);

/// What all workers of a recording share.
pub struct Recording<'a> {
    pub scope: &'a Scope,
    inspector: Inspector<'a>,
    images: Images,
    surroundings: Digest,
    trace_limit: u64,
    watcher: Result<(Filter, Keeper), Unwatched>,
    announced_sets: Mutex<HashSet<Digest>>,
}

impl<'a> Recording<'a> {
    pub fn new(scope: &'a Scope, options: &Options, writer: &mut Writer) -> Result<Self, RecorderError> {
        spawn::check_limits()?;
        let watcher = match Filter::new() {
            _ if !options.watches_files => Err(Unwatched::Off),
            Some(filter) => Ok((filter, Keeper::start().map_err(RecorderError::Resources)?)),
            None => Err(Unwatched::Refused),
        };
        let content = scope.surroundings().encode();
        let surroundings = Digest::of(&content);
        writer.add_inputs(surroundings, content)?;
        let (inspector, images) = (Inspector::new(scope), Images::new(scope.root().into()));
        let (trace_limit, announced_sets) = (options.trace_limit, Mutex::default());
        Ok(Self { scope, inspector, images, surroundings, trace_limit, watcher, announced_sets })
    }

    pub fn watches_files(&self) -> bool {
        self.watcher.is_ok()
    }

    /// Runs `command` for the test. All that the run names has been given to `send` when this returns.
    pub fn attempt(
        &self,
        (test, command): (&Test, &Command),
        is_watched: bool,
        launcher: &mut Launcher,
        packer: &mut Packer,
        send: &impl Fn(Message),
    ) -> Result<(Ended, Run), Stop> {
        // Past the limit the rings are still drained, so that the test runs on as it would.
        let room = Cell::new(Some(self.trace_limit));
        let mut sink = |digest, frame: Vec<u8>| {
            room.set(room.get().and_then(|room| room.checked_sub(frame.len() as u64)));
            if room.get().is_some() {
                send(Message::Frame(digest, frame));
            }
        };
        let mut collector = Collector::new().map_err(RecorderError::Resources)?;
        let scratch = launcher.fresh_scratch()?.to_owned();
        let mut footprint = Footprint::new(&self.inspector, &scratch, test);
        let watcher = self.watcher.as_ref().ok().filter(|_| is_watched);
        let watch = watcher.map(|(filter, keeper)| Watch {
            filter,
            keeper,
            footprint: &mut footprint,
            server: collector.server(),
        });

        let mut last_retired = Instant::now();
        let ended = launcher.launch(
            Launch { command, ticket: Some(collector.ticket()), watch, ..Launch::plain(test) },
            || {
                if last_retired.elapsed() >= RETIRE_INTERVAL {
                    // A long test's models are stored while it runs.
                    for file in collector.new_images() {
                        self.images.read_ahead(file, &mut |loaded| send(Message::Image(loaded)));
                    }
                    collector.retire_finished(packer, &mut sink);
                    last_retired = Instant::now();
                }
                drain(&mut collector, packer, &mut sink)
            },
        )?;

        let harvest = collector.finish(packer, &mut sink);
        let recorded: Vec<RecordedImage> = harvest.images.iter().map(recorded_image).collect();
        let Resolved { images, mut sequences, doubt } =
            self.images.resolve(harvest, |loaded| send(Message::Image(loaded))).map_err(RecorderError::Image)?;
        if ended.has_survivors {
            footprint.lose_track(Unwatched::Outlived);
        } else if !ended.was_watched {
            footprint.lose_track(self.watcher.as_ref().err().cloned().unwrap_or(Unwatched::Refused));
        }
        let Findings { sets, unwatched, lost_image } = footprint.finish(&recorded);
        let mut doubt = match doubt {
            None | Some(Doubt::NoProbes) => lost_image.map(Doubt::NeverCheckedIn).or(doubt),
            _ => doubt,
        };
        if room.get().is_none() {
            sequences.clear();
            doubt.get_or_insert(Doubt::TraceLimit);
        }
        let files = sets.iter().map(|set| self.announce(set, send)).collect();
        let bare = self.bare_run(test, &ended, test.judge(ended.outcome, &ended.output), doubt);
        Ok((ended, Run { images, sequences, inputs: Inputs { files, unwatched, ..bare.inputs }, ..bare }))
    }

    /// A run with a result and no more.
    pub fn bare_run(&self, test: &Test, ended: &Ended, verdict: Verdict, doubt: Option<Doubt>) -> Run {
        let inputs =
            Inputs { definition: self.scope.definition(test), surroundings: self.surroundings, ..Inputs::default() };
        let (outcome, output, micros) = (ended.outcome, ended.digest, ended.time.as_micros() as u64);
        Run { outcome, verdict, output, micros, images: Vec::new(), sequences: Vec::new(), inputs, doubt }
    }

    fn announce(&self, set: &FileSet, send: &impl Fn(Message)) -> Digest {
        let content = set.encode();
        let digest = Digest::of(&content);
        // The lock is held while sending, so that no other worker's run can overtake the set.
        let mut announced = self.announced_sets.lock().unwrap_or_else(PoisonError::into_inner);
        if announced.insert(digest) {
            send(Message::Inputs(digest, content));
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
pub fn drain(collector: &mut Collector, packer: &mut Packer, sink: FrameSink) -> Duration {
    match collector.drain(packer, sink) {
        true => Duration::ZERO,
        false if collector.has_rings() => RING_PATIENCE,
        false => IDLE_PATIENCE,
    }
}
