//! What a compiler's front end says about a function's source, and what its IR adds to that.

use super::Point;
use crate::{FileId, Graph, IdVec, NodeId};

/// The front end's coverage record of one function.
#[derive(Clone, Debug, Default)]
pub struct FrontEndFunction {
    /// The file and the regions of its own text, and then of each expansion of a macro.
    pub parts: Vec<(FileId, Vec<FrontEndRegion>)>,
    /// The operands of each sum or difference.
    pub expressions: Vec<[Counter; 2]>,
}

/// A stretch of source, with how often it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrontEndRegion {
    pub start: Point,
    pub end: Point,
    pub kind: RegionKind,
    pub count: Counter,
}

/// What a region stands for. Of several with the same text, the first kind here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RegionKind {
    Code,
    /// The use of a macro, whose text is the part with this index.
    Expansion(usize),
    /// A comment, or what the preprocessor left out.
    Skipped,
    /// The space between two regions. It gives its count only to a line that starts in it.
    Gap,
    /// Another function, such as a lambda.
    Nested,
    /// A condition. The region's count says how often it is true, and this one how often it is false.
    Branch(Counter),
}

/// A count in terms of the front end's counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    Zero,
    /// One that the IR increments.
    Physical(u32),
    /// This and the next are indices into [`FrontEndFunction::expressions`].
    Difference(usize),
    Sum(usize),
}

/// A function that was emitted: its graph, and what mapping needs to know of its instructions.
pub struct FunctionFacts<'a> {
    pub graph: &'a Graph,
    pub nodes: IdVec<NodeId, NodeFacts>,
    pub is_rust: bool,
}

/// What mapping needs to know of one node's instructions.
#[derive(Clone, Debug, Default)]
pub struct NodeFacts {
    /// The physical counters that it increments.
    pub counters: Vec<u32>,
    /// Each instruction in the function's own text, with the number of calls before it.
    pub points: Vec<(Point, u32)>,
    /// Where its last instruction is, if in that text.
    pub end: Option<Point>,
    /// The indices of its calls that may exit or throw, in order.
    pub leaving_calls: Vec<u32>,
    /// Its last store to a variable that only steers `switch`es, as the variable's number and the value.
    pub sets: Option<(u32, u64)>,
    /// It ends with a `switch` on that variable.
    pub switches_on: Option<u32>,
    pub returns: bool,
    /// The front end takes it for impossible: it reports the failure of the compiler's own check, or is unreachable.
    pub is_impossible: bool,
}

impl FrontEndFunction {
    /// Gives the first and the last point of the code in one part, if it has any.
    pub fn extent(&self, part: usize) -> Option<(Point, Point)> {
        let regions = self.parts.get(part)?.1.iter();
        let code = regions.filter(|region| matches!(region.kind, RegionKind::Code | RegionKind::Expansion(_)));
        Some((code.clone().map(|region| region.start).min()?, code.map(|region| region.end).max()?))
    }
}
