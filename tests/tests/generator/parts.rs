//! The parts from which projects are put together. tests/README.md describes their format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use fastrand::Rng;

use crate::edits::Kind;
use crate::subject::Language;

#[derive(Clone)]
pub struct Part {
    pub name: String,
    /// The text before each choice, and after the last.
    fixed: Vec<String>,
    pub choices: Vec<Choice>,
}

/// A place where the text can be one of several, written `«KIND: one | other»`.
#[derive(Clone)]
pub struct Choice {
    pub kind: Kind,
    pub options: Vec<String>,
    pub taken: usize,
}

impl Part {
    /// Reads the parts that a language can use, each with its choices made at random.
    pub fn all(language: Language, random: &mut Rng) -> Vec<Self> {
        let shared = ["attributes", "data", "flags", "linkage", "types"];
        let names = match language {
            Language::C => [&shared[..], &["c"]].concat(),
            Language::Cpp => [&shared[..], &["cpp"]].concat(),
            Language::Rust => vec!["rust"],
        };
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator/parts");
        let read = |name| fs::read_to_string(folder.join(name).with_extension("parts")).unwrap();
        let texts: Vec<String> = names.into_iter().map(read).collect();
        texts.iter().flat_map(|text| text.split("\n== ").skip(1)).map(|text| Self::parse(text, random)).collect()
    }

    fn parse(text: &str, random: &mut Rng) -> Self {
        let (name, text) = text.split_once(" ==\n").expect("a part starts with `== NAME ==`");
        let mut pieces = text.split('«');
        let mut part = Self { name: name.into(), fixed: vec![pieces.next().unwrap().into()], choices: Vec::new() };
        for piece in pieces {
            let (choice, after) = piece.split_once('»').expect("a choice ends with »");
            let (kind, options) = choice.split_once(':').expect("a choice starts with its kind");
            let options: Vec<String> = options.split('|').map(|option| option.trim().into()).collect();
            part.choices.push(Choice { kind: Kind::named(kind), taken: random.usize(..options.len()), options });
            part.fixed.push(after.into());
        }
        part
    }

    /// These are the ones that should build in every layout.
    pub fn take_first_choices(&mut self) {
        self.choices.iter_mut().for_each(|choice| choice.taken = 0);
    }

    /// Gives the text of each section, with the choices as they are now.
    pub fn sections(&self) -> BTreeMap<String, String> {
        let mut text = self.fixed[0].clone();
        for (index, choice) in self.choices.iter().enumerate() {
            text.extend([choice.options[choice.taken].as_str(), &self.fixed[index + 1]]);
        }
        spectrace_tests::sections(text.trim_end())
    }

    /// Whether an edit of this kind can change what the part prints.
    pub fn shows(&self, kind: Kind) -> bool {
        self.choices.iter().any(|choice| choice.kind == kind)
            || self.sections().get("shows").is_some_and(|name| Kind::named(name.trim()) == kind)
    }
}
