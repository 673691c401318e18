//! Asks rustdoc which doctests a package has.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::runners::hook::LauncherCall;
use crate::runners::tool;
use crate::runners::words::values;

/// From `--output-format doctest`.
#[derive(Deserialize)]
pub struct ListedDoctest {
    pub name: String,
    pub file: String,
    pub line: i64,
    pub doctest_attributes: Attributes,
    pub doctest_code: Option<Code>,
}

#[derive(Deserialize)]
pub struct Attributes {
    pub original: String,
    pub should_panic: bool,
    pub no_run: bool,
    pub compile_fail: bool,
    pub standalone_crate: bool,
    pub error_codes: Vec<String>,
}

#[derive(Deserialize)]
pub struct Code {
    pub code: String,
}

impl ListedDoctest {
    /// Says whether rustdoc would usually merge it with the others. A wrong guess only costs time.
    pub fn can_be_merged(&self) -> bool {
        let Attributes { original, compile_fail, standalone_crate, .. } = &self.doctest_attributes;
        !(*compile_fail || *standalone_crate || original.contains("ignore"))
    }
}

/// Asks rustdoc for the doctests. Gives `None` if it does not list them.
pub fn list(call: &LauncherCall, words: &[String]) -> Option<Vec<ListedDoctest>> {
    #[derive(Deserialize)]
    struct Listing {
        doctests: Vec<ListedDoctest>,
    }

    let mut command = tool::command(words, call.directory);
    command.arg("--output-format=doctest").env_clear().envs(call.environment);
    let mut listed = serde_json::from_str::<Listing>(&tool::output(&mut command).ok()?).ok()?.doctests;
    listed.sort_by(|a, b| (&a.file, a.line, &a.name).cmp(&(&b.file, b.line, &b.name)));
    Some(listed)
}

/// Says whether the doctests give the same results one by one, and can then be told apart.
pub fn can_be_split(listed: &[ListedDoctest], rustdoc_merges: bool) -> bool {
    // A macro can put several on one line. If only their attributes differ, nothing tells which one is being compiled.
    let mut attributes = HashMap::new();
    let is_distinct = |one: &ListedDoctest| {
        let key = (one.file.clone(), one.line, one.doctest_code.as_ref().map(|code| code.code.clone()));
        *attributes.entry(key).or_insert_with(|| one.doctest_attributes.original.clone())
            == one.doctest_attributes.original
    };
    // Merged doctests are modules of one crate, and these would show that they are not.
    let shows_module = |code: &Code| ["type_name", "module_path"].iter().any(|it| code.code.contains(it));
    listed.iter().all(is_distinct)
        && !(rustdoc_merges && listed.iter().flat_map(|one| &one.doctest_code).any(shows_module))
}

/// The doctest's own text, less its place unless it asks for that.
pub fn definition(listed: &ListedDoctest, source: &str) -> String {
    static MAIN: LazyLock<Regex> = LazyLock::new(|| tool::pattern(r"_doctest_main_\w+"));
    let uses_line =
        ["line!", "Location", "type_name", "backtrace", "Backtrace"].iter().any(|word| source.contains(word));
    let line = uses_line.then_some(listed.line);
    format!("```{} {line:?}\n{}", listed.doctest_attributes.original, MAIN.replace_all(source, "main"))
}

/// Says whether rustdoc merges doctests, as it does from the 2024 edition on.
pub fn merges(words: &[String]) -> bool {
    values(words, "--edition").any(|edition| edition >= "2024")
}
