//! The module's symbol table, without the compiler-generated names.

use inkwell::module::Linkage as IrLinkage;
use rustc_hash::FxHashMap;
use spectrace_model::{Definition, IdVec, Linkage, Symbol, SymbolId};

use super::frameworks::Registrations;
use super::initializers::is_initializer;
use super::lines::is_sanitizer_data;
use crate::ir::{IrModule, Value};

/// Gives each global of the module an id in the model.
pub struct SymbolTable<'m> {
    pub table: IdVec<SymbolId, Symbol>,
    by_value: FxHashMap<Value<'m>, SymbolId>,
    by_name: FxHashMap<String, SymbolId>,
}

/// Says whether the global is a definition that the program can see.
pub fn is_modelled(global: Value) -> bool {
    !(global.is_declaration() || global.is_variable() && global.section() == b"llvm.metadata")
}

impl<'m> SymbolTable<'m> {
    pub fn new(module: &IrModule<'m>, registrations: &Registrations<'m>) -> Self {
        let mut symbols =
            Self { table: IdVec::default(), by_value: FxHashMap::default(), by_name: FxHashMap::default() };
        let mut name_counts: FxHashMap<String, u32> = FxHashMap::default();
        for global in module.globals().filter(|&global| is_modelled(global)) {
            let mut name = linker_name(global);
            if is_initializer(global) || is_literal(global) {
                name.clear();
            } else if global.has_local_linkage() {
                // LLVM's suffix counts all clashes of the module. This one counts only those of the same name.
                name = registrations.stable_name(without_number(&name));
                let count = name_counts.entry(name.clone()).or_default();
                *count += 1;
                if *count > 1 {
                    name = format!("{name}.{count}");
                }
            }
            symbols.add(global, name);
        }
        symbols
    }

    pub fn id(&mut self, global: Value<'m>) -> SymbolId {
        self.by_value.get(&global).copied().unwrap_or_else(|| self.add(global, linker_name(global)))
    }

    /// Gives the symbol for a word of assembly, which may name a symbol of any module.
    pub fn named(&mut self, name: &str) -> SymbolId {
        *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.table.push_and_get_key(Symbol { name: name.to_owned(), linkage: Linkage::Strong, definition: None })
        })
    }

    pub fn add_anonymous(&mut self, definition: Definition) -> SymbolId {
        let definition = Some(definition);
        self.table.push_and_get_key(Symbol { name: String::new(), linkage: Linkage::Local, definition })
    }

    fn add(&mut self, global: Value<'m>, name: String) -> SymbolId {
        let linkage = match global.linkage() {
            _ if name.is_empty() => Linkage::Local,
            Some(IrLinkage::Internal | IrLinkage::Private | IrLinkage::Appending) => Linkage::Local,
            Some(IrLinkage::AvailableExternally) => Linkage::Inline,
            Some(IrLinkage::External) => Linkage::Strong,
            _ => Linkage::Weak,
        };
        let id = self.table.push_and_get_key(Symbol { name, linkage, definition: None });
        self.by_value.insert(global, id);
        self.by_name.insert(linker_name(global), id);
        id
    }
}

/// Gives the name in the object file. A leading 1 only tells LLVM to use the name as it is.
fn linker_name(global: Value) -> String {
    String::from_utf8_lossy(global.name()).trim_start_matches('\u{1}').to_owned()
}

fn is_literal(global: Value) -> bool {
    (global.is_constant_variable() || is_sanitizer_data(global)) && global.linkage() == Some(IrLinkage::Private)
}

fn without_number(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, number)) if !stem.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()) => stem,
        // A writable global without a name still has an identity.
        _ if name.is_empty() => ".unnamed",
        _ => name,
    }
}
