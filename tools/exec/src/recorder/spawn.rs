//! Prepares all that a test's first process needs, and starts it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CString, OsStr, OsString, c_long};
use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};
use spectrace_abi::ARENA_SIZE;
use spectrace_collector::ArenaHandle;
use spectrace_launcher::{RemoteLauncher, SHELL, SpawnRequest, StartedProcess};
use spectrace_model::Result;

use crate::inputs::watch::SeccompFilter;
use crate::process::Process;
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

/// Says what to start, and under which limits and filter.
pub struct SpawnOptions<'a, 'h> {
    pub command: &'a TestCommand,
    pub entry: &'a RunnerEntry,
    pub host: Option<RunnerHost<'h>>,
    pub scratch: Option<&'a Path>,
    pub handle: Option<ArenaHandle>,
    pub filter: Option<&'a SeccompFilter>,
    pub limits: Option<ResourceLimits>,
}

/// Holds a test's first process, and what is needed to follow it.
pub struct Spawned<'h> {
    pub process: Process<'h>,
    /// Standard output, and standard error unless it is the same.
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

    pub fn spawn<'h>(&self, options: &SpawnOptions<'_, 'h>) -> io::Result<Spawned<'h>> {
        let SpawnOptions { command, entry, host, .. } = *options;
        // What is no plain file may block when it is opened, and the shell knows what to say of one that is missing.
        let open = |path: PathBuf| path.is_file().then(|| File::open(path).ok()).flatten();
        let input = command.input.as_ref().map(|path| open(entry.locate(path)));
        let mut request = SpawnRequest {
            environment: self.environment(options)?,
            directory: entry.directory.as_ref().filter(|_| host.is_none()).map(c_string).transpose()?,
            limits: soft_limits(options),
            filter: options.filter.map(SeccompFilter::words).unwrap_or_default(),
            ..command.spawn_request(&entry.variable("PATH").unwrap_or_default())?
        };
        if let Some(None) = input {
            request.candidates.clear();
        }
        let candidates = request.candidates.clone();
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = if needs_one_pipe(options) { None } else { Some(io::pipe()?) }.unzip();
        let ends = [stdout_end.as_fd(), stderr_end.as_ref().unwrap_or(&stdout_end).as_fd()];
        let StartedProcess { pid, pidfd, listener, report } = match host {
            Some(RunnerHost { launcher, .. }) => launcher
                .start(request, &Vec::from_iter(ends.into_iter().chain(input.iter().flatten().map(AsFd::as_fd))))?,
            None => {
                let stdin = input.iter().flatten().next().unwrap_or(&self.null);
                spectrace_launcher::start(&request, [stdin.as_fd(), ends[0], ends[1]].map(|it| it.as_raw_fd()))?
            }
        };
        let process = Process::group_leader(pid, pidfd, host.map(|host| host.launcher));
        if report.error != 0 {
            return Err(io::Error::from_raw_os_error(report.error));
        }
        let tried = candidates[..report.tried_candidates].iter().map(CString::as_c_str);
        let tried = tried.chain(report.tried_shell.then_some(SHELL));
        let programs = tried.map(|program| OsStr::from_bytes(program.to_bytes()).into()).collect();
        Ok(Spawned { process, pipes: [Some(stdout), stderr], listener, programs })
    }

    /// Builds the test's environment. What the suite says wins. A runner has applied that already.
    fn environment(&self, options: &SpawnOptions) -> io::Result<Vec<CString>> {
        let RunnerEntry { directory, environment, .. } = options.entry;
        let mut changes: BTreeMap<&str, Option<OsString>> = BTreeMap::new();
        for name in ["TMPDIR", "TEST_TMPDIR"].into_iter().filter(|name| !environment.contains_key(*name)) {
            changes.extend(options.scratch.map(|scratch| (name, Some(scratch.into()))));
        }
        if options.host.is_none() {
            changes.extend(directory.as_ref().map(|directory| ("PWD", Some(directory.into()))));
            changes.extend(environment.iter().map(|(name, value)| (name.as_str(), value.as_ref().map(Into::into))));
        }
        let is_kept = |assignment: &&CString| {
            let name = assignment.as_bytes().split(|&byte| byte == b'=').next().unwrap_or_default();
            !str::from_utf8(name).is_ok_and(|name| changes.contains_key(name))
        };
        let inherited = options.host.map_or(&self.environment, |host| &host.pending_test.environment);
        let assigned = changes.iter().filter_map(|(name, value)| Some(assignment(name.as_ref(), value.as_ref()?)));
        inherited.iter().filter(is_kept).cloned().map(Ok).chain(assigned).collect()
    }
}

/// A runner that reads both streams from one pipe, and judges by them, must get them in their order.
fn needs_one_pipe(options: &SpawnOptions) -> bool {
    let identity = |stream: &File| stream.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
    let is_one =
        |RunnerHost { pending_test, .. }| identity(&pending_test.streams[0]) == identity(&pending_test.streams[1]);
    options.entry.verdict_source != VerdictSource::Status && options.host.is_some_and(is_one)
}

fn soft_limits(options: &SpawnOptions) -> Vec<(c_long, [u64; 2])> {
    let wanted = [
        (Resource::Locks, options.handle.map(ArenaHandle::to_limit)),
        (Resource::Data, options.limits.and_then(|limits| limits.memory)),
        (Resource::Fsize, options.limits.map(|limits| limits.output)),
        (Resource::Core, options.limits.map(|_| 0)),
    ];
    let limit = |(resource, soft): (Resource, Option<u64>)| {
        let (soft, hard) = (soft?, getrlimit(resource).maximum.unwrap_or(u64::MAX));
        Some((resource as c_long, [soft.min(hard), hard]))
    };
    wanted.into_iter().filter_map(limit).collect()
}
