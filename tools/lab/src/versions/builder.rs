//! Builds a version that has been laid out, so that every compiler adds probes, and lists its tests.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use spectrace_exec::interrupt;
use spectrace_exec::process::{KillScope, Process};
use spectrace_exec::runners::{self, SuiteContext, TestList};
use spectrace_model::run::Outcome;
use spectrace_model::{AtPath, Mode, Result, Suite, quoted};
use tempfile::TempDir;

use crate::versions::VersionError;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A build command may set this to a header that every C and C++ file is to include first.
pub const HEADER_VARIABLE: &str = "SPECTRACE_FIRST_HEADER";

/// A result whose inner error says why a version has no runs, which does not stop the work on other versions.
pub type OrProblem<T> = Result<Result<T, String>>;

/// Runs build commands, with or without probes.
pub struct Builder {
    /// Holds a script under each usual name of a compiler, since many makefiles name theirs.
    shims: Option<PathBuf>,
    /// Holds a link `bin` to the shims, if their own path cannot stand in `PATH` or in `CC`.
    alias: Option<TempDir>,
}

impl Builder {
    /// Leaves the compilers to the command.
    pub fn plain() -> Self {
        Self { shims: None, alias: None }
    }

    /// Writes scripts to `shims` that make every compiler add probes. The flags go before and after those of each call
    /// of a C or C++ compiler.
    pub fn with_probes(shims: &Path, mode: Mode, [before, after]: [&[String]; 2]) -> Result<Self> {
        let own = env::current_exe().at("/proc/self/exe")?.display().to_string();
        let path = format!("PATH={}", env::var("PATH").unwrap_or_default());
        let start = ["env".into(), path, format!("SPECTRACE_PROBES={mode}"), own];
        fs::create_dir_all(shims).at(shims)?;
        for (driver, names) in [("cc", "cc gcc clang"), ("c++", "c++ g++ clang++"), ("cargo", "cargo")] {
            let header = format!(r#"${{{HEADER_VARIABLE}:+-include "${HEADER_VARIABLE}"}}"#);
            let [before, after] = match driver {
                "cargo" => Default::default(),
                _ => [format!("{} {header}", quoted(before)), quoted(after)],
            };
            let script = format!("#!/bin/sh\nexec {} {driver} {before} \"$@\" {after}\n", quoted(&start));
            for shim in names.split(' ').map(|name| shims.join(name)) {
                fs::write(&shim, &script)
                    .and_then(|()| fs::set_permissions(&shim, PermissionsExt::from_mode(0o755)))
                    .at(shim)?;
            }
        }
        // A colon would split the path in `PATH`, and makefiles give `CC` to a shell without quotes.
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"/._-+@,".contains(byte);
        let mut alias = None;
        if !shims.as_os_str().as_encoded_bytes().iter().all(is_plain) {
            let folder = alias.insert(tempfile::tempdir().at(env::temp_dir())?);
            symlink(shims, folder.path().join("bin")).at(folder.path())?;
        }
        Ok(Self { shims: Some(shims.into()), alias })
    }

    /// Runs a shell command in `folder`, which is in the version at `root`. All that it prints goes to `log`.
    pub fn build(&self, command: &str, root: &Path, folder: &Path, log: &Path) -> OrProblem<()> {
        Ok(if self.run(command, folder, log)? { Ok(()) } else { Err(relative_to(root, failure_line(log))) })
    }

    /// Lists the tests of a version that has been built in `root`.
    pub fn list_tests(&self, suites: &[Suite], root: &Path) -> OrProblem<TestList> {
        let cargo = self.shims.clone().unwrap_or_default().join("cargo");
        let target = format!("CARGO_TARGET_DIR={}", root.join("target").display());
        let cargo = ["env", &target, "CARGO_TERM_QUIET=true", &cargo.to_string_lossy()].map(String::from).into();
        let tests = runners::list(suites, &SuiteContext { root: Some(root.into()), cargo, ..SuiteContext::default() });
        interrupt::check()?;
        Ok(tests.map_err(|error| relative_to(root, error.to_string()).replace('\n', ". ")))
    }

    /// Says whether the shell command succeeded.
    fn run(&self, command: &str, root: &Path, log: &Path) -> Result<bool> {
        let file = log.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(log)).at(log)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(root).env("PWD", root);
        shell.stdin(Stdio::null()).stdout(file.try_clone().at(log)?).stderr(file);
        // A folder that the user shares between checkouts would mix the versions.
        shell.env("CARGO_TARGET_DIR", root.join("target"));
        // For a command that names the wrappers itself. Only traces say where two runs part.
        shell.env("SPECTRACE_PROBES", env::var_os("SPECTRACE_PROBES").unwrap_or_else(|| Mode::Trace.name().into()));
        if let Some(shims) = self.alias.as_ref().map(|alias| alias.path().join("bin")).or(self.shims.clone()) {
            let mut path = OsString::from(&shims);
            path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
            shell.env("PATH", path).env("CC", shims.join("clang")).env("CXX", shims.join("clang++"));
        }
        let cannot_start = |cause| VersionError::CannotStart { program: "sh", cause };
        let mut process = Process::spawn(&mut shell, KillScope::Group).map_err(cannot_start)?;
        while !process.has_exited() {
            interrupt::check()?;
            process.poll([None; 3], POLL_INTERVAL).at(root)?;
        }
        Ok(process.reap().at(root)? == Outcome::Exit(0))
    }
}

fn relative_to(root: &Path, message: String) -> String {
    message.replace(&format!("{}/", root.display()), "")
}

/// Finds the line of a build's log that best says why it failed.
pub fn failure_line(log: &Path) -> String {
    let bytes = fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let first_error = text.lines().find(|line| line.contains("error:") || line.starts_with("error["));
    let line =
        first_error.or_else(|| text.lines().rfind(|line| !line.trim().is_empty())).unwrap_or("it printed nothing");
    format!("{:.200}", line.trim().replace("error: ", ""))
}
