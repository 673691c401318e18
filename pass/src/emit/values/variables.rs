//! Finds the arguments, globals and result that a function's probes read.

use inkwell::module::Linkage;
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_abi::values::ValueRead;

use super::flatten::{ObservedVariable, flatten};
use super::types::named_scopes;
use crate::ir::{DebugNode, Opcode, TypeKind, Value, ValueKind, dwarf};

/// The most variables that are read at the entry. Relations cost the square of this. The result's come on top.
const MAX_AT_ENTRY: usize = 32;

/// An address from which reads start.
#[derive(Clone, Copy)]
pub enum Root<'m> {
    Global(Value<'m>),
    /// So many bytes of an argument, which are copied at the entry since the function may change them.
    Argument(Value<'m>, u64),
    /// So many bytes of the result.
    Result(u64),
}

/// All that the probes of one function read.
pub struct FunctionVariables<'m> {
    pub variables: Vec<ObservedVariable>,
    pub roots: Vec<Root<'m>>,
    /// The first instruction before which every argument has its value.
    pub start: Value<'m>,
    is_rust: bool,
    /// How many arguments and globals have each name.
    name_counts: FxHashMap<&'m str, u32>,
}

impl<'m> FunctionVariables<'m> {
    pub fn find(function: Value<'m>, described: DebugNode<'m>, is_rust: bool) -> Self {
        let start = function.blocks().next().expect("it has a body").insertion_point();
        let mut found =
            Self { variables: Vec::new(), roots: Vec::new(), start, is_rust, name_counts: FxHashMap::default() };
        let constructed = found.add_arguments(described);
        found.add_globals(function);
        if let Some((address, ty)) = constructed {
            found.add(ty, "this", ValueRead::RESULT, |bytes| Root::Argument(address, bytes));
        }
        if function.value_type().subtypes()[0].kind() != TypeKind::Void || function.result_parameter().is_some() {
            found.add(described.elements().first().copied().flatten(), "return", ValueRead::RESULT, Root::Result);
        }
        found
    }

    fn start_of_reads(&self, phase: u32) -> ValueRead {
        let (root, none, shape) = (self.roots.len() as u32, ValueRead::NONE, ValueRead::NUMBER);
        ValueRead { root, offset: 0, inner: none, shape, data_offset: none, extent: 0, size: 0, kind: 0, phase }
    }

    /// Adds a variable of the source, and says whether any part of it can be read.
    fn add(&mut self, ty: Option<DebugNode>, name: &str, phase: u32, root: impl FnOnce(u64) -> Root<'m>) -> bool {
        self.add_parts(flatten(ty, name, self.start_of_reads(phase), self.is_rust), phase, root)
    }

    fn add_parts(&mut self, mut parts: Vec<ObservedVariable>, phase: u32, root: impl FnOnce(u64) -> Root<'m>) -> bool {
        if phase != ValueRead::RESULT {
            parts.truncate(MAX_AT_ENTRY - self.variables.len());
        }
        let bytes = parts.iter().map(ObservedVariable::reach).max();
        self.roots.extend(bytes.map(root));
        self.variables.append(&mut parts);
        bytes.is_some()
    }

    /// Adds the arguments. Gives a constructor's `this` with its type, since that has values only at the exit.
    fn add_arguments(&mut self, function: DebugNode<'m>) -> Option<(Value<'m>, Option<DebugNode<'m>>)> {
        let without_arguments = |node: DebugNode<'m>| node.name().split('<').next();
        let (first, mut is_past_first, mut constructed) = (self.start, false, None);
        for at in first.block().instructions() {
            is_past_first |= at == first;
            for declaration in at.declarations() {
                let (variable, address) = (declaration.variable, declaration.address);
                let is_local = address.is_instruction() || address.kind() == ValueKind::Argument;
                if !(declaration.is_plain && is_local && variable.is_parameter) || variable.name().is_empty() {
                    continue;
                }
                *self.name_counts.entry(variable.name()).or_default() += 1;
                let class = function.scope().filter(|_| variable.flags & dwarf::OBJECT_POINTER != 0);
                let is_read = match class {
                    Some(class) if without_arguments(class) == without_arguments(function) => {
                        constructed = Some((address, variable.ty()));
                        true
                    }
                    // A destructor's object may be freed by the exit.
                    Some(_) if function.name().starts_with('~') => false,
                    _ => self
                        .add(variable.ty(), variable.name(), ValueRead::ARGUMENT, |len| Root::Argument(address, len)),
                };
                // An argument has its value from where it is declared.
                if is_read && is_past_first {
                    self.start = at;
                }
            }
        }
        constructed
    }

    fn add_globals(&mut self, function: Value<'m>) {
        let mut seen = FxHashSet::default();
        let can_change = |global: &Value| {
            let is_there = global.linkage() != Some(Linkage::ExternalWeak) && global.ty().address_space() == Some(0);
            global.is_variable() && !global.is_constant_variable() && is_there
        };
        let used = function.body().flat_map(Value::operands).map(pointed_into).filter(can_change);
        let describe = |global: Value<'m>| (global, global.debug_node().filter(|node| !node.name().is_empty()));
        let used = Vec::from_iter(used.filter(|&global| seen.insert(global)).map(describe));
        for described in used.iter().filter_map(|&(_, described)| described) {
            *self.name_counts.entry(described.name()).or_default() += 1;
        }
        for (global, described) in used {
            let start = self.start_of_reads(ValueRead::STATE);
            let parts = match described {
                Some(node) if self.name_counts[node.name()] > 1 => {
                    flatten(node.ty(), &qualified_name(node), start, self.is_rust)
                }
                Some(node) => flatten(node.ty(), node.name(), start, self.is_rust),
                None => Vec::from_iter(guess(global, start)),
            };
            self.add_parts(parts, ValueRead::STATE, |_| Root::Global(global));
        }
    }
}

/// Gives the global that a constant address lies in, or else the value itself.
fn pointed_into(address: Value) -> Value {
    match address.kind() {
        ValueKind::Expression if address.opcode() == Opcode::GetElementPtr => pointed_into(address.operand(0)),
        ValueKind::Alias if address.has_final_definition() => pointed_into(address.operand(0)),
        _ => address,
    }
}

/// Takes a number that another file defines for a signed one. Only that file describes it, and IR has no signs.
fn guess(global: Value, start: ValueRead) -> Option<ObservedVariable> {
    let (kind, size, type_name) = match (global.value_type().kind(), global.value_type().bits()) {
        _ if !global.is_declaration() || global.name().starts_with(b"_") => return None,
        (_, Some(bits @ (8 | 16 | 32 | 64))) => (ValueRead::SIGNED, bits / 8, "int"),
        (TypeKind::Float, _) => (ValueRead::FLOAT, 4, "float"),
        (TypeKind::Double, _) => (ValueRead::FLOAT, 8, "float"),
        _ => return None,
    };
    let name = String::from_utf8_lossy(global.name()).into();
    Some(ObservedVariable { read: ValueRead { kind, size, ..start }, name, type_name: type_name.into() })
}

/// Names a global whose plain name another variable has too.
fn qualified_name(global: DebugNode) -> String {
    let scope = global.member_declaration().unwrap_or(global).scope();
    if scope.is_some_and(|scope| [dwarf::SUBPROGRAM, dwarf::LEXICAL_BLOCK].contains(&scope.tag)) {
        return format!("{}@{}", global.name(), global.line);
    }
    let mut scopes = Vec::from_iter(named_scopes(scope).map(DebugNode::name));
    scopes.reverse();
    format!("{}::{}", scopes.join("::"), global.name())
}
