//! The module's symbol table, with the names that the compiler made up left out.

use inkwell::llvm_sys::LLVMOpcode;
use rustc_hash::FxHashMap;
use spectrace_model::{Definition, IdVec, Linkage, Symbol, SymbolId};

use super::frameworks::Registrations;
use crate::ir::{Unit, Value};

pub struct Symbols {
    pub table: IdVec<SymbolId, Symbol>,
    by_value: FxHashMap<Value, SymbolId>,
    by_name: FxHashMap<String, SymbolId>,
}

/// Whether the global is a definition that the program can see.
pub fn is_modelled(global: Value) -> bool {
    !(global.is_declaration() || global.is_variable() && global.section() == b"llvm.metadata")
}

/// Whether clang made the function to set up or tear down a global. Such functions are only numbered.
pub fn is_initializer(global: Value) -> bool {
    let prefixes: [&[u8]; 3] = [b"__cxx_global_", b"_GLOBAL__", b"__dtor_"];
    global.is_function() && prefixes.iter().any(|prefix| global.name().starts_with(prefix))
}

/// The variable that an initializer sets: the last one that it stores to, or hands to a call as the object or result.
pub fn initialized_variable(initializer: Value) -> Option<Value> {
    let target = |at: Value| match at.opcode() {
        LLVMOpcode::LLVMStore => Some(at.operand(1)),
        _ if at.callee_name() == b"__cxa_atexit" => Some(at.operand(1)),
        _ => at.callee().map(|_| at.operand(0)),
    };
    let is_defined = |it: &Value| it.is_variable() && !it.is_declaration() && !it.is_constant_variable();
    initializer.body().filter_map(target).filter(|it| is_defined(it) && !it.name().starts_with(b"_ZGV")).last()
}

impl Symbols {
    pub fn new(unit: &Unit, registrations: &Registrations) -> Self {
        let mut symbols =
            Self { table: IdVec::default(), by_value: FxHashMap::default(), by_name: FxHashMap::default() };
        let mut namesakes: FxHashMap<String, u32> = FxHashMap::default();
        for global in unit.globals().filter(|&global| is_modelled(global)) {
            let mut name = linker_name(global);
            if is_initializer(global) || is_literal(global) {
                name.clear();
            } else if global.is_local() {
                // LLVM's suffix counts all clashes of the module. This one counts only those of the same name.
                name = registrations.stable_name(without_number(&name));
                let count = namesakes.entry(name.clone()).or_default();
                *count += 1;
                if *count > 1 {
                    name = format!("{name}.{count}");
                }
            }
            symbols.add(global, name);
        }
        symbols
    }

    pub fn id(&mut self, global: Value) -> SymbolId {
        self.by_value.get(&global).copied().unwrap_or_else(|| self.add(global, linker_name(global)))
    }

    /// For a word of assembly, which may name a symbol of any module.
    pub fn named(&mut self, name: &str) -> SymbolId {
        *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.table.push_and_get_key(Symbol { name: name.to_owned(), linkage: Linkage::Strong, definition: None })
        })
    }

    pub fn add_nameless(&mut self, definition: Definition) -> SymbolId {
        let definition = Some(definition);
        self.table.push_and_get_key(Symbol { name: String::new(), linkage: Linkage::Local, definition })
    }

    fn add(&mut self, global: Value, name: String) -> SymbolId {
        use inkwell::llvm_sys::LLVMLinkage::*;
        let linkage = match global.linkage() {
            _ if name.is_empty() => Linkage::Local,
            LLVMInternalLinkage | LLVMPrivateLinkage | LLVMAppendingLinkage => Linkage::Local,
            LLVMAvailableExternallyLinkage => Linkage::Inline,
            LLVMExternalLinkage => Linkage::Strong,
            _ => Linkage::Weak,
        };
        let id = self.table.push_and_get_key(Symbol { name, linkage, definition: None });
        self.by_value.insert(global, id);
        self.by_name.insert(linker_name(global), id);
        id
    }
}

/// A leading 1 only tells LLVM to use the name as it is.
fn linker_name(global: Value) -> String {
    String::from_utf8_lossy(global.name()).trim_start_matches('\u{1}').to_owned()
}

fn is_literal(global: Value) -> bool {
    global.is_constant_variable() && global.linkage() == inkwell::llvm_sys::LLVMLinkage::LLVMPrivateLinkage
}

fn without_number(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, number)) if !stem.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()) => stem,
        // A writable global without a name still has an identity.
        _ if name.is_empty() => ".unnamed",
        _ => name,
    }
}
