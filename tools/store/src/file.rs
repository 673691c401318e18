//! The files of a store, and how a new one is made.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::StoreProblem;
use crate::format::{APPLICATION_ID, PAGE_SIZE, VERSION};

/// The database's file name.
pub const NAME: &str = "store.sqlite";
/// SQLite's write-ahead log.
pub const LOG_NAME: &str = "store.sqlite-wal";
/// That log's index, which also holds SQLite's locks.
pub const INDEX_NAME: &str = "store.sqlite-shm";
/// The name of a new database until it is whole.
pub const DRAFT_NAME: &str = "store.sqlite.new";
const WRITERS_LOCK_NAME: &str = "writers.lock";
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Makes the folder and an empty store in it, however many processes try at once.
pub fn create_if_missing(folder: &Path) -> Result<(), StoreProblem> {
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    while !folder.join(NAME).try_exists()? {
        match lock.try_lock() {
            // Waiting for the lock could take as long as another creator goes on to use the store.
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(5)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Ok(()) if folder.join(NAME).try_exists()? => {}
            Ok(()) => {
                // A folder that already holds something is the user's.
                if fs::read_dir(folder)?.next().is_none() {
                    fs::write(folder.join(".gitignore"), "*\n")?;
                }
                create(folder, |_| Ok(()))?;
            }
        }
    }
    Ok(())
}

/// Makes a store, to which `fill` may add rows. The file gets its name only once it is whole, so no kill leaves one
/// that looks damaged.
pub fn create(folder: &Path, fill: impl FnOnce(&Connection) -> Result<(), StoreProblem>) -> Result<(), StoreProblem> {
    let draft = folder.join(DRAFT_NAME);
    remove_if_present(&draft)?;
    // The log of a deleted store would be replayed into this one.
    remove_if_present(&folder.join(LOG_NAME))?;

    // SQLite would take a relative path that starts with `file:` for a URI.
    let connection = connect(&Path::new(".").join(&draft), OpenFlags::SQLITE_OPEN_CREATE)?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_SIZE};
         PRAGMA journal_mode = OFF;
         PRAGMA synchronous = OFF;
         BEGIN;
         PRAGMA application_id = {APPLICATION_ID};
         PRAGMA user_version = {VERSION};
         {}",
        include_str!("schema.sql")
    ))?;
    fill(&connection)?;
    connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL;")?;
    connection.close().map_err(|(_, error)| error)?;
    File::open(&draft)?.sync_data()?;
    Ok(fs::rename(draft, folder.join(NAME))?)
}

/// Takes the shared lock on a store's folder, so that the file is replaced only when nobody has it open.
pub fn mark_in_use(folder: &Path) -> Result<File, StoreProblem> {
    let lock = match File::open(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(StoreProblem::Missing),
        lock => lock?,
    };
    // A file system without locks gives nobody the exclusive one either.
    let _ = lock.lock_shared();
    Ok(lock)
}

/// Opens the file on which writers share a lock. Their content comes before the runs that name it, and meanwhile looks
/// like garbage.
pub fn writers_lock(folder: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(folder.join(WRITERS_LOCK_NAME))
}

/// Gives the bytes of the database and its log together.
pub fn size(folder: &Path) -> u64 {
    [NAME, LOG_NAME].iter().filter_map(|name| fs::metadata(folder.join(name)).ok()).map(|file| file.len()).sum()
}

/// Moves all that the log holds into the database. SQLite reports a reader that is in the way as a row, not an error.
pub fn empty_log(connection: &Connection) -> Result<(), StoreProblem> {
    let is_blocked: bool = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_blocked { Err(StoreProblem::Busy) } else { Ok(()) }
}

pub fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, StoreProblem> {
    let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
