//! Reads suites that come with a subject, such as those in SIR's `testplans-bigcov`.

use std::collections::HashMap;
use std::path::PathBuf;

use spectrace_exec::runners::read_user_file;
use spectrace_model::{AtPath, Result, counted};

use super::paths::matching;
use super::universe::numbered_lines;
use super::{Subject, SubjectTests};

/// Gives each release the first `limit` suites among the files that match a glob, or that are in a folder. Gives
/// warnings about what was left out.
///
/// A suite has one test a line: a line of the universe, or else a test's name.
pub fn read(subject: &mut Subject, pattern: &str, limit: usize) -> Result<Vec<String>> {
    let files = |path: PathBuf| if path.is_dir() { matching(&path, "*") } else { vec![path] };
    let paths =
        Vec::from_iter(matching(&subject.folder, pattern).into_iter().flat_map(files).filter(|it| it.is_file()));
    let mut warnings = Vec::new();
    for release in &mut subject.releases {
        // Of equal lines, the first stands for all.
        let numbers: Option<HashMap<&str, usize>> = match &release.tests {
            SubjectTests::Universe(universe) => {
                Some(universe.lines.iter().rev().map(|(number, line)| (line.trim_end(), *number)).collect())
            }
            SubjectTests::Suites(_) => None,
        };
        let name = |line: &str| match &numbers {
            Some(numbers) => numbers.get(line).map(usize::to_string),
            None => Some(line.to_owned()),
        };
        let (mut unknown, mut first_unknown) = (0, None);
        for path in &paths {
            if release.given_suites.len() == limit {
                break;
            }
            let lines = numbered_lines(&read_user_file(path).at(path)?);
            let suite = Vec::from_iter(lines.iter().filter_map(|(_, line)| name(line.trim_end())));
            // SIR keeps notes and scripts among its suites.
            if !suite.is_empty() {
                let stranger = lines.iter().find(|(_, line)| name(line.trim_end()).is_none());
                first_unknown = first_unknown.or(stranger.map(|(number, _)| format!("{}:{number}", path.display())));
                unknown += lines.len() - suite.len();
                release.given_suites.push(suite);
            }
        }
        warnings.extend(first_unknown.map(|place| {
            let (lines, name) = (counted(unknown, "line"), &release.version.name);
            format!("{place}: left out, since the universe of `{name}` has no such test ({lines} in all)")
        }));
    }
    Ok(warnings)
}
