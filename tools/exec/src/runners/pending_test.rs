//! Accepts the launchers that a runner starts, each of which waits in the place of a test.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use spectrace_launcher::{Channel, Handshake, RemoteLauncher, SpawnRequest, Termination};

use crate::runners::hook::{Hook, Identified, LauncherCall, SkipResponse};
use crate::runners::tool::ToolOutput;
use crate::runners::{Runner, RunnerCommand, RunnerOptions, SuiteError, Test, TestCommand, assignment, frameworks};

/// Any shell between the runner and the launcher sets these.
const SHELL_VARIABLES: [&str; 3] = ["_=", "SHLVL=", "OLDPWD="];

/// Holds a test that its runner wants to start. If this is dropped before it is skipped or ended, the runner sees a
/// crash.
pub struct PendingTest {
    /// The whole process, as the runner would start it.
    pub test: Test,
    pub launcher: RemoteLauncher,
    /// Each assignment that the runner made or passed on.
    pub environment: Vec<CString>,
    /// Where the runner reads the test's standard output and standard error.
    pub streams: [File; 2],
    /// The standard input that the runner gave it.
    pub input: File,
    skip: SkipResponse,
    is_whole: bool,
}

impl PendingTest {
    /// Lists the test's cases as they are now, or else gives the test itself.
    pub fn tests(&self) -> Vec<Test> {
        let whole = || vec![self.test.clone()];
        if self.is_whole {
            return whole();
        }
        // A binary that cannot list its cases is run, and its runner says what that means.
        match frameworks::split(&self.test, &|words| self.list(words)) {
            Ok(Some(cases)) if !cases.is_empty() || self.test.entry.runner == Runner::Cargo => cases,
            _ => whole(),
        }
    }

    /// Says whether a test's output goes on to the runner. Cargo would print each case's whole report, where it prints
    /// only a line without spectrace.
    pub fn wants_output_of(&self, test: &Test) -> bool {
        let shows = |word: &String| ["--nocapture", "--no-capture", "--show-output"].contains(&word.as_str());
        test.entry.runner != Runner::Cargo
            || test.split_from().is_none()
            || test.command.words.iter().flatten().any(shows)
            || test.entry.variable("RUST_TEST_NOCAPTURE").is_some_and(|value| value != "0")
    }

    /// Tells the runner that the test is not run.
    pub fn skip(mut self) {
        let SkipResponse { output, errors, status, files } = &self.skip;
        let written = files.iter().try_for_each(|(path, text)| fs::write(path, text));
        let mut streams = self.streams.iter_mut().zip([output, errors]);
        if written.and_then(|()| streams.try_for_each(|(stream, text)| stream.write_all(text.as_bytes()))).is_ok() {
            self.launcher.end(Termination::Exit(*status));
        }
    }

    /// Runs a command that lists cases. The launcher starts the process, so the runner's timeout ends one that hangs.
    fn list(&self, words: &[String]) -> Result<ToolOutput, SuiteError> {
        let run = || {
            let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
            let search_path = self.test.entry.variable("PATH").unwrap_or_default();
            let request = SpawnRequest {
                environment: self.environment.clone(),
                ..TestCommand::from_words(words.into()).spawn_request(search_path.as_ref())?
            };
            self.launcher.start(request, &[files[0].as_fd(), files[1].as_fd(), File::open("/dev/null")?.as_fd()])?;
            let termination = self.launcher.reap().ok_or(io::ErrorKind::TimedOut)?;
            let mut texts = [Vec::new(), Vec::new()];
            for (file, text) in files.iter_mut().zip(&mut texts) {
                file.rewind().and_then(|()| file.read_to_end(text))?;
            }
            Ok(ToolOutput::new(
                if let Termination::Exit(status) = termination { Some(status) } else { None },
                &texts[0],
                &texts[1],
            ))
        };
        run().map_err(|cause| SuiteError::CannotStart { program: words[0].clone(), cause })
    }
}

/// Turns each launcher's handshake into a [`PendingTest`].
pub(crate) struct LauncherAcceptor<'a> {
    runner_command: &'a Arc<RunnerCommand>,
    hook: &'a dyn Hook,
    options: RunnerOptions,
    /// The starts of the names of the variables that were set only to put the launcher in, or to build with probes.
    own_variables: Vec<String>,
    /// This process's values of those.
    originals: Vec<CString>,
    inherited: BTreeMap<String, String>,
}

