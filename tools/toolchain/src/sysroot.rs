//! The plugin and the runtime that the command carries, unpacked where compilers can load them.

use std::ffi::OsStr;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use spectrace_model::{Fingerprint, PassSettings};

use crate::{ToolchainError, llvm, settings};

const PLUGIN: &str = "libspectrace_pass.so";
/// What `-l` calls the runtime.
pub(crate) const RUNTIME: &str = "spectrace_runtime";
const HARNESS: &str = "harness.c";
const CCACHE_HEADER: &str = "ccache.h";
const VERSION_SCRIPT: &str = "unexported.map";

/// A folder whose name stands for all that it holds, so that a tool which notices a path notices any change.
pub struct Sysroot {
    pub(crate) folder: PathBuf,
    pub settings: PassSettings,
}

/// Gives the folder for all that can be made again, such as sysroots and the builds of `bisect`.
pub fn cache_folder() -> PathBuf {
    let named = env::var_os("SPECTRACE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named.or_else(|| Some(dirs::cache_dir()?.join("spectrace"))).unwrap_or_default()
}

impl Sysroot {
    /// Gives the sysroot for the settings in the environment, and writes it if it is not there yet.
    pub fn unpack() -> Result<Self, ToolchainError> {
        Self::unpack_in(&cache_folder(), settings::from_environment()?)
    }

    /// Does the same for given settings and a given cache.
    pub fn unpack_in(cache: &Path, settings: PassSettings) -> Result<Self, ToolchainError> {
        let json = serde_json::to_vec(&settings).expect("settings are plain data");
        let name = format!("{}-{}-{:08x}", env!("SPECTRACE_SYSROOT"), settings.mode, Fingerprint::of(&json).0 as u32);
        let unpack = || {
            let folder = std::path::absolute(cache)?.join(name);
            if !folder.exists() {
                write_folder(&folder, &json)?;
            }
            Ok(Self { folder, settings })
        };
        unpack().map_err(|cause| ToolchainError::NoCache { folder: cache.into(), cause })
    }

    /// Gives the folder's name, which stands for the plugin, the runtime and the settings.
    pub(crate) fn name(&self) -> &OsStr {
        self.folder.file_name().unwrap_or_default()
    }

    pub fn plugin(&self) -> PathBuf {
        self.folder.join(PLUGIN)
    }

    pub fn runtime(&self) -> PathBuf {
        self.folder.join(format!("lib{RUNTIME}.a"))
    }

    /// Gives the path of a `main` in C for an `LLVMFuzzerTestOneInput`.
    pub fn harness(&self) -> PathBuf {
        self.folder.join(HARNESS)
    }

    /// Gives a header whose path stands for the sysroot and for the plugin's environment.
    pub(crate) fn ccache_header(&self, environment: Fingerprint) -> Result<PathBuf, ToolchainError> {
        let link = self.folder.join(format!("ccache-{:016x}.h", environment.0));
        match symlink(CCACHE_HEADER, &link) {
            Err(cause) if !link.exists() => Err(ToolchainError::NoCache { folder: self.folder.clone(), cause }),
            _ => Ok(link),
        }
    }

    /// Keeps the bounds of the slots out of a library's exports. GNU ld lists them there although they are hidden.
    pub(crate) fn version_script(&self) -> PathBuf {
        self.folder.join(VERSION_SCRIPT)
    }

    /// Fingerprints a program's content, which is read once for each sysroot.
    pub(crate) fn digest(&self, program: &Path) -> io::Result<String> {
        let program = which::which(program).unwrap_or_else(|_| program.into());
        let file = fs::metadata(&program)?;
        let stamp = format!("digest {program:?}{:?}", (file.ino(), file.ctime(), file.ctime_nsec(), file.size()));
        self.remember(&stamp, |_| true, || Ok(format!("{:016x}", Fingerprint::of(fs::read(program)?).0)))
    }

    /// Gives the answer that any process has noted for a question, or else asks. It notes an answer that `is_lasting`.
    pub(crate) fn remember<E>(
        &self,
        question: &str,
        is_lasting: impl Fn(&str) -> bool,
        ask: impl FnOnce() -> Result<String, E>,
    ) -> Result<String, E> {
        // Unlike a file, a link appears together with its text.
        let note = self.folder.join(format!("answer-{:016x}", Fingerprint::of(question).0));
        if let Ok(answer) = fs::read_link(&note) {
            return Ok(answer.display().to_string());
        }
        let answer = ask()?;
        if is_lasting(&answer) {
            let _ = symlink(&answer, note);
        }
        Ok(answer)
    }

    /// Gives a link to this command under another name, which tells it what to be. Each variant has its own path.
    pub(crate) fn alias(&self, name: &str, variant: &str) -> Result<PathBuf, ToolchainError> {
        let link = || {
            let command = env::current_exe()?;
            let folder = self.folder.join(format!("{:016x}", Fingerprint::of(format!("{command:?}{variant}")).0));
            fs::create_dir_all(&folder)?;
            match symlink(command, folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => Ok(folder.join(name)),
            }
        };
        link().map_err(|cause| ToolchainError::NoCache { folder: self.folder.clone(), cause })
    }
}

/// Writes a sysroot so that it appears whole, however many compilers start at once.
fn write_folder(folder: &Path, settings: &[u8]) -> io::Result<()> {
    let cache = folder.parent().expect("it was joined to the cache");
    fs::create_dir_all(cache)?;
    let draft = tempfile::tempdir_in(cache)?;
    let files: [(&str, &[u8]); 6] = [
        (PLUGIN, include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"))),
        (&format!("lib{RUNTIME}.a"), include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"))),
        (PassSettings::FILE_NAME, settings),
        (VERSION_SCRIPT, b"{ local: __st*_spectrace_slots; };\n"),
        (HARNESS, include_bytes!("harness.c")),
        (
            CCACHE_HEADER,
            b"/* A mention of __TIME__ makes ccache hash the preprocessed source, which names this file. */\n",
        ),
    ];
    files.into_iter().try_for_each(|(name, content)| fs::write(draft.path().join(name), content))?;
    for &(version, adapter) in llvm::ADAPTERS {
        fs::write(draft.path().join(PassSettings::adapter_name(version)), adapter)?;
    }
    fs::rename(draft.path(), folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
}
