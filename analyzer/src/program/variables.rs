//! Whether a run's code can have read an environment variable.

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::variables::{NAMED, VariableReader, is_known_function};
use spectrace_model::{Body, Code, Graph, IdVec, SymbolRole, names};

use super::{EntityId, Program, ReadingEdges, SlotFilter, SymbolRef, VariableUses};

/// Stands for a read whose variable is not known. No variable has this name.
const ANY: &str = "=";
/// A `main` or a constructor with this many parameters gets the environment as its last.
const WITH_ENVIRONMENT: usize = 3;

impl Program {
    /// Gives the edges that lead to code which may read the variable, or `None` if any run may.
    pub(crate) fn edges_that_read(&self, name: &str) -> Option<impl Iterator<Item = &ReadingEdges>> {
        let VariableUses { by_all, by_edges } = self.variable_uses.get_or_init(|| VariableSearch::new(self).run());
        let is_open = self.image.plain_code_ignores_variables && !by_all.contains(ANY) && !by_all.contains(name);
        is_open.then(|| [by_edges.get(ANY), by_edges.get(name)].into_iter().flatten())
    }
}

impl ReadingEdges {
    pub fn slot_filter(&self, program: &Program) -> &SlotFilter {
        self.slot_filter.get_or_init(|| {
            let bodies = FxHashSet::from_iter(self.edges.iter().map(|&(body, _)| body));
            SlotFilter::on(&program.layout, |body| bodies.contains(&body))
        })
    }
}

struct VariableSearch<'a> {
    program: &'a Program,
    is_reader: IdVec<EntityId, bool>,
    /// What each piece of data and code without probes may read, through all that it refers to.
    reads: IdVec<EntityId, Vec<&'a str>>,
}

impl<'a> VariableSearch<'a> {
    fn new(program: &'a Program) -> Self {
        let is_reader =
            program.entities.keys().map(|it| VariableReader::of(&program.linked(it).name).is_some()).collect();
        let mut search = Self { program, is_reader, reads: IdVec::from(vec![Vec::new(); program.entities.len()]) };
        let (mut referrers, mut pending) = (IdVec::from(vec![Vec::new(); program.entities.len()]), Vec::new());
        for (owner, code, _) in program.codes().filter(|&(.., has_probes)| !has_probes) {
            // What an instance of Rust's generic `var` reads is judged where it is called.
            let entity = program.entity_of(owner);
            if !search.is_reader[entity] {
                program.referents(owner.module, code).for_each(|referent| referrers[referent].push(entity));
                pending.extend(search.own_reads(owner, code).into_iter().map(|name| (entity, name)));
            }
        }
        let mut seen = FxHashSet::default();
        while let Some((entity, name)) = pending.pop() {
            if seen.insert((entity, name)) {
                search.reads[entity].push(name);
                pending.extend(referrers[entity].iter().map(|&referrer| (referrer, name)));
            }
        }
        search
    }

    /// Lists what a piece of code reads by itself. The pass has named the variable of each call that takes a literal.
    fn own_reads(&self, owner: SymbolRef, code: &Code) -> Vec<&'a str> {
        let (program, referents) = (self.program, || self.program.referents(owner.module, code));
        let readers = referents().filter(|&referent| self.is_reader[referent]).count();
        if readers == 0 {
            return Vec::new();
        }
        let named = Vec::from_iter(referents().filter_map(|it| program.linked(it).name.strip_prefix(NAMED)));
        if named.len() < readers && !is_known_function(&program.symbol(owner).name) { vec![ANY] } else { named }
    }

    fn run(&self) -> VariableUses {
        let program = self.program;
        let mut by_edges: FxHashMap<String, ReadingEdges> = FxHashMap::default();
        for (body, &owner) in program.bodies.iter_enumerated() {
            let function = program.function(body);
            let reads = |code: &Code| {
                let referred = program.referents(owner.module, code).flat_map(|referent| &self.reads[referent]);
                Vec::from_iter(self.own_reads(owner, code).into_iter().chain(referred.copied()))
            };
            let of_nodes = IdVec::from_iter(function.nodes.iter().map(reads));
            for (id, edge) in function.graph.edges.iter_enumerated() {
                let of_moves = function.moves_of(id).map(reads).unwrap_or_default();
                let of_signature = of_nodes[Graph::ENTRY].iter().filter(|_| id == Graph::ENTRY_EDGE);
                for name in of_nodes[edge.to].iter().chain(&of_moves).chain(of_signature) {
                    by_edges.entry(name.to_string()).or_default().edges.push((body, id));
                }
            }
        }
        let roots = program.entities.keys().filter(|&it| self.runs_unseen(it) || !program.is_referenced(it));
        let by_all =
            roots.flat_map(|root| &self.reads[root]).copied().chain(self.is_given_environment().then_some(ANY));
        VariableUses { by_all: by_all.map(Into::into).collect(), by_edges }
    }

    /// Says whether the entity can be used though no probed code refers to it.
    fn runs_unseen(&self, entity: EntityId) -> bool {
        let program = self.program;
        let is_named = || program.is_named_outside(entity) || program.is_exported(entity);
        !self.reads[entity].is_empty()
            && (program.is_global(entity) && is_named()
                || program.definition(entity).is_some_and(|definition| definition.role != SymbolRole::Ordinary))
    }

    /// Says whether `main` or a constructor takes the environment as an argument. The parameters of a function without
    /// probes are not known, but the compilers' own take none.
    fn is_given_environment(&self) -> bool {
        let program = self.program;
        let is_table = |&entity: &EntityId| program.definition(entity).and_then(|it| it.table()).is_some();
        let constructors = program.entities.keys().filter(is_table).flat_map(|table| program.unprobed_referents(table));
        let is_entry = |&entity: &EntityId| ["main", "_init"].contains(&&*program.linked(entity).name);
        let entries = Vec::from_iter(program.entities.keys().filter(is_entry).chain(constructors));
        // Each may be an alias, which is data that refers to its target.
        let is_data = |&entity: &EntityId| program.is_data(entity);
        let targets = entries.iter().copied().filter(is_data).flat_map(|alias| program.unprobed_referents(alias));
        entries.iter().copied().chain(targets).any(|entity| match program.definition(entity).map(|it| &it.body) {
            Some(Body::Probed(function)) => function.nodes[Graph::ENTRY].locals.len() >= WITH_ENVIRONMENT,
            Some(Body::Unprobed(_)) => {
                let (name, module) = (&program.linked(entity).name, program.entities[entity].linked.module);
                let is_of_rustc = program.modules[module].is_rust() && !names::is_rust(name);
                !(is_of_rustc || name.is_empty())
            }
            // Code that no module defines is judged at the link, or when it is loaded.
            Some(Body::Data(_)) | None => false,
        })
    }
}
