//! All that is known of one translation unit. The field order is the stored format: see docs/formats.md.

use serde::{Deserialize, Serialize};

use crate::mapping::{EncodedMapping, SourceMapping};
use crate::masked::{self, MaskedText};
use crate::plan::ProbePlan;
use crate::slots::{self, Bundle, SlotRange};
use crate::values::{MAX_VARIABLES, ObservedValues};
use crate::{Code, EdgeId, FileId, Fingerprint, Graph, IdVec, LocalId, Mode, NodeId, Position, SymbolId};

/// The model of one translation unit: its symbols, their code and their probes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    /// See [`Module::source_mapping`]. It comes first, so that it can be read without the rest.
    pub mapping: EncodedMapping,
    /// The absolute path of the main source file, or the name of the Rust crate.
    pub unit: String,
    pub compiler: String,
    /// The flags that can change the machine code without changing the IR.
    pub flags: String,
    /// A hash of the line numbers that were left out of the code because only a failure would print them.
    pub hidden_lines: Fingerprint,
    pub mode: Mode,
    /// It was built with `values` probes, though its functions may lack the debug information for them.
    pub has_values: bool,
    /// Absolute paths. The first is the unit.
    pub files: IdVec<FileId, String>,
    pub symbols: IdVec<SymbolId, Symbol>,
    /// The slots that the functions' plans use, with [`Module::SPARE_SLOT`]. The bundles' slots follow them.
    pub planned_slots: u32,
    pub bundles: Vec<Bundle>,
    /// One for each function with a body. A model of format 1 has none.
    pub frames: Vec<StackFrame>,
    /// The slots of the probes that only tell coverage whether a call has returned. They are among the planned ones.
    pub return_slots: SlotRange,
    /// The format in which it was stored, unless that is the present one. Each format has its own fingerprints.
    #[serde(skip)]
    pub older_format: Option<u32>,
}

/// What one call of a function takes of the stack, whichever of its branches run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackFrame {
    pub function: SymbolId,
    /// The size of its variables before optimization.
    pub bytes: u64,
    /// It calls through a pointer, which may lead back to it.
    pub calls_indirectly: bool,
    /// How many things keep the frame alive during a call, so that a tail call cannot reuse it: variables whose
    /// addresses are handed on, `alloca`s and `setjmp`s.
    pub pins: u32,
}

/// A function, variable or literal that a module defines or refers to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// The name that the linker sees. Empty for a literal, which is known by its content alone.
    pub name: String,
    pub linkage: Linkage,
    pub definition: Option<Definition>,
}

/// How the linker treats a symbol, from the strongest claim to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Linkage {
    /// The one definition of its name, or a declaration.
    Strong,
    /// The linker keeps the first of these unless there is a strong one. Such a declaration takes nothing from an
    /// archive.
    Weak,
    /// A copy that is only there to be inlined.
    Inline,
    /// Private to its module.
    Local,
}

/// What a module says of a symbol that it defines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub position: Position,
    pub role: SymbolRole,
    pub body: Body,
}

/// How a definition can matter when no code names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolRole {
    Ordinary,
    /// It joins a table that the linker gathers: a named section, the constructors or destructors, or assembly.
    Gathered(String),
    /// It adds the test with this key to a framework's list. Adding or removing one is no change to the others.
    Registration(Fingerprint),
    /// It is a line number that only a failure prints, so it counts only for a test in which something failed.
    Line,
    /// It is marked weak. Unlike a copy of an inline function, it may differ from the other definitions of its name.
    Replaceable,
}

/// The content of a definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    Probed(Function),
    /// A function without probes. It belongs to whoever refers to it.
    Unprobed(Code),
    Data(OpaqueBody),
}

/// The initial content of a global, or the target of an alias.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpaqueBody {
    pub code: Code,
    pub text: PathText,
}

/// Content that may hold a path. It is kept apart from the code, so that the project's root can be left out later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathText {
    #[default]
    None,
    /// Only a stored model of format 1 has the text itself.
    Plain(String),
    Masked(MaskedText),
}

impl PathText {
    /// Gives a fingerprint of the text that is the same in any checkout.
    pub fn without_root(&self, root: &str) -> Fingerprint {
        match self {
            PathText::None => Fingerprint::default(),
            PathText::Plain(text) => masked::without_root(text.as_bytes(), root),
            PathText::Masked(text) => text.without_root(root),
        }
    }
}

impl From<Code> for Body {
    fn from(code: Code) -> Self {
        Body::Data(OpaqueBody { code, text: PathText::None })
    }
}

/// A function with probes: its graph, its code and its probe plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    pub graph: Graph,
    /// The entry node holds the signature, and has the arguments as its locals.
    pub nodes: IdVec<NodeId, Code>,
    /// The operands that edges give to their targets' `phi`s, in order of edge. Most edges have none.
    pub moves: Vec<(EdgeId, Code)>,
    pub local_count: u32,
    pub probes: ProbePlan,
    pub slots: SlotRange,
    /// In `trace` mode, in order of node.
    pub accesses: Vec<LocalAccess>,
    pub observed: Option<ObservedValues>,
    /// The nodes that only say that no run gets there, in order.
    pub unreachable: Vec<NodeId>,
}

