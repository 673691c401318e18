//! Adds runs to a recording.
//!
//! Rows wait in a bounded batch and are committed in the order in which they came. SQLite's lock is thus held only for
//! a moment, and another process can write to the store between two batches.

use std::fs::File;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use rusqlite::{Connection, OptionalExtension};
use spectrace_model::image::Image;
use spectrace_model::run::{Digest, Outcome, Run, Verdict};
use spectrace_model::{Suite, record};
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

use crate::content::{self, ContentTable, FRAMES, IMAGES, INPUTS, MODULES};
use crate::{Store, StoreError, StoreProblem, TestResult, file};

const MAX_BATCH_BYTES: usize = 4 << 20;
const LEVEL: i32 = 1;
/// For fewer bytes, a Huffman table takes longer to build than all else and saves nothing. A level below 0 builds none.
const LEAST_FOR_TABLES: usize = 512;

/// Adds models, frames and inputs to a store. What has not been committed is lost when this is dropped, as by a kill.
pub struct ContentWriter<'a> {
    store: &'a Store,
    compressor: Compressor<'static>,
    batch: Vec<Row>,
    batch_bytes: usize,
    _lock: File,
}

/// Adds runs to one recording. They share a batch with their content, so that none is committed before it.
pub struct RecordingWriter<'a> {
    pub content: ContentWriter<'a>,
    pub(crate) target: Arc<Target>,
    /// The suites that the recording had before.
    pub(crate) earlier_suites: Option<String>,
}

/// A recording's name, and its suites in JSON.
pub(crate) struct Target {
    pub recording: String,
    pub suites: String,
}

/// A row of one of the tables, less the blob that each has.
enum Key {
    Module { digest: Digest, version: u32 },
    Content(ContentTable, Digest),
    Run { target: Arc<Target>, test: String, position: i64, outcome: (Outcome, Verdict), micros: i64, recorded: i64 },
}

type Row = (Key, Vec<u8>);

impl Store {
    /// Gives a writer for a recording, which is created only with the first run that is committed. It gets its suites
    /// then, or at the finish.
    pub fn writer(&self, recording: &str, suites: &[Suite]) -> Result<RecordingWriter<'_>, StoreError> {
        self.writer_with(
            recording,
            self.access(|_| serde_json::to_string(suites).map_err(|_| StoreProblem::SuitePath))?,
        )
    }

    /// Does what [`Self::writer`] does, with the suites in JSON.
    pub(crate) fn writer_with(&self, recording: &str, suites: String) -> Result<RecordingWriter<'_>, StoreError> {
        let content = self.content_writer()?;
        let select = "SELECT suites FROM recordings WHERE name = ?";
        let earlier_suites =
            self.access(|connection| Ok(connection.query_row(select, [recording], |row| row.get(0)).optional()?))?;
        Ok(RecordingWriter { content, target: Target { recording: recording.into(), suites }.into(), earlier_suites })
    }

    /// Gives a writer for content alone, which makes no recording.
    pub fn content_writer(&self) -> Result<ContentWriter<'_>, StoreError> {
        self.access(|_| {
            self.database.check_writable()?;
            let lock = file::writers_lock(&self.folder)?;
            lock.lock_shared()?;
            let mut compressor = Compressor::new(LEVEL)?;
            compressor.set_parameter(CParameter::ChecksumFlag(true))?;
            Ok(ContentWriter { store: self, compressor, batch: Vec::new(), batch_bytes: 0, _lock: lock })
        })
    }
}

impl RecordingWriter<'_> {
    /// Replaces the test's run. The images, frames and inputs that it names must have been added before.
    pub fn add_run(&mut self, position: usize, test: &str, run: &Run) -> Result<(), StoreError> {
        self.add_run_at(position as i64, test, run, UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64)
    }

    /// Replaces a stored test's run by another account of the same one, which keeps its place and its time.
    pub fn restate(&mut self, test: &TestResult, run: &Run) -> Result<(), StoreError> {
        self.add_run_at(test.position, &test.name, run, test.recorded)
    }

    pub(crate) fn add_run_at(&mut self, position: i64, test: &str, run: &Run, recorded: i64) -> Result<(), StoreError> {
        let encoded = postcard::to_stdvec(run).expect("a run has no sequence of unknown length");
        let compressed = self.content.compress(&encoded)?;
        let key = Key::Run {
            target: self.target.clone(),
            test: test.into(),
            position,
            outcome: (run.outcome, run.verdict),
            micros: run.micros as i64,
            recorded,
        };
        self.content.add(key, compressed)
    }

    /// Changes the run that the test has by now.
    pub fn amend(&mut self, position: usize, test: &str, change: impl FnOnce(&mut Run)) -> Result<(), StoreError> {
        if self.content.batch.iter().any(|(key, _)| matches!(key, Key::Run { test: waiting, .. } if waiting == test)) {
            self.content.commit()?;
        }
        let Some(mut run) = self.content.store.recording(&self.target.recording)?.run(test)? else { return Ok(()) };
        change(&mut run);
        self.add_run(position, test, &run)
    }

    /// Makes the last commit, which gives the recording its suites and makes it the newest, though it may have got no
    /// run.
    pub(crate) fn close_with(
        mut self,
        last_step: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<(), StoreError> {
        let update = "UPDATE recordings SET suites = ?2, recency = (SELECT max(recency) + 1 FROM recordings)
                      WHERE name = ?1 AND ?2 != '[]'";
        let values = (self.target.recording.clone(), self.target.suites.clone());
        self.content.commit_with(|connection| connection.execute(update, values).and_then(|_| last_step(connection)))
    }
}

