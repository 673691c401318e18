//! One run of a runner, with a thread for each launcher that it starts.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, PipeReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use regex::Regex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open};

use crate::runners::folder::HookFolder;
use crate::runners::hooks::{Hook, RunnerReport};
use crate::runners::pending_test::{LauncherAcceptor, PendingTest};
use crate::runners::{RunnerCommand, RunnerOptions, SuiteError, tool};

const EVIDENCE_LINES: usize = 20;
/// Output without a line break is passed on in pieces of this size.
const MAX_LINE_LEN: usize = 16 << 20;
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// How long a runner has to end once it is asked to.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// Deals with a pass. Its methods are called on several threads.
pub trait PassHandler: Sync {
    /// The runner waits until the launch is skipped or ended.
    fn launch(&self, launch: PendingTest);

    /// The runner printed this.
    fn line(&self, _line: &str) {}

    fn should_stop(&self) -> bool {
        false
    }
}

/// How a pass ended.
pub struct RunnerPass {
    pub status: ExitStatus,
    pub report: RunnerReport,
    /// Whether the runner came to any test.
    pub has_tests: bool,
    /// Whether it came to all that it has.
    pub is_thorough: bool,
    /// The last lines that it printed.
    pub tail: VecDeque<String>,
}

impl RunnerCommand {
    pub fn run(
        self: &Arc<Self>,
        options: &RunnerOptions,
        handler: &impl PassHandler,
    ) -> Result<RunnerPass, SuiteError> {
        let (folder, listener) = HookFolder::new()?;
        let hook = self.hook(&folder, options)?;
        let (mut command, own_variables) = hook.command(options)?;
        let acceptor = LauncherAcceptor::new(self, &*hook, options, own_variables);
        let cannot_start = |cause| SuiteError::CannotStart { program: self.words[0].clone(), cause };
        let (pipe, end) = io::pipe().map_err(cannot_start)?;
        command.stdin(Stdio::null()).stdout(end.try_clone().map_err(cannot_start)?).stderr(end);
        let mut child = command.spawn().map_err(cannot_start)?;
        drop(command);

        let (launched, error) = (Mutex::new(BTreeSet::new()), Mutex::new(None));
        let serve = |socket| match acceptor.receive(socket) {
            Ok(Some(launch)) => {
                launched.lock().unwrap_or_else(PoisonError::into_inner).insert(launch.test.entry.id.index);
                handler.launch(launch);
            }
            Ok(None) => {}
            Err(cause) => _ = error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause),
        };
        let mut lines = Lines { pipe: Some(pipe), hook: &*hook, unfinished: Vec::new(), tail: VecDeque::new() };
        let followed = thread::scope(|scope| {
            let accept = |socket| thread::Builder::new().spawn_scoped(scope, move || serve(socket)).map(drop);
            follow(&child, listener, &mut lines, handler, accept).inspect_err(|_| _ = child.kill())
        });
        let status = child.wait().and_then(|status| followed.map(|()| status)).map_err(cannot_start)?;
        if let Some(error) = error.into_inner().unwrap_or_else(PoisonError::into_inner) {
            return Err(error);
        }
        let launched = Vec::from_iter(launched.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut report = hook.report(&launched, status.success());
        report.unstarted.iter_mut().for_each(|test| Arc::make_mut(&mut test.entry).runner_command = Some(self.clone()));
        let has_tests = !launched.is_empty() || !report.unstarted.is_empty();
        let is_thorough = status.success() || (has_tests && status.code().is_some() && self.keeps_going(options));
        Ok(RunnerPass { status, report, has_tests, is_thorough, tail: lines.tail })
    }
}

impl RunnerPass {
    /// For a runner that failed by itself, as at a wrong flag or a compiler's error.
    pub fn failure(&self, runner_command: &RunnerCommand, is_output_shown: bool) -> SuiteError {
        let tail = self.tail.iter().filter(|_| !is_output_shown).map(|line| format!("\n| {line}"));
        let evidence = format!(" ({}){}", self.status, tail.collect::<String>());
        SuiteError::ToolFailed { command: runner_command.label(), evidence }
    }
}

/// Returns when the runner has ended, and all that it printed has been read.
fn follow(
    child: &Child,
    listener: UnixListener,
    lines: &mut Lines,
    handler: &impl PassHandler,
    mut accept: impl FnMut(UnixStream) -> io::Result<()>,
) -> io::Result<()> {
    let pid = Pid::from_child(child);
    let pidfd = pidfd_open(pid, PidfdFlags::empty())?;
    let mut asked_to_stop = None;
    loop {
        let mut waited = vec![PollFd::new(&listener, PollFlags::IN), PollFd::new(&pidfd, PollFlags::IN)];
        waited.extend(lines.pipe.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        rustix::io::retry_on_intr(|| poll(&mut waited, Some(&POLL_INTERVAL)))?;
        let [is_called, has_ended] = [0, 1].map(|at| !waited[at].revents().is_empty());
        // What the runner said before it started a launcher may be needed to identify the test.
        lines.read_available(handler)?;
        if is_called {
            accept(listener.accept()?.0)?;
        } else if has_ended {
            lines.pass_on(handler);
            return Ok(());
        }
        match asked_to_stop {
            None if handler.should_stop() => {
                asked_to_stop = Some(Instant::now());
                kill_process(pid, Signal::TERM)?;
            }
            Some(time) if time.elapsed() > STOP_GRACE => kill_process(pid, Signal::KILL)?,
            _ => {}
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
            handler.line(line);
            self.tail.push_back(line.into());
            self.tail.drain(..self.tail.len().saturating_sub(EVIDENCE_LINES));
        }
    }
}
