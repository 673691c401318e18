//! The tests of a CMake build folder, as `ctest --show-only=json-v1` gives them.

mod environment;
mod order;
mod pattern;

use std::path::Path;
use std::process;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::{Command, Entry, EntryId, Rules, Runner, SuiteError, Test, tool};
use order::Order;

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    /// Empty if the program has not been built.
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

pub fn read(suite: usize, folder: &Path) -> Result<Vec<Test>, SuiteError> {
    let folder = tool::build_folder(folder, "CTestTestfile.cmake")?;
    let json = tool::output(process::Command::new("ctest").arg("--show-only=json-v1").current_dir(&folder))?;
    let Listing { tests } =
        serde_json::from_str(&json).map_err(|cause| SuiteError::not_understood("CTest's list", cause))?;
    let order = Order::new(suite, &tests);
    let enabled = tests.iter().enumerate().filter(|(_, listed)| !listed.flag("DISABLED"));
    enabled
        .map(|(index, listed)| {
            let mut entry = listed.entry(EntryId { suite, index }, &folder)?;
            order.link(listed, &mut entry);
            Ok(Test::whole(listed.name.clone(), Command::from_words(listed.command.clone()), entry))
        })
        .collect()
}

impl Listed {
    fn entry(&self, id: EntryId, folder: &Path) -> Result<Entry, SuiteError> {
        let not_understood = |cause: String| SuiteError::not_understood(format!("the test `{}`", self.name), cause);
        let patterns = |name| self.list(name).map(pattern::compile).collect::<Result<_, _>>().map_err(not_understood);
        let directory = folder.join(self.value("WORKING_DIRECTORY").as_str().unwrap_or_default());
        let timeout = self.value("TIMEOUT").as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Entry {
            id,
            runner: Runner::Ctest,
            name: self.name.clone(),
            environment: environment::of(self).map_err(not_understood)?,
            timeout: timeout.filter(|timeout| !timeout.is_zero()),
            rules: Rules {
                should_fail: self.flag("WILL_FAIL"),
                skip_status: self.value("SKIP_RETURN_CODE").as_i64().map(|status| status as i32),
                pass_patterns: patterns("PASS_REGULAR_EXPRESSION")?,
                fail_patterns: patterns("FAIL_REGULAR_EXPRESSION")?,
                skip_patterns: patterns("SKIP_REGULAR_EXPRESSION")?,
                ..Rules::default()
            },
            required_files: self.list("REQUIRED_FILES").map(|file| directory.join(file)).collect(),
            directory: Some(directory),
            is_serial: self.flag("RUN_SERIAL"),
            locks: self.list("RESOURCE_LOCK").map(String::from).collect(),
            is_setup: self.list("FIXTURES_SETUP").next().is_some(),
            ..Entry::default()
        })
    }

    fn value(&self, name: &str) -> &Value {
        self.properties.iter().find(|property| property.name == name).map_or(&Value::Null, |property| &property.value)
    }

    fn flag(&self, name: &str) -> bool {
        self.value(name).as_bool().unwrap_or(false)
    }

    fn list<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value(name).as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}
