//! Says which rows survive a garbage collection.

use rusqlite::Connection;
use spectrace_model::run::Verdict;

use crate::content::CONTENT;
use crate::references::ReferencedContent;
use crate::{Store, StoreError, StoreProblem};

/// The rows that a garbage collection keeps.
pub struct Retained {
    /// The names of the recordings that go, as a JSON array.
    pub forgotten: String,
    pub referenced: ReferencedContent,
}

impl Retained {
    /// For each table that holds no content, the condition of the rows that stay. `?1` is `forgotten`.
    /// A table comes after those that it refers to.
    pub const CONDITIONS: [(&str, &str); 7] = [
        ("recordings", "name NOT IN (SELECT value FROM json_each(?1))"),
        ("runs", "recording IN (SELECT id FROM recordings WHERE name NOT IN (SELECT value FROM json_each(?1)))"),
        ("shards", "recording NOT IN (SELECT value FROM json_each(?1))"),
        ("listings", "recording NOT IN (SELECT value FROM json_each(?1))"),
        (
            "failures",
            "EXISTS (SELECT 1 FROM recordings CROSS JOIN runs ON runs.recording = id AND runs.test = failures.test
                     WHERE name = failures.recording AND name NOT IN (SELECT value FROM json_each(?1)))",
        ),
        ("changed_lines", "?1 = '[]' AND image IN (SELECT digest FROM images)"),
        // A weight is a test's time, by which shards are balanced. While some shards have run and others have not, all
        // weights must stay, or the later shards would split the suite in another way.
        (
            "weights",
            "EXISTS (SELECT 1 FROM shards WHERE recording NOT IN (SELECT value FROM json_each(?1)))
             OR EXISTS (SELECT 1 FROM recordings CROSS JOIN runs ON recording = id AND runs.test = weights.test
                        WHERE name NOT IN (SELECT value FROM json_each(?1)))",
        ),
    ];

    /// Finds the content that all recordings but the `forgotten` ones refer to.
    pub fn new(store: &Store, forgotten: &[String]) -> Result<Self, StoreError> {
        let mut referenced = ReferencedContent::default();
        for name in store.recording_names()?.iter().filter(|name| !forgotten.contains(name)) {
            let recording = store.recording(name)?;
            for named in recording.runs()? {
                let (test, run) = named?;
                let failure = (run.verdict == Verdict::Failed).then(|| recording.failure(&test)).transpose()?;
                let mut runs = [run].into_iter().chain(failure.and_then(|failure| failure.last_pass));
                runs.try_for_each(|run| referenced.add(store, &run).map(drop))?;
            }
        }
        Ok(Self { forgotten: serde_json::Value::from(forgotten).to_string(), referenced })
    }

    pub fn delete_other_rows(&self, connection: &Connection) -> Result<(), StoreProblem> {
        for (table, condition) in Self::CONDITIONS.iter().rev() {
            connection.execute(&format!("DELETE FROM {table} WHERE NOT ({condition})"), [&self.forgotten])?;
        }
        for table in CONTENT {
            let mut delete = connection.prepare(&format!("DELETE FROM {} WHERE digest = ?", table.name))?;
            for digest in table.digests(connection)?.into_iter().filter(|&digest| !self.referenced.has(table, digest)) {
                delete.execute([digest.0])?;
            }
        }
        Ok(())
    }
}
