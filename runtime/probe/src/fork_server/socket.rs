//! The fork server's end of its socket.

use core::mem::offset_of;

use spectrace_abi::fork::ForkReply;

use crate::linux::plain_call;
use crate::x86_64::{call, system_call};

/// The socket is the server's standard input, so a test's own takes its place and no descriptor is left over.
const SOCKET: usize = 0;

/// A test's three standard streams, in the kernel's `cmsghdr`. They are closed when this is dropped.
#[repr(C)]
pub struct Streams {
    len: usize,
    level_and_type: [i32; 2],
    descriptors: [i32; 3],
}

impl Streams {
    pub fn make_standard(self) -> Option<()> {
        let mut pairs = self.descriptors.iter().zip(0..);
        pairs.try_for_each(|(&from, to)| plain_call(call::DUP3, [from as usize, to]).ok().map(drop))
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        self.descriptors.iter().for_each(|&descriptor| _ = plain_call(call::CLOSE, [descriptor as usize]));
    }
}

pub fn send(reply: ForkReply) -> Option<()> {
    // SAFETY: the kernel reads one reply.
    unsafe { system_call(call::WRITE, [SOCKET, &raw const reply as usize, size_of::<ForkReply>()]) }.ok().map(drop)
}

/// Waits for a test. Puts its arguments in `room`, and gives their length. Gives `None` once the recorder has gone.
pub fn receive(room: &mut [u8]) -> Option<(usize, Streams)> {
    let mut streams = Streams { len: 0, level_and_type: [0; 2], descriptors: [-1; 3] };
    let vector = [room.as_mut_ptr() as usize, room.len()];
    // This is the kernel's `msghdr`, with no address.
    let mut header = [0, 0, vector.as_ptr() as usize, 1, &raw mut streams as usize, size_of::<Streams>(), 0];
    // SAFETY: the kernel writes only to the room, the streams and the header.
    let len = unsafe { system_call(call::RECVMSG, [SOCKET, header.as_mut_ptr() as usize]) }.ok()?;
    (streams.len == offset_of!(Streams, descriptors) + size_of_val(&streams.descriptors)).then_some((len, streams))
}
