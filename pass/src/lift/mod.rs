//! Lifts IR to the model. Nothing here changes the module.

mod accesses;
mod assembly;
mod code_builder;
mod constants;
mod files;
mod flow;
mod frameworks;
mod function;
mod globals;
mod initializers;
mod instructions;
mod lifter;
mod lines;
mod stack;
mod symbols;
mod targets;
mod variables;

use rustc_hash::FxHashMap;
use spectrace_model::{Body, Definition, Fingerprinter, Mode, Module, PassSettings, SymbolId};

pub use files::FileTable;
pub use flow::FlowAnalysis;
pub use function::BlockMap;
pub use instructions::is_lifetime_marker;
pub use targets::ProbeTargets;

use crate::ir::{IrModule, PropertyHasher};
use lifter::Lifter;
use symbols::SymbolTable;

/// Ties a function that is to get probes to its IR.
pub struct ProbedFunction<'m> {
    pub symbol: SymbolId,
    pub blocks: BlockMap<'m>,
}

/// A module's model, with no probes planned yet.
pub struct Lifted<'m> {
    pub model: Module,
    /// The functions that are to get probes.
    pub functions: Vec<ProbedFunction<'m>>,
    pub flows: FlowAnalysis<'m>,
}

/// Builds the model of a module.
pub fn lift<'m>(module: &IrModule<'m>, settings: &PassSettings, targets: ProbeTargets<'m>) -> Lifted<'m> {
    let ProbeTargets { probed, files, registrations, .. } = targets;
    let mut lifter = Lifter {
        layout: module.data_layout(),
        properties: PropertyHasher::new(module),
        roots: files.possible_roots(),
        files,
        symbols: SymbolTable::new(module, &registrations),
        registrations,
        declarations: FxHashMap::default(),
        type_shapes: FxHashMap::default(),
        jump_targets: FxHashMap::default(),
        hidden_lines: Fingerprinter::default(),
        lists_accesses: settings.mode == Mode::Trace,
    };
    let flows = FlowAnalysis::infer(module, &probed);

    let (mut probed_functions, mut frames) = (Vec::new(), Vec::new());
    for global in module.globals().filter(|&global| symbols::is_modelled(global)) {
        let symbol = lifter.symbols.id(global);
        let body = if global.is_function() {
            let (function, blocks) = lifter.function(global, &flows, probed.contains(&global));
            frames.push(lifter.stack_frame(global));
            if probed.contains(&global) {
                probed_functions.push(ProbedFunction { symbol, blocks });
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
    lifter.module_assembly(&module.inline_asm());
    lifter.suites();
    lifter.locate_initializers(module);

    let given_flags = std::env::var(PassSettings::FLAGS_VARIABLE).unwrap_or_default();
    let model = Module {
        unit: lifter.files.unit().to_owned(),
        compiler: module.compiler(),
        flags: format!("{given_flags} {:016x}", lifter.properties.of_module().0),
        hidden_lines: lifter.hidden_lines.finish(),
        mode: if settings.mode == Mode::Values { Mode::Hit } else { settings.mode },
        has_values: settings.mode == Mode::Values,
        files: lifter.files.paths,
        symbols: lifter.symbols.table,
        planned_slots: Module::SPARE_SLOT + 1,
        frames,
        ..Module::default()
    };
    Lifted { model, functions: probed_functions, flows }
}
