//! An image's modules, joined as the linker joined them.

mod compiler_generated;
mod components;
mod ids;
mod ignored;
mod lines;
mod link;
mod mapped;
mod slots;
mod stack;
mod transitive_hashes;
mod uses;
mod variables;

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::image::Image;
use spectrace_model::plan::PathPlan;
use spectrace_model::{
    Adjacency, Body, Code, Definition, EdgeId, Fingerprint, Function, Graph, IdVec, Label, Linkage, Mode, Module,
    NodeId, OpaqueBody, Position, Symbol, SymbolId, names,
};

use crate::Location;
use slots::SlotLayout;

pub use ids::BodyId;
pub(crate) use ids::{EntityId, ModuleId, SymbolRef};
pub(crate) use slots::SlotFilter;
pub(crate) use stack::StackUse;

/// A function, variable or literal after linking, with all of its definitions.
pub(crate) struct Entity {
    /// Unique in the program, but for literals. It is the same in another build if the linker's name is.
    pub key: Fingerprint,
    /// The definition that the linker chose, or the strongest declaration if there is none.
    pub linked: SymbolRef,
    /// The other definitions, which may have been inlined where they stand.
    pub copies: Vec<SymbolRef>,
    /// Those of the definitions that have probes, in link order.
    pub bodies: Vec<BodyId>,
}

/// What is needed to decode the marks of a body's probes.
pub(crate) struct DecodingPlan {
    pub adjacency: Adjacency,
    pub paths: Option<PathPlan>,
}

/// Whether the line numbers that only a failure prints are part of what code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureLines {
    LeftOut,
    Counted,
}

/// A fingerprint for each entity that stands for a reference to it.
pub(crate) struct TransitiveHashes {
    /// A hash of the identity and the content, with a hole for each reference.
    pub own: IdVec<EntityId, Fingerprint>,
    /// The same, with all that the entity refers to, however indirectly.
    pub whole: IdVec<EntityId, Fingerprint>,
}

/// Holds the traits of one program's entities, each from when it is first needed. Demangling is slow.
#[derive(Default)]
pub(crate) struct TraitCache {
    pub names: OnceLock<IdVec<EntityId, OnceLock<NameTraits>>>,
    pub shapes: OnceLock<IdVec<EntityId, Fingerprint>>,
    pub contexts: OnceLock<IdVec<EntityId, Fingerprint>>,
}

/// Hashes of an entity's demangled name.
#[derive(Clone, Copy)]
pub(crate) struct NameTraits {
    pub readable: Fingerprint,
    /// The same without the numbers that the compiler gave.
    pub unnumbered: Fingerprint,
}

/// Says which code may read each environment variable.
struct VariableUses {
    /// Those that are read where no probe would tell, as in a static initializer.
    by_all: FxHashSet<String>,
    by_edges: FxHashMap<String, ReadingEdges>,
}

/// The edges that lead to code which may read one variable.
#[derive(Default)]
pub(crate) struct ReadingEdges {
    pub edges: Vec<(BodyId, EdgeId)>,
    /// It is made once, since every test of the program is asked about the same variables.
    slot_filter: OnceLock<SlotFilter>,
}

/// An executable or a shared library, with the symbols of its modules resolved.
pub struct Program {
    pub image: Image,
    pub(crate) modules: IdVec<ModuleId, Arc<Module>>,
    pub(crate) entities: IdVec<EntityId, Entity>,
    resolved: IdVec<ModuleId, IdVec<SymbolId, EntityId>>,
    pub(crate) bodies: IdVec<BodyId, SymbolRef>,
    pub(crate) layout: SlotLayout,
    plans: IdVec<BodyId, OnceLock<DecodingPlan>>,
    names: IdVec<BodyId, OnceLock<String>>,
    /// One for each kind of [`FailureLines`].
    hashes: [OnceLock<TransitiveHashes>; 2],
    line_readers: OnceLock<IdVec<EntityId, bool>>,
    indirect_entries: OnceLock<Vec<BodyId>>,
    variable_uses: OnceLock<VariableUses>,
    /// A program is often compared with several others, and each comparison needs these.
    pub(crate) traits: TraitCache,
    stack_uses: OnceLock<IdVec<EntityId, StackUse>>,
    referenced: OnceLock<IdVec<EntityId, bool>>,
    /// The data whose content the user does not want compared.
    ignored_data: FxHashSet<EntityId>,
}

