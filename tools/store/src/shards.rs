//! What lets the shards of a suite agree, and shows when they did not.
//!
//! Shards are balanced by weights that no shard changes. Otherwise the first one's new times would move tests between
//! those that have yet to run.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rusqlite::Connection;

use crate::{Store, StoreError};

/// Says that a shard ran to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShardMark {
    /// From 1.
    pub number: u32,
    pub count: u32,
    /// A fingerprint of which test is in which shard.
    pub plan: u32,
}

/// Why some shards may not add up to their suite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ShardGap {
    Missing { numbers: Vec<u32>, count: u32, plan: u32 },
    OtherPlans,
}

impl ShardGap {
    /// Finds what the marks leave out. A plan that has all its shards covers its suite.
    pub(crate) fn among(marks: &[ShardMark]) -> Option<Self> {
        let mut plans: BTreeMap<(u32, u32), BTreeSet<u32>> = BTreeMap::new();
        marks.iter().for_each(|mark| _ = plans.entry((mark.plan, mark.count)).or_default().insert(mark.number));
        let mut gaps = plans.into_iter().filter_map(|((plan, count), present)| {
            let numbers: Vec<u32> = (1..=count).filter(|number| !present.contains(number)).collect();
            (!numbers.is_empty()).then_some(Self::Missing { numbers, count, plan })
        });
        let first = gaps.next()?;
        Some(if gaps.next().is_some() { Self::OtherPlans } else { first })
    }
}

impl Store {
    /// Gives the time of each test by which shards are balanced, in microseconds.
    pub fn weights(&self) -> Result<HashMap<String, u64>, StoreError> {
        self.access(|connection| {
            let mut select = connection.prepare("SELECT test, micros FROM weights")?;
            Ok(select
                .query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?
                .collect::<Result<_, _>>()?)
        })
    }

    /// Notes that a recording is whole: its times become the weights, and its shards are forgotten.
    pub fn mark_complete(&self, recording: &str) -> Result<(), StoreError> {
        let upsert =
            "INSERT INTO weights SELECT test, micros FROM runs JOIN recordings ON recording = id WHERE name = ?
                      ON CONFLICT DO UPDATE SET micros = excluded.micros WHERE micros != excluded.micros";
        self.transact(|connection| {
            connection.execute(upsert, [recording])?;
            Ok(connection.execute("DELETE FROM shards WHERE recording = ?", [recording]).map(drop)?)
        })
    }

    /// Notes that a shard has run to its end, and drops the marks of other plans.
    pub fn mark_shard(&self, recording: &str, mark: ShardMark) -> Result<(), StoreError> {
        self.transact(|connection| Ok(insert_mark(connection, recording, mark)?))
    }

    pub(crate) fn shard_marks(&self, recording: &str) -> Result<Vec<ShardMark>, StoreError> {
        self.access(|connection| {
            let mut select = connection.prepare("SELECT number, count, plan FROM shards WHERE recording = ?")?;
            let marks = select.query_map([recording], |row| {
                row.try_into().map(|(number, count, plan)| ShardMark { number, count, plan })
            });
            Ok(marks?.collect::<Result<_, _>>()?)
        })
    }

    /// Copies the marks and the weights of a recording that still lacks shards, so that those can be run from this
    /// store or merged into it later.
    pub(crate) fn keep_partial_shards(
        &self,
        recording: &str,
        marks: &[ShardMark],
        source: &Store,
    ) -> Result<(), StoreError> {
        let weights = source.weights()?;
        self.transact(|connection| {
            let mut replace = connection.prepare("REPLACE INTO weights VALUES (?, ?)")?;
            weights.iter().try_for_each(|(test, &micros)| replace.execute((test, micros as i64)).map(drop))?;
            Ok(marks.iter().try_for_each(|&mark| insert_mark(connection, recording, mark))?)
        })
    }
}

fn insert_mark(connection: &Connection, recording: &str, mark: ShardMark) -> rusqlite::Result<()> {
    connection.execute("DELETE FROM shards WHERE recording = ? AND plan != ?", (recording, mark.plan))?;
    connection
        .execute("REPLACE INTO shards VALUES (?, ?, ?, ?)", (recording, mark.number, mark.count, mark.plan))
        .map(drop)
}
