//! Sorts the intercepted calls, and notes each in the tracker according to its kind.

use std::ffi::{c_int, c_long};
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use libc::seccomp_notif;
use spectrace_model::inputs::Unwatched;

use super::call::InterceptedCall;
use super::x86_64::{ARCHITECTURE, IPC_CALLS, OPERANDS, READS, name_of};
use super::{SeccompFilter, ipc, paths};
use crate::inputs::InputTracker;
use crate::inputs::descriptors::InheritedDescriptor;
use crate::inputs::process::KnownProgram;

/// Notes one call that the filter has held.
pub fn note(notification: &seccomp_notif, filter: &SeccompFilter, tracker: &mut InputTracker) {
    let call = InterceptedCall::new(notification);
    let number = c_long::from(notification.data.nr);
    tracker.peers.add_caller(call.process);
    let mut operands = OPERANDS.iter().filter(|operand| operand.call == number).peekable();
    let noted = if notification.data.arch != ARCHITECTURE {
        return tracker.lose_track(Unwatched::SystemCall(format!("number {number} of the 32-bit interface")));
    } else if operands.peek().is_some() {
        operands.try_for_each(|operand| paths::note(&call, operand, filter, tracker))
    } else if let Some(&(_, ipc_kind)) = IPC_CALLS.iter().find(|(known, _)| *known == number) {
        ipc::note(&call, ipc_kind, tracker)
    } else if READS.contains(&number) {
        note_read(&call, number, &filter.streams, tracker)
    } else {
        return tracker.lose_track(Unwatched::SystemCall(name_of(number)));
    };
    // After these errors the call fails too: the process has gone, or gave a bad address or descriptor.
    if noted.is_err_and(|error| !matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EFAULT | libc::ENOENT))) {
        tracker.lose_track(Unwatched::Hidden);
    }
}

/// Notes a read from an inherited stream. The process may have given an inherited descriptor's number to something
/// else.
fn note_read(
    call: &InterceptedCall,
    number: c_long,
    streams: &[InheritedDescriptor],
    tracker: &mut InputTracker,
) -> io::Result<()> {
    // A shell copies a descriptor aside while a script uses its number.
    let is_copy = || {
        matches!(call.arguments[1] as c_int, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC)
            && KnownProgram::of(call.process) != KnownProgram::Shell
    };
    if number != libc::SYS_fcntl || is_copy() {
        let file = fs::metadata(call.descriptor_link(0))?;
        let is_it =
            |stream: &&InheritedDescriptor| (stream.metadata.dev(), stream.metadata.ino()) == (file.dev(), file.ino());
        if let Some(stream) = streams.iter().filter(|stream| stream.number == call.arguments[0] as c_int).find(is_it) {
            tracker.lose_track(Unwatched::InheritedStream(stream.number));
        }
    }
    Ok(())
}
