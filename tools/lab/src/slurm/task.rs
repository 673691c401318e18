//! One task's folder, and the script that every task runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Serialize;
use serde::de::DeserializeOwned;
use spectrace_model::{AtPath, Result, quoted};
use spectrace_store::{Store, StoreError};

const VARIABLE: &str = "SPECTRACE_TASK";
const ASSIGNMENT: &str = "order.json";
const STATUS: &str = "status";

/// One task of a job array, whose folder holds its assignment, its store and its status.
pub struct SlurmTask {
    pub folder: PathBuf,
}

impl SlurmTask {
    /// Gives the task that this process is, if it is one. The tests that it runs do not inherit that.
    ///
    /// # Safety
    /// No other thread may be running.
    pub unsafe fn of_this_process() -> Option<Self> {
        let folder = env::var_os(VARIABLE)?.into();
        // SAFETY: the caller vouches for it.
        unsafe { env::remove_var(VARIABLE) };
        Some(Self { folder })
    }

    /// Reads which part of the work is this task's.
    pub fn assignment<T: DeserializeOwned>(&self) -> Result<T> {
        let path = self.folder.join(ASSIGNMENT);
        serde_json::from_slice(&fs::read(&path).at(&path)?).at(path)
    }

    pub(crate) fn assign(&self, assignment: &impl Serialize) -> Result<()> {
        let path = self.folder.join(ASSIGNMENT);
        fs::write(&path, serde_json::to_vec(assignment).at(&path)?).at(path)
    }

    pub fn store_folder(&self) -> PathBuf {
        self.folder.join("store")
    }

    pub fn store(&self) -> Result<Store, StoreError> {
        Store::open_or_create(&self.store_folder())
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.folder.with_extension("log")
    }

    /// Gives the exit status of the last try, if that came to an end.
    pub(crate) fn status(&self) -> Option<u8> {
        fs::read_to_string(self.folder.join(STATUS)).ok()?.strip_suffix('\n')?.parse().ok()
    }

    pub(crate) fn forget_status(&self) -> Result<()> {
        fs::write(self.folder.join(STATUS), "").at(&self.folder)
    }
}

/// Gives the script that every task runs, which repeats this process's command line. bash keeps the exported functions
/// that sites with modules have.
pub fn script(tasks: &Path) -> Result<String> {
    let word = |path: &Path| quoted(&[path.to_string_lossy()]);
    let (here, own) = (word(&env::current_dir().at(".")?), word(&env::current_exe().at("/proc/self/exe")?));
    let arguments = quoted(&env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>());
    // Slurm sets this to BATCH, and a test may mean something else by it.
    let environment =
        env::var("ENVIRONMENT").map_or("unset ENVIRONMENT".into(), |value| format!("ENVIRONMENT={}", quoted(&[value])));
    Ok(format!(
        "#!/usr/bin/env bash\n{environment}\nexport {VARIABLE}={}/$SLURM_ARRAY_TASK_ID\n\
         cd {here} && {own} {arguments}\necho $? > \"${VARIABLE}/{STATUS}\"\n",
        word(tasks)
    ))
}
