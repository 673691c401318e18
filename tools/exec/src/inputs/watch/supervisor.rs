//! Runs a process that answers for filters once the recorder no longer does.
//!
//! When the last descriptor of a listener closes, every intercepted call fails with `ENOSYS`. A server that a test
//! started, or any process after the recorder was killed, could then open no file. The supervisor has each listener
//! from the start, and ends when the recorder and all filtered processes have.
//!
//! The recorder has threads, and one of them may hold any lock when it forks. So the supervisor makes only system
//! calls, on memory that was set aside before: it neither allocates nor panics.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapRaw;
use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
};
use rustix::process::{Pid, Resource, WaitOptions, getrlimit, waitpid};

use super::notification;

const CONTROL_LEN: usize = rustix::cmsg_space!(ScmRights(1));

/// Talks to the supervisor's process. Each message is a listener's number in the recorder. It brings the listener to
/// hold, or else hands it over.
pub struct SeccompSupervisor {
    socket: OwnedFd,
    current_calls: CurrentCalls,
}

/// For each listener, the call that the recorder took up last. The kernel offers a call only once, so one that a killed
/// recorder had not answered would wait for ever.
struct CurrentCalls(MmapRaw);

impl CurrentCalls {
    const LEN: usize = 1 << 16;

    fn new() -> io::Result<Self> {
        let file = File::from(memfd_create("spectrace-supervisor", MemfdFlags::CLOEXEC)?);
        file.set_len((Self::LEN * size_of::<u64>()) as u64)?;
        MmapRaw::map_raw(&file).map(Self)
    }

    fn of(&self, number: RawFd) -> &AtomicU64 {
        // SAFETY: the mapping is aligned, holds `LEN` words, and is only used through atomics.
        unsafe { &*self.0.as_ptr().cast::<AtomicU64>().add(number as usize % Self::LEN) }
    }
}

impl SeccompSupervisor {
    /// Forks the supervisor, and returns once it is ready.
    pub fn start() -> io::Result<Self> {
        let (near, far) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        let (current_calls, mut held) = (CurrentCalls::new()?, vec![0; CurrentCalls::LEN]);
        // The C library's `fork` would run handlers and take locks, also for the second fork.
        // SAFETY: the children make only system calls, and never return.
        match unsafe { libc::syscall(libc::SYS_fork) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: as above. The second fork leaves the recorder no child to reap.
            0 => unsafe {
                match libc::syscall(libc::SYS_fork) {
                    -1 => report(&far, io::Error::last_os_error().raw_os_error().unwrap_or(libc::EAGAIN)),
                    0 => match detach(&far) {
                        Ok(epoll) => supervise(&far, &epoll, &current_calls, &mut held),
                        Err(error) => report(&far, error.raw_os_error()),
                    },
                    _ => {}
                }
                libc::_exit(0)
            },
            child => drop(retry_on_intr(|| waitpid(Pid::from_raw(child as i32), WaitOptions::empty()))),
        }
        drop(far);
        match receive(&near) {
            Some((0, _)) => Ok(Self { socket: near, current_calls }),
            Some((error, _)) => Err(io::Error::from_raw_os_error(error)),
            None => Err(io::Error::other("the process that outlives the file watcher ended at once")),
        }
    }

    pub(super) fn current_call(&self, listener: RawFd) -> &AtomicU64 {
        self.current_calls.of(listener)
    }

    /// Gives the supervisor a copy of the listener.
    pub(super) fn hold(&self, listener: BorrowedFd) {
        send(&self.socket, listener.as_raw_fd(), &[listener]);
    }

    /// Tells the supervisor to answer on the listener from now on.
    pub(super) fn hand_over(&self, listener: BorrowedFd) {
        send(&self.socket, listener.as_raw_fd(), &[]);
    }
}

/// Tells the recorder the number of the error that stopped the supervisor, or 0 once it is ready.
fn report(socket: &OwnedFd, error: i32) {
    send(socket, error, &[]);
}

