//! Each reader takes any bytes, and panics only if spectrace has a fault.

mod arena;
mod frame;
mod model;

/// A function that feeds an input to one part of spectrace.
pub type Reader = fn(&[u8]);

/// Finds the reader with this name.
pub fn reader(name: &str) -> Option<Reader> {
    match name {
        "model" => Some(model::read),
        "arena" => Some(arena::read),
        "frame" => Some(frame::read),
        _ => None,
    }
}
