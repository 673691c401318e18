//! Reads a test's output and answers its intercepted calls, until its processes have ended.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use spectrace_collector::ArenaServer;
use spectrace_model::run::Outcome;

use crate::inputs::InputTracker;
use crate::inputs::watch::SeccompListener;
use crate::process::Process;
use crate::recorder::output::OutputReader;

/// How long other processes may keep the output open after the first has ended.
const GRACE: Duration = Duration::from_millis(200);

/// Holds what answers the system calls that a test's filter intercepts.
pub struct Watched<'a, 'b> {
    pub listener: &'a SeccompListener,
    pub tracker: &'a mut InputTracker<'b>,
    pub server: ArenaServer,
}

impl Watched<'_, '_> {
    /// Answers one call, once `poll` has found the listener readable.
    pub fn answer(&mut self) {
        self.listener.answer(self.tracker, |listener, call| self.server.answer(listener, call));
    }
}

/// Follows a test to its end. Gives its outcome, the time that its first process took, and whether it left a process
/// running. Only a test that `has_runner` may do that, as it may under the runner alone.
///
/// `tick` is called in between. It says how long it may wait until the next tick, or `None` to abandon the test.
pub fn follow(
    (mut process, has_runner): (Process, bool),
    (output, buffer): (&mut OutputReader, &mut [u8]),
    mut watched: Option<&mut Watched>,
    (started, timeout): (Instant, Duration),
    mut tick: impl FnMut() -> Option<Duration>,
) -> io::Result<Option<(Outcome, Duration, bool)>> {
    let (mut exited_after, mut reaped) = (None, None);
    let mut listener = watched.as_ref().map(|watched| watched.listener.as_fd().as_raw_fd());
    let (time, has_survivors) = loop {
        let Some(wait) = tick() else { return Ok(None) };
        let [stdout, stderr] = output.pipes().map(|pipe| pipe.map(AsRawFd::as_raw_fd));
        let [pipes @ .., call] = process.poll([stdout, stderr, listener], wait)?;
        for stream in (0..pipes.len()).filter(|&stream| pipes[stream] != 0) {
            output.read(stream, buffer)?;
        }
        match &mut watched {
            Some(watched) if call & libc::POLLIN != 0 => watched.answer(),
            _ if call & libc::POLLHUP != 0 => listener = None,
            _ => {}
        }
        let elapsed = started.elapsed();
        exited_after = exited_after.or(process.has_exited().then_some(elapsed));
        if has_runner && process.has_exited() {
            reaped = Some(process.reap()?);
        }
        // A daemon leaves the group, but not the filter.
        let is_over = |process: &Process| match reaped {
            None | Some(Outcome::TimedOut) => true,
            Some(_) if process.has_left_nothing() => true,
            Some(_) if watched.is_some() => listener.is_none(),
            Some(_) => !process.has_group_members(),
        };
        match exited_after {
            _ if output.room == 0 => {
                return process.kill().map(|_| Some((Outcome::Signal(libc::SIGXFSZ), elapsed, false)));
            }
            Some(time) if output.has_ended() && is_over(&process) => break (time, false),
            Some(time) if elapsed >= time + GRACE => break (time, !is_over(&process)),
            None if elapsed >= timeout => return process.kill().map(|_| Some((Outcome::TimedOut, elapsed, false))),
            _ => {}
        }
    };
    Ok(Some(match reaped {
        None => (process.kill()?, time, false),
        Some(Outcome::TimedOut) => {
            process.signal(Signal::KILL);
            (Outcome::TimedOut, time, false)
        }
        Some(outcome) => (outcome, time, has_survivors),
    }))
}
