//! What a fork server and the recorder say to each other.
//!
//! A fork server is a test's program that has run its constructors and stopped before `main`. It was started with
//! placeholders for its arguments, and with a `SOCK_SEQPACKET` socket as standard input.
//!
//! | From | Message |
//! | --- | --- |
//! | the server, once | a [`ForkReply`] of zeros, when it is ready |
//! | the recorder | a test's arguments after the first, each ended by a zero, with its three standard streams |
//! | the server | a [`ForkReply`] with the id of the test's process |
//! | the server | a [`ForkReply`] with that process's wait status |

/// The most bytes of arguments that a forked test can have. The first placeholder is this long.
pub const ARGUMENT_ROOM: usize = 4096;

/// One message of a fork server.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ForkReply {
    pub value: i32,
    /// 1 if the server now ends, because the test left a process running or because the server got a signal.
    pub is_last: u32,
}
