//! The numbers that identify the store's format, and the one table that schema.sql lacks.

/// Format 2 has the tables of format 1. Its stored enums have more variants, which older releases cannot read.
pub const VERSION: i32 = 2;

pub const APPLICATION_ID: i32 = i32::from_be_bytes(*b"SPTS");

pub const PAGE_SIZE: u64 = 4096;

/// A store of format 1 lacks the table until it is written.
pub const LISTINGS_TABLE: &str = "CREATE TABLE IF NOT EXISTS listings (
    recording TEXT NOT NULL,
    suites TEXT NOT NULL,
    tests TEXT NOT NULL,
    PRIMARY KEY (recording, suites)
) STRICT";
