//! Prepares all that a test's first process needs, and starts it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CString, OsStr, OsString, c_long};
use std::fs::File;
use std::hash::Hash;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};
use spectrace_abi::ARENA_SIZE;
use spectrace_collector::ArenaHandle;
use spectrace_launcher::{RemoteLauncher, SHELL, SpawnRequest, StartedProcess};
use spectrace_model::Result;
use xxhash_rust::xxh3::Xxh3Default;

use crate::process::{Process, RemoteParent};
use crate::recorder::{RecorderError, ResourceLimits};
use crate::runners::{PendingTest, RunnerEntry, TestCommand, VerdictSource, assignment, c_string};

/// Starts tests, and holds what is the same for all of them.
pub struct Spawner {
    null: File,
    /// Each assignment that a test without a runner inherits.
    environment: Vec<CString>,
}

/// Names the launcher that starts a test which has a runner.
#[derive(Clone, Copy)]
pub struct RunnerHost<'a> {
    pub pending_test: &'a PendingTest,
    /// The pending test's own launcher, or a copy of it.
    pub launcher: &'a RemoteLauncher,
}

/// Says what to start, and under which limits.
#[derive(Clone, Copy)]
pub struct SpawnOptions<'a, 'h> {
    pub command: &'a TestCommand,
    pub entry: &'a RunnerEntry,
    pub host: Option<RunnerHost<'h>>,
    pub scratch: Option<&'a Path>,
    pub limits: Option<ResourceLimits>,
}

/// Holds the pipes to which a test writes.
pub struct OutputPipes {
    /// Standard output, and standard error unless it is the same.
    readers: [Option<PipeReader>; 2],
    writers: (PipeWriter, Option<PipeWriter>),
}

/// Holds a test's first process, and what is needed to follow it.
pub struct Spawned<'h> {
    pub process: Process<'h>,
    pub pipes: [Option<PipeReader>; 2],
    /// The seccomp listener, if a filter was asked for and the system took it.
    pub listener: Option<OwnedFd>,
    /// The paths that the child tried to execute.
    pub programs: Vec<PathBuf>,
}

/// Checks that this process's limits let a test be recorded.
pub fn check_limits() -> Result<()> {
    let highest =
        ArenaHandle { pid: std::process::id(), descriptor: u16::MAX, generation: ArenaHandle::GENERATIONS - 1 };
    if let Some(limit) = getrlimit(Resource::Locks).maximum.filter(|&limit| limit < highest.to_limit()) {
        return Err(RecorderError::LockLimit(limit).into());
    }
    // Creating an arena would end the recorder with SIGXFSZ.
    match getrlimit(Resource::Fsize).current.filter(|&limit| limit < ARENA_SIZE) {
        Some(limit) => Err(RecorderError::FileSizeLimit(limit).into()),
        None => Ok(()),
    }
}

impl Spawner {
    pub fn new() -> io::Result<Self> {
        crate::process::keep_exit_statuses();
        // As a shell does, this mends a PWD that leads elsewhere. So no test can depend on the inherited one.
        let here = env::current_dir()?;
        let spelled = env::var_os("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
        let here = spelled.filter(|path| path.canonicalize().is_ok_and(|path| path == here)).unwrap_or(here);
        let variables = env::vars_os().filter(|(name, _)| name != "PWD").chain([("PWD".into(), here.into())]);
        let environment = variables.map(|(name, value)| assignment(&name, &value)).collect::<io::Result<_>>()?;
        Ok(Self { null: File::open("/dev/null")?, environment })
    }

    /// Makes the request that starts a command, with no arena and no filter yet.
    fn request(&self, options: &SpawnOptions) -> io::Result<SpawnRequest> {
        Ok(SpawnRequest { environment: self.environment(options)?, ..options.request_without_environment()? })
    }

    /// Executes a test's command. An empty `filter` is not installed.
    pub fn spawn<'h>(
        &self,
        options: &SpawnOptions<'_, 'h>,
        handle: Option<ArenaHandle>,
        filter: Vec<u64>,
    ) -> io::Result<Spawned<'h>> {
        let (mut request, input) = (SpawnRequest { filter, ..self.request(options)? }, options.open_input());
        // The shell knows what to say of a file that is missing.
        if let Some(None) = input {
            request.candidates.clear();
        }
        start(request, options, handle, self.input(options, input.flatten().as_ref()))
    }

    /// Gives a test's standard input: the file that its command names, or else its runner's, or else nothing.
    pub fn input<'a>(&'a self, options: &SpawnOptions<'_, 'a>, file: Option<&'a File>) -> BorrowedFd<'a> {
        file.or(options.host.map(|host| &host.pending_test.input)).unwrap_or(&self.null).as_fd()
    }

    /// Builds the test's environment.
    pub fn environment(&self, options: &SpawnOptions) -> io::Result<Vec<CString>> {
        let changes = options.changed_variables();
        let is_kept = |assignment: &&CString| {
            let name = assignment.as_bytes().split(|&byte| byte == b'=').next().unwrap_or_default();
            !str::from_utf8(name).is_ok_and(|name| changes.contains_key(name))
        };
        let assigned = changes.iter().filter_map(|(name, value)| Some(assignment(name.as_ref(), value.as_ref()?)));
        self.inherited(options).iter().filter(is_kept).cloned().map(Ok).chain(assigned).collect()
    }

    /// Hashes all that [`Self::environment`] is built from, so that a forked test need not copy each variable.
    pub fn environment_digest(&self, options: &SpawnOptions) -> u128 {
        let mut hasher = Xxh3Default::new();
        (self.inherited(options), options.changed_variables()).hash(&mut hasher);
        hasher.digest128()
    }

    fn inherited<'a>(&'a self, options: &SpawnOptions<'_, 'a>) -> &'a [CString] {
        options.host.map_or(&self.environment, |host| &host.pending_test.environment)
    }
}

