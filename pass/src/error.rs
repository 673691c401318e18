//! How the pass reports an error.

/// Prints a message and ends the compiler, as its own errors do.
pub fn fatal(message: &str) -> ! {
    eprintln!("error: spectrace: {}", message.replace('\n', "\n  "));
    std::process::exit(1)
}
