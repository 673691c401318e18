//! From IR to the model. Nothing here changes the module.

mod accesses;
mod assembly;
mod code_builder;
mod constants;
mod files;
mod flow;
mod frameworks;
mod function;
mod globals;
mod instructions;
mod lines;
mod stack;
mod symbols;
mod targets;

use rustc_hash::FxHashMap;
use spectrace_model::masked::PossibleRoots;
use spectrace_model::{Body, Definition, Fingerprint, Fingerprinter, Mode, Module, Settings, SymbolId};

pub use function::Blocks;
pub use targets::Choice;

use crate::ir::{Layout, Properties, Type, Unit, Value};
use files::Files;
use flow::Flows;
use frameworks::Registrations;
use symbols::Symbols;

/// Ties a function that is to get probes to its IR.
pub struct Site {
    pub symbol: SymbolId,
    pub blocks: Blocks,
}

struct Lifter {
    layout: Layout,
    properties: Properties,
    files: Files,
    roots: PossibleRoots,
    symbols: Symbols,
    registrations: Registrations,
    type_shapes: FxHashMap<Type, Fingerprint>,
    /// What each global adds to the code that refers to it.
    views: FxHashMap<Value, Fingerprint>,
    /// For each function that has been asked about, the number of each block that a computed `goto` can reach.
    jump_targets: FxHashMap<Value, FxHashMap<Value, u32>>,
    hidden_lines: Fingerprinter,
    /// Only a trace can use them.
    lists_accesses: bool,
}

/// The model's functions have no probes planned yet.
pub fn lift(unit: &Unit, settings: &Settings, choice: Choice) -> (Module, Vec<Site>) {
    let Choice { probed, files, registrations, .. } = choice;
    let mut lifter = Lifter {
        layout: unit.layout(),
        properties: Properties::new(unit),
        roots: files.possible_roots(),
        files,
        symbols: Symbols::new(unit, &registrations),
        registrations,
        views: FxHashMap::default(),
        type_shapes: FxHashMap::default(),
        jump_targets: FxHashMap::default(),
        hidden_lines: Fingerprinter::default(),
        lists_accesses: settings.mode == Mode::Trace,
    };
    let flows = Flows::infer(unit, &probed);

    let (mut sites, mut frames) = (Vec::new(), Vec::new());
    for global in unit.globals().filter(|&global| symbols::is_modelled(global)) {
        let symbol = lifter.symbols.id(global);
        let body = if global.is_function() {
            let (function, blocks) = lifter.function(global, &flows, probed.contains(&global));
            frames.push(lifter.stack_frame(global));
            if probed.contains(&global) {
                sites.push(Site { symbol, blocks });
                Body::Probed(function)
            } else {
                Body::Unprobed(function::fold(&function))
            }
        } else {
            Body::Data(lifter.data(global))
        };
        let definition = Definition { position: lifter.files.position(global), role: lifter.role(global), body };
        lifter.symbols.table[symbol].definition = Some(definition);
    }
    lifter.module_assembly(unit.assembly());
    lifter.suites();
    lifter.locate_initializers(unit);

    let given_flags = std::env::var(Settings::FLAGS_VARIABLE).unwrap_or_default();
    let module = Module {
        unit: lifter.files.unit().to_owned(),
        compiler: unit.compiler_or_llvm(),
        flags: format!("{given_flags} {:016x}", lifter.properties.of_module().0),
        hidden_lines: lifter.hidden_lines.finish(),
        mode: if settings.mode == Mode::Values { Mode::Hit } else { settings.mode },
        has_values: settings.mode == Mode::Values,
        files: lifter.files.paths,
        symbols: lifter.symbols.table,
        planned_slots: Module::SPARE_SLOT + 1,
        bundles: Vec::new(),
        frames,
    };
    (module, sites)
}
