//! Typed indices, and the vectors that they index.

/// Defines a `u32` newtype that indexes an [`IdVec`].
#[macro_export]
macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> usize {
                id.0 as usize
            }
        }
    };
}

id_type!(
    /// A basic block of one function, or its virtual entry.
    NodeId
);
id_type!(
    /// An edge of one function.
    EdgeId
);
id_type!(
    /// A path of one function, in the numbering of its [`crate::plan::PathPlan`].
    PathId
);
id_type!(
    /// An argument, a stack slot, or the values of one node. Node `n` is local `n`; the others follow.
    LocalId
);
id_type!(
    /// An entry in a module's symbol table.
    SymbolId
);
id_type!(
    /// An entry in a module's list of source files.
    FileId
);
id_type!(
    /// A test, by its place among those that one command has listed.
    TestId
);

/// A vector that only one kind of id can index.
pub type IdVec<I, T> = typed_index_collections::TiVec<I, T>;
