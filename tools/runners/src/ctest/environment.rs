//! `ENVIRONMENT` and `ENVIRONMENT_MODIFICATION`.

use std::collections::BTreeMap;
use std::env;

use super::Listed;

pub fn of(test: &Listed) -> Result<BTreeMap<String, Option<String>>, String> {
    let assignments = test.list("ENVIRONMENT").filter(|text| !text.is_empty()).map(|text| match text.split_once('=') {
        Some((name, value)) => (name.to_string(), Some(value.to_string())),
        None => (text.to_string(), None),
    });
    let assigned: BTreeMap<_, _> = assignments.collect();
    let mut changes = assigned.clone();
    for text in test.list("ENVIRONMENT_MODIFICATION") {
        let unknown = || format!("`{text}` is not an ENVIRONMENT_MODIFICATION");
        let (name, rest) = text.split_once('=').ok_or_else(unknown)?;
        let (operation, operand) = rest.split_once(':').ok_or_else(unknown)?;
        let value_in = |changes: &BTreeMap<String, Option<String>>| {
            changes.get(name).cloned().unwrap_or_else(|| env::var(name).ok())
        };
        let old = value_in(&changes).unwrap_or_default();
        let separator = match operation.split('_').next() {
            Some("path") if !old.is_empty() => ":",
            Some("cmake") if !old.is_empty() => ";",
            _ => "",
        };
        let new = match operation {
            "reset" => value_in(&assigned),
            "set" => Some(operand.into()),
            "unset" => None,
            "string_append" | "path_list_append" | "cmake_list_append" => Some(format!("{old}{separator}{operand}")),
            "string_prepend" | "path_list_prepend" | "cmake_list_prepend" => Some(format!("{operand}{separator}{old}")),
            _ => return Err(unknown()),
        };
        changes.insert(name.into(), new);
    }
    Ok(changes)
}
