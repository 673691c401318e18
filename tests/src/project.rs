//! A scratch folder in which shell commands find the `spectrace` under test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

pub const MODES: [&str; 4] = ["hit", "branch", "path", "trace"];

#[derive(Clone, Copy, Debug)]
pub enum Level {
    O0,
    O2,
}

/// A line of CSV, by column.
pub type Row = BTreeMap<String, String>;

/// The folder of the command. It is built with all tests, so that no library is built again with other features.
static BINARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(folder) = env::var_os("SPECTRACE_UNDER_TEST") {
        return folder.into();
    }
    let folder = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let mut cargo = Command::new(env!("CARGO"));
    // The Rust on `PATH` may be one that is under test.
    cargo.env(
        "PATH",
        format!("{}:{}", Path::new(env!("CARGO")).with_file_name("").display(), env::var("PATH").unwrap()),
    );
    cargo.args(["build", "--workspace", "--tests", "--bin=spectrace", "--bin=spectrace-cc", "--quiet"]);
    cargo.args(folder.ends_with("release").then_some("--release"));
    assert!(cargo.status().unwrap().success());
    folder
});

/// Gives the clang that the wrappers run. scripts/compilers names each in turn.
fn plain_clang() -> String {
    env::var("SPECTRACE_CC").unwrap_or_else(|_| "clang-22".into())
}

pub struct Project {
    folder: TempDir,
    variables: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Output {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let mut project = Self { folder: tempfile::tempdir().unwrap(), variables: BTreeMap::new() };
        project.set("PATH", &format!("{}:{}", BINARIES.display(), env::var("PATH").unwrap()));
        project.set("SPECTRACE_CACHE", BINARIES.join("cache").to_str().unwrap());
        project.set("CARGO_TARGET_DIR", "target");
        project.set("PLAIN_CC", &plain_clang());
        project.set("WORKSPACE", concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        for role in ["AUTHOR", "COMMITTER"] {
            project.set(&format!("GIT_{role}_NAME"), "test");
            project.set(&format!("GIT_{role}_EMAIL"), "test@example.com");
            project.set(&format!("GIT_{role}_DATE"), "2026-01-01T12:00:00Z");
        }
        project.use_probes(Some("hit"), Level::O0);
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// Makes an empty project whose commands get this process's environment, and in it `$SPECTRACE` for the command.
    pub fn inheriting() -> Self {
        let command = BINARIES.join("spectrace").display().to_string();
        Self { folder: tempfile::tempdir().unwrap(), variables: [("SPECTRACE".into(), command)].into() }
    }

    /// Gives the command itself, with no shell before it and none of the project's variables.
    pub fn spectrace(&self) -> Command {
        let mut command = Command::new(BINARIES.join("spectrace"));
        command.current_dir(&self.folder);
        command
    }

    /// Sets `$CC`, `$CXX`, `$CARGO`, `$FLAGS`, `$PROFILE` and `$OUT`. Without a mode, the compilers are plain.
    pub fn use_probes(&mut self, mode: Option<&str>, level: Level) {
        let (c, cpp) = (plain_clang(), plain_clang() + " --driver-mode=g++");
        let compilers = match mode {
            Some(_) => ["spectrace cc", "spectrace c++", "spectrace cargo"],
            None => [&c, &cpp, "cargo"],
        };
        let options = match level {
            Level::O0 => ["-O0 -w", "", "debug"],
            Level::O2 => ["-O2 -w", "--release", "release"],
        };
        for (name, value) in
            ["CC", "CXX", "CARGO", "FLAGS", "PROFILE", "OUT"].iter().zip(compilers.iter().chain(&options))
        {
            self.set(name, value);
        }
        self.set("SPECTRACE_PROBES", mode.unwrap_or("hit"));
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.variables.insert(variable.into(), value.into());
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The variables include the `NAME=value` lines of the file `environment`.
    pub fn command(&self, script: &str) -> Command {
        let extra = fs::read_to_string(self.path("environment")).unwrap_or_default();
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.folder).stdin(Stdio::null());
        command.envs(&self.variables).envs(extra.lines().filter_map(|line| line.split_once('=')));
        command
    }

    pub fn attempt(&self, script: &str) -> Output {
        let output = self.command(script).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Output { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Gives the standard output of a script that must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let output = self.attempt(script);
        assert_eq!(output.status, Some(0), "`{script}` failed:\n{}{}", output.stdout, output.stderr);
        output.stdout
    }

    #[track_caller]
    pub fn lines(&self, script: &str) -> Vec<String> {
        self.run(script).lines().map(Into::into).collect()
    }

    #[track_caller]
    pub fn csv(&self, command: &str) -> Vec<Row> {
        rows(&self.run(&format!("{command} --format csv")))
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The rows of a CSV file.
    #[track_caller]
    pub fn table(&self, name: &str) -> Vec<Row> {
        rows(&self.read(name))
    }

    #[track_caller]
    pub fn json(&self, command: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{command} --format json"))).unwrap()
    }

    /// Checks for the status, no results, and one error that says `what` and goes on to a next step.
    #[track_caller]
    pub fn refuses(&self, script: &str, status: i32, what: &str) {
        let Output { status: found, stdout, stderr } = self.attempt(script);
        assert_eq!((found, stdout.as_str()), (Some(status), ""), "`{script}`: {stderr}");
        // Some errors show only once the tests have run.
        let stderr = String::from_iter(stderr.split_inclusive('\n').skip_while(|line| line.starts_with("PASS [")));
        assert!(stderr.starts_with("error: ") && stderr.contains(what), "`{script}`: {stderr}");
        assert_eq!((stderr.matches("error: ").count(), stderr.lines().count()), (1, 2), "`{script}`: {stderr}");
    }
}

fn rows(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Each row as the values of some columns, with a blank between them.
pub fn columns<'a>(rows: impl IntoIterator<Item = &'a Row>, names: &str) -> Vec<String> {
    rows.into_iter().map(|row| names.split(' ').map(|name| row[name].as_str()).collect::<Vec<_>>().join(" ")).collect()
}
