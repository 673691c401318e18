//! What `values` probes observe of a function. The field order is the stored format: see docs/formats.md.

use serde::{Deserialize, Serialize};

/// The top three bits of a sample's words, which `spectrace_abi::values` explains.
pub mod word {
    pub const PAYLOAD_BITS: u32 = 29;
    pub const LAST_DIGIT: u32 = 0b100;
    pub const DIGIT: u32 = 0b101;
    pub const HEAD: u32 = 0b110;
    pub const ABSENT: u32 = 0b111;
}

/// The longest array whose elements are sampled.
pub const MAX_ELEMENTS: usize = 1024;
/// The most variables that a function's probes observe, since an entry keeps one word of flags for its exit.
pub const MAX_VARIABLES: usize = 64;

/// The type name of a string that ends with a zero, which C compares by `strcmp`.
pub const C_STRING: &str = "char*";

/// The variables that one function's probes sample, and where they do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObservedValues {
    /// The slot of the entry. That of each exit follows.
    pub first_slot: u32,
    pub variables: Vec<Variable>,
    /// The line of each exit.
    pub exits: Vec<u32>,
}

/// A value that is sampled: an argument, a global, something that one points to, or the result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variable {
    /// As an expression of the source.
    pub name: String,
    pub type_name: String,
    /// For an array, that of its elements.
    pub kind: ValueKind,
    pub is_array: bool,
    pub phase: Phase,
}

/// How a sampled number is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueKind {
    Signed,
    Unsigned,
    Float,
    Bool,
    /// 0 if it is null, and otherwise 1.
    Pointer,
    /// An array of bytes that is read as a string.
    Text,
    /// The length of a sequence, or -1 if that could not be told.
    Length,
}

/// A variable's part in a call, which decides whether it is sampled at the entry, at the exits or at both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    /// Passed by value, so read only at the entry.
    Argument,
    /// A global, or what an argument points to.
    State,
    Result,
}

impl ObservedValues {
    /// Lists what a sample holds, in order, each with whether it is the value at the entry.
    pub fn sampled(&self, is_exit: bool) -> impl Iterator<Item = (&Variable, bool)> {
        let early = self.variables.iter().filter(move |one| one.phase != Phase::Result && !(is_exit && one.is_array));
        let late = self.variables.iter().filter(move |one| is_exit && one.phase != Phase::Argument);
        early.map(|variable| (variable, true)).chain(late.map(|variable| (variable, false)))
    }
}
