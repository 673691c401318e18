//! Recognises a framework's list of tests, which is no part of any one test's behaviour. Whatever is not recognised
//! here is compared in full.

mod boost;
mod catch2;
mod doctest;
mod effects;
mod googletest;
mod headers;
mod libtest;
mod mangling;
mod registrations;
mod search;
mod sequence;

use spectrace_model::Fingerprint;

pub use googletest::{catches_failures, fails_assertion};
pub use mangling::contains;
pub use registrations::Registrations;

use crate::ir::{IrModule, Value};
use mangling::{counted_identifiers, with_key};
use sequence::InitializerSequence;

impl<'m> Registrations<'m> {
    /// Finds the registrations of every known framework.
    pub fn find(module: &IrModule<'m>) -> Self {
        let mut found = Self::default();
        let functions: Vec<Value> = module.globals().filter(|global| global.is_function()).collect();
        googletest::find(&mut found, &functions);
        catch2::find(&mut found, &functions);
        libtest::find(&mut found, &functions);
        doctest::find(InitializerSequence::new(&mut found, effects::may_have_side_effects), &functions);
        boost::find(InitializerSequence::new(&mut found, effects::may_have_side_effects), &functions);
        found
    }

    /// Gives a local name with a key in place of each macro's counter, which any new test would change.
    pub fn stable_name(&self, name: &str) -> String {
        if let Some(renamed) = self.renames.get(name) {
            return renamed.clone();
        }
        let known = counted_identifiers(name, &catch2::COUNTED_NAMES)
            .filter_map(|counted| Some((counted, self.renames.get(counted)?.clone())));
        // What has no key, such as a reporter, is known by its index among those of the same name.
        let others = [&doctest::COUNTED_NAMES[..], &catch2::COUNTED_TEMPLATE_NAMES];
        let all = others.into_iter().flat_map(|stems| counted_identifiers(name, stems)).map(|counted| {
            (counted, self.renames.get(counted).cloned().unwrap_or_else(|| with_key(counted, Fingerprint::default())))
        });
        known.chain(all).fold(name.to_owned(), |name, (counted, stable)| name.replace(counted, &stable))
    }
}

/// Says whether a call's argument is a line that a framework only prints, or the list that it is given.
///
/// `in_registration` says that the call is in a function that only registers tests.
pub fn is_hidden_argument(call: Value, index: usize, in_registration: bool) -> bool {
    let is_line = call.operand(index as u32).integer().is_some()
        && (googletest::takes_line(call, index, in_registration)
            || catch2::takes_line(call, index)
            || doctest::takes_line(call, index)
            || boost::takes_line(call, index));
    is_line || in_registration && libtest::is_harness(call.callee_name())
}

/// Says whether the global is the name of a type that a framework keeps to itself. It has a counter in it, and is not
/// read.
pub fn is_unread_type_name(global: Value) -> bool {
    let templates = ["_ZTSN7doctest6detail12ContextScopeI", "_ZTSN5Catch19TestInvokerAsMethodI"];
    global.has_local_linkage() && templates.iter().any(|start| global.name().starts_with(start.as_bytes()))
}
