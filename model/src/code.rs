//! The canonical form of a piece of code: no line numbers, and no compiler-generated names.

use serde::{Deserialize, Serialize};

use crate::{FileId, Fingerprint, LocalId, SymbolId};

/// The instructions of a node, the `phi` operands of an edge, or the content of a global.
///
/// Two pieces are the same when their shapes are equal, their locals match one to one, and their references lead to
/// the same things after linking.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    /// A hash of everything but the locals and symbols, which leave a hole each.
    pub shape: Fingerprint,
    pub locals: Vec<LocalId>,
    pub references: Vec<Reference>,
    /// Whether other nodes use values that are computed here.
    pub exports: bool,
    /// Where the code is in the source, in order. This locates a change but never decides whether there is one.
    pub spans: Vec<Span>,
}

/// One use of a symbol by a piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub symbol: SymbolId,
    /// The symbol is called here, and not merely pointed to.
    pub is_call: bool,
}

/// A run of instructions from one source line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub position: Position,
    /// The low bits of the run's own shape.
    pub shape: u16,
    pub instructions: u32,
    /// How many of the code's locals the run accounts for.
    pub locals: u32,
    /// How many of the code's references the run accounts for.
    pub references: u32,
}

/// A line in one of a module's source files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub file: FileId,
    /// From 1, or 0 where the compiler gave none.
    pub line: u32,
}
