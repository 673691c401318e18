//! The indices of a linked program's modules, entities and bodies.

use spectrace_model::{SymbolId, id_type};

id_type!(
    /// A module of one program, in link order.
    ModuleId
);
id_type!(
    /// What a name stands for after linking, or a literal.
    EntityId
);
id_type!(
    /// One module's copy of a function with probes.
    BodyId
);

/// An entry in one module's symbol table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SymbolRef {
    pub module: ModuleId,
    pub symbol: SymbolId,
}
