//! Writes a Rust project as a cargo workspace. Each crate depends on all later ones.

use fastrand::Rng;

use crate::make::Plan;
use crate::parts::Part;
use crate::statements::{self, FUNCTIONS};
use crate::subject::{Subject, TESTS};

#[derive(Clone, Debug)]
pub struct Layout {
    pub crates: usize,
    is_release: bool,
    /// Lines of the profile.
    settings: &'static str,
}

impl Layout {
    pub fn new(random: &mut Rng) -> Self {
        let settings = ["debug = false", "debug = false", "debug = true", "codegen-units = 1", "opt-level = 1"];
        Self {
            crates: [1, 1, 2, 2, 3][random.usize(..5)],
            is_release: random.u8(..3) == 0,
            settings: settings[random.usize(..settings.len())],
        }
    }

    /// An edit rebuilds all earlier crates too, so more parts are in those. Only the last link takes flags.
    pub fn place(&self, part: &Part, random: &mut Rng) -> [usize; 2] {
        let draw = random.usize(..self.crates).min(random.usize(..self.crates));
        let first = if part.sections().contains_key("link") { 0 } else { draw };
        [first, random.usize(first..self.crates)]
    }

    pub fn plan(&self, subject: &Subject) -> Plan {
        let mut plan = Plan::default();
        let (profile, folder) = if self.is_release { ("release", "release") } else { ("dev", "debug") };
        let all = |name: &str| -> String {
            subject.parts.iter().filter_map(|placed| placed.part.sections().remove(name)).collect()
        };
        for unit in 0..self.crates {
            let mut manifest = format!("[package]\nname = \"unit{unit}\"\nedition = \"2021\"\n[dependencies]\n");
            let up = if unit == 0 { "" } else { "../" };
            manifest.extend((unit + 1..self.crates).map(|later| format!("unit{later}.path = \"{up}unit{later}\"\n")));
            let source = subject.with_comments(unit, &source(subject, unit));
            if unit == 0 {
                manifest += &format!("[workspace]\n[profile.{profile}]\n{}\n{}", self.settings, all("flags"));
                plan.files.extend([("Cargo.toml".into(), manifest), ("src/main.rs".into(), source)]);
            } else {
                plan.files.insert(format!("unit{unit}/Cargo.toml"), manifest);
                plan.files.insert(format!("unit{unit}/src/lib.rs"), source);
            }
        }
        let mut inputs = Vec::from_iter(plan.files.keys().cloned());
        let mut flags = all("link").replace('\n', " ");
        let plain = all("plain");
        if !plain.is_empty() {
            plan.files.insert("plain.c".into(), plain);
            plan.step("plain.o", vec!["plain.c".into()], "$PLAIN_CC -c plain.c".into());
            inputs.push("plain.o".into());
            flags += " -Clink-arg=plain.o";
        }
        // Cargo does not know of `plain.o`, so the program is marked as changed whenever this step runs.
        let build = format!("touch src/main.rs; $CARGO rustc -q --offline --profile {profile} -- {flags}");
        plan.step("app", inputs, format!("{build}; ln -f target/{folder}/unit0 app"));
        plan
    }
}

fn source(subject: &Subject, unit: usize) -> String {
    let path = |other: usize| if other == unit { "crate".into() } else { format!("unit{other}") };
    let mut source = String::from("#![allow(warnings, arithmetic_overflow, unconditional_panic)]\n");
    for placed in &subject.parts {
        let (name, sections) = (&placed.part.name, placed.part.sections());
        if let Some(text) = sections.get("b").filter(|_| placed.units[1] == unit) {
            source += &format!("pub mod {name}_b {{\n{text}}}\n");
        }
        if placed.units[0] == unit {
            let import = sections.get("b").map(|_| format!("use {}::{name}_b as b;", path(placed.units[1])));
            source += &format!("pub mod {name}_a {{ {}\n{}}}\n", import.unwrap_or_default(), sections["a"]);
        }
    }
    for index in (0..FUNCTIONS).filter(|&index| subject.unit_of_function(index) >= unit) {
        source += &if subject.unit_of_function(index) == unit {
            let body = statements::render(&subject.functions[index], subject.language);
            format!("pub fn f{index}(mut x: u32) -> u32 {{\n{body}x\n}}\n")
        } else {
            format!("use {}::f{index};\n", path(subject.unit_of_function(index)))
        };
    }
    if unit == 0 {
        source += "fn main() {\nlet test: u32 = std::env::args().nth(1).unwrap().parse().unwrap();\nmatch test {\n";
        for test in 0..TESTS {
            let (function, argument) = Subject::call_of(test);
            source += &format!("{test} => {{ println!(\"{{}}\", f{function}({argument}));");
            for placed in subject.parts.iter().filter(|placed| placed.test == test) {
                source += &format!(" {}::{}_a::run(test + 1);", path(placed.units[0]), placed.part.name);
            }
            source += " }\n";
        }
        source += "_ => {}\n}\n}\n";
    }
    source
}
