//! Decides whether a registration of doctest or Boost.Test does more than add to the list.
//!
//! The program's own code can run in a decorator's argument, a data set or a template that they instantiate. It then
//! runs whichever case is asked for.

use inkwell::module::Linkage;
use rustc_hash::FxHashSet;

use super::mangling::contains;
use super::{boost, doctest};
use crate::ir::Value;

/// The mangled namespaces whose variables and compiled functions serve the frameworks alone.
const FRAMEWORKS: [&str; 5] =
    ["7doctest", doctest::SUITE_NAMESPACE, "5boost9unit_test", "5boost10test_tools", "5boost3nfp"];
/// Parts of the names in `std` that touch only their arguments and the heap, or that throw.
const OF_STANDARD_LIBRARY: [&str; 17] = [
    "12basic_string",
    "15basic_stringbuf",
    "15basic_streambuf",
    "18basic_stringstream",
    "19basic_ostringstream",
    "9basic_ios",
    "8ios_base",
    "13basic_ostream",
    "5ctypeI",
    "6localeC",
    "6localeD",
    "_Rb_tree_",
    "_List_node_base",
    "__throw_",
    "9exception",
    "_error",
    "9terminateEv",
];
/// The starts of other such names: allocation, strings, streams, exceptions and the language's own support.
const HARMLESS: [&str; 21] = [
    "_Znw",
    "_Zna",
    "_Zdl",
    "_Zda",
    "_ZNSa",
    "_ZNSo",
    "_ZSt9terminatev",
    "_ZTI",
    "_ZTVN10__cxxabiv1",
    "__cxa_",
    "__gxx_",
    "__dso_handle",
    "__assert_fail",
    "__libc_single_threaded",
    "llvm.",
    "memchr",
    "memcmp",
    "strcmp",
    "strlen",
    "free",
    "abort",
];

/// Says whether an initializer, or anything that it leads to but its case, uses a variable or code that cannot be seen.
pub fn may_have_side_effects(initializer: Value) -> bool {
    let own = boost::variable(initializer).into_iter().chain(doctest::variable(initializer));
    let (mut pending, mut seen) = (vec![initializer], own.collect::<FxHashSet<_>>());
    while let Some(value) = pending.pop() {
        let mut used = Vec::new();
        if value.inline_asm().is_some() {
            return true;
        } else if !value.is_global() {
            used.extend(value.operands());
        } else if is_harmless(value) {
            continue;
        } else if value.is_function() && !value.is_declaration() && value.has_final_definition() {
            for at in value.body() {
                let case = doctest::case_function(at);
                used.extend(at.operands().filter(|&operand| Some(operand) != case));
            }
        } else if let Some(content) = value.initializer().filter(|_| value.is_constant_variable()) {
            used.push(content);
        } else {
            return true;
        }
        pending.extend(
            used.into_iter().filter(|&used| (used.is_constant() || used.inline_asm().is_some()) && seen.insert(used)),
        );
    }
    false
}

fn is_harmless(global: Value) -> bool {
    let name = global.name();
    let is_in = |namespace: &str| outermost(name).starts_with(namespace.as_bytes());
    let is_of_framework = FRAMEWORKS.iter().any(|namespace| is_in(namespace));
    if global.is_declaration() || global.linkage() == Some(Linkage::AvailableExternally) {
        return is_of_framework
            || is_in("St") && OF_STANDARD_LIBRARY.iter().any(|part| contains(name, part))
            || HARMLESS.iter().any(|start| name.starts_with(start.as_bytes()));
    }
    if global.is_function() {
        // An instance of a framework's template can call the program's own code.
        return is_of_framework && global.linkage() == Some(Linkage::External) || boost::is_case_function(global);
    }
    !global.is_constant_variable() && (is_of_framework || contains(name, doctest::SUITE_NAMESPACE))
}

/// Gives a mangled name from its outermost namespace on.
fn outermost(name: &[u8]) -> &[u8] {
    let rest = name.strip_prefix(b"_Z").unwrap_or_default();
    let tags = rest.iter().take_while(|byte| b"GVTIZNKRL".contains(byte)).count();
    &rest[tags..]
}