impl ContentWriter<'_> {
    /// Adds an image. `payloads` are the models of its modules.
    pub fn add_image(&mut self, image: &Image, payloads: &[(Digest, Vec<u8>)]) -> Result<(), StoreError> {
        for (digest, payload) in payloads {
            self.add_module(*digest, record::VERSION, payload)?;
        }
        self.add(Key::Content(IMAGES, image.digest()), image.encode())
    }

    fn add_module(&mut self, digest: Digest, version: u32, payload: &[u8]) -> Result<(), StoreError> {
        if self.store.has_module(digest)? {
            return Ok(());
        }
        let compressed = self.compress(payload)?;
        self.add(Key::Module { digest, version }, compressed)
    }

    /// Copies content from another store, and checks it against its digest on the way.
    pub(crate) fn copy(&mut self, source: &Store, table: ContentTable, digest: Digest) -> Result<(), StoreError> {
        if table == MODULES {
            let (version, payload) = source.access(|connection| content::payload(connection, digest))?;
            return self.add_module(digest, version, &payload);
        }
        self.add(Key::Content(table, digest), source.access(|connection| table.read(connection, digest))?)
    }

    pub fn add_frame(&mut self, digest: Digest, frame: Vec<u8>) -> Result<(), StoreError> {
        self.add(Key::Content(FRAMES, digest), frame)
    }

    /// Adds an encoded [`spectrace_model::inputs::SharedInputs`].
    pub fn add_inputs(&mut self, digest: Digest, content: Vec<u8>) -> Result<(), StoreError> {
        self.add(Key::Content(INPUTS, digest), content)
    }

    /// Stores all that was added or, on an error, nothing more.
    pub fn commit(&mut self) -> Result<(), StoreError> {
        if !self.batch.is_empty() {
            self.commit_with(|_| Ok(()))?;
        }
        Ok(())
    }

    fn compress(&mut self, bytes: &[u8]) -> Result<Vec<u8>, StoreError> {
        self.store.access(|_| {
            let level = if bytes.len() < LEAST_FOR_TABLES { -1 } else { LEVEL };
            self.compressor.set_parameter(CParameter::CompressionLevel(level))?;
            Ok(self.compressor.compress(bytes)?)
        })
    }

    fn add(&mut self, key: Key, blob: Vec<u8>) -> Result<(), StoreError> {
        self.batch_bytes += size_of::<Row>() + blob.capacity();
        self.batch.push((key, blob));
        if self.batch_bytes >= MAX_BATCH_BYTES { self.commit() } else { Ok(()) }
    }

    /// Commits the batch, and `last_step` with it. A batch that fails is kept, so that no later run can be committed
    /// without its content.
    pub(crate) fn commit_with(
        &mut self,
        last_step: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<(), StoreError> {
        self.store.transact(|connection| {
            self.insert_batch(connection)?;
            Ok(last_step(connection)?)
        })?;
        self.batch.clear();
        self.batch_bytes = 0;
        Ok(())
    }

    fn insert_batch(&self, connection: &Connection) -> rusqlite::Result<()> {
        let mut keys = self.batch.iter().map(|(key, _)| key);
        if let Some(Key::Run { target, .. }) = keys.find(|key| matches!(key, Key::Run { .. })) {
            let upsert = "INSERT INTO recordings (name, suites, recency)
                          VALUES (?, ?, (SELECT coalesce(max(recency), 0) + 1 FROM recordings))
                          ON CONFLICT (name) DO UPDATE SET suites = excluded.suites, recency = excluded.recency";
            connection.prepare_cached(upsert)?.execute((&target.recording, &target.suites))?;
        }
        for (key, blob) in &self.batch {
            match key {
                Key::Module { digest, version } => connection
                    .prepare_cached("REPLACE INTO modules VALUES (?, ?, ?)")?
                    .execute((digest.0, version, blob)),
                Key::Content(table, digest) => {
                    connection.prepare_cached(&table.upsert_statement())?.execute((digest.0, blob))
                }
                Key::Run { target, test, position, outcome, micros, recorded } => {
                    note_verdict(connection, (&target.recording, test), outcome.1)?;
                    let outcome = postcard::to_stdvec(outcome).expect("an outcome has no sequence");
                    let replace =
                        "REPLACE INTO runs VALUES ((SELECT id FROM recordings WHERE name = ?), ?, ?, ?, ?, ?, ?)";
                    connection.prepare_cached(replace)?.execute((
                        &target.recording,
                        test,
                        position,
                        outcome,
                        micros,
                        recorded,
                        blob,
                    ))
                }
            }?;
        }
        Ok(())
    }
}

/// Updates a test's row of failures, just before a run with this verdict replaces its last one.
fn note_verdict(connection: &Connection, key: (&str, &str), verdict: Verdict) -> rusqlite::Result<()> {
    // An outcome ends with its verdict, and 0 is a pass.
    let keep = "INSERT INTO failures VALUES (?1, ?2, (SELECT run FROM runs JOIN recordings ON recording = id
                    WHERE name = ?1 AND test = ?2 AND substr(outcome, -1) = x'00'), x'')
                ON CONFLICT DO UPDATE SET last_pass = coalesce(excluded.last_pass, last_pass)";
    let forget = "DELETE FROM failures WHERE recording = ?1 AND test = ?2";
    connection.prepare_cached(if verdict == Verdict::Failed { keep } else { forget })?.execute(key).map(drop)
}
