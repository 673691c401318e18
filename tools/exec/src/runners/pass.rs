//! Runs a runner once, which is called a pass, with a thread for each launcher that it starts.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, PipeReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use regex::Regex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Signal;
use spectrace_model::run::Outcome;

use crate::process::{KillScope, Process};
use crate::runners::folder::HookFolder;
use crate::runners::hook::{Hook, RunnerReport};
use crate::runners::pending_test::LauncherAcceptor;
use crate::runners::{
    PendingTest, RunnerCommand, RunnerEntry, RunnerOptions, SuiteError, Test, TestCommand, hooks, tool,
};

const EVIDENCE_LINES: usize = 20;
/// Output without a line break is passed on in pieces of this size.
const MAX_LINE_LEN: usize = 16 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Takes the events of a pass. Its methods are called on several threads.
pub trait PassHandler: Sync {
    /// Runs or skips a test. The runner waits until that is done.
    fn on_test(&self, pending_test: PendingTest);

    /// Takes a line that the runner printed.
    fn on_line(&self, _line: &str) {}

    fn should_stop(&self) -> bool {
        false
    }
}

/// Says how a pass ended.
pub struct RunnerPass {
    pub outcome: Outcome,
    pub report: RunnerReport,
    /// Whether the runner came to any test.
    pub has_tests: bool,
    /// Whether it came to all that it has.
    pub reached_all_tests: bool,
    /// The last lines that it printed.
    pub tail: VecDeque<String>,
}

impl RunnerCommand {
    /// Stands for the whole command, when that fails and none of its tests does.
    pub fn as_test(&self) -> Test {
        Test::whole(
            self.label(),
            TestCommand::from_words(self.words.clone()),
            RunnerEntry::new(self, usize::MAX, &self.label()),
        )
    }

    /// Runs the command with its hook, until the runner ends.
    pub(crate) fn run(
        self: &Arc<Self>,
        options: &RunnerOptions,
        handler: &impl PassHandler,
    ) -> Result<RunnerPass, SuiteError> {
        let (folder, listener) = HookFolder::new()?;
        let hook = hooks::new(self, &folder, options)?;
        let (mut command, own_variables) = hook.command(options)?;
        let acceptor = LauncherAcceptor::new(self, &*hook, options, own_variables);
        let cannot_start = |cause| SuiteError::CannotStart { program: self.words[0].clone(), cause };
        let (pipe, end) = io::pipe().map_err(cannot_start)?;
        command.stdin(Stdio::null()).stdout(end.try_clone().map_err(cannot_start)?).stderr(end);
        let mut process = Process::spawn(&mut command, KillScope::Alone).map_err(cannot_start)?;
        drop(command);

        let (launched, error) = (Mutex::new(BTreeSet::new()), Mutex::new(None));
        let serve = |socket| match acceptor.receive(socket) {
            Ok(Some(pending_test)) => {
                launched.lock().unwrap_or_else(PoisonError::into_inner).insert(pending_test.test.entry.id.index);
                handler.on_test(pending_test);
            }
            Ok(None) => {}
            Err(cause) => _ = error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause),
        };
        let mut lines = Lines { pipe: Some(pipe), hook: &*hook, unfinished: Vec::new(), tail: VecDeque::new() };
        let followed = thread::scope(|scope| {
            let accept = |socket| thread::Builder::new().spawn_scoped(scope, move || serve(socket)).map(drop);
            follow(&mut process, listener, &mut lines, handler, accept).inspect_err(|_| process.signal(Signal::KILL))
        });
        let outcome = followed.and_then(|()| process.reap()).map_err(cannot_start)?;
        let has_succeeded = outcome == Outcome::Exit(0);
        if let Some(error) = error.into_inner().unwrap_or_else(PoisonError::into_inner) {
            return Err(error);
        }
        let launched = Vec::from_iter(launched.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut report = hook.report(&launched, has_succeeded);
        report.unstarted.iter_mut().for_each(|test| Arc::make_mut(&mut test.entry).runner_command = Some(self.clone()));
        let has_tests = !launched.is_empty() || !report.unstarted.is_empty();
        let reached_all_tests =
            has_succeeded || (has_tests && matches!(outcome, Outcome::Exit(_)) && hooks::keeps_going(self, options));
        Ok(RunnerPass { outcome, report, has_tests, reached_all_tests, tail: lines.tail })
    }
}

impl RunnerPass {
    pub fn has_succeeded(&self) -> bool {
        self.outcome == Outcome::Exit(0)
    }

    /// Makes the error of a runner that failed by itself, as at a wrong flag or a compiler's error.
    pub fn failure(&self, runner_command: &RunnerCommand, is_output_shown: bool) -> SuiteError {
        let tail = self.tail.iter().filter(|_| !is_output_shown).map(|line| format!("\n| {line}"));
        let status = ExitStatus::from_raw(match self.outcome {
            Outcome::Exit(status) => status << 8,
            Outcome::Signal(signal) => signal,
            Outcome::TimedOut => libc::SIGKILL,
        });
        let evidence = format!(" ({status}){}", tail.collect::<String>());
        SuiteError::ToolFailed { command: runner_command.label(), evidence }
    }
}

/// Accepts launchers until the runner has ended, and all that it printed has been read.
fn follow(
    process: &mut Process,
    listener: UnixListener,
    lines: &mut Lines,
    handler: &impl PassHandler,
    mut accept: impl FnMut(UnixStream) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        let pipe = lines.pipe.as_ref().map(AsRawFd::as_raw_fd);
        let [call, ..] = process.poll([Some(listener.as_raw_fd()), pipe, None], POLL_INTERVAL)?;
        // What the runner said before it started a launcher may be needed to identify the test.
        lines.read_available(handler)?;
        if call != 0 {
            accept(listener.accept()?.0)?;
        } else if process.has_exited() {
            lines.pass_on(handler);
            return Ok(());
        }
        if handler.should_stop() {
            process.stop();
        }
    }
}

/// What the runner prints on both streams.
struct Lines<'a> {
    pipe: Option<PipeReader>,
    hook: &'a dyn Hook,
    unfinished: Vec<u8>,
    tail: VecDeque<String>,
}

impl Lines<'_> {
    fn read_available(&mut self, handler: &impl PassHandler) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        if poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&Timespec::default())).unwrap_or(0) == 0 {
            return Ok(());
        }
        let mut bytes = vec![0; (rustix::io::ioctl_fionread(&*pipe)? as usize).max(1)];
        let len = pipe.read(&mut bytes)?;
        self.pipe.take_if(|_| len == 0);
        for piece in bytes[..len].split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > MAX_LINE_LEN {
                self.pass_on(handler);
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, handler: &impl PassHandler) {
        let bytes = std::mem::take(&mut self.unfinished);
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_end_matches('\n');
        // A CI job often asks for colours.
        static COLOURS: LazyLock<Regex> = LazyLock::new(|| tool::pattern(r"\x1b\[[\d;]*m"));
        if !bytes.is_empty() && !self.hook.hides(&COLOURS.replace_all(line, "")) {
            handler.on_line(line);
            self.tail.push_back(line.into());
            self.tail.drain(..self.tail.len().saturating_sub(EVIDENCE_LINES));
        }
    }
}
