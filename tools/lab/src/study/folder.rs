//! The folder that a study writes to.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use spectrace_model::{AtPath, Error, ErrorKind, Fingerprint, Result};
use spectrace_store::Store;

use crate::slurm::SlurmTask;
use crate::study::results::VersionResults;
use crate::study::subject::Subject;
use crate::study::{StudyOptions, format_1, identity};
use crate::versions::remove_folder;

/// Holds the fingerprint of all that the runs depend on.
pub const MARKER: &str = "study.id";

/// The folder that holds a study's store, results, logs and scratch space.
pub struct StudyFolder {
    /// Canonical.
    pub path: PathBuf,
    keys: KeyParts,
    pub store_path: PathBuf,
    /// The scratch folder for what each process of a study needs a copy of.
    pub own_scratch: PathBuf,
    _lock: Option<File>,
}

/// Names a version's results.
#[derive(Clone, Copy)]
pub struct ResultsKey(Fingerprint);

/// What results depend on, besides the study's identity and their version's name.
struct KeyParts {
    sampling: String,
    /// For each version of a bug: what its runs depend on, and what else its results do.
    bugs: HashMap<String, [Fingerprint; 2]>,
}

impl KeyParts {
    fn of(options: &StudyOptions, subject: &Subject) -> Result<Self> {
        let (mut sampling, mut bugs) = (identity::of_sampling(options.sampling), HashMap::new());
        for release in &subject.releases {
            let suites = release.given_suites.iter().map(|suite| Fingerprint::of(suite.join("\n")));
            sampling.extend((suites.len() > 0).then(|| format!(" {:016x}", Fingerprint::of_all(suites).0)));
            let Some(bug) = &release.bug else { continue };
            let lines =
                bug.faulty_lines.iter().map(|(file, lines)| format!("{file}:{}-{}\n", lines.start(), lines.end()));
            let lines = Fingerprint::of(String::from_iter(lines));
            bugs.insert(release.version.name.clone(), [release.fingerprint(&release.version)?, Fingerprint(0)]);
            for fault in &release.faults {
                bugs.insert(fault.name.clone(), [release.fingerprint(fault)?, lines]);
            }
        }
        Ok(Self { sampling, bugs })
    }
}

impl StudyFolder {
    /// Creates or resumes the folder, and locks it. A folder with another study, or with other files, is refused.
    pub fn open(options: &StudyOptions, subject: &Subject) -> Result<Self> {
        let out = &options.out;
        let refusal = |why: &str| Err(Error::input(format!("{} {why}", out.display())));
        check_outside(out, subject)?;
        let identity =
            Fingerprint::of_all([subject.fingerprint()?, Fingerprint::of(identity::of_runs(&options.running))]);
        let identity = format!("{:016x}\n", identity.0);
        let lock = fs::create_dir_all(out).and_then(|()| File::open(out)).at(out)?;
        lock.try_lock().map_err(|_| {
            Error::new(
                ErrorKind::Failure,
                format!(
                    "another study is using {}\nWait for it to end, or name another folder with --out.",
                    out.display()
                ),
            )
        })?;
        let has = |name| out.join(name).exists();
        match fs::read_to_string(out.join(MARKER)) {
            Ok(found) if found != identity && has("findings") => {
                return refusal(
                    "holds a study of other sources or tests, or with other --cflags, --probes, --timeout or --reuse\n\
                     Delete it, or name another folder with --out.",
                );
            }
            // A study that finished no version has nothing to lose.
            Ok(found) if found != identity => remove_folder(&out.join("store"))?,
            Err(_) if fs::read_dir(out).at(out)?.next().is_some() => {
                return refusal("is not empty, and holds no study\nName a new folder with --out.");
            }
            _ => {}
        }
        fs::write(out.join(MARKER), identity).at(out)?;
        let path = out.canonicalize().at(out)?;
        let (store_path, own_scratch) = (path.join("store"), path.join("work"));
        let folder = Self { path, keys: KeyParts::of(options, subject)?, store_path, own_scratch, _lock: Some(lock) };
        match folder.changed_bug()? {
            Some(name) => refusal(&format!(
                "holds runs of `{name}` with other sources, tests or another build\n\
                 Give that bug a new name, or name another folder with --out."
            )),
            None => Ok(folder),
        }
    }

