//! Sends messages with descriptors over a Unix socket. Each is a length of four bytes, and then postcard.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const CONTROL_LEN: usize = rustix::cmsg_space!(ScmRights(3));
const HEAD_LEN: usize = size_of::<u32>();

/// Owns one end of the socket between a launcher and the recorder.
#[derive(Debug)]
pub struct Channel(pub UnixStream);

impl Channel {
    /// Sends a message with at most three descriptors.
    pub fn send(&self, message: &impl Serialize, descriptors: &[BorrowedFd]) -> io::Result<()> {
        let mut bytes = postcard::to_extend(message, vec![0; HEAD_LEN]).map_err(io::Error::other)?;
        let len = (bytes.len() - HEAD_LEN) as u32;
        bytes[..HEAD_LEN].copy_from_slice(&len.to_ne_bytes());
        let mut space = [MaybeUninit::uninit(); CONTROL_LEN];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            rest =
                &rest[retry_on_intr(|| sendmsg(&self.0, &[IoSlice::new(rest)], &mut control, SendFlags::NOSIGNAL))?..];
            control.clear();
        }
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let (mut head, mut space) = ([0; HEAD_LEN], [MaybeUninit::uninit(); CONTROL_LEN]);
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            recvmsg(&self.0, &mut [IoSliceMut::new(&mut head)], &mut control, RecvFlags::CMSG_CLOEXEC)
        })?;
        let mut descriptors = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                descriptors.extend(rights);
            }
        }
        (&self.0).read_exact(&mut head[received.bytes..])?;
        let mut bytes = vec![0; u32::from_ne_bytes(head) as usize];
        (&self.0).read_exact(&mut bytes)?;
        Ok((postcard::from_bytes(&bytes).map_err(io::Error::other)?, descriptors))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
