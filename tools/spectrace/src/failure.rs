//! How an error reaches the user.

use std::process::ExitCode;

use spectrace_model::{Error, ErrorKind};

use crate::output::note;

/// Prints the error, and gives its exit status.
pub fn report(error: &Error) -> ExitCode {
    if error.kind != ErrorKind::ClosedPipe {
        note(&format!("error: {}", error.to_string().replace('\n', "\n  ")));
    }
    ExitCode::from(status(error))
}

/// Gives the exit status that the manual promises for the error.
pub fn status(error: &Error) -> u8 {
    match error.kind {
        // Whoever closed the pipe has all that they wanted.
        ErrorKind::ClosedPipe => 0,
        ErrorKind::BadInput => 2,
        ErrorKind::Failure | ErrorKind::Interrupted => 3,
    }
}
