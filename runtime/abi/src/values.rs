//! How a `values` probe says what to read, and the words in which samples pass through a ring.
//!
//! Every word has its top bit set, which no path's event has. The next two bits say what the other 29 are.

/// The bits of a word that are not its tag.
pub const PAYLOAD_BITS: u32 = 29;
/// The tag of a number's last digit. A number is zigzag-coded, and written from its lowest digit.
pub const LAST_DIGIT: u32 = 0b100 << PAYLOAD_BITS;
/// The tag of a digit that others follow.
pub const DIGIT: u32 = 0b101 << PAYLOAD_BITS;
/// The tag of a sample's first word, whose payload says which function entry or exit was sampled.
pub const HEAD: u32 = 0b110 << PAYLOAD_BITS;
/// The word in place of a number that could not be read.
pub const ABSENT: u32 = 0b111 << PAYLOAD_BITS;

/// The longest array whose elements are written. A longer one is written as its length alone.
pub const MAX_ELEMENTS: u64 = 1024;

/// The length of a C string that is not text, or does not end within [`MAX_ELEMENTS`] bytes.
pub const UNKNOWN_LENGTH: i64 = -1;

/// How to read one variable.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ValueRead {
    /// Which of the probe's addresses it starts from, and how far on.
    pub root: u32,
    pub offset: u32,
    /// Unless it is [`ValueRead::NONE`], that address holds a pointer, to which this offset is added.
    pub inner: u32,
    /// What is found there: a number, or one of the kinds of sequence.
    pub shape: u32,
    /// Where in that object the pointer to the elements is, or [`ValueRead::NONE`] if it holds them itself.
    pub data_offset: u32,
    /// The number of elements that it holds itself, or else where in it the length or the end is.
    pub extent: u32,
    /// The bytes of a number, or of an element.
    pub size: u32,
    pub kind: u32,
    pub phase: u32,
}

impl ValueRead {
    /// The value of an offset that does not apply.
    pub const NONE: u32 = u32::MAX;

    /// These five are the values of `shape`.
    pub const NUMBER: u32 = 0;
    /// An array of a fixed length.
    pub const FIXED: u32 = 1;
    /// A pointer and a length.
    pub const COUNTED: u32 = 2;
    /// Pointers to the start and to the end.
    pub const RANGE: u32 = 3;
    /// A C string.
    pub const TERMINATED: u32 = 4;

    /// These seven are the values of `kind`.
    pub const SIGNED: u32 = 0;
    pub const UNSIGNED: u32 = 1;
    pub const FLOAT: u32 = 2;
    pub const BOOL: u32 = 3;
    pub const POINTER: u32 = 4;
    /// The bytes of a string.
    pub const TEXT: u32 = 5;
    /// A sequence's length, without its elements.
    pub const LENGTH: u32 = 6;

    /// These three are the values of `phase`.
    pub const ARGUMENT: u32 = 0;
    pub const STATE: u32 = 1;
    pub const RESULT: u32 = 2;

    /// Says whether it is written as a length and elements.
    pub fn is_array(&self) -> bool {
        self.shape != Self::NUMBER && self.kind != Self::LENGTH
    }
}