    /// Notes what the runs of each bug's versions depend on. Names one whose stored runs were made otherwise.
    fn changed_bug(&self) -> Result<Option<&str>> {
        if self.keys.bugs.is_empty() {
            return Ok(None);
        }
        let (folder, store) = (self.path.join("bugs"), self.store()?);
        fs::create_dir_all(&folder).at(&folder)?;
        for (name, [runs, _]) in &self.keys.bugs {
            let (path, identity) = (folder.join(file_name(name) + ".id"), format!("{:016x}\n", runs.0));
            if fs::read_to_string(&path).is_ok_and(|found| found == identity) {
                continue;
            } else if !store.tests_of(name)?.is_empty() {
                return Ok(Some(name));
            }
            fs::write(&path, identity).at(path)?;
        }
        Ok(None)
    }

    /// Gives a task's view of the folder, with its own store. The study that submitted the task holds the lock.
    pub fn of_task(options: &StudyOptions, subject: &Subject, task: &SlurmTask) -> Result<Self> {
        let (path, own_scratch) = (options.out.canonicalize().at(&options.out)?, task.folder.join("work"));
        Ok(Self {
            path,
            keys: KeyParts::of(options, subject)?,
            store_path: task.store_folder(),
            own_scratch,
            _lock: None,
        })
    }

    pub fn store(&self) -> Result<Store> {
        Ok(Store::open_or_create(&self.store_path)?)
    }

    /// Gives a path for what is of no use once the study has stopped.
    pub fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join("work").join(name)
    }

    /// Removes the scratch space.
    pub fn tidy(&self) -> Result<()> {
        remove_folder(&self.scratch(""))
    }

    pub fn log(&self, version: &str) -> PathBuf {
        self.path.join("logs").join(file_name(version) + ".log")
    }

    /// Gives the key of a version's results. `bases` are the versions that it is compared with.
    pub fn key<'a>(&self, version: &str, bases: impl IntoIterator<Item = &'a str>) -> ResultsKey {
        let start = Fingerprint::of(identity::of_results(&self.keys.sampling, version));
        let of_bug = self.keys.bugs.get(version).into_iter().flatten().copied();
        ResultsKey(Fingerprint::of_all([start].into_iter().chain(bases.into_iter().map(Fingerprint::of)).chain(of_bug)))
    }

    /// The ending says that the file has format 2. One of format 1 has none.
    fn results_path(&self, key: ResultsKey) -> PathBuf {
        self.path.join(format!("findings/{:016x}.2", key.0.0))
    }

    /// Reads a version's results. Damaged ones count as absent, and are computed again from the store.
    pub fn load(&self, key: ResultsKey) -> Option<VersionResults> {
        let path = self.results_path(key);
        let present = fs::read(&path).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        present.or_else(|| format_1::decode(&fs::read(path.with_extension("")).ok()?))
    }

    pub fn has_runs(&self, key: ResultsKey) -> bool {
        self.load(key).is_some_and(|results| !results.runs.is_empty())
    }

    /// Writes a version's results. A file that a kill cuts short does not decode.
    pub fn save(&self, key: ResultsKey, results: &VersionResults) -> Result<()> {
        let (path, bytes) = (self.results_path(key), postcard::to_stdvec(results).expect("every length is known"));
        fs::create_dir_all(self.path.join("findings")).and_then(|()| fs::write(&path, bytes)).at(path)
    }
}

/// Refuses a place for results that is a file, or is inside the subject.
pub fn check_outside(out: &Path, subject: &Subject) -> Result<()> {
    let refusal = |why: &str| Err(Error::input(format!("{} {why}", out.display())));
    let absolute = std::path::absolute(out).at(out)?;
    let existing = absolute.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
    if subject.folders.iter().any(|folder| existing.starts_with(folder)) {
        return refusal("is inside the subject, which is never written to\nName a folder outside it with --out.");
    }
    if out.is_file() { refusal("is a file\nName a new folder with --out.") } else { Ok(()) }
}

/// Makes a safe and short file name for a version. A version's name may be a branch's, or those of ten faults.
pub fn file_name(version: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._+-".contains(letter);
    let plain: String = version.trim_start_matches('.').chars().filter(|&letter| is_plain(letter)).take(80).collect();
    if plain == version { plain } else { format!("{plain}-{:08x}", Fingerprint::of(version).0 as u32) }
}
