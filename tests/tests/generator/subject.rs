//! A generated project: its parts and functions, the units that they are in, and its tests.
//!
//! A unit is a source file in C and C++, and a crate in Rust. Unit 0 has `main`.

use std::fmt::{self, Display};

use fastrand::Rng;

use crate::edits::Kind;
use crate::make::Plan;
use crate::parts::Part;
use crate::statements::{self, Block, FUNCTIONS};
use crate::{cargo, clang};

pub const TESTS: usize = 8;
const PARTS: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

#[derive(Clone)]
pub struct Subject {
    pub language: Language,
    pub layout: Layout,
    pub parts: Vec<PlacedPart>,
    pub functions: Vec<Block>,
    /// Each comment's unit, and the number of lines before it.
    pub comments: Vec<(usize, usize)>,
}

#[derive(Clone)]
pub struct PlacedPart {
    pub part: Part,
    /// The units that have its sections `a` and `b`.
    pub units: [usize; 2],
    /// The one test that runs it.
    pub test: usize,
}

/// How the units are built and linked.
#[derive(Clone)]
pub enum Layout {
    Clang(clang::Layout),
    Cargo(cargo::Layout),
}

impl Layout {
    pub fn units(&self) -> usize {
        match self {
            Self::Clang(_) => clang::UNITS,
            Self::Cargo(layout) => layout.crates,
        }
    }
}

impl Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Clang(layout) => write!(out, "{layout:?}"),
            Self::Cargo(layout) => write!(out, "{layout:?}"),
        }
    }
}

pub fn test_command(test: usize) -> String {
    format!("./app {test}")
}

impl Subject {
    pub fn new(seed: u32, random: &mut Rng) -> Self {
        // An edit in Rust costs as much as several in C.
        let language = match seed % 10 {
            3 => Language::Rust,
            2 | 5 | 8 => Language::Cpp,
            _ => Language::C,
        };
        let layout = match language {
            Language::Rust => Layout::Cargo(cargo::Layout::new(random)),
            _ => Layout::Clang(clang::Layout::new(language, random)),
        };
        let mut parts = Vec::new();
        for (index, part) in draw_parts(language, random).into_iter().enumerate() {
            let units = match &layout {
                Layout::Clang(layout) => layout.place(&part, random),
                Layout::Cargo(layout) => layout.place(&part, random),
            };
            parts.push(PlacedPart { part, units, test: index % TESTS });
        }
        let functions = (0..FUNCTIONS).map(|index| statements::function(index, random)).collect();
        Self { language, layout, parts, functions, comments: Vec::new() }
    }

    /// A later function is never in an earlier unit, since a crate can call only those that it depends on.
    pub fn unit_of_function(&self, index: usize) -> usize {
        index * self.layout.units() / FUNCTIONS
    }

    /// Gives the function whose result a test prints before it runs its parts, and that function's argument.
    pub fn call_of(test: usize) -> (usize, usize) {
        (test % FUNCTIONS, 13 * test + 1)
    }

    pub fn with_comments(&self, unit: usize, source: &str) -> String {
        let mut lines: Vec<&str> = source.lines().collect();
        for &(_, line) in self.comments.iter().filter(|(own, _)| *own == unit) {
            lines.insert(line.min(lines.len()), "// A comment.");
        }
        lines.into_iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn plan(&self) -> Plan {
        let mut plan = match &self.layout {
            Layout::Clang(layout) => layout.plan(self),
            Layout::Cargo(layout) => layout.plan(self),
        };
        // A section whose name has a dot is a file.
        let sections = self.parts.iter().flat_map(|placed| placed.part.sections());
        plan.files.extend(sections.filter(|(name, _)| name.contains('.')));
        plan.files.insert("tests.txt".into(), (0..TESTS).map(|test| test_command(test) + "\n").collect());
        plan
    }
}

/// Takes a part for each kind of edit, and then any others.
fn draw_parts(language: Language, random: &mut Rng) -> Vec<Part> {
    let (mut rest, mut drawn) = (Part::all(language, random), Vec::new());
    random.shuffle(&mut rest);
    for kind in Kind::ALL {
        drawn.extend(rest.iter().position(|part| part.shows(kind)).map(|index| rest.remove(index)));
    }
    drawn.extend(rest.into_iter().take(PARTS - drawn.len()));
    random.shuffle(&mut drawn);
    // A part that can end its test comes last, or it would hide the others.
    drawn.sort_by_key(|part| part.shows(Kind::Comment));
    drawn
}
