//! Brings a folder up to date with a plan. Like `make`, it repeats only the steps whose inputs have changed.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use spectrace_tests::Project;

/// One version of a project: its files, and the steps that build `app`.
#[derive(Default)]
pub struct Plan {
    pub files: BTreeMap<String, String>,
    steps: Vec<Step>,
}

struct Step {
    output: String,
    /// Files of the plan, or outputs of earlier steps.
    inputs: Vec<String>,
    command: String,
}

impl Plan {
    pub fn step(&mut self, output: &str, inputs: Vec<String>, command: String) {
        self.steps.push(Step { output: output.into(), inputs, command });
    }
}

pub struct Folder {
    pub project: Project,
    files: BTreeMap<String, String>,
    /// For each output, a hash of all that it was made from.
    made: HashMap<String, u64>,
}

impl Folder {
    pub fn new(project: Project) -> Self {
        Self { project, files: BTreeMap::new(), made: HashMap::new() }
    }

    /// The error has the command that failed, and what it printed.
    pub fn make(&mut self, plan: &Plan) -> Result<(), String> {
        for (name, text) in plan.files.iter().filter(|&(name, text)| self.files.get(name) != Some(text)) {
            self.project.write(name, text);
        }
        self.files.clone_from(&plan.files);
        for Step { output, inputs, command } in &plan.steps {
            let mut hasher = DefaultHasher::new();
            command.hash(&mut hasher);
            inputs.iter().for_each(|input| (self.files.get(input), self.made.get(input)).hash(&mut hasher));
            if self.made.remove(output) != Some(hasher.finish()) {
                let result = self.project.attempt(command);
                if result.status != Some(0) {
                    return Err(format!("`{command}` failed:\n{:.600}", result.stderr));
                }
            }
            self.made.insert(output.clone(), hasher.finish());
        }
        Ok(())
    }
}
