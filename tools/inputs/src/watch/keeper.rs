//! A process that answers for filters once the recorder no longer does.
//!
//! When the last descriptor of a listener closes, every held call fails with `ENOSYS`. A server that a test started,
//! or any process after the recorder was killed, could then open no file. The keeper has each listener from the start,
//! and ends when the recorder and all filtered processes have.

use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::panic;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapRaw;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::listener;

const CONTROL_LEN: usize = rustix::cmsg_space!(ScmRights(1));

/// Each message is a listener's number in the recorder. It brings the listener to hold, or else hands it over.
pub struct Keeper {
    socket: OwnedFd,
    current_calls: CurrentCalls,
}

/// For each listener, the call that the recorder took up last. The kernel offers a call only once, so one that a killed
/// recorder had not answered would wait for ever.
struct CurrentCalls(MmapRaw);

impl CurrentCalls {
    const LEN: usize = 1 << 16;

    fn new() -> io::Result<Self> {
        let file = File::from(memfd_create("spectrace-keeper", MemfdFlags::CLOEXEC)?);
        file.set_len((Self::LEN * size_of::<u64>()) as u64)?;
        MmapRaw::map_raw(&file).map(Self)
    }

    fn of(&self, number: RawFd) -> &AtomicU64 {
        // SAFETY: the mapping is aligned, holds `LEN` words, and is only used through atomics.
        unsafe { &*self.0.as_ptr().cast::<AtomicU64>().add(number as usize % Self::LEN) }
    }
}

struct Kept {
    listener: OwnedFd,
    /// While the recorder answers for it.
    number: Option<RawFd>,
}

impl Keeper {
    pub fn start() -> io::Result<Self> {
        let (near, far) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        let current_calls = CurrentCalls::new()?;
        // SAFETY: the children take no lock but the allocator's, which the C library makes safe, and never return.
        match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: as above. The second fork leaves the recorder no child to reap.
            0 => unsafe {
                if libc::fork() == 0 {
                    let _ = panic::catch_unwind(|| detach(&far).map(|()| keep(far, &current_calls)));
                }
                libc::_exit(0)
            },
            child => drop(retry_on_intr(|| waitpid(Pid::from_raw(child), WaitOptions::empty()))),
        }
        Ok(Self { socket: near, current_calls })
    }

    pub(super) fn current_call(&self, listener: RawFd) -> &AtomicU64 {
        self.current_calls.of(listener)
    }

    pub(super) fn hold(&self, listener: BorrowedFd) {
        self.send(listener.as_raw_fd(), &[listener]);
    }

    pub(super) fn hand_over(&self, listener: BorrowedFd) {
        self.send(listener.as_raw_fd(), &[]);
    }

    /// A keeper that someone has killed does not stop the recording.
    fn send(&self, number: RawFd, descriptors: &[BorrowedFd]) {
        let mut space = [MaybeUninit::uninit(); CONTROL_LEN];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        let number = number.to_ne_bytes();
        let _ = retry_on_intr(|| sendmsg(&self.socket, &[IoSlice::new(&number)], &mut control, SendFlags::NOSIGNAL));
    }
}

/// Leaves the terminal, and lets go of the pipes, locks and folder that others may be waiting for.
fn detach(socket: &OwnedFd) -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::process::chdir("/")?;
    let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    // SAFETY: the owners of these descriptors never run in this process, and no handler is installed.
    unsafe {
        open.into_iter().filter(|&fd| fd != socket.as_raw_fd()).for_each(|fd| _ = libc::close(fd));
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
    }
    Ok(())
}

fn keep(socket: OwnedFd, current_calls: &CurrentCalls) {
    let take_over = |kept: &mut Kept| {
        if let Some(number) = kept.number.take() {
            listener::release(kept.listener.as_fd(), current_calls.of(number).load(Relaxed));
        }
    };
    let (mut socket, mut kept) = (Some(socket), Vec::<Kept>::new());
    while socket.is_some() || !kept.is_empty() {
        let wanted = |kept: &Kept| if kept.number.is_some() { PollFlags::empty() } else { PollFlags::IN };
        let mut polled: Vec<PollFd> = kept.iter().map(|kept| PollFd::new(&kept.listener, wanted(kept))).collect();
        polled.extend(socket.iter().map(|socket| PollFd::new(socket, PollFlags::IN)));
        let _ = poll(&mut polled, None);
        let mut events = polled.iter().map(PollFd::revents).collect::<Vec<_>>().into_iter();

        kept.retain(|kept| {
            let events = events.next().unwrap_or(PollFlags::empty());
            if events.contains(PollFlags::IN) {
                listener::answer(kept.listener.as_fd(), |_| {});
            }
            !events.contains(PollFlags::HUP)
        });
        let Some(ready) = socket.as_ref().filter(|_| events.any(|events| !events.is_empty())) else { continue };
        match receive(ready) {
            Some((number, Some(listener))) => kept.push(Kept { listener, number: Some(number) }),
            Some((number, None)) => kept.iter_mut().filter(|kept| kept.number == Some(number)).for_each(take_over),
            None => {
                socket = None;
                kept.iter_mut().for_each(take_over);
            }
        }
    }
}

/// Gives `None` once the recorder has gone.
fn receive(socket: &OwnedFd) -> Option<(RawFd, Option<OwnedFd>)> {
    let (mut number, mut space) = ([0; size_of::<RawFd>()], [MaybeUninit::uninit(); CONTROL_LEN]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let message =
        retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut number)], &mut control, RecvFlags::empty()));
    message.ok().filter(|message| message.bytes > 0)?;
    let listener = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Some((RawFd::from_ne_bytes(number), listener))
}
