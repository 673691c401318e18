//! Names the ways in which a process can use a path.

/// Says what a process is about to do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAccess {
    /// Learns the file's size and times.
    Status,
    /// Learns only whether the file is there, and what may be done with it.
    Presence,
    Attributes,
    /// Opens it for reading. The address of the instruction tells the dynamic loader from other readers.
    Read {
        instruction: Option<u64>,
    },
    Execute,
    List,
    /// Opens it for writing, and learns nothing of what it held.
    Write {
        creates: bool,
        truncates: bool,
    },
    /// Opens it for reading and writing.
    Update {
        creates: bool,
    },
    /// Gives the name to something new.
    Make,
    Remove,
    /// Gives it another name, by which it may then be read.
    Alias,
    /// Sends to the socket of that name.
    Connect,
}

impl FileAccess {
    /// Whether the process can then exchange data with what the path leads to.
    pub(crate) fn opens(self) -> bool {
        matches!(self, Self::Read { .. } | Self::List | Self::Write { .. } | Self::Update { .. } | Self::Connect)
    }
}
