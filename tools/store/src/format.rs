//! The numbers that identify the store's format, and the one table that schema.sql lacks.

/// The format that this release writes. Format 2 has the tables of format 1. Its stored enums have more variants, which
/// older releases cannot read.
pub const VERSION: i32 = 2;

/// Marks an SQLite file as a store.
pub const APPLICATION_ID: i32 = i32::from_be_bytes(*b"SPTS");

/// The bytes in one page of the database.
pub const PAGE_SIZE: u64 = 4096;

/// Creates the table of each command's tests. A store of format 1 lacks the table until it is written.
pub const LISTINGS_TABLE: &str = "CREATE TABLE IF NOT EXISTS listings (
    recording TEXT NOT NULL,
    suites TEXT NOT NULL,
    tests TEXT NOT NULL,
    PRIMARY KEY (recording, suites)
) STRICT";
