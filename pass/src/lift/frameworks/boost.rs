//! Recognises the registrations of Boost.Test.

use spectrace_model::{Fingerprint, Fingerprinter};

use super::mangling::contains;
use super::registrations::Registrations;
use super::search::{calls_in, literal, used_globals};
use super::sequence::{InitializerSequence, in_order};
use crate::ir::Value;
use crate::lift::initializers::is_variable_initializer;

const REGISTRAR: &str = "_ZN5boost9unit_test9ut_detail24auto_test_unit_registrarC";
/// The parameters of the registrar that opens a suite start with this, and those of the one that closes it are this.
const OPENS: &str = "ENS0_13basic_cstring";
const CLOSES: &str = "Ei";
const CHECKPOINT: &str = "_ZN5boost9unit_test15unit_test_log_t14set_checkpointE";
/// A dependency runs another case or a whole suite first, and fails every case if that is missing.
const DEPENDS_ON: [&str; 2] =
    ["_ZN5boost9unit_test9decorator10depends_onC", "_ZN5boost9unit_test9test_unit10depends_onE"];
const EXPECTED_FAILURES: &str = "_ZN5boost9unit_test9decorator17expected_failuresC";
/// All that the start of a suite without decorators calls.
const PLAIN_CALLEES: [&str; 3] =
    [REGISTRAR, "_ZN5boost9unit_test13basic_cstringI", "_ZN5boost9unit_test9decorator11collector_t8instanceEv"];
/// The starts of the names of the functions whose first `size_t` is a line that they only print.
const LINE_TAKERS: [&str; 9] = [
    CHECKPOINT,
    "_ZN5boost10test_tools9tt_detail16report_assertionE",
    "_ZN5boost10test_tools9tt_detail10check_frwdI",
    "_ZN5boost9unit_test3log5beginC",
    "_ZN5boost9unit_test14make_test_caseE",
    "_ZN5boost9unit_test14make_test_caseI",
    "_ZN5boost9unit_test10test_suiteC",
    "_ZN5boost9unit_test9ut_detail22template_test_case_genI",
    "_ZN5boost9unit_test4data9ds_detail18make_test_case_genI",
];

/// What one of the macros does when the program starts.
enum MacroAction<'a> {
    Open(&'a [u8]),
    Close,
    Case(&'a [u8]),
    /// `BOOST_TEST_DECORATOR`, which holds for the next suite or case.
    Decorate,
}

pub fn find<'m>(mut sequence: InitializerSequence<'_, 'm>, functions: &[Value<'m>]) {
    let is_of_framework = |name: &[u8]| name.starts_with(b"_ZN5boost") || name.starts_with(b"_ZNK5boost");
    let dependencies =
        functions.iter().filter(|it| DEPENDS_ON.iter().any(|start| it.name().starts_with(start.as_bytes())));
    if dependencies.copied().flat_map(Value::calls).any(|call| !is_of_framework(call.function().name())) {
        sequence.found.depend_on_whole_test_list();
    }
    let has = |start: &str| functions.iter().any(|function| function.name().starts_with(start.as_bytes()));
    if !has(REGISTRAR) && !has("_ZNK5boost9unit_test9decorator") {
        return;
    }
    sequence.found.facts.push((Fingerprint::of(EXPECTED_FAILURES), Fingerprint::default()));
    // The keys of the open suites, with the initializers that opened them.
    let mut suites: Vec<(Fingerprint, Value)> = Vec::new();
    let mut decorators: Vec<Value> = Vec::new();
    let mut is_followed = true;
    for initializer in in_order(functions) {
        let key_of = |name| {
            let parent = suites.last().map(|&(key, _)| key).unwrap_or_default();
            Fingerprinter::default().part(parent).bytes(name).finish()
        };
        match action_of(initializer) {
            Some(MacroAction::Open(name)) => {
                let key = key_of(name);
                // Any file can open a suite again, and its decorators then hold for the cases of all files.
                sequence.found.facts.push((key, Fingerprint::default()));
                if decorators.is_empty() && is_plain(initializer) {
                    sequence.add_setting(initializer);
                    rename(sequence.found, initializer, Fingerprint::of_all([key]));
                } else {
                    add_entry(&mut sequence, initializer, key, &decorators);
                }
                // The suite that `BOOST_DATA_TEST_CASE` opens leaves the decorators for its cases.
                if calls_in(initializer, "_ZNK5boost9unit_test9decorator15stack_decoratordeEv").next().is_none() {
                    decorators.clear();
                }
                suites.push((key, initializer));
            }
            Some(MacroAction::Close) => {
                sequence.add_setting(initializer);
                rename(sequence.found, initializer, Fingerprint::default());
                is_followed &= suites.pop().is_some();
            }
            Some(MacroAction::Case(name)) => {
                add_entry(&mut sequence, initializer, key_of(name), &std::mem::take(&mut decorators));
            }
            Some(MacroAction::Decorate) => {
                sequence.add_setting(initializer);
                decorators.push(initializer);
            }
            None => {
                let in_effect: Vec<Value> = suites.iter().map(|&(_, open)| open).chain(decorators.clone()).collect();
                sequence.add_other(initializer, &in_effect);
            }
        }
    }
    // What is left open or pending holds for whatever the next file registers first.
    for left in suites.iter().map(|&(_, open)| open).chain(decorators) {
        sequence.found.unlisted.remove(&left);
        is_followed = false;
    }
    let is_unknown = |&function: &Value| {
        is_variable_initializer(function)
            && calls_in(function, REGISTRAR).next().is_some()
            && (action_of(function).is_none() || !sequence.found.contexts.contains_key(&function))
    };
    if !is_followed || functions.iter().any(is_unknown) {
        sequence.found.depend_on_whole_test_list();
    }
}

