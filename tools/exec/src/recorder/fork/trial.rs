//! Starts a program once to see whether it can be a fork server. [`StartUpCheck`] has the rules.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::fs::getxattr;
use spectrace_collector::Collector;
use spectrace_launcher::SpawnRequest;

use super::connection::{ServerConnection, socket_pair};
use super::stamps::{PathStamp, PathStamps};
use crate::inputs::Executable;
use crate::inputs::watch::StartUpCheck;
use crate::recorder::job::JobContext;
use crate::recorder::spawn::{self, SpawnOptions, Spawned};

/// Says why no server was started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    ForGood,
    /// The system was short of something, or a file was just written.
    ForNow,
}

/// Tries the request with which a server of `program` would start, and gives the stamps of all files that it used.
pub fn run(
    context: &JobContext,
    options: &SpawnOptions,
    (program, request): (&Path, &SpawnRequest),
) -> Result<PathStamps, Refusal> {
    let executable = Executable::read(File::open(program).map_err(|_| Refusal::ForGood)?);
    // The trial's filter would take away a privilege that the server then has.
    let is_privileged = PathStamp::of(program, true).is_none_or(|it| it.mode & (libc::S_ISUID | libc::S_ISGID) != 0)
        || getxattr(program, "security.capability", &mut [0_u8; 0][..]).is_ok();
    if !executable.has_probes || is_privileged {
        return Err(Refusal::ForGood);
    }

    let mut request = SpawnRequest { filter: StartUpCheck::filter(), ..request.clone() };
    // A constructor that reads an argument crashes.
    request.limits.push(spawn::no_core_dumps());
    let (collector, (near, far)) =
        Collector::new().and_then(|it| Ok((it, socket_pair()?))).map_err(|_| Refusal::ForNow)?;
    collector.ask_for_fork_server();
    let spawned = spawn::start(request, options, Some(collector.handle()), far.as_fd());
    let Spawned { process, listener, programs, .. } = spawned.map_err(|_| Refusal::ForNow)?;
    // It is dropped before the listener, so that a call which is still held never returns.
    let connection = ServerConnection::new(process, near);
    let (listener, mut check) = (listener.as_ref().ok_or(Refusal::ForGood)?.as_fd(), StartUpCheck::default());
    let is_ready = connection.wait_until_ready(context, Some(listener), || check.answer(listener)).is_some();
    if !is_ready || !check.has_left_nothing(connection.process_id()) {
        return Err(Refusal::ForGood);
    }
    let executed = programs.iter().chain(&executable.interpreter).map(|path| (options.entry.locate(path), true));
    PathStamps::take(executed.chain([(options.entry.locate("."), false)]).chain(check.paths)).ok_or(Refusal::ForNow)
}