impl Program {
    pub fn function(&self, body: BodyId) -> &Function {
        self.symbol(self.bodies[body]).function().expect("a body has probes")
    }

    pub fn mode(&self, body: BodyId) -> Mode {
        self.modules[self.bodies[body].module].mode
    }

    /// Gives the function's name as the source would spell it.
    pub fn name(&self, body: BodyId) -> &str {
        self.names[body].get_or_init(|| names::readable(self.linker_name(body)))
    }

    pub(crate) fn linker_name(&self, body: BodyId) -> &str {
        &self.symbol(self.bodies[body]).name
    }

    pub fn locate(&self, body: BodyId, position: Position) -> Location {
        self.location(self.bodies[body].module, position)
    }

    /// Finds where the decision to take the edge is made. For the entry that is the function's first line.
    pub fn edge_location(&self, body: BodyId, edge: EdgeId) -> Location {
        let function = self.function(body);
        let source = function.nodes[function.graph.edges[edge].from].spans.last();
        match source.filter(|span| span.position.line > 0) {
            Some(span) => self.locate(body, span.position),
            None => self.node_location(body, function.graph.edges[edge].to),
        }
    }

    /// Finds the node's first line or, if the node is compiler-generated, the function's.
    pub(crate) fn node_location(&self, body: BodyId, node: NodeId) -> Location {
        let nodes = &self.function(body).nodes;
        let mut positions = nodes[node].spans.iter().chain(&nodes[Graph::ENTRY].spans).map(|span| span.position);
        self.locate(body, positions.find(|position| position.line > 0).unwrap_or_default())
    }

    pub fn label(&self, body: BodyId, edge: EdgeId) -> Label {
        self.function(body).graph.edges[edge].label
    }

    /// Counts a node's instructions in the IR before optimization. The entry node holds only the signature.
    pub(crate) fn size(&self, body: BodyId, node: NodeId) -> u64 {
        let spans = self.function(body).nodes[node].spans.iter().filter(|_| node != Graph::ENTRY);
        spans.map(|span| u64::from(span.instructions)).sum()
    }

    /// Whether a path that ends with the edge leaves out its target. The node after a back edge or a cut belongs to the
    /// path that goes on from it, if any does.
    pub(crate) fn ends_before_target(&self, body: BodyId, edge: EdgeId) -> bool {
        let (plan, target) = (self.plan(body), self.function(body).graph.edges[edge].to);
        plan.paths.as_ref().is_some_and(|paths| paths.is_break(edge)) && !plan.adjacency.is_exit(target)
    }

    /// Gives the weakest mode among the program's functions.
    pub fn weakest_mode(&self) -> Option<Mode> {
        self.bodies.keys().map(|body| self.mode(body)).min()
    }

    /// Whether any module was built with these probes.
    pub fn has_probes(&self, mode: Mode) -> bool {
        self.modules.iter().any(|module| module.mode == mode || mode == Mode::Values && module.has_values)
    }

    /// Whether any function has `values` probes.
    pub fn observes_any(&self) -> bool {
        self.bodies.keys().any(|body| self.function(body).observed.is_some())
    }

    pub(crate) fn is_rust(&self, body: BodyId) -> bool {
        self.modules[self.bodies[body].module].is_rust()
    }

    /// Names the compiler of each module.
    pub fn compilers(&self) -> impl Iterator<Item = &str> {
        self.modules.iter().map(|module| module.compiler.as_str())
    }

