//! What the tests of `record` add to a project.

use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use spectrace_abi::{OWN_CALL, SLOTS_OFFSET, ring};
use spectrace_model::run::Run;
use spectrace_model::{Module, record};
use spectrace_store::{Store, StoreError};
use spectrace_tests::Project;

/// Makes a project with a program `app`, which records through the arena without any real probe.
pub fn with_app() -> Project {
    let project = Project::inheriting();
    project.build("app", &record::encode(&Module { unit: "app.c".into(), ..Module::default() }));
    project
}

/// Records a project's tests, and looks into its store.
pub trait Recorded {
    fn build(&self, name: &str, model: &[u8]);
    /// For each recorded test, the reason why it is chosen or `-`. `start` goes before the command.
    fn reasons(&self, start: &str) -> Vec<String>;
    fn reasons_with(&self, start: &str, flags: &str) -> Vec<String>;
    /// A line for each recorded test, with its verdict and its name.
    fn verdicts(&self) -> String;
    /// `spectrace record`, with a commands file of `lines` if there are any.
    fn recorder(&self, lines: &[&str], flags: &[&str]) -> Command;
    /// Gives the exit status, and standard error less its line for each test.
    fn record(&self, lines: &[&str], flags: &[&str]) -> (i32, String);
    fn store(&self) -> Result<Store, StoreError>;
    fn runs(&self) -> Vec<Run>;
    /// Waits for a test to write a process id to the file.
    fn pid_in(&self, name: &str) -> String;
}

impl Recorded for Project {
    fn build(&self, name: &str, model: &[u8]) {
        fs::write(self.path("model"), model).unwrap();
        fs::write(self.path("app.c"), include_str!("app.c")).unwrap();
        let mut clang = Command::new("clang-22");
        clang.current_dir(self.path(".")).args(["-fuse-ld=lld", "app.c", "-o", name]).args([
            format!("-DSLOTS_OFFSET={SLOTS_OFFSET}"),
            format!("-DOWN_CALL={OWN_CALL}"),
            format!("-DRING_SIZE={}", ring::AREA_SIZE),
            format!("-DNEW_SEQUENCE={}", ring::NEW_SEQUENCE),
        ]);
        assert!(clang.status().unwrap().success());
    }

    fn reasons(&self, start: &str) -> Vec<String> {
        self.reasons_with(start, "")
    }

    fn reasons_with(&self, start: &str, flags: &str) -> Vec<String> {
        // Only `run` sets this variable, and `record` does not.
        let flags = format!("{flags} --ignore-env SPECTRACE --format json");
        let report = self.run(&format!("{start} \"$SPECTRACE\" select {flags}"));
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

    fn verdicts(&self) -> String {
        let tests = self.store().unwrap().recording("latest").unwrap().tests().unwrap();
        tests.iter().map(|test| format!("{} {}\n", test.verdict, test.name)).collect()
    }

    fn recorder(&self, lines: &[&str], flags: &[&str]) -> Command {
        let mut command = self.spectrace();
        command.arg("record").args(flags);
        if !lines.is_empty() {
            fs::write(self.path("tests.txt"), lines.join("\n")).unwrap();
            command.args(["--commands", "tests.txt"]);
        }
        command
    }

    fn record(&self, lines: &[&str], flags: &[&str]) -> (i32, String) {
        let output = self.recorder(lines, flags).output().unwrap();
        assert_eq!(output.stdout, b"");
        let log = String::from_utf8(output.stderr).unwrap();
        let notes = log.split_inclusive('\n').filter(|line| line.get(4..6) != Some(" ["));
        (output.status.code().unwrap(), notes.collect())
    }

    fn store(&self) -> Result<Store, StoreError> {
        Store::open(&self.path(".spectrace"))
    }

    fn runs(&self) -> Vec<Run> {
        self.store().unwrap().recording("latest").unwrap().runs().unwrap().map(|named| named.unwrap().1).collect()
    }

    fn pid_in(&self, name: &str) -> String {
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
