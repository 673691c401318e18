//! A scratch folder with a program that has probes.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::Duration;

use spectrace_abi::{OWN_CALL, SLOTS_OFFSET, ring};
use spectrace_model::run::Run;
use spectrace_model::{Module, record};
use spectrace_store::{Store, StoreError};
use tempfile::TempDir;

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.build("app", &record::encode(&Module { unit: "app.c".into(), ..Module::default() }));
        project
    }

    pub fn build(&self, name: &str, model: &[u8]) {
        fs::write(self.path("model"), model).unwrap();
        fs::write(self.path("app.c"), include_str!("app.c")).unwrap();
        let mut clang = Command::new("clang-22");
        clang.current_dir(&self.0).args(["-fuse-ld=lld", "app.c", "-o", name]).args([
            format!("-DSLOTS_OFFSET={SLOTS_OFFSET}"),
            format!("-DOWN_CALL={OWN_CALL}"),
            format!("-DRING_SIZE={}", ring::AREA_SIZE),
            format!("-DNEW_SEQUENCE={}", ring::NEW_SEQUENCE),
        ]);
        assert!(clang.status().unwrap().success());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Runs a script that must succeed, in which `$SPECTRACE` is the command. Gives its standard output.
    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.0).env("SPECTRACE", env!("CARGO_BIN_EXE_spectrace"));
        let output = shell.env_remove("CARGO_TARGET_DIR").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{script}\n{stdout}{stderr}");
        stdout
    }

    /// For each recorded test, the reason why it is chosen or `-`. `start` goes before the command.
    pub fn reasons(&self, start: &str) -> Vec<String> {
        self.reasons_with(start, "")
    }

    pub fn reasons_with(&self, start: &str, flags: &str) -> Vec<String> {
        // These differ between `shell` and `record`. A shell drops a name with a hyphen, and cargo sets one.
        let ignored = "--ignore-env SPECTRACE --ignore-env CARGO_TARGET_DIR --ignore-env CARGO_BIN_EXE_spectrace-cc";
        let flags = format!("{flags} {ignored} --format json");
        let report = self.shell(&format!("{start} \"$SPECTRACE\" select {flags}"));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        let reason = |name: &str| {
            let row = report["chosen"].as_array().unwrap().iter().find(|row| row["test"] == name);
            row.map_or("-", |row| row["reason"].as_str().unwrap()).to_owned()
        };
        self.store()
            .unwrap()
            .recording("latest")
            .unwrap()
            .tests()
            .unwrap()
            .iter()
            .map(|test| reason(&test.name))
            .collect()
    }

    /// A line for each recorded test, with its verdict and its name.
    pub fn verdicts(&self) -> String {
        let tests = self.store().unwrap().recording("latest").unwrap().tests().unwrap();
        tests.iter().map(|test| format!("{} {}\n", test.verdict, test.name)).collect()
    }

    /// `spectrace record`, with a commands file of `lines` if there are any.
    pub fn command(&self, lines: &[&str], flags: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spectrace"));
        command.current_dir(&self.0).arg("record").args(flags);
        if !lines.is_empty() {
            fs::write(self.path("tests.txt"), lines.join("\n")).unwrap();
            command.args(["--commands", "tests.txt"]);
        }
        command
    }

    /// Gives the exit status, and standard error less its line for each test.
    pub fn record(&self, lines: &[&str], flags: &[&str]) -> (i32, String) {
        let output = self.command(lines, flags).output().unwrap();
        assert_eq!(output.stdout, b"");
        let log = String::from_utf8(output.stderr).unwrap();
        let notes = log.split_inclusive('\n').filter(|line| line.get(4..6) != Some(" ["));
        (output.status.code().unwrap(), notes.collect())
    }

    pub fn store(&self) -> Result<Store, StoreError> {
        Store::open(&self.path(".spectrace"))
    }

    pub fn runs(&self) -> Vec<Run> {
        self.store().unwrap().recording("latest").unwrap().runs().unwrap().map(|named| named.unwrap().1).collect()
    }

    /// Waits for a test to write a process id to the file.
    pub fn pid_in(&self, name: &str) -> String {
        let mut text = String::new();
        wait_until(|| {
            text = fs::read_to_string(self.path(name)).unwrap_or_default();
            text.ends_with('\n')
        });
        text.trim().into()
    }
}

pub fn assert_ends(pid: &str) {
    wait_until(|| fs::read_to_string(format!("/proc/{pid}/stat")).ok().is_none_or(|status| status.contains(") Z ")));
}

/// The limit only turns a hang into a failure.
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("the condition never held");
}
