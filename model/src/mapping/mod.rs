//! The lines, regions and decisions of a module's source, and where its graphs count each. The field order is the stored
//! format: see docs/formats.md.
//!
//! A compiler's front end describes them by sums and differences of its own counters. [`map_function`] turns each into a
//! [`Site`] instead, since flags cannot be subtracted. None of this counts when two builds are compared.

mod decisions;
mod flow;
mod front_end;
mod lines;
mod sites;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::{EdgeId, FileId, Fingerprint, Graph, IdVec, NodeId, SymbolId};

pub use front_end::{Counter, FrontEndFunction, FrontEndRegion, FunctionFacts, NodeFacts, RegionKind};
pub use lines::map_function;
pub use text::{LineHash, SourceText};

/// What one module has of the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceMapping {
    pub files: IdVec<FileId, MappedFile>,
    /// In order of symbol, after those that have none.
    pub functions: Vec<MappedFunction>,
}

/// A source file, with a hash of each line that its mapped functions and macros have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MappedFile {
    /// An absolute path.
    pub path: String,
    /// A hash of all the file's code, which shows quickly that none of it was edited.
    pub code: Fingerprint,
    /// Runs of lines, each after the number of its first, in order.
    pub hashes: Vec<(u32, Vec<LineHash>)>,
}

/// One function of the source, or one instance of a template.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MappedFunction {
    pub code: FunctionCode,
    /// Its own text, and then that of each macro which it expands.
    pub parts: Vec<MappedPart>,
    pub decisions: Vec<Decision>,
    /// The calls that have a probe after them, in order.
    pub probed_calls: Vec<Call>,
    /// The first of those probes, counted from the start of [`crate::Module::return_slots`].
    pub first_return: u32,
}

/// What the compiler made of a function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FunctionCode {
    /// Nothing uses it, so it has no code, but only this name for the linker.
    Unused(String),
    Emitted(SymbolId),
}

/// The text of a function, or of one expansion of a macro in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MappedPart {
    pub file: FileId,
    pub start: Point,
    pub end: Point,
    /// Where the function's own text expands it, directly or through other macros.
    pub used_at: Point,
    /// In order. A line that is listed with several sites ran as often as the busiest.
    pub lines: Vec<(u32, Site)>,
    /// The start, the end and the site of each stretch of code that runs as a whole.
    pub regions: Vec<(Point, Point, Site)>,
}

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Point {
    pub line: u32,
    pub column: u32,
}

/// A condition, a `case` or a `match`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// An index into [`MappedFunction::parts`].
    pub part: u32,
    pub at: Point,
    /// An outcome that is listed with several sites was taken as often as all together.
    pub outcomes: Vec<(BranchLabel, Site)>,
}

/// What tells the outcomes of one decision apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum BranchLabel {
    True,
    False,
    /// The code that follows, for Rust's `match` and `for`.
    To(Point),
    /// The one outcome of a constant condition, as in `while (1)`.
    Always,
    /// This and the next are those of Rust's `?`.
    Success,
    Failure,
}

/// A call, by its node and by how many calls of that node come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Call {
    pub node: NodeId,
    pub index: u32,
}

/// A place in a function's graph, which control passes just when a piece of the source runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Site {
    Never,
    Start(NodeId),
    /// The return of a call that may exit or throw.
    After(Call),
    /// Any edge out of the node.
    End(NodeId),
    Edge(EdgeId),
    /// Any other edge out of this one's source.
    Otherwise(EdgeId),
}

/// A mapping as a module holds it. Only reports need it, so it is decoded at its first use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EncodedMapping {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    #[serde(skip)]
    decoded: OnceLock<Option<SourceMapping>>,
}

