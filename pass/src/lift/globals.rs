//! The canonical form of what a module defines besides functions, and of what it says about each global.

use inkwell::module::Linkage;
use spectrace_model::{Code, Definition, Fingerprint, Fingerprinter, OpaqueBody, PathText, SymbolRole, names};

use super::code_builder::CodeBuilder;
use super::frameworks::is_unread_type_name;
use super::initializers::initialized_variable;
use super::lifter::Lifter;
use crate::ir::{IrModule, PropertyHasher, Value, ValueKind};

/// Longer text is taken to be data, and is hashed once however many paths it has.
const MAX_PATH: usize = 4096;

/// Says whether a global has a Rust name. rustc splits a crate into modules as it likes, so it is no change which of
/// them defines the name, or how the others see it. The definition and each call carry the attributes themselves.
fn is_rust_symbol(global: Value) -> bool {
    str::from_utf8(global.name()).is_ok_and(names::is_rust)
}

impl<'m> Lifter<'m> {
    /// Says how a global takes effect: only when it is used, or also by being linked in.
    pub(super) fn role(&self, global: Value<'m>) -> SymbolRole {
        let section = &global.section()[..];
        // Code in `.text.cold` and the like runs only when it is called, and only a debugger reads
        // `.debug_gdb_scripts`. Clang's coverage maps are not loaded at all.
        let is_table = !(section.is_empty()
            || section.starts_with(b".debug")
            || [&b"__llvm_covfun"[..], b"__llvm_covmap"].contains(&section)
            || global.is_function() && section.starts_with(b".text"));
        match (global.name(), self.registrations.key(global)) {
            _ if self.registrations.has_side_effects(global) => {
                SymbolRole::Gathered("code that makes tests' parameters".into())
            }
            (_, Some(key)) => SymbolRole::Registration(key),
            (b"llvm.global_ctors", _) => SymbolRole::Gathered("constructors".into()),
            (b"llvm.global_dtors", _) => SymbolRole::Gathered("destructors".into()),
            _ if is_table => SymbolRole::Gathered(format!("section {}", String::from_utf8_lossy(section))),
            _ if global.has_implicit_section() => SymbolRole::Gathered("section that a pragma names".into()),
            _ if global.linkage() == Some(Linkage::WeakAny) => SymbolRole::Replaceable,
            _ => SymbolRole::Ordinary,
        }
    }

    /// Gives each initializer and its variable one position, so that a change in the first can name the second. With
    /// line tables alone, neither has one.
    pub(super) fn locate_initializers(&mut self, module: &IrModule<'m>) {
        for initializer in
            module.defined_functions().into_iter().filter(|it| it.name().starts_with(b"__cxx_global_var_init"))
        {
            let variable = initialized_variable(initializer);
            let mut positions = variable.into_iter().chain(initializer.body()).map(|at| self.files.position(at));
            let Some(position) = positions.find(|position| position.line > 0) else { continue };
            for global in variable.into_iter().chain([initializer]) {
                let symbol = self.symbols.id(global);
                if let Some(definition) = &mut self.symbols.table[symbol].definition {
                    definition.position = position;
                }
            }
        }
    }

    /// Hashes all that the module says about a global, but for its name, type and content.
    pub(super) fn global_properties(&mut self, global: Value<'m>) -> Fingerprint {
        let binding = (!is_rust_symbol(global)).then(|| PropertyHasher::of_binding(global));
        Fingerprint::of_all([self.properties.of(global)].into_iter().chain(binding))
    }

    /// Hashes what the compiler assumes of a global whose definition here, if any, may not be the one that is used.
    pub(super) fn declaration(&mut self, global: Value<'m>) -> Fingerprint {
        if let Some(&known) = self.declarations.get(&global) {
            return known;
        }
        let is_defined_here =
            if global.is_function() { global.has_final_definition() } else { !global.is_declaration() };
        let mut declaration = Fingerprinter::default();
        if !(is_defined_here || is_rust_symbol(global)) {
            declaration.part(self.type_shape(global.value_type())).part(self.global_properties(global));
        }
        *self.declarations.entry(global).or_insert(declaration.finish())
    }

    /// Lifts a variable, an alias or an indirect function.
    pub(super) fn data(&mut self, global: Value<'m>) -> OpaqueBody {
        if is_unread_type_name(global) {
            return OpaqueBody::default();
        }
        let mut code = CodeBuilder::default();
        let content = global.operand(0);
        code.shape.bytes(global.kind().name()).part(self.global_properties(global));
        let array = content.unwrapped();
        let is_string = || array.kind() == ValueKind::DataArray && array.ty().subtypes()[0].bits() == Some(8);
        let text = match content.data().filter(|bytes| bytes.len() <= MAX_PATH && bytes.contains(&b'/') && is_string())
        {
            Some(bytes) => PathText::Masked(self.roots.mask(bytes)),
            None => {
                self.initial_value(&mut code, global, content);
                PathText::None
            }
        };
        OpaqueBody { code: code.finish(), text }
    }

    /// Adds the registrations that have no definition of their own.
    pub(super) fn suites(&mut self) {
        // GoogleTest fails the tests of a suite whose fixture is not that of the first, so another one is a change.
        for ((suite, _), fixture) in self.registrations.fixtures.clone() {
            // A reference tells fixtures of one name apart, if each is in its own file's anonymous namespace.
            let mut code = CodeBuilder::default();
            self.reference(&mut code, fixture, false);
            let body = code.finish().into();
            let role = SymbolRole::Registration(suite);
            self.symbols.add_anonymous(Definition { position: Default::default(), role, body });
        }
        for (key, shape) in std::mem::take(&mut self.registrations.facts) {
            let (role, body) = (SymbolRole::Registration(key), Code { shape, ..Code::default() }.into());
            self.symbols.add_anonymous(Definition { position: Default::default(), role, body });
        }
    }

    pub(super) fn module_assembly(&mut self, assembly: &[u8]) {
        if !assembly.is_empty() {
            let mut code = CodeBuilder::default();
            self.assembly(&mut code, assembly);
            let role = SymbolRole::Gathered("assembly".into());
            self.symbols.add_anonymous(Definition { position: Default::default(), role, body: code.finish().into() });
        }
    }
}
