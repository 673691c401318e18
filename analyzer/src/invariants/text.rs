//! Writes invariants as expressions of the source.

use spectrace_model::values::{C_STRING, ValueKind, Variable};

use super::catalog::Texts;
use super::claims::Claim;
use super::columns::{self, ColumnRole, SampleColumn, SampleValue};
use super::state::{EQUAL, GREATER, LESS};
use super::{Invariant, ObservedFunction, ProgramPoint};

/// An invariant, as reports print it.
pub struct InvariantText {
    /// `pre` or `post`.
    pub point: &'static str,
    pub expression: String,
    /// The same in another version, where lines have moved.
    pub key: String,
}

impl Invariant {
    pub fn statement(&self, function: &ObservedFunction) -> InvariantText {
        let writer = Writer {
            columns: &function.layouts[usize::from(self.point != ProgramPoint::Entry)].columns,
            is_rust: function.is_rust,
            texts: &function.texts,
            variables: &function.observed.variables,
        };
        let (point, claim) =
            (if self.point == ProgramPoint::Entry { "pre" } else { "post" }, writer.claim(&self.claim));
        let (expression, key) = match &self.point {
            ProgramPoint::Entry | ProgramPoint::AllExits => (claim, None),
            ProgramPoint::Exit(_, Some(condition)) => (format!("{} ==> {claim}", writer.claim(condition)), None),
            ProgramPoint::Exit(exit, None) => (
                format!("via line {} ==> {claim}", function.observed.exits[*exit as usize]),
                Some(format!("{exit} {claim}")),
            ),
        };
        InvariantText { key: format!("{point} {}", key.as_ref().unwrap_or(&expression)), point, expression }
    }
}

struct Writer<'a> {
    columns: &'a [SampleColumn],
    is_rust: bool,
    texts: &'a Texts,
    variables: &'a [Variable],
}

impl Writer<'_> {
    fn claim(&self, claim: &Claim) -> String {
        match *claim {
            Claim::OneOf(column, ref values) => {
                let mut choices = Vec::from_iter(values.iter().map(|&value| self.compared(column, "==", value)));
                if self.columns[column].kind == ValueKind::Text {
                    choices.sort();
                }
                choices.join(" || ")
            }
            Claim::AtLeast(column, bound) => self.compared(column, ">=", bound),
            Claim::AtMost(column, bound) => self.compared(column, "<=", bound),
            Claim::Nonzero(column) => self.compared(column, "!=", 0),
            Claim::Order([first, second], _) if self.is_c_string(first) && self.is_c_string(second) => {
                format!("strcmp({}, {}) == 0", self.name(second), self.name(first))
            }
            // What comes later is what the reader wants to know about.
            Claim::Order([first, second], orderings) => {
                let strictness = if orderings & EQUAL == 0 { "" } else { "=" };
                let sign = if orderings & LESS != 0 {
                    ">"
                } else if orderings & GREATER != 0 {
                    "<"
                } else {
                    "="
                };
                format!("{} {sign}{strictness} {}", self.name(second), self.name(first))
            }
            Claim::Negation([first, second]) => format!("{} == -{}", self.name(second), self.name(first)),
            Claim::Linear(ref terms, sum) => {
                let (&(target, factor), others) = terms.split_last().expect("a relation has columns");
                let right = others.iter().map(|&(column, factor)| (Some(column), -factor)).chain([(None, sum)]);
                let right: Vec<String> = right
                    .filter(|&(_, factor)| factor != 0)
                    .map(|(column, factor)| self.term(column, factor))
                    .collect();
                format!("{} == {}", self.term(Some(target), factor), right.join(" + ").replace("+ -", "- "))
            }
        }
    }

    fn term(&self, column: Option<usize>, factor: SampleValue) -> String {
        match (column.map(|column| self.name(column)), factor) {
            (None, _) => factor.to_string(),
            (Some(name), 1) => name,
            (Some(name), -1) => format!("-{name}"),
            (Some(name), _) => format!("{factor} * {name}"),
        }
    }

    fn compared(&self, column: usize, operator: &str, value: SampleValue) -> String {
        let (SampleColumn { kind, role, name: array, .. }, name) = (&self.columns[column], self.name(column));
        let value = match kind {
            _ if role.is_predicate() => return name,
            ValueKind::Pointer if self.is_rust => {
                return format!("{}{name}.is_null()", if operator == "==" { "" } else { "!" });
            }
            ValueKind::Pointer => "NULL".into(),
            ValueKind::Bool => (value != 0).to_string(),
            ValueKind::Float => {
                let exact = columns::float(value);
                let (long, short) =
                    (format!("{exact:?}"), format!("{:?}{}", exact as f32, if self.is_rust { "f32" } else { "f" }));
                // What was a `float` reads better as one.
                if f64::from(exact as f32) == exact && short.len() < long.len() { short } else { long }
            }
            ValueKind::Text => match str::from_utf8(&self.texts[&value]) {
                Ok(text) => format!("{text:?}"),
                Err(_) => format!("\"{}\"", self.texts[&value].escape_ascii()),
            },
            ValueKind::Signed | ValueKind::Unsigned | ValueKind::Length => value.to_string(),
        };
        match (role, operator) {
            _ if self.is_c_string(column) => format!("strcmp({name}, {value}) == 0"),
            (ColumnRole::Least, ">=") | (ColumnRole::Greatest, "<=") => format!("all({array}[i] {operator} {value})"),
            _ => format!("{name} {operator} {value}"),
        }
    }

    /// Says whether `==` would compare a column's address, and not its content.
    fn is_c_string(&self, column: usize) -> bool {
        let SampleColumn { name, kind, .. } = &self.columns[column];
        let is_own = |one: &&Variable| one.kind == ValueKind::Text && one.name == *name;
        *kind == ValueKind::Text && self.variables.iter().find(is_own).is_some_and(|one| one.type_name == C_STRING)
    }

    fn name(&self, column: usize) -> String {
        let SampleColumn { name, role, is_original, .. } = &self.columns[column];
        let function = match role {
            ColumnRole::Plain if *is_original => "orig",
            ColumnRole::Plain => return name.clone(),
            ColumnRole::Least => "min",
            ColumnRole::Greatest => "max",
            ColumnRole::Ascends => "sorted",
            ColumnRole::Descends => "sorted_descending",
            ColumnRole::Distinct => "distinct",
        };
        format!("{function}({name})")
    }
}