impl PartialEq for EncodedMapping {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for EncodedMapping {}

impl EncodedMapping {
    /// Gives the mapping, unless there is none or it does not fit the graphs of its module's functions.
    pub(crate) fn get<'a>(&self, graph_of: impl Fn(SymbolId) -> Option<&'a Graph>) -> Option<&SourceMapping> {
        let fits = |function: &MappedFunction| match function.code {
            FunctionCode::Unused(_) => function.sites().all(|site| site == Site::Never),
            FunctionCode::Emitted(symbol) => {
                graph_of(symbol).is_some_and(|graph| function.sites().all(|it| it.is_in(graph)))
            }
        };
        let decode = || SourceMapping::decode(&self.bytes).filter(|mapping| mapping.functions.iter().all(fits));
        self.decoded.get_or_init(decode).as_ref()
    }
}

impl SourceMapping {
    pub fn encode(&self) -> EncodedMapping {
        let bytes = postcard::to_stdvec(self).expect("a mapping has no sequence of unknown length");
        EncodedMapping { bytes, decoded: OnceLock::new() }
    }

    /// Decodes a mapping, and checks all that does not depend on its module.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mapping: Self = postcard::from_bytes(bytes).ok()?;
        let is_sound = |function: &MappedFunction| {
            !function.parts.is_empty()
                && function.parts.iter().all(|part| mapping.files.get(part.file).is_some())
                && function.decisions.iter().all(|decision| (decision.part as usize) < function.parts.len())
        };
        mapping.functions.iter().all(is_sound).then_some(mapping)
    }

    pub fn function(&self, symbol: SymbolId) -> Option<&MappedFunction> {
        let index = self.functions.binary_search_by(|function| function.code.cmp(&FunctionCode::Emitted(symbol)));
        index.ok().map(|index| &self.functions[index])
    }
}

impl MappedFile {
    /// Lists the lines that have a hash, in order.
    pub fn lines(&self) -> impl Iterator<Item = (u32, LineHash)> {
        self.hashes.iter().flat_map(|(first, hashes)| (*first..=u32::MAX).zip(hashes.iter().copied()))
    }

    /// Whether it was built from this text, but for comments that move no line.
    pub fn matches(&self, text: &SourceText) -> bool {
        text.fingerprint == self.code && self.lines().all(|(line, hash)| text.hash(line) == Some(hash))
    }
}

impl MappedFunction {
    fn sites(&self) -> impl Iterator<Item = Site> {
        let lines = self.parts.iter().flat_map(|part| &part.lines).map(|line| line.1);
        let regions = self.parts.iter().flat_map(|part| &part.regions).map(|region| region.2);
        let outcomes = self.decisions.iter().flat_map(|decision| &decision.outcomes).map(|outcome| outcome.1);
        lines.chain(regions).chain(outcomes).chain(self.probed_calls.iter().copied().map(Site::After))
    }

    /// Gives the place of a decision in the function's own text.
    pub fn place_of(&self, decision: &Decision) -> Point {
        if decision.part == 0 { decision.at } else { self.parts[decision.part as usize].used_at }
    }
}

impl MappedPart {
    pub fn line_range(&self) -> RangeInclusive<u32> {
        self.start.line..=self.end.line
    }
}

impl Site {
    /// Gives the node that the site is in, or that its edges leave.
    pub fn node(self, graph: &Graph) -> Option<NodeId> {
        match self {
            Site::Never => None,
            Site::Start(node) | Site::After(Call { node, .. }) | Site::End(node) => Some(node),
            Site::Edge(edge) | Site::Otherwise(edge) => graph.edges.get(edge).map(|edge| edge.from),
        }
    }

    fn is_in(self, graph: &Graph) -> bool {
        self == Site::Never || self.node(graph).is_some_and(|node| graph.nodes.get(node).is_some())
    }
}

impl fmt::Display for BranchLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            BranchLabel::True => formatter.write_str("true"),
            BranchLabel::False => formatter.write_str("false"),
            BranchLabel::Always => formatter.write_str("always"),
            BranchLabel::Success => formatter.write_str("success"),
            BranchLabel::Failure => formatter.write_str("failure"),
            BranchLabel::To(Point { line, column }) => write!(formatter, "to {line}:{column}"),
        }
    }
}
