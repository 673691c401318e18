//! Places all the runs of a recording in the source of one version.
//!
//! A test that selection skips keeps its run of an older build. Each such build is aligned directly with the one that
//! gives the lines, so that coverage is whole after a partial run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_analyzer::edge_index::{EdgeIndex, IndexedEdgeId, Spectrum};
use spectrace_analyzer::returns::Stop;
use spectrace_analyzer::run_masks::RunMask;
use spectrace_analyzer::source_map::{LineSource, SourceMap, SourceMapBuilder};
use spectrace_analyzer::{Execution, FrameReader, Program, RunError};
use spectrace_exec::runners::is_doctest_image;
use spectrace_model::run::{Digest, Run};
use spectrace_model::{Error, ErrorKind, Fingerprint, IdVec, Mode, Result};
use spectrace_store::{PackedRun, Recording, TestResult};

use super::request::{CoverageRequest, TestCounts};
use super::unrun::add_unrun;
use crate::ModelCache;

/// How many runs are in memory at once.
const BATCH: usize = RunMask::BITS as usize;
/// The time of a binary on disk.
const NOW: i64 = i64::MAX;

/// The runs of a recording, aligned with the lines of one build of each binary.
pub struct MergedCoverage<'a> {
    recording: Recording<'a>,
    models: &'a ModelCache<'a>,
    tests: &'a [TestResult],
    pub source_map: SourceMap,
    /// The binaries that were sought on disk in vain.
    pub gone: Vec<String>,
    /// The source files of the objects that no test ran, and that were left out because they are out of date.
    pub(super) outdated: BTreeSet<String>,
    /// A test that ran code which has changed since does not count.
    pub leaves_out_stale: bool,
    /// Says which runs are stale for another reason. It is for use with `leaves_out_stale`.
    pub is_outdated: &'a dyn Fn(&TestResult, &Run) -> Result<bool>,
    edge_index: EdgeIndex,
    /// The build at each path that gives the lines.
    shown: BTreeMap<String, (Digest, Arc<Program>)>,
    /// The tests that ran each set of builds.
    groups: Vec<Vec<usize>>,
}

/// A test whose probes can be trusted.
pub struct CountedTest<'a> {
    /// Its position among the tests that were given to [`MergedCoverage::new`].
    pub index: usize,
    pub name: &'a str,
    pub run: &'a Run,
    pub spectrum: Spectrum,
    pub stops: Vec<Stop>,
    /// It had no `hit` probes, which say only whether something ran.
    pub has_counts: bool,
}

/// Some tests that have only `hit` probes, each with its position and its run. The first has the lowest bit.
pub struct CountedBatch<'a> {
    pub tests: Vec<(usize, &'a Run)>,
    pub edges: IdVec<IndexedEdgeId, RunMask>,
}

