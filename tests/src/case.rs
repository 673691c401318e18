//! The case format: a title, and sections that each start with a line `-- NAME --`.

use std::collections::BTreeMap;

use crate::{Level, Project};

pub struct Case {
    pub files: BTreeMap<String, String>,
    pub build: String,
    /// Each test's expectation and its command.
    pub tests: Vec<(String, String)>,
    pub change: Option<String>,
    /// Why it is right to choose every test, if it is.
    pub everything: Option<String>,
}

const DEFAULT_BUILDS: [(&str, &str); 3] = [
    (".rs", "$CARGO build -q --offline $PROFILE && cp target/$OUT/app app"),
    (".cpp", "$CXX -std=c++20 $FLAGS *.cpp -o app"),
    (".c", "$CC $FLAGS *.c -o app"),
];
const MANIFEST: &str = "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

/// Gives the text of each section by its name.
pub fn sections(text: &str) -> BTreeMap<String, String> {
    let mut sections: BTreeMap<String, String> = BTreeMap::new();
    let mut section = None;
    for line in text.lines() {
        match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
            Some(name) => section = Some(sections.entry(name.into()).or_default()),
            None => section.iter_mut().for_each(|content| content.extend([line, "\n"])),
        }
    }
    sections
}

impl Case {
    pub fn parse(text: &str) -> Self {
        let mut files = sections(text);
        let tests = files.remove("tests").expect("a case has tests");
        let tests: Vec<(String, String)> =
            tests.lines().map(|line| line.split_once(' ').map(|(a, b)| (a.into(), b.into())).unwrap()).collect();
        let build = files.remove("build").unwrap_or_else(|| {
            let default = DEFAULT_BUILDS.iter().find(|(ending, _)| files.keys().any(|name| name.ends_with(ending)));
            default.expect("a case has sources").1.into()
        });
        if files.contains_key("src/main.rs") {
            files.entry("Cargo.toml".into()).or_insert(MANIFEST.into());
        }
        files.insert("tests.txt".into(), tests.iter().flat_map(|(_, command)| [command, "\n"]).collect());
        Self { change: files.remove("change"), everything: files.remove("everything"), files, build, tests }
    }

    pub fn built(&self, mode: Option<&str>, level: Level) -> Project {
        let mut project = Project::new(&[]);
        self.files.iter().for_each(|(path, text)| project.write(path, text));
        project.use_probes(mode, level);
        project.run(&self.build);
        project
    }

    /// Records the tests as `latest`, then makes the change and builds again.
    pub fn changed(&self, mode: &str, level: Level) -> Project {
        let project = self.built(Some(mode), level);
        project.run("spectrace record --commands tests.txt");
        project.run(self.change.as_ref().expect("the case has a change"));
        project.run(&self.build);
        project
    }
}
