//! Connects to a store in the best way that its permissions and its disk allow.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};
use rustix::fs::{Access, AtFlags, CWD, accessat};

use crate::StoreProblem;
use crate::file::{self, NAME};
use crate::format::{APPLICATION_ID, PAGE_SIZE, VERSION};

/// Why a connection can only read.
#[derive(Clone, Copy, Debug)]
pub enum ReadOnlyCause {
    Permissions,
    FullDisk,
}

/// An open SQLite connection, and what it may do.
#[derive(Debug)]
pub struct Database {
    pub connection: Connection,
    read_only_cause: Option<ReadOnlyCause>,
    /// The state of the file when it was opened, if the connection takes none of SQLite's locks.
    unlocked_since: Option<Stamp>,
}

/// A file's length and the time of its last change.
type Stamp = (u64, SystemTime);

impl Database {
    pub fn new(folder: &Path) -> Result<Self, StoreProblem> {
        let (len, _) = stamp(folder)?;
        // If the name is a link, SQLite keeps the log beside the file that it leads to.
        let real = folder.join(NAME).canonicalize()?;
        let [log, index] = ["-wal", "-shm"].map(|ending| {
            let mut path = real.clone().into_os_string();
            path.push(ending);
            PathBuf::from(path)
        });
        // SQLite takes an empty file for a new database, and pads a short last page with zeros. Only a checkpoint that
        // was cut off may leave such a page, and then the log still has all of it.
        if len < PAGE_SIZE || !(len.is_multiple_of(PAGE_SIZE) || has_bytes(&log)) {
            return Err(StoreProblem::Damaged);
        }

        let is_writable = |path: &Path| accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS).is_ok();
        let read_only_cause = if is_writable(folder) && is_writable(&folder.join(NAME)) {
            match connect_for_writing(folder) {
                Err(StoreProblem::Full) => ReadOnlyCause::FullDisk,
                connection => return Ok(Self { connection: connection?, read_only_cause: None, unlocked_since: None }),
            }
        } else {
            // SQLite's locks are in the log's index. If this user made that, the store's owner could not write it.
            if log.exists()
                && index.exists()
                && let Ok(connection) = connect(folder, "mode=ro").and_then(check_format)
            {
                return Ok(Self {
                    connection,
                    read_only_cause: Some(ReadOnlyCause::Permissions),
                    unlocked_since: None,
                });
            }
            ReadOnlyCause::Permissions
        };
        Self::without_locks(folder, read_only_cause, &log)
    }

    /// Opens the database for reading, in a way that creates and changes no file.
    pub fn without_locks(folder: &Path, read_only_cause: ReadOnlyCause, log: &Path) -> Result<Self, StoreProblem> {
        let unlocked_since = Some(stamp(folder)?);
        // An immutable database ignores its log. In exclusive mode, SQLite reads the log and keeps its index in memory.
        let connection = connect(folder, if has_bytes(log) { "mode=ro&vfs=unix-none" } else { "mode=ro&immutable=1" })?;
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        Ok(Self { connection: check_format(connection)?, read_only_cause: Some(read_only_cause), unlocked_since })
    }

    pub fn check_writable(&self) -> Result<(), StoreProblem> {
        match self.read_only_cause {
            None => Ok(()),
            Some(ReadOnlyCause::Permissions) => Err(StoreProblem::ReadOnly),
            Some(ReadOnlyCause::FullDisk) => Err(StoreProblem::Full),
        }
    }

    /// Fails if a writer has changed the file under a connection that takes no locks. What such a connection has read
    /// is good only if this passes afterwards. A writer overwrites nothing in the log before it has changed the file.
    pub fn check_undisturbed(&self, folder: &Path) -> Result<(), StoreProblem> {
        match self.unlocked_since {
            Some(earlier) if stamp(folder)? != earlier => Err(StoreProblem::Disturbed),
            _ => Ok(()),
        }
    }
}

fn stamp(folder: &Path) -> Result<Stamp, StoreProblem> {
    match fs::metadata(folder.join(NAME)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(StoreProblem::Missing),
        metadata => Ok(metadata.and_then(|file| Ok((file.len(), file.modified()?)))?),
    }
}

fn has_bytes(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() > 0)
}

fn connect_for_writing(folder: &Path) -> Result<Connection, StoreProblem> {
    let connection = check_format(connect(folder, "mode=rw")?)?;
    // A commit then waits for no disk. A power cut can undo the last ones, but only whole and in order.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    // The log is copied while tests run, so that little is left for the end.
    connection.pragma_update(None, "wal_autocheckpoint", 64)?;
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(connection)
}

fn connect(folder: &Path, parameters: &str) -> Result<Connection, StoreProblem> {
    let path: String = folder.join(NAME).as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let connection = file::connect(format!("file:{path}?{parameters}").as_ref(), OpenFlags::SQLITE_OPEN_URI)?;
    // Closing would otherwise copy the log into a file that was refused.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// Refuses a file that is not a store of a known format.
fn check_format(connection: Connection) -> Result<Connection, StoreProblem> {
    if connection.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))? != APPLICATION_ID {
        return Err(StoreProblem::Damaged);
    }
    version(&connection).map(|_| connection)
}

/// Gives the store's format, if this release knows it.
pub fn version(connection: &Connection) -> Result<i32, StoreProblem> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        ..1 => Err(StoreProblem::Damaged),
        known @ 1..=VERSION => Ok(known),
        newer => Err(StoreProblem::Newer(newer)),
    }
}
