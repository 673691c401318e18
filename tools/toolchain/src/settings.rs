//! Reads the user's choices from the environment, which alone reaches every compiler of a build.

use spectrace_model::{FilterRule, Mode, PassSettings};

use crate::ToolchainError;

/// Reads the kind of probes, and the rules that say which code gets them.
pub fn from_environment() -> Result<PassSettings, ToolchainError> {
    Ok(PassSettings {
        mode: read("SPECTRACE_PROBES", |text| if text.trim().is_empty() { Ok(Mode::default()) } else { text.parse() })?,
        include: read("SPECTRACE_INCLUDE", rules)?,
        exclude: read("SPECTRACE_EXCLUDE", rules)?,
    })
}

fn read<T>(variable: &'static str, parse: fn(&str) -> Result<T, String>) -> Result<T, ToolchainError> {
    let text = std::env::var_os(variable).unwrap_or_default();
    parse(&text.to_string_lossy()).map_err(|problem| ToolchainError::BadSetting { variable, problem })
}

/// Parses a list of rules. A comma between brackets belongs to a glob or to a template's arguments.
fn rules(text: &str) -> Result<Vec<FilterRule>, String> {
    let mut depth = 0;
    let is_separator = |letter: char| {
        depth += i32::from("{[<".contains(letter)) - i32::from("}]>".contains(letter) && depth > 0);
        letter == '\n' || depth == 0 && ",;".contains(letter)
    };
    let mut all = Vec::new();
    for rule in text.split(is_separator).map(str::trim).filter(|rule| !rule.is_empty()) {
        let (kind, glob) = rule.split_once(':').map_or(("path", rule), |(kind, glob)| (kind.trim(), glob.trim()));
        globset::Glob::new(glob).map_err(|error| format!("{error}\nCorrect the rule `{rule}`."))?;
        match kind.to_ascii_lowercase().as_str() {
            "crate" => all.push(FilterRule::Crate(glob.replace('-', "_"))),
            "function" => all.push(FilterRule::Function(glob.into())),
            "path" => {
                // Compilers run in many directories, so a relative path matches at any depth.
                let path = glob.trim_start_matches("./").trim_end_matches('/');
                let path = if path.starts_with('/') { path.into() } else { format!("**/{path}") };
                all.extend([FilterRule::Path(format!("{path}/**")), FilterRule::Path(path)]);
            }
            _ => return Err(format!("`{rule}` is not a rule\nStart it with path:, crate: or function:.")),
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_read_as_people_type_them() {
        let expected = [
            FilterRule::Path("**/vendor/**".into()),
            FilterRule::Path("**/vendor".into()),
            FilterRule::Crate("num_bigint".into()),
            FilterRule::Function("map<int, {a,b}>::*".into()),
        ];
        assert_eq!(rules(" ./vendor/ , Crate: num-bigint;\r\nfunction:map<int, {a,b}>::*,").unwrap(), expected);
        assert!(rules("std::vector").unwrap_err().contains("function:"));
        assert!(rules("src/[").unwrap_err().contains("Correct the rule"));
    }
}
