//! The numbers that identify the store's format, and the tables that schema.sql lacks.

/// The format that this release writes. Format 2 has the tables of format 1. Its stored enums have more variants, which
/// older releases cannot read.
pub const VERSION: i32 = 2;

/// Marks an SQLite file as a store.
pub const APPLICATION_ID: i32 = i32::from_be_bytes(*b"SPTS");

/// The bytes in one page of the database.
pub const PAGE_SIZE: u64 = 4096;

/// Creates the tables that a store of format 1 lacks until it is written.
pub const LATER_TABLES: &str = "
CREATE TABLE IF NOT EXISTS listings (
    recording TEXT NOT NULL,
    suites TEXT NOT NULL,
    tests TEXT NOT NULL,
    PRIMARY KEY (recording, suites)
) STRICT;
CREATE TABLE IF NOT EXISTS failures (
    recording TEXT NOT NULL,
    test TEXT NOT NULL,
    last_pass BLOB,
    output BLOB NOT NULL,
    PRIMARY KEY (recording, test)
) STRICT;
CREATE TABLE IF NOT EXISTS changed_lines (
    image BLOB PRIMARY KEY,
    lines TEXT NOT NULL
) STRICT";