/// One test or, where that is many times faster, several.
pub enum Counted<'a> {
    Test(CountedTest<'a>),
    Batch(CountedBatch<'a>),
}

impl<'a> MergedCoverage<'a> {
    /// Picks the builds that give the lines: with `is_current` the binaries on disk, beside which all else that was built
    /// counts as never run. Without it or them, they are those of the last builds recorded.
    pub fn new(request: &'a CoverageRequest<'a>, is_current: bool) -> Result<Self> {
        let CoverageRequest { recording, ref models, ref tests, ref paths, .. } = *request;
        let root = is_current.then_some(request.root.as_path());
        let mut groups: FxHashMap<Vec<Digest>, Vec<usize>> = FxHashMap::default();
        let mut newest: BTreeMap<String, (i64, Digest)> = BTreeMap::new();
        let mut builds_of_tests = Vec::new();
        for batch in tests.chunks(BATCH) {
            let builds = |run: Run| Vec::from_iter(run.images.into_iter().map(|image| (image.path, image.model)));
            builds_of_tests.extend(read_runs(recording, batch.iter(), builds)?);
        }
        for (index, (test, images)) in tests.iter().zip(builds_of_tests).enumerate() {
            let images = images.unwrap_or_default();
            // A doctest's binary is gone, so nothing could tell where its lines are now.
            if images.iter().any(|(path, _)| is_doctest_image(path)) {
                continue;
            }
            groups.entry(images.iter().map(|&(_, model)| model).collect()).or_default().push(index);
            for (path, model) in images {
                let known = newest.entry(path).or_insert((test.recorded, model));
                *known = (test.recorded, model).max(*known);
            }
        }
        let mut groups = Vec::from_iter(groups.into_values());
        groups.sort_unstable();

        let mut builds = Vec::new();
        for (path, (time, recorded)) in newest {
            let (time, build) = match root.map(|root| spectrace_toolchain::image::read(&root.join(&path), root)) {
                Some(Ok(loaded)) if loaded.image.digest() == recorded => (NOW, (recorded, models.stored(recorded)?)),
                Some(Ok(loaded)) => (NOW, (loaded.image.digest(), models.link(path.as_ref(), &loaded)?)),
                Some(Err(error)) if !error.is_absence() => return Err(error.into()),
                _ => (time, (recorded, models.stored(recorded)?)),
            };
            builds.push((Reverse(time), path, build));
        }
        // Of the binaries that share a function, the first gives its lines.
        builds.sort_by_key(|&(time, ..)| time);
        let gone = builds
            .iter()
            .filter(|(time, ..)| root.is_some() && time.0 != NOW)
            .map(|(_, path, _)| path.clone())
            .collect();
        let mut edge_index = EdgeIndex::default();
        builds.iter().for_each(|(.., build)| _ = edge_index.add(build.clone(), None, Fingerprint::default()));
        let rename = |file: &str| paths.name(file);
        let mut builder = SourceMapBuilder::new(&edge_index, LineSource::Mappings, &rename);
        builds.iter().for_each(|(.., (digest, program))| builder.add(*digest, program));
        builds.iter().for_each(|(.., (_, program))| builder.add_unused(program));
        let mut outdated = BTreeSet::new();
        if let Some(root) = root {
            let binaries = Vec::from_iter(builds.iter().map(|(_, path, _)| root.join(path)));
            let known = builds.iter().flat_map(|(.., (_, program))| &program.image.modules).map(|linked| linked.digest);
            outdated = add_unrun(&mut builder, root, &Vec::from_iter(binaries.iter().map(Path::new)), known.collect());
        }
        let (source_map, shown) =
            (builder.finish(), builds.into_iter().map(|(_, path, build)| (path, build)).collect());
        Ok(Self {
            recording,
            models,
            tests,
            source_map,
            gone,
            outdated,
            leaves_out_stale: false,
            is_outdated: &|_, _| Ok(false),
            edge_index,
            shown,
            groups,
        })
    }

    /// Lists the path, the digest and the program of each build that gives lines.
    pub fn shown(&self) -> impl Iterator<Item = (&str, Digest, &Program)> {
        self.shown.iter().map(|(path, (digest, program))| (path.as_str(), *digest, &**program))
    }

    /// Calls `visit` for each test whose probes can be trusted. The tests of one build come together, so that few
    /// builds are in memory at once.
    pub fn visit(&self, mut visit: impl FnMut(CountedTest) -> Result<()>) -> Result<TestCounts> {
        self.visit_with(false, |counted| if let Counted::Test(test) = counted { visit(test) } else { Ok(()) })
    }

    /// Does the same as [`Self::visit`]. With `makes_batches`, tests come together where they can.
    pub fn visit_with(&self, makes_batches: bool, mut visit: impl FnMut(Counted) -> Result<()>) -> Result<TestCounts> {
        let (mut edge_index, mut changed, mut counts) =
            (self.edge_index.clone(), FxHashMap::default(), TestCounts::default());
        for (number, batch) in self.groups.iter().flat_map(|group| group.chunks(BATCH).enumerate()) {
            // Within a group, the same builds would only be linked again.
            if number == 0 && self.models.is_full() {
                self.models.forget_stored();
            }
            let runs = self.read(batch)?;
            let (mut alone, mut together) = (Vec::new(), Vec::new());
            for (index, run) in &runs {
                if (self.is_outdated)(&self.tests[*index], run)? {
                    counts.stale += 1;
                    continue;
                }
                let execution = self.models.execution(run)?;
                self.align(&execution, &mut edge_index, &mut changed);
                if makes_batches && execution.has_only_flags() { &mut together } else { &mut alone }
                    .push((*index, execution));
            }
            while let Some((_, first)) = together.first() {
                let executions = Vec::from_iter(together.iter().map(|(_, execution)| execution));
                // If one of them is damaged, each goes alone.
                let (edges, stopped) =
                    edge_index.runs_of_edges(&executions).unwrap_or((IdVec::default(), RunMask::MAX));
                let changed = first.run.images.iter().filter_map(|image| changed.get(&image.model)).flatten();
                let stale = changed.filter_map(|&edge| edges.get(edge)).fold(0, |all, runs| all | runs);
                let apart = stopped | if self.leaves_out_stale { stale } else { 0 };
                if apart == 0 {
                    counts.stale += stale.count_ones() as usize;
                    counts.counted += together.len();
                    counts.without_counts += together.len();
                    let tests = together.drain(..).map(|(index, execution)| (index, execution.run)).collect();
                    visit(Counted::Batch(CountedBatch { tests, edges }))?;
                }
                let mut bits = (0..).map(|bit| apart >> bit & 1 == 1);
                alone.extend(together.extract_if(.., |_| bits.next() == Some(true)));
            }
            let (indices, executions): (Vec<usize>, Vec<Execution>) = alone.into_iter().unzip();
            for ((index, execution), spectrum) in indices.iter().zip(&executions).zip(spectra(&executions, &edge_index))
            {
                let run = execution.run;
                let (spectrum, stops) = match spectrum {
                    Err(RunError::NoSuchProbe) => continue,
                    spectrum => spectrum?,
                };
                let is_reached =
                    |edges: &FxHashSet<IndexedEdgeId>| spectrum.edges.iter().any(|(edge, _)| edges.contains(edge));
                let has_counts = !execution.has_probes(Mode::Hit);
                let is_stale = run.images.iter().filter_map(|image| changed.get(&image.model)).any(is_reached);
                counts.stale += usize::from(is_stale);
                if is_stale && self.leaves_out_stale {
                    continue;
                }
                counts.counted += 1;
                counts.without_counts += usize::from(!has_counts);
                let name = &self.tests[*index].name;
                visit(Counted::Test(CountedTest { index: *index, name, run, spectrum, stops, has_counts }))?;
            }
        }
        let left_out = if self.leaves_out_stale { counts.stale } else { 0 };
        Ok(TestCounts { unsound: self.tests.len() - counts.counted - left_out, ..counts })
    }

    /// Reads the runs of these tests, less those that are in doubt.
    fn read(&self, tests: &[usize]) -> Result<Vec<(usize, Run)>> {
        let runs = read_runs(self.recording, tests.iter().map(|&index| &self.tests[index]), |run| run)?;
        let sound = |(&index, run): (&usize, Option<Run>)| Some((index, run.filter(|run| run.doubt.is_none())?));
        Ok(tests.iter().zip(runs).filter_map(sound).collect())
    }

    /// Adds a run's builds to the index. `changed` gets, for each older build, the edges that lead to code in which it
    /// differs.
    fn align(
        &self,
        execution: &Execution,
        edge_index: &mut EdgeIndex,
        changed: &mut FxHashMap<Digest, FxHashSet<IndexedEdgeId>>,
    ) {
        for (image, program) in execution.run.images.iter().zip(&execution.programs) {
            if !edge_index.has(image.model) {
                let (shown, version) = (self.shown.get(&image.path).cloned(), Fingerprint::of(image.model.0));
                changed.insert(
                    image.model,
                    edge_index.add((image.model, program.clone()), shown, version).into_iter().collect(),
                );
            }
        }
    }
}

/// Reads the runs of some tests, and unpacks them on all cores. Gives what `keep` makes of each.
fn read_runs<'a, T: Send>(
    recording: Recording,
    tests: impl Iterator<Item = &'a TestResult>,
    keep: impl Fn(Run) -> T + Sync,
) -> Result<Vec<Option<T>>> {
    let packed: Vec<_> = tests.map(|test| recording.packed_run(&test.name)).collect::<Result<_, _>>()?;
    let unpack = |packed: Option<PackedRun>| packed.map(|packed| packed.unpack().map(&keep)).transpose();
    Ok(packed.into_par_iter().map(unpack).collect::<Result<_, _>>()?)
}

/// Computes each run's spectrum. Only this thread can read frames from the store, so it takes the runs with traces, and
/// all cores take the others.
fn spectra(executions: &[Execution], edge_index: &EdgeIndex) -> Vec<Result<(Spectrum, Vec<Stop>), RunError>> {
    if executions.iter().any(|execution| execution.has_probes(Mode::Trace)) {
        return executions.iter().map(|execution| edge_index.spectrum_with_stops(execution)).collect();
    }
    let parts = Vec::from_iter(executions.iter().map(|execution| (execution.run, execution.programs.clone())));
    parts
        .into_par_iter()
        .map(|(run, programs)| edge_index.spectrum_with_stops(&Execution::new(run, programs, &NoFrames)))
        .collect()
}

struct NoFrames;

impl FrameReader for NoFrames {
    fn read(&self, _: Digest, _: &mut Vec<u32>) -> Result<()> {
        Err(Error::new(ErrorKind::Failure, "a run without trace probes has a trace"))
    }
}
