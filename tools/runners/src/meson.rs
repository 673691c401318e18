//! The tests of a meson build folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use serde::Deserialize;

use crate::{Command, Entry, EntryId, Rules, Runner, SuiteError, Test, tool};

/// `meson introspect --tests` lacks `should_fail`, and drops the value to which a variable is appended. So meson's own
/// Python reads the list that `meson test` does. The script needs globals of its own, which `runpython -c` does not give.
const SCRIPT: &str = concat!("exec(r'''", include_str!("meson.py"), "''', {})");
const SKIP_STATUS: i32 = 77;
const ERROR_STATUS: i32 = 99;

#[derive(Deserialize)]
struct Listed {
    name: String,
    command: Vec<String>,
    environment: BTreeMap<String, Option<String>>,
    directory: Option<PathBuf>,
    timeout: f64,
    should_fail: bool,
    is_parallel: bool,
    is_tap: bool,
}

pub fn read(suite: usize, folder: &Path) -> Result<Vec<Test>, SuiteError> {
    let folder = tool::build_folder(folder, "meson-private/meson_test_setup.dat")?;
    let json = tool::output(process::Command::new("meson").args(["runpython", "-c", SCRIPT]).current_dir(&folder))?;
    let tests: Vec<Listed> =
        serde_json::from_str(&json).map_err(|cause| SuiteError::not_understood("meson's list", cause))?;
    let test = |(index, listed): (usize, Listed)| {
        let entry = Entry {
            id: EntryId { suite, index },
            runner: Runner::Meson,
            name: listed.name.clone(),
            directory: Some(listed.directory.unwrap_or_else(|| folder.clone())),
            environment: listed.environment,
            timeout: Duration::try_from_secs_f64(listed.timeout).ok().filter(|timeout| !timeout.is_zero()),
            rules: Rules {
                should_fail: listed.should_fail,
                skip_status: Some(SKIP_STATUS),
                error_status: Some(ERROR_STATUS),
                may_crash: true,
                is_tap: listed.is_tap,
                ..Rules::default()
            },
            is_serial: !listed.is_parallel,
            ..Entry::default()
        };
        Test::whole(listed.name, Command::from_words(listed.command), entry)
    };
    Ok(tests.into_iter().enumerate().map(test).collect())
}