    pub fn symbol_count(&self) -> usize {
        self.modules.iter().map(|module| module.symbols.len()).sum()
    }

    /// Names the functions with probes, in the modules that have code from one of the files.
    pub fn functions_in<'a>(&self, files: impl Iterator<Item = &'a str>) -> FxHashSet<&str> {
        let files: FxHashSet<&str> = files.collect();
        let has_file = |module: &Arc<Module>| module.files.iter().any(|file| files.contains(self.relative(file)));
        let is_wanted: IdVec<ModuleId, bool> = self.modules.iter().map(has_file).collect();
        self.bodies
            .iter_enumerated()
            .filter(|(_, symbol_ref)| is_wanted[symbol_ref.module])
            .map(|(body, _)| self.name(body))
            .collect()
    }

    pub(crate) fn symbol(&self, symbol_ref: SymbolRef) -> &Symbol {
        &self.modules[symbol_ref.module].symbols[symbol_ref.symbol]
    }

    pub(crate) fn entity_of(&self, symbol_ref: SymbolRef) -> EntityId {
        self.resolved[symbol_ref.module][symbol_ref.symbol]
    }

    pub(crate) fn entity_of_body(&self, body: BodyId) -> EntityId {
        self.entity_of(self.bodies[body])
    }

    /// Gives the symbol that the linker chose for an entity.
    pub(crate) fn linked(&self, entity: EntityId) -> &Symbol {
        self.symbol(self.entities[entity].linked)
    }

    pub(crate) fn definition(&self, entity: EntityId) -> Option<&Definition> {
        self.linked(entity).definition.as_ref()
    }

    /// Whether a module defines the entity, and as data.
    pub(crate) fn is_data(&self, entity: EntityId) -> bool {
        self.definition(entity).is_some_and(|definition| matches!(definition.body, Body::Data(_)))
    }

    /// Whether other images and code without probes can name the entity.
    pub(crate) fn is_global(&self, entity: EntityId) -> bool {
        self.linked(entity).linkage != Linkage::Local
    }

    pub(crate) fn referents(&self, module: ModuleId, code: &Code) -> impl Iterator<Item = EntityId> {
        code.references.iter().map(move |reference| self.resolved[module][reference.symbol])
    }

    /// Lists what an entity's data, or its code without probes, refers to.
    pub(crate) fn unprobed_referents(&self, entity: EntityId) -> Vec<EntityId> {
        match self.definition(entity).map(|definition| &definition.body) {
            Some(Body::Unprobed(code) | Body::Data(OpaqueBody { code, .. })) => {
                self.referents(self.entities[entity].linked.module, code).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn plan(&self, body: BodyId) -> &DecodingPlan {
        self.plans[body].get_or_init(|| {
            let (function, mode) = (self.function(body), self.mode(body));
            let paths = (mode >= Mode::Path).then(|| PathPlan::new(&function.graph, &function.probes.edges, mode));
            DecodingPlan { adjacency: Adjacency::new(&function.graph), paths: paths.flatten() }
        })
    }

    pub(crate) fn location(&self, module: ModuleId, position: Position) -> Location {
        let file = self.modules[module].files.get(position.file);
        Location { file: self.relative(file.map_or("", String::as_str)).to_owned(), line: position.line }
    }

    pub(crate) fn unit(&self, module: ModuleId) -> &str {
        self.relative(&self.modules[module].unit)
    }

    fn relative<'a>(&self, path: &'a str) -> &'a str {
        relative_to(&self.image.root, path)
    }

    /// Gives the text as it would be in any checkout.
    pub(crate) fn without_root(&self, text: &str) -> String {
        if self.image.root.len() > 1 { text.replace(&self.image.root, "\0") } else { text.to_owned() }
    }
}

/// Gives a path from the root, if it is under it.
pub(crate) fn relative_to<'a>(root: &str, path: &'a str) -> &'a str {
    path.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}
