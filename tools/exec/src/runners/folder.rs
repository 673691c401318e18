//! Makes the temporary folder that holds the launcher, its socket and a hook's files for one pass of a runner.

use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::{env, io};

use rustix::fs::{Access, access};
use spectrace_launcher::SOCKET_NAME;
use tempfile::TempDir;

use crate::runners::SuiteError;

const LAUNCHER: &str = "launcher";
const PREFIX: &str = "spectrace-";

/// Owns the folder. Only its owner can enter it, and so only that user's processes can reach the socket.
pub struct HookFolder(TempDir);

impl HookFolder {
    /// Makes the folder with the launcher in it, and listens on its socket.
    pub fn new() -> Result<(Self, UnixListener), SuiteError> {
        // The path goes into makefiles, CMake code and lists that have no way to quote it.
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
        let parent = env::temp_dir().canonicalize().ok();
        let parent =
            parent.filter(|it| it.as_os_str().as_encoded_bytes().iter().all(is_plain)).unwrap_or("/tmp".into());
        let make = || {
            let private = Permissions::from_mode(0o700);
            let folder =
                Self(tempfile::Builder::new().prefix(PREFIX).permissions(private.clone()).tempdir_in(&parent)?);
            fs::write(folder.launcher(), include_bytes!(concat!(env!("OUT_DIR"), "/launcher")))?;
            fs::set_permissions(folder.launcher(), private)?;
            access(folder.launcher(), Access::EXEC_OK)?;
            // A socket's address holds only 107 bytes.
            let opened = File::open(folder.path())?;
            Ok((folder, UnixListener::bind(format!("/proc/self/fd/{}/{SOCKET_NAME}", opened.as_raw_fd()))?))
        };
        make().map_err(|cause| SuiteError::NoFolder { parent: parent.clone(), cause })
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Gives the random part of the folder's name.
    pub fn id(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().replace(PREFIX, "")
    }

    pub fn launcher(&self) -> PathBuf {
        self.path().join(LAUNCHER)
    }

    /// Links to the launcher under another name, for a hook that takes no arguments.
    pub fn alias(&self, name: &str) -> Result<PathBuf, SuiteError> {
        self.make(name, |path| symlink(LAUNCHER, path))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf, SuiteError> {
        self.make(name, |path| fs::write(path, content))
    }

    fn make(&self, name: &str, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<PathBuf, SuiteError> {
        let path = self.path().join(name);
        make(&path).map(|()| path).map_err(|cause| SuiteError::NoFolder { parent: self.path().into(), cause })
    }
}
