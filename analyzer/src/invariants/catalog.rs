//! Numbers the functions that have samples, across binaries and tests, and sums up each test's.

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::run::Digest;
use spectrace_model::values::{ObservedValues, Variable};
use spectrace_model::{Graph, IdVec, id_type};

use super::batch::BatchedState;
use super::columns::{RowLayout, SampleValue};
use super::state::{MAX_SET, PointState, SampleRow, Witnesses};
use crate::{BodyId, Execution, Location, RunError};

id_type!(
    /// A function, in all the binaries that have a copy of it.
    FunctionId
);

/// A function that has samples.
pub struct ObservedFunction {
    pub name: String,
    pub location: Location,
    pub observed: ObservedValues,
    pub(super) is_rust: bool,
    /// For the entry, and for the exits.
    pub(super) layouts: [RowLayout; 2],
    pub(super) texts: Texts,
}

/// The strings that an invariant may have to print, by their values.
pub(super) type Texts = FxHashMap<SampleValue, Box<[u8]>>;

/// What one run has shown of one entry or exit so far.
struct PointReader {
    function: FunctionId,
    state: BatchedState,
    row: Vec<SampleValue>,
    /// For each column, its first distinct strings. With more than a set can have, no invariant names any.
    texts: Vec<Vec<(SampleValue, Box<[u8]>)>>,
}

/// The functions that have samples, each under one id in all binaries.
#[derive(Default)]
pub struct FunctionCatalog {
    pub functions: IdVec<FunctionId, ObservedFunction>,
    by_name: FxHashMap<(String, String, Vec<Variable>, usize), FunctionId>,
    by_body: FxHashMap<(Digest, BodyId), FunctionId>,
    rows: FxHashSet<SampleRow>,
}

/// All that one test adds to an abstraction. Its size does not follow the test's length.
#[derive(Clone, Default)]
pub struct SampleSummary {
    /// In order, with `None` for an entry.
    pub(super) points: Vec<((FunctionId, Option<u32>), Witnesses)>,
}

impl ObservedFunction {
    pub(super) fn new(name: String, location: Location, observed: ObservedValues, is_rust: bool) -> Self {
        Self {
            layouts: [false, true].map(|is_exit| RowLayout::new(&observed, is_exit)),
            name,
            location,
            observed,
            is_rust,
            texts: Texts::default(),
        }
    }
}

impl FunctionCatalog {
    /// Gives the id of a body, which must have samples.
    pub fn id(&mut self, execution: &Execution, image: usize, body: BodyId) -> FunctionId {
        *self.by_body.entry((execution.run.images[image].model, body)).or_insert_with(|| {
            let program = &execution.programs[image];
            let observed = program.function(body).observed.clone().expect("a sample's slot is of such a function");
            let (name, location) = (program.name(body).to_owned(), program.node_location(body, Graph::ENTRY));
            let key = (name.clone(), location.file.clone(), observed.variables.clone(), observed.exits.len());
            *self.by_name.entry(key).or_insert_with(|| {
                self.functions.push_and_get_key(ObservedFunction::new(name, location, observed, program.is_rust(body)))
            })
        })
    }

    /// Reads a run's samples, and keeps the few that decide its invariants.
    pub fn summarize(&mut self, execution: &Execution) -> Result<SampleSummary, RunError> {
        let mut readers = FxHashMap::default();
        execution.for_each_sample(|sample| {
            let side = usize::from(sample.exit.is_some());
            let PointReader { function, state, row, texts } =
                readers.entry((sample.image, sample.body, sample.exit)).or_insert_with(|| {
                    let function = self.id(execution, sample.image, sample.body);
                    let columns = &self.functions[function].layouts[side].columns;
                    let (row, texts) = (vec![0; columns.len()], vec![Vec::new(); columns.len()]);
                    PointReader { function, state: BatchedState::new(PointState::new(columns)), row, texts }
                });
            let keep_text = |column: usize, value, text: &[u8]| {
                let known = &mut texts[column];
                if known.len() < MAX_SET && known.iter().all(|(other, _)| *other != value) {
                    known.push((value, text.into()));
                }
            };
            let layout = &self.functions[*function].layouts[side];
            if state.add_numbers(sample.numbers, &layout.plain_kinds).is_none()
                && layout.read(sample.numbers, row, keep_text).is_some()
            {
                state.add(row);
            }
            Ok::<_, RunError>(())
        })?;
        let mut points = Vec::new();
        for ((.., exit), PointReader { function, state, texts, .. }) in readers {
            self.functions[function].texts.extend(texts.into_iter().flatten());
            let state = state.finish();
            points.extend((state.samples > 0).then(|| ((function, exit), state.witnesses())));
        }
        points.sort_by_key(|&(point, _)| point);
        Ok(SampleSummary { points })
    }

    /// Interns the rows of a summary that is to be kept beside many. Tests have most of their rows in common.
    pub fn share_rows(&mut self, summary: &mut SampleSummary) {
        for row in summary.points.iter_mut().flat_map(|(_, witnesses)| &mut witnesses.rows) {
            match self.rows.get(row) {
                Some(known) => *row = known.clone(),
                None => _ = self.rows.insert(row.clone()),
            }
        }
    }
}

impl SampleSummary {
    pub fn functions(&self) -> impl Iterator<Item = FunctionId> {
        self.points.chunk_by(|one, other| one.0.0 == other.0.0).map(|points| points[0].0.0)
    }
}