impl<'a> LauncherAcceptor<'a> {
    pub fn new(
        runner_command: &'a Arc<RunnerCommand>,
        hook: &'a dyn Hook,
        options: &RunnerOptions,
        own: Vec<String>,
    ) -> Self {
        let assignments = Vec::from_iter(env::vars_os().filter_map(|(name, value)| assignment(&name, &value).ok()));
        // A name that ends in `_` stands for a family.
        let own_variables = Vec::from_iter(own.into_iter().map(|it| if it.ends_with('_') { it } else { it + "=" }));
        let originals = assignments.iter().filter(|it| starts_with_any(it, &own_variables)).cloned().collect();
        let inherited = by_name(&assignments);
        Self { runner_command, hook, options: *options, own_variables, originals, inherited }
    }

    /// Reads a launcher's handshake. Gives `None` if the launcher is gone already, or has been told to run something
    /// that is no test.
    pub fn receive(&self, socket: UnixStream) -> Result<Option<PendingTest>, SuiteError> {
        let launcher = RemoteLauncher(Channel(socket));
        let Ok((handshake, streams)) = launcher.0.receive::<Handshake>() else { return Ok(None) };
        let Ok([input, output, errors]) = <[_; 3]>::try_from(streams).map(|streams| streams.map(File::from)) else {
            return Ok(None);
        };
        let Handshake { arguments, mut environment, directory, pid } = handshake;
        let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy().into_owned()));
        let Some((own, words)) = words.split_first() else { return Ok(None) };
        let directory = Path::new(OsStr::from_bytes(directory.as_bytes()));
        let alias = own.rsplit('/').next().unwrap_or(own);
        let call = LauncherCall { alias, words, environment: &by_name(&environment), directory, pid, input: &input };
        let found = self.hook.identify(&call)?;

        // A test's words are text. One with other bytes runs as it is, every time.
        let raw: HashMap<&String, &CString> =
            words.iter().zip(&arguments[1..]).filter(|(_, raw)| raw.to_str().is_err()).collect();
        let exec = |words: &[String], environment| {
            let original = |word: &String| {
                raw.get(word).map_or_else(|| CString::new(word.as_str()).ok(), |&raw| Some(raw.clone()))
            };
            launcher.exec(words.iter().filter_map(original).collect(), environment);
            Ok(None)
        };
        let (mut test, skip) = match found {
            Identified::Other(words) => return exec(&words, environment),
            Identified::Test(test, _) if !raw.is_empty() && !self.options.is_dry_run => {
                return exec(test.command.words.as_deref().unwrap_or(&[]), environment);
            }
            Identified::Test(test, skip) => (*test, skip),
        };
        environment.retain(|assignment| !starts_with_any(assignment, &self.own_variables));
        environment.extend(self.originals.iter().cloned());
        let entry = Arc::make_mut(&mut test.entry);
        entry.directory.get_or_insert(directory.into());
        entry.runner_command = Some(self.runner_command.clone());
        entry.environment = self.changes(&environment);
        entry.stays_whole |= self.runner_command.whole.is_match(&entry.name);
        let is_whole = self.options.keeps_whole || test.case.is_some() || test.entry.doctest.is_some();
        let pending = PendingTest { test, launcher, environment, streams: [output, errors], input, skip, is_whole };
        Ok(if raw.is_empty() {
            Some(pending)
        } else {
            pending.skip();
            None
        })
    }

    /// How the environment differs from this process's, less what differs in every run.
    fn changes(&self, environment: &[CString]) -> BTreeMap<String, Option<String>> {
        let now = by_name(environment);
        let is_steady = |name: &&String| {
            let start = format!("{name}=");
            !self.hook.volatile_variables().iter().chain(&SHELL_VARIABLES).any(|volatile| start.starts_with(volatile))
        };
        // The inherited `PWD` counts for no test, so the one that the test gets must.
        let is_changed = |name: &&String| *name == "PWD" || now.get(*name) != self.inherited.get(*name);
        let names = now.keys().chain(self.inherited.keys()).filter(is_changed).filter(is_steady);
        names.map(|name| (name.clone(), now.get(name).cloned())).collect()
    }
}

fn starts_with_any(assignment: &CString, starts: &[String]) -> bool {
    starts.iter().any(|start| assignment.as_bytes().starts_with(start.as_bytes()))
}

fn by_name(environment: &[CString]) -> BTreeMap<String, String> {
    let split = |text: &str| text.split_once('=').map(|(name, value)| (name.into(), value.into()));
    environment.iter().filter_map(|assignment| split(&assignment.to_string_lossy())).collect()
}
