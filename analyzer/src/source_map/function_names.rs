//! Names a function of the source, whichever of its instances the linker's name is of.

use spectrace_model::names;

use crate::changes::source_names;

/// Gives the last part of the name, which is empty for one that depends on the type, as a constructor's does.
pub fn unqualified(symbol: &str) -> String {
    let name = source_names::function(symbol).filter(|_| closure_ending(symbol).is_empty()).unwrap_or_default();
    let (scope, last) = name.rsplit_once("::").unwrap_or(("", &name));
    let is_plain = last.chars().all(|letter| letter.is_alphanumeric() || letter == '_') && !scope.ends_with(last);
    if is_plain { last.into() } else { String::new() }
}

/// Names all the instances of a template together.
pub fn of_all_instances(symbol: &str) -> String {
    source_names::function(symbol).map_or_else(|| names::readable(symbol), |name| name + closure_ending(symbol))
}

/// Gives what tells a closure or a lambda from the function around it, or nothing for any other.
fn closure_ending(symbol: &str) -> &'static str {
    let name = names::without_parameters(symbol);
    let owner = name.rsplit_once("::operator()").and_then(|(owner, _)| Some(owner.rsplit_once("::")?.1));
    match owner {
        _ if names::is_rust(symbol) && name.ends_with('}') => "::{closure}",
        Some(owner) if !owner.ends_with('>') && (owner.starts_with("$_") || owner.ends_with('}')) => "::{lambda()}",
        _ => "",
    }
}
