//! The state that lifting one module needs. The files beside this one add its methods.

use rustc_hash::FxHashMap;
use spectrace_model::masked::PossibleRoots;
use spectrace_model::{Fingerprint, Fingerprinter};

use super::files::FileTable;
use super::frameworks::Registrations;
use super::symbols::SymbolTable;
use crate::ir::{DataLayout, PropertyHasher, Type, Value};

/// Turns IR into the model's canonical form.
pub struct Lifter<'m> {
    pub layout: DataLayout<'m>,
    pub properties: PropertyHasher<'m>,
    pub files: FileTable,
    pub roots: PossibleRoots,
    pub symbols: SymbolTable<'m>,
    pub registrations: Registrations<'m>,
    pub type_shapes: FxHashMap<Type<'m>, Fingerprint>,
    /// What the declaration of each global adds to the code that refers to it.
    pub declarations: FxHashMap<Value<'m>, Fingerprint>,
    /// For each function that has been asked about, the number of each block that a computed `goto` can reach.
    pub jump_targets: FxHashMap<Value<'m>, FxHashMap<Value<'m>, u32>>,
    /// The line numbers that were left out of the code.
    pub hidden_lines: Fingerprinter,
    /// Whether to list the accesses to local variables, which only a trace can use.
    pub lists_accesses: bool,
}