fn add_entry<'m>(
    sequence: &mut InitializerSequence<'_, 'm>,
    initializer: Value<'m>,
    key: Fingerprint,
    decorators: &[Value<'m>],
) {
    sequence.add_entry(initializer, key, decorators);
    // A suite expects the failures of all its cases, even of those that do not run, and so may excuse its fixture's.
    if decorators.iter().chain([&initializer]).any(|&part| calls_in(part, EXPECTED_FAILURES).next().is_some()) {
        sequence.found.facts.push((Fingerprint::of(EXPECTED_FAILURES), key));
    }
    decorators.iter().chain([&initializer]).for_each(|&part| rename(sequence.found, part, key));
}

/// Recognises a macro by the variable that it defines, which is named after the suite or the case.
fn action_of<'a>(initializer: Value<'a>) -> Option<MacroAction<'a>> {
    let variable = variable(initializer)?.name();
    let call = match calls_in(initializer, REGISTRAR).collect::<Vec<_>>()[..] {
        [] => return Some(MacroAction::Decorate),
        [call] => call,
        _ => return None,
    };
    if parameters(call)? == CLOSES.as_bytes() {
        return Some(MacroAction::Close);
    }
    let name = used_globals(initializer).find_map(literal)?;
    let is_named = |ending: &str| contains(variable, &format!("{}{ending}", String::from_utf8_lossy(name)));
    let action =
        if parameters(call)?.starts_with(OPENS.as_bytes()) { MacroAction::Open(name) } else { MacroAction::Case(name) };
    (is_named("_registrar") || is_named("case_registrar")).then_some(action)
}

/// Gives the mangled parameters of the registrar that is called, if one is.
fn parameters<'a>(call: Value<'a>) -> Option<&'a [u8]> {
    call.callee_name().strip_prefix(REGISTRAR.as_bytes())?.get(1..)
}

/// Gives the variable that a macro defines. Its name ends in the macro's line and a counter.
pub fn variable(initializer: Value) -> Option<Value> {
    let is_decorator =
        |global: &Value| global.is_variable() && without_counter(global.name()).ends_with(b"decorator_collector");
    let registrar = calls_in(initializer, REGISTRAR).next().map(|call| call.operand(0));
    let variable = registrar.or_else(|| used_globals(initializer).find(is_decorator));
    variable.filter(|variable| variable.is_variable() && variable.has_local_linkage())
}

fn without_counter(name: &[u8]) -> &[u8] {
    let name = name.strip_suffix(b"E").unwrap_or(name);
    &name[..name.len() - name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count()]
}

fn rename<'m>(found: &mut Registrations<'m>, initializer: Value<'m>, key: Fingerprint) {
    if let Some(variable) = variable(initializer) {
        let name = String::from_utf8_lossy(variable.name()).into_owned();
        found.renames.entry(name).or_insert_with(|| format!("_ZL32boost_registrar_{:016x}", key.0));
    }
}

fn is_plain(opening: Value) -> bool {
    let is_plain = |name: &[u8]| PLAIN_CALLEES.iter().any(|start| name.starts_with(start.as_bytes()));
    let mut callees = opening.body().filter_map(Value::callee).filter(|callee| !callee.is_intrinsic());
    callees.all(|callee| is_plain(callee.name()))
}

/// Says whether a macro wrote the function to run one case.
pub fn is_case_function(function: Value) -> bool {
    (contains(function.name(), "_invoker") || contains(function.name(), "11test_method"))
        && calls_in(function, CHECKPOINT).next().is_some()
}

/// Says whether an argument is a line that the framework only prints.
pub fn takes_line(call: Value, index: usize) -> bool {
    let callee = call.callee_name();
    let takes_one = LINE_TAKERS.iter().any(|start| callee.starts_with(start.as_bytes()))
        || parameters(call).is_some_and(|parameters| parameters.starts_with(OPENS.as_bytes()));
    takes_one && call.operands().position(|argument| argument.ty().bits() == Some(64)) == Some(index)
}
