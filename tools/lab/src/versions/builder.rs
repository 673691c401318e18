//! Runs a build command so that every compiler it finds adds probes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use spectrace_exec::interrupt;
use spectrace_exec::runners::SuiteContext;
use spectrace_model::AtPath;
use spectrace_model::Result;
use spectrace_model::{Mode, quoted};
use tempfile::TempDir;

use crate::versions::VersionError;

const STOP_AFTER: Duration = Duration::from_millis(5);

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

    /// The flags go before and after those of each call of a C or C++ compiler.
    pub fn with_probes(shims: &Path, mode: Mode, [before, after]: [&[String]; 2]) -> Result<Self> {
        let own = env::current_exe().at("/proc/self/exe")?.display().to_string();
        let path = format!("PATH={}", env::var("PATH").unwrap_or_default());
        let start = ["env".into(), path, format!("SPECTRACE_PROBES={mode}"), own];
        fs::create_dir_all(shims).at(shims)?;
        for (driver, names) in [("cc", "cc gcc clang"), ("c++", "c++ g++ clang++"), ("cargo", "cargo")] {
            let [before, after] =
                [before, after].map(|flags| if driver == "cargo" { "".into() } else { quoted(flags) });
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

    /// For listing and running the suites of a version that is in `root`.
    pub fn project(&self, root: &Path) -> SuiteContext {
        let cargo = self.shims.clone().unwrap_or_default().join("cargo");
        let target = format!("CARGO_TARGET_DIR={}", root.join("target").display());
        let cargo = ["env", &target, "CARGO_TERM_QUIET=true", &cargo.to_string_lossy()].map(String::from).into();
        SuiteContext { root: Some(root.into()), cargo, ..SuiteContext::default() }
    }

    /// Says whether the shell command succeeded. All that it prints goes to `log`.
    pub fn build(&self, command: &str, root: &Path, log: &Path) -> Result<bool> {
        let file = log.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(log)).at(log)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(root).env("PWD", root).process_group(0);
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
        let mut child = shell.spawn().map_err(|cause| VersionError::CannotStart { program: "sh", cause })?;
        loop {
            if let Err(interrupted) = interrupt::check() {
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                let _ = child.wait();
                return Err(interrupted);
            }
            match child.try_wait().at(root)? {
                Some(status) => return Ok(status.success()),
                None => thread::sleep(STOP_AFTER),
            }
        }
    }
}

/// The line of a build's log that best says why it failed.
pub fn end_of_log(log: &Path) -> String {
    let bytes = fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let first_error = text.lines().find(|line| line.contains("error:") || line.starts_with("error["));
    let line =
        first_error.or_else(|| text.lines().rfind(|line| !line.trim().is_empty())).unwrap_or("it printed nothing");
    format!("{:.200}", line.trim().replace("error: ", ""))
}
