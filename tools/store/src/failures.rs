//! Keeps what explains a failure: the test's last passing run, its output, and the lines that each build changed.

use rusqlite::OptionalExtension;
use spectrace_model::run::{Digest, Run};

use crate::content::decompress;
use crate::{Recording, RecordingWriter, Store, StoreError};

/// What is kept of a test while it fails.
#[derive(Default)]
pub struct Failure {
    /// `None` if it has never passed in this recording.
    pub last_pass: Option<Run>,
    /// The end of what it last printed.
    pub output: Vec<u8>,
}

impl Recording<'_> {
    /// Gives what is kept of a test's failure. That is nothing for a test that does not fail.
    pub fn failure(self, test: &str) -> Result<Failure, StoreError> {
        let (last_pass, output) = self.packed_failure(test)?;
        let unpack = |run: Vec<u8>| self.store.access(|_| Ok(postcard::from_bytes(&decompress(&run)?)?));
        Ok(Failure { last_pass: last_pass.map(unpack).transpose()?, output })
    }

    pub(crate) fn packed_failure(self, test: &str) -> Result<(Option<Vec<u8>>, Vec<u8>), StoreError> {
        self.store.access(|connection| {
            if !connection.table_exists(None, "failures")? {
                return Ok(Default::default());
            }
            let select =
                "SELECT last_pass, output FROM failures JOIN recordings ON recording = name WHERE id = ? AND test = ?";
            Ok(connection.query_row(select, (self.id, test), |row| row.try_into()).optional()?.unwrap_or_default())
        })
    }
}

impl RecordingWriter<'_> {
    /// Commits, and keeps the output of each of some tests whose runs were stored as failed.
    pub fn add_outputs<'a>(&mut self, outputs: impl Iterator<Item = (&'a str, &'a [u8])>) -> Result<(), StoreError> {
        self.add_failures(outputs.map(|(test, output)| (test, None, output)))
    }

    /// Does the same with the last pass of each too, as it is stored, where there is one.
    pub(crate) fn add_failures<'a>(
        &mut self,
        failures: impl Iterator<Item = (&'a str, Option<&'a [u8]>, &'a [u8])>,
    ) -> Result<(), StoreError> {
        let (recording, mut failures) = (&self.target.recording, failures.peekable());
        if failures.peek().is_none() {
            return Ok(());
        }
        let update =
            "UPDATE failures SET last_pass = coalesce(?3, last_pass), output = ?4 WHERE recording = ?1 AND test = ?2";
        self.content.commit_with(|connection| {
            let mut update = connection.prepare(update)?;
            failures.try_for_each(|(test, last_pass, output)| {
                update.execute((recording, test, last_pass, output)).map(drop)
            })
        })
    }
}

impl Store {
    /// Notes, for each of some images, the file and the number of each line that changed since the build before it.
    pub fn note_changed_lines(&self, images: &[(Digest, Vec<(&str, u32)>)]) -> Result<(), StoreError> {
        self.transact(|connection| {
            for (image, lines) in images {
                let json = serde_json::to_string(lines).expect("it holds only text and numbers");
                connection.execute("REPLACE INTO changed_lines VALUES (?, ?)", (image.0, json))?;
            }
            Ok(())
        })
    }

    /// Gives what [`Self::note_changed_lines`] has noted of an image.
    pub fn changed_lines(&self, image: Digest) -> Result<Vec<(String, u32)>, StoreError> {
        self.access(|connection| {
            let select = "SELECT lines FROM changed_lines WHERE image = ?";
            let read = || connection.query_row(select, [image.0], |row| row.get::<_, String>(0)).optional();
            let json = connection.table_exists(None, "changed_lines")?.then(read).transpose()?.flatten();
            Ok(json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
        })
    }
}
