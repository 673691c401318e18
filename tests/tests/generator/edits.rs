//! Makes one random edit.

use std::fmt::{self, Display};

use fastrand::Rng;

use crate::statements;
use crate::subject::{Layout, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Statement,
    Type,
    Attribute,
    Linkage,
    Data,
    /// Of the compiler.
    Flag,
    /// A flag of the linker.
    Link,
    /// Of the linker's inputs.
    Order,
    /// To code that never has probes.
    Unprobed,
    /// To a file that a test reads.
    File,
    Comment,
}

impl Kind {
    pub const ALL: [Self; 11] = {
        use Kind::*;
        [Statement, Type, Attribute, Linkage, Data, Flag, Link, Order, Unprobed, File, Comment]
    };

    pub fn named(name: &str) -> Self {
        let kind = Self::ALL.into_iter().find(|kind| kind.to_string() == name);
        kind.unwrap_or_else(|| panic!("no kind of edit is named `{name}`"))
    }
}

impl Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub struct Edit {
    pub kind: Kind,
    /// Says what was edited.
    pub text: String,
}

/// Gives `None` if the project has no place for the kind of edit that was drawn.
pub fn apply(subject: &mut Subject, random: &mut Rng) -> Option<Edit> {
    // These kinds have the most variety, so they get more than an equal share.
    let extra = [Kind::Statement, Kind::Statement, Kind::Attribute];
    let kind = random.choice([&Kind::ALL[..], &extra].concat())?;
    let text = match kind {
        Kind::Statement if random.u8(..4) > 0 => statements::edit(&mut subject.functions, random)?,
        Kind::Order => swap_inputs(subject, random)?,
        Kind::Comment => comment(subject, random),
        _ => choose_again(subject, kind, random)?,
    };
    Some(Edit { kind, text: format!("{kind}: {text}") })
}

fn choose_again(subject: &mut Subject, kind: Kind, random: &mut Rng) -> Option<String> {
    let mut places = Vec::new();
    for placed in &mut subject.parts {
        let choices = placed.part.choices.iter_mut().filter(|choice| choice.kind == kind);
        places.extend(choices.map(|choice| (&placed.part.name, placed.units, choice)));
    }
    let (name, units, choice) = random.choice(places)?;
    let old = choice.taken;
    choice.taken = (old + random.usize(1..choice.options.len())) % choice.options.len();
    let (old, new) = (&choice.options[old], &choice.options[choice.taken]);
    Some(format!("`{old}` becomes `{new}` in the part {name}, of the units {units:?}"))
}

fn swap_inputs(subject: &mut Subject, random: &mut Rng) -> Option<String> {
    let Layout::Clang(layout) = &mut subject.layout else { return None };
    let telling: Vec<_> = subject.parts.iter().filter(|placed| placed.part.shows(Kind::Order)).collect();
    // Few pairs of inputs have an order that matters, so most edits take such a pair.
    let pair = random.choice(telling).filter(|_| random.u8(..4) > 0).map(|placed| placed.units);
    layout.swap(pair, random)
}

fn comment(subject: &mut Subject, random: &mut Rng) -> String {
    if !subject.comments.is_empty() && random.u8(..3) == 0 {
        let (unit, line) = subject.comments.swap_remove(random.usize(..subject.comments.len()));
        return format!("the one at line {line} of unit {unit} goes");
    }
    let telling: Vec<_> = subject.parts.iter().filter(|placed| placed.part.shows(Kind::Comment)).collect();
    let anywhere = random.usize(..subject.layout.units());
    let unit = random.choice(telling).filter(|_| random.bool()).map_or(anywhere, |placed| placed.units[0]);
    let line = random.usize(..40);
    subject.comments.push((unit, line));
    format!("a new one at line {line} of unit {unit}")
}