/// Starts a process with new pipes for its output, through the test's launcher if it has one.
pub fn start<'h>(
    mut request: SpawnRequest,
    options: &SpawnOptions<'_, 'h>,
    handle: Option<ArenaHandle>,
    input: BorrowedFd,
) -> io::Result<Spawned<'h>> {
    request.limits.extend(handle.map(|handle| soft_limit(Resource::Locks, handle.to_limit())));
    let (candidates, pipes) = (request.candidates.clone(), OutputPipes::new(options)?);
    let [output, errors] = pipes.writers();
    let StartedProcess { pid, pidfd, listener, report } = match options.host {
        Some(RunnerHost { launcher, .. }) => launcher.start(request, &[output, errors, input])?,
        None => spectrace_launcher::start(&request, [input, output, errors].map(|it| it.as_raw_fd()))?,
    };
    let process = Process::group_leader(pid, pidfd, options.host.map(|host| host.launcher as &dyn RemoteParent));
    if report.error != 0 {
        return Err(io::Error::from_raw_os_error(report.error));
    }
    let tried = candidates[..report.tried_candidates].iter().map(CString::as_c_str);
    let tried = tried.chain(report.tried_shell.then_some(SHELL));
    let programs = tried.map(|program| OsStr::from_bytes(program.to_bytes()).into()).collect();
    Ok(Spawned { process, pipes: pipes.into_readers(), listener, programs })
}

impl SpawnOptions<'_, '_> {
    pub fn request_without_environment(&self) -> io::Result<SpawnRequest> {
        let Self { command, entry, host, limits, .. } = *self;
        let wanted = [
            (Resource::Data, limits.and_then(|limits| limits.memory)),
            (Resource::Fsize, limits.map(|limits| limits.output)),
            (Resource::Core, limits.map(|_| 0)),
        ];
        Ok(SpawnRequest {
            directory: entry.directory.as_ref().filter(|_| host.is_none()).map(c_string).transpose()?,
            limits: wanted.into_iter().filter_map(|(resource, soft)| Some(soft_limit(resource, soft?))).collect(),
            ..command.spawn_request(&entry.variable("PATH").unwrap_or_default())?
        })
    }

    /// Gives the variables to set or remove. What the suite says wins. A runner has applied that already.
    fn changed_variables(&self) -> BTreeMap<&str, Option<OsString>> {
        let (RunnerEntry { directory, environment, .. }, mut changes) = (self.entry, BTreeMap::new());
        for name in ["TMPDIR", "TEST_TMPDIR"].into_iter().filter(|name| !environment.contains_key(*name)) {
            changes.extend(self.scratch.map(|scratch| (name, Some(scratch.into()))));
        }
        if self.host.is_none() {
            changes.extend(directory.as_ref().map(|directory| ("PWD", Some(directory.into()))));
            changes.extend(environment.iter().map(|(name, value)| (name.as_str(), value.as_ref().map(Into::into))));
        }
        changes
    }

    /// Opens the file that the command takes as standard input, if it names one. What is no plain file may block when it
    /// is opened, and is left to the shell.
    pub fn open_input(&self) -> Option<Option<File>> {
        let path = self.entry.locate(self.command.input.as_ref()?);
        Some(path.is_file().then(|| File::open(path).ok()).flatten())
    }

    /// A runner that reads both streams from one pipe, and judges by them, must get them in their order.
    fn needs_one_pipe(&self) -> bool {
        let identity = |stream: &File| stream.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
        let is_one =
            |RunnerHost { pending_test, .. }| identity(&pending_test.streams[0]) == identity(&pending_test.streams[1]);
        self.entry.verdict_source != VerdictSource::Status && self.host.is_some_and(is_one)
    }
}

impl OutputPipes {
    pub fn new(options: &SpawnOptions) -> io::Result<Self> {
        let (output, output_end) = io::pipe()?;
        let (errors, errors_end) = if options.needs_one_pipe() { None } else { Some(io::pipe()?) }.unzip();
        Ok(Self { readers: [Some(output), errors], writers: (output_end, errors_end) })
    }

    /// Gives the test's standard output and standard error.
    pub fn writers(&self) -> [BorrowedFd<'_>; 2] {
        let (output, errors) = &self.writers;
        [output.as_fd(), errors.as_ref().unwrap_or(output).as_fd()]
    }

    /// Closes this process's copies of the test's ends, so that the pipes end with the test.
    pub fn into_readers(self) -> [Option<PipeReader>; 2] {
        self.readers
    }
}

pub fn no_core_dumps() -> (c_long, [u64; 2]) {
    soft_limit(Resource::Core, 0)
}

fn soft_limit(resource: Resource, soft: u64) -> (c_long, [u64; 2]) {
    let hard = getrlimit(resource).maximum.unwrap_or(u64::MAX);
    (resource as c_long, [soft.min(hard), hard])
}
