//! Prepares all that a test's first process needs, and starts it.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char, c_long};
use std::fs::File;
use std::io::PipeReader;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, io, ptr};

use rustix::process::{Resource, getrlimit};
use spectrace_abi::ARENA_SIZE;
use spectrace_collector::Ticket;
use spectrace_inputs::watch::Filter;
use spectrace_runners::{Command, Entry};

use crate::child::{Launch, Report, SHELL, start};
use crate::process::Group;
use crate::{Limits, RecorderError};

/// What is the same for every test.
pub struct Spawner {
    null: File,
    /// Each variable's name, and its whole assignment.
    environment: Vec<(OsString, CString)>,
    search_path: Vec<PathBuf>,
}

pub struct Request<'a> {
    pub command: &'a Command,
    pub entry: &'a Entry,
    pub scratch: Option<&'a Path>,
    pub ticket: Option<Ticket>,
    pub filter: Option<&'a Filter>,
    pub limits: Option<Limits>,
}

pub struct Spawned {
    pub group: Group,
    /// Standard output and standard error.
    pub pipes: [PipeReader; 2],
    /// If a filter was asked for and the system took it.
    pub listener: Option<OwnedFd>,
    /// The paths that the child tried to execute.
    pub programs: Vec<PathBuf>,
}

/// Checks that this process's limits let a test be recorded.
pub fn check_limits() -> Result<(), RecorderError> {
    let highest = Ticket { pid: std::process::id(), descriptor: u16::MAX, generation: Ticket::GENERATIONS - 1 };
    if let Some(limit) = getrlimit(Resource::Locks).maximum.filter(|&limit| limit < highest.to_limit()) {
        return Err(RecorderError::LockLimit(limit));
    }
    // Creating an arena would end the recorder with SIGXFSZ.
    match getrlimit(Resource::Fsize).current.filter(|&limit| limit < ARENA_SIZE) {
        Some(limit) => Err(RecorderError::FileSizeLimit(limit)),
        None => Ok(()),
    }
}

impl Spawner {
    pub fn new() -> io::Result<Self> {
        // SAFETY: no handler is installed. If the signal were left ignored, Linux would discard the tests' statuses.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        // As a shell does, this mends a PWD that leads elsewhere. So no test can depend on the inherited one.
        let here = env::current_dir()?;
        let spelled = env::var_os("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
        let here = spelled.filter(|path| path.canonicalize().is_ok_and(|path| path == here)).unwrap_or(here);
        let variables = env::vars_os().filter(|(name, _)| name != "PWD").chain([("PWD".into(), here.into())]);
        let variables = variables.map(|(name, value)| Ok((name.clone(), assignment(&name, &value)?)));
        Ok(Self {
            null: File::open("/dev/null")?,
            environment: variables.collect::<io::Result<_>>()?,
            search_path: env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default(),
        })
    }

    pub fn spawn(&self, request: &Request) -> io::Result<Spawned> {
        // What is no plain file may block when it is opened, and the shell knows what to say of one that is missing.
        let open = |path: PathBuf| path.is_file().then(|| File::open(path).ok()).flatten();
        let input = request.command.input.as_ref().map(|path| open(request.entry.locate(path)));
        let words = request.command.words.as_deref().filter(|_| !matches!(input, Some(None))).unwrap_or_default();
        let stdin = input.iter().flatten().next().unwrap_or(&self.null);
        let candidates = words.first().map_or(Ok(Vec::new()), |program| self.candidates(program))?;
        let arguments = words.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let line = c_string(&request.command.line)?;
        let changes = changed_variables(request);
        let assigned = changes.iter().filter_map(|(name, value)| Some(assignment(name, (*value)?)));
        let assigned = assigned.collect::<io::Result<Vec<_>>>()?;
        let inherited = self.environment.iter().filter(|(name, _)| !changes.contains_key(name.as_os_str()));
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let mut launch = Launch {
            candidates: &candidates,
            arguments: &pointers(&arguments),
            shell_arguments: [c"sh".as_ptr(), c"-c".as_ptr(), line.as_ptr(), ptr::null()],
            environment: &pointers(inherited.map(|(_, assignment)| assignment).chain(&assigned)),
            directory: request.entry.directory.as_ref().map(c_string).transpose()?,
            streams: [stdin.as_raw_fd(), stdout_end.as_raw_fd(), stderr_end.as_raw_fd()],
            limits: soft_limits(request),
            filter: request.filter,
            report: Report::default(),
        };
        let (leader, pidfd) = start(&mut launch)?;
        let group = Group::new(leader, pidfd, request.entry.is_setup);
        let Report { listener, tried_candidates, tried_shell, error } = launch.report;
        // SAFETY: the child made the descriptor in this process's table, and nothing else owns it.
        let listener = listener.map(|listener| unsafe { OwnedFd::from_raw_fd(listener) });
        if error != 0 {
            return Err(io::Error::from_raw_os_error(error));
        }
        let tried = candidates[..tried_candidates].iter().map(CString::as_c_str).chain(tried_shell.then_some(SHELL));
        let programs = tried.map(|program| OsStr::from_bytes(program.to_bytes()).into()).collect();
        Ok(Spawned { group, pipes: [stdout, stderr], listener, programs })
    }

    fn candidates(&self, program: &str) -> io::Result<Vec<CString>> {
        if program.contains('/') {
            return Ok(vec![c_string(program)?]);
        }
        self.search_path.iter().map(|folder| c_string(folder.join(program))).collect()
    }
}

fn soft_limits(request: &Request) -> Vec<(c_long, libc::rlimit64)> {
    let wanted = [
        (Resource::Locks, request.ticket.map(Ticket::to_limit)),
        (Resource::Data, request.limits.and_then(|limits| limits.memory)),
        (Resource::Fsize, request.limits.map(|limits| limits.output)),
        (Resource::Core, request.limits.map(|_| 0)),
    ];
    let limit = |(resource, soft): (Resource, Option<u64>)| {
        let (soft, hard) = (soft?, getrlimit(resource).maximum.unwrap_or(u64::MAX));
        Some((resource as c_long, libc::rlimit64 { rlim_cur: soft.min(hard), rlim_max: hard }))
    };
    wanted.into_iter().filter_map(limit).collect()
}

/// What the suite says wins. `None` removes a variable.
fn changed_variables<'a>(request: &Request<'a>) -> BTreeMap<&'a OsStr, Option<&'a OsStr>> {
    let Entry { directory, environment, .. } = request.entry;
    let folders = [("TMPDIR", request.scratch), ("TEST_TMPDIR", request.scratch), ("PWD", directory.as_deref())];
    let folders = folders.into_iter().filter_map(|(name, folder)| Some((OsStr::new(name), Some(folder?.as_os_str()))));
    folders.chain(environment.iter().map(|(name, value)| (OsStr::new(name), value.as_ref().map(OsStr::new)))).collect()
}

fn assignment(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    c_string([name, value].join(OsStr::new("=")))
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn pointers<'a>(strings: impl IntoIterator<Item = &'a CString>) -> Vec<*const c_char> {
    strings.into_iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}