/// A node's definition of a local variable, or its use of one before it sets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LocalAccess {
    pub node: NodeId,
    pub is_definition: bool,
    pub variable: LocalId,
}

impl Function {
    /// Gives the operands that the edge passes to its target's `phi`s, if there are any.
    pub fn moves_of(&self, edge: EdgeId) -> Option<&Code> {
        self.moves.binary_search_by_key(&edge, |(id, _)| *id).ok().map(|index| &self.moves[index].1)
    }

    /// Lists the code of every node, and then the moves of every edge.
    pub fn codes(&self) -> impl Iterator<Item = &Code> {
        self.nodes.iter().chain(self.moves.iter().map(|(_, code)| code))
    }
}

impl Module {
    /// Says whether rustc compiled it.
    pub fn is_rust(&self) -> bool {
        crate::names::is_rustc(&self.compiler)
    }

    /// The slot that is written where a probe must run but has nothing to record.
    pub const SPARE_SLOT: u32 = 0;
    /// The most slots that a module can have.
    pub const MAX_SLOTS: u32 = slots::MAX_SLOTS;

    /// Lists the functions that have probes.
    pub fn functions(&self) -> impl Iterator<Item = (SymbolId, &Function)> {
        self.symbols.iter_enumerated().filter_map(|(id, symbol)| Some((id, symbol.function()?)))
    }

    /// Gives the module's mapping of the source, unless its compiler was not asked for one.
    pub fn source_mapping(&self) -> Option<&SourceMapping> {
        self.mapping.get(|symbol| Some(&self.symbols.get(symbol)?.function()?.graph))
    }

    /// Counts the planned slots and those of the bundles.
    pub fn slot_count(&self) -> u32 {
        self.bundles.iter().fold(self.planned_slots, |count, bundle| count.saturating_add(bundle.slot_count()))
    }

    /// Whether every index is in range, so that no user of a stored module has to check.
    pub(crate) fn is_well_formed(&self) -> bool {
        let is_planned =
            |range: &SlotRange| range.first.checked_add(range.len).is_some_and(|end| end <= self.planned_slots);
        let code_is_sound = |code: &Code, local_count: u32| {
            code.locals.iter().all(|&LocalId(local)| local < local_count)
                && code.references.iter().all(|reference| self.symbols.get(reference.symbol).is_some())
                && code.spans.iter().all(|span| self.files.get(span.position.file).is_some())
        };
        let function_is_sound = |function: &Function| {
            let graph = &function.graph;
            let most_locals = graph.nodes.len() + function.codes().map(|code| code.locals.len()).sum::<usize>();
            graph.is_well_formed()
                && function.nodes.len() == graph.nodes.len()
                && (graph.nodes.len()..=most_locals).contains(&(function.local_count as usize))
                && function.moves.is_sorted_by_key(|(edge, _)| *edge)
                && function.moves.iter().all(|(edge, _)| graph.edges.get(*edge).is_some())
                && function.codes().all(|code| code_is_sound(code, function.local_count))
                && is_planned(&function.slots)
                && function.accesses.iter().all(|access| access.variable.0 < function.local_count)
                && function.observed.iter().all(|observed| {
                    let slots = SlotRange { first: observed.first_slot, len: observed.exits.len() as u32 + 1 };
                    observed.variables.len() <= MAX_VARIABLES && is_planned(&slots)
                })
                && function.probes.slot_count(graph, self.mode) == Some(function.slots.len)
        };
        let definition_is_sound = |definition: &Definition| {
            self.files.get(definition.position.file).is_some()
                && match &definition.body {
                    Body::Probed(function) => function_is_sound(function),
                    Body::Unprobed(code) | Body::Data(OpaqueBody { code, .. }) => code_is_sound(code, 0),
                }
        };
        self.slot_count() <= Self::MAX_SLOTS
            && self.mode != Mode::Values
            && is_planned(&self.return_slots)
            && self.frames.iter().all(|frame| self.symbols.get(frame.function).is_some())
            && self.bundles.iter().flat_map(|bundle| &bundle.parts).all(|part| part.len > 0 && is_planned(part))
            && self.symbols.iter().filter_map(|symbol| symbol.definition.as_ref()).all(definition_is_sound)
    }
}

impl Definition {
    /// Names the linker's table that it adds an entry to. A list of constructors is empty once those that only register
    /// tests are left out.
    pub fn table(&self) -> Option<&str> {
        let SymbolRole::Gathered(table) = &self.role else { return None };
        let is_empty = matches!(&self.body, Body::Data(OpaqueBody { code, .. }) if code.references.is_empty());
        (table != "constructors" || !is_empty).then_some(table)
    }
}

impl Symbol {
    /// Whether all definitions of its name are the same, so that it makes no difference which one is used.
    pub fn is_one_of_equals(&self) -> bool {
        let is_replaceable =
            self.definition.as_ref().is_some_and(|definition| definition.role == SymbolRole::Replaceable);
        self.linkage != Linkage::Strong && !is_replaceable && crate::names::has_one_definition(&self.name)
    }

    /// Gives its definition, if that is a function with probes.
    pub fn function(&self) -> Option<&Function> {
        match &self.definition.as_ref()?.body {
            Body::Probed(function) => Some(function),
            _ => None,
        }
    }
}