/// A supervisor that someone has killed does not stop the recording.
fn send(socket: &OwnedFd, number: i32, descriptors: &[BorrowedFd]) {
    let mut space = [MaybeUninit::uninit(); CONTROL_LEN];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    let number = number.to_ne_bytes();
    let _ = retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&number)], &mut control, SendFlags::NOSIGNAL));
}

/// Leaves the terminal, and lets go of the pipes, locks and folder that others may be waiting for. Gives an epoll
/// instance that has the socket.
fn detach(socket: &OwnedFd) -> rustix::io::Result<OwnedFd> {
    rustix::process::setsid()?;
    rustix::process::chdir(c"/")?;
    let (own, limit) = (socket.as_raw_fd() as u32, getrlimit(Resource::Nofile).current.unwrap_or(0) as u32);
    // SAFETY: the owners of these descriptors never run in this process, and no handler is installed.
    unsafe {
        for (first, end) in [(0, own), (own + 1, u32::MAX)] {
            // Linux 5.8 lacks `close_range`.
            if first < end && libc::syscall(libc::SYS_close_range, u64::from(first), u64::from(end - 1), 0_u64) != 0 {
                (first..end.min(limit)).for_each(|descriptor| _ = libc::close(descriptor as RawFd));
            }
        }
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
    }
    let epoll = epoll::create(CreateFlags::empty())?;
    epoll::add(&epoll, socket, tag(socket.as_raw_fd(), 0), EventFlags::IN)?;
    Ok(epoll)
}

/// Packs a descriptor of the supervisor's with its index in `held`.
fn tag(descriptor: RawFd, index: usize) -> EventData {
    EventData::new_u64((index as u64) << 32 | descriptor as u64)
}

/// Runs the supervisor's loop. For each listener that the recorder still answers for, `held` has the supervisor's
/// descriptor plus 1, and else 0.
fn supervise(socket: &OwnedFd, epoll: &OwnedFd, current_calls: &CurrentCalls, held: &mut [RawFd]) {
    let take_over = |index: usize, slot: &mut RawFd| {
        if let descriptor @ 0.. = std::mem::take(slot) - 1 {
            // SAFETY: a descriptor leaves `held` before it is closed.
            let listener = unsafe { BorrowedFd::borrow_raw(descriptor) };
            let _ = epoll::modify(epoll, listener, tag(descriptor, index), EventFlags::IN);
            notification::release(listener, current_calls.of(index as RawFd).load(Relaxed));
        }
    };
    report(socket, 0);
    let mut open = 1;
    while open > 0 {
        let mut space = [MaybeUninit::<Event>::uninit()];
        let Ok((&mut [Event { flags, data, .. }], _)) = epoll::wait(epoll, &mut space, None) else { continue };
        let (descriptor, index) = (data.u64() as RawFd, (data.u64() >> 32) as usize);
        if descriptor == socket.as_raw_fd() {
            match receive(socket).map(|(number, listener)| (number as usize % CurrentCalls::LEN, listener)) {
                Some((index, Some(listener))) => {
                    // Even without flags, epoll tells when the listener's last process has ended.
                    if epoll::add(epoll, &listener, tag(listener.as_raw_fd(), index), EventFlags::empty()).is_ok() {
                        held[index] = listener.into_raw_fd() + 1;
                        open += 1;
                    }
                }
                Some((index, None)) => take_over(index, &mut held[index]),
                None => {
                    let _ = epoll::delete(epoll, socket);
                    open -= 1;
                    held.iter_mut().enumerate().for_each(|(index, slot)| take_over(index, slot));
                }
            }
        } else if flags.contains(EventFlags::HUP) {
            if held[index] == descriptor + 1 {
                held[index] = 0;
            }
            // SAFETY: the supervisor owns the descriptor, and nothing else names it now.
            let _ = epoll::delete(epoll, unsafe { OwnedFd::from_raw_fd(descriptor) });
            open -= 1;
        } else if flags.contains(EventFlags::IN) {
            // SAFETY: a descriptor leaves the epoll instance before it is closed.
            notification::answer(unsafe { BorrowedFd::borrow_raw(descriptor) }, |_| {});
        }
    }
}

/// Gives `None` once the other side has gone.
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
