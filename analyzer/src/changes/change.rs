//! A difference in code that has probes, and the words for it.

use std::cmp::Ordering;
use std::fmt;

use serde::Serialize;

use super::source_names;
use crate::{BodyId, Location, Program};

/// The columns that the description of a change may take.
const WIDTH: usize = 100;
const ALL: usize = usize::MAX;

/// A difference at one line of the source.
///
/// Those in the instances of a template or a generic function are equal, so one edit is one change.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// In the new version, unless the function is gone.
    #[serde(flatten)]
    pub location: Location,
    /// The full name of the function, or of one of its instances.
    pub function: String,
    #[serde(flatten)]
    pub kind: ChangeKind,
    /// What the source calls the function, if anything.
    #[serde(skip)]
    pub source_name: Option<String>,
    /// The instructions are as they were, and refer to a literal or a variable with another content.
    #[serde(skip)]
    pub is_in_data: bool,
}

/// What differs at a change's line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum ChangeKind {
    Code,
    /// The code is as it was, but not the data or the function without probes that it leads to.
    Referent {
        name: String,
        defined_at: Location,
    },
    Removed,
    /// The function, or one that it calls, has variables of another size.
    Stack,
    /// A line number that only a failure prints.
    Line,
}

impl Change {
    pub(crate) fn new(program: &Program, body: BodyId, location: Location, kind: ChangeKind) -> Self {
        let source_name = source_names::function(program.linker_name(body));
        Self { location, function: program.name(body).into(), kind, source_name, is_in_data: false }
    }

    /// Gives what changes are compared by. Without a line, only the function's full name tells its changes from those
    /// of its overloads.
    fn identity(&self) -> impl Ord {
        (&self.location, &self.source_name, &self.kind, (self.location.line == 0).then_some(&self.function))
    }

    /// Describes what the changes of one edit have in common. For data, that leaves out where it is used.
    pub fn cause(&self) -> String {
        match &self.kind {
            ChangeKind::Referent { name, defined_at } => {
                fit(WIDTH, |brief| format!("a use of the changed {}{}", brief.name(name), brief.aside(defined_at)))
            }
            _ => self.to_string(),
        }
    }

    fn describe(&self, brief: Abbreviation) -> String {
        let (at, name) = (brief.location(&self.location), self.source_name.as_deref().map(|name| brief.name(name)));
        let within = name.as_ref().map(|name| format!(", in {name}")).unwrap_or_default();
        let function = name.as_deref().unwrap_or("a function");
        match &self.kind {
            ChangeKind::Code => format!("changed code at {at}{within}"),
            ChangeKind::Referent { name, defined_at } => {
                format!("a use of the changed {}{} at {at}{within}", brief.name(name), brief.aside(defined_at))
            }
            ChangeKind::Removed if source_names::is_instance(&self.function) => {
                format!("an instance of {function} ({at}), which is gone")
            }
            ChangeKind::Removed => format!("{function} ({at}), which is gone"),
            ChangeKind::Stack => format!("{function} ({at}), whose use of the stack changed"),
            ChangeKind::Line => format!("a moved line that it may print, at {at}{within}"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&fit(WIDTH, |brief| self.describe(brief)))
    }
}

impl Ord for Change {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Change {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Change {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Change {}

/// How much of its names and paths a description keeps.
#[derive(Clone, Copy)]
pub struct Abbreviation {
    scopes: usize,
    folders: usize,
    letters: usize,
}

/// Gives the fullest description that fits the width, or else the briefest. Outer scopes go before folders do.
pub fn fit(width: usize, describe: impl Fn(Abbreviation) -> String) -> String {
    let steps = [(ALL, ALL, ALL), (1, ALL, ALL), (1, 3, ALL), (1, 1, ALL), (0, 1, ALL), (0, 0, ALL), (0, 0, 40)];
    let mut texts =
        steps.into_iter().map(|(scopes, folders, letters)| describe(Abbreviation { scopes, folders, letters }));
    let briefest = || describe(Abbreviation { scopes: 0, folders: 0, letters: 20 });
    texts.find(|text| text.chars().count() <= width).unwrap_or_else(briefest)
}

impl Abbreviation {
    /// Keeps everything.
    pub const FULL: Self = Self { scopes: ALL, folders: ALL, letters: ALL };

    /// Shortens the path that ends a name such as `virtual table of geo::Box`.
    pub fn name(self, name: &str) -> String {
        let start = name.split("::").next().and_then(|first| first.rfind(' ')).map_or(0, |space| space + 1);
        let (words, path) = name.split_at(start);
        format!("{words}{}", self.cut(last_parts(path, "::", self.scopes)))
    }

    pub fn path(self, path: &str) -> String {
        let kept = last_parts(path, "/", self.folders);
        if kept.len() + 2 < path.len() { format!("…/{}", self.cut(kept)) } else { self.cut(path) }
    }

    pub fn location(self, location: &Location) -> String {
        Location { file: self.path(&location.file), line: location.line }.to_string()
    }

    /// Puts a location in brackets. One without a line is left out, since its file is only the one that was compiled.
    pub fn aside(self, location: &Location) -> String {
        if location.line == 0 { String::new() } else { format!(" ({})", self.location(location)) }
    }

    fn cut(self, text: &str) -> String {
        let letters: Vec<char> = text.chars().collect();
        if letters.len() <= self.letters {
            return text.to_owned();
        }
        let half = self.letters / 2;
        letters[..half].iter().chain(&['…']).chain(&letters[letters.len() + 1 - half..]).collect()
    }
}

/// The last part of a text, with at most `more` of those before it.
fn last_parts<'a>(text: &'a str, separator: &str, more: usize) -> &'a str {
    text.rmatch_indices(separator).nth(more).map_or(text, |(index, _)| &text[index + separator.len()..])
}
