//! Environment variables.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;

use spectrace_model::inputs::FileState;
use spectrace_model::run::Digest;

use crate::inputs::InputScope;
use crate::inputs::root::Root;

/// What differs between two shells or two CI jobs on the same code, and so counts only for a test that names it.
///
/// An entry that ends in `*` is a family. It stands for the variables with that prefix which have no entry of their
/// own. No family has a prefix that a project might choose for its settings. docs/inputs.md has this list too.
pub const VOLATILE_VARIABLES: &str = "
    OLDPWD SHLVL HOSTNAME MAKEFLAGS MAKELEVEL MFLAGS MAKE_TERMOUT MAKE_TERMERR CARGO_MAKEFLAGS SPECTRACE_*
    SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY GPG_TTY TMUX TMUX_PANE STY WINDOW WINDOWID
    TERM_SESSION_ID ITERM_SESSION_ID KITTY_* WEZTERM_* ALACRITTY_* GNOME_TERMINAL_* KONSOLE_* VSCODE_* WT_SESSION
    WSL_INTEROP DIRENV_* XAUTHORITY XDG_SESSION_* SESSION_MANAGER DBUS_SESSION_BUS_ADDRESS INVOCATION_ID
    JOURNAL_STREAM SYSTEMD_EXEC_PID MEMORY_PRESSURE_WATCH MEMORY_PRESSURE_WRITE SUDO_COMMAND
    GITHUB_* GITHUB_ACTIONS GITHUB_REPOSITORY GITHUB_WORKSPACE GITHUB_EVENT_NAME GITHUB_REF GITHUB_SHA GITHUB_RUN_ID
    RUNNER_ARCH RUNNER_DEBUG RUNNER_ENVIRONMENT RUNNER_NAME RUNNER_OS RUNNER_PERFLOG RUNNER_TEMP RUNNER_TOOL_CACHE
    RUNNER_TRACKING_ID RUNNER_USER RUNNER_WORKSPACE ACTIONS_CACHE_* ACTIONS_ID_TOKEN_* ACTIONS_ORCHESTRATION_ID
    ACTIONS_RESULTS_URL ACTIONS_RUNNER_* ACTIONS_RUNTIME_* ImageVersion
    GITLAB_* GITLAB_CI CI_BUILD_* CI_BUILDS_DIR CI_COMMIT_* CI_CONCURRENT_* CI_DEPENDENCY_PROXY_* CI_JOB_*
    CI_MERGE_REQUEST_* CI_NODE_INDEX CI_NODE_TOTAL CI_OPEN_MERGE_REQUESTS CI_PIPELINE_* CI_PROJECT_* CI_REGISTRY_*
    CI_REPOSITORY_URL CI_RUNNER_* CI_SERVER_* BUILDKITE_* TRAVIS_* BITBUCKET_*
    CIRCLE_BRANCH CIRCLE_BUILD_* CIRCLE_JOB CIRCLE_NODE_* CIRCLE_OIDC_* CIRCLE_PIPELINE_* CIRCLE_PR_*
    CIRCLE_PREVIOUS_BUILD_NUM CIRCLE_PULL_* CIRCLE_SHA1 CIRCLE_TAG CIRCLE_USERNAME CIRCLE_WORKFLOW_*
    DRONE_BRANCH DRONE_BUILD_* DRONE_COMMIT DRONE_COMMIT_* DRONE_PULL_* DRONE_SOURCE_BRANCH DRONE_STAGE_* DRONE_STEP_*
    DRONE_TAG DRONE_TARGET_BRANCH JENKINS_* HUDSON_* BUILD_ID BUILD_NUMBER BUILD_TAG BUILD_URL BUILD_DISPLAY_NAME
    JOB_BASE_NAME JOB_DISPLAY_URL JOB_NAME JOB_URL RUN_ARTIFACTS_DISPLAY_URL RUN_CHANGES_DISPLAY_URL RUN_DISPLAY_URL
    RUN_TESTS_DISPLAY_URL EXECUTOR_NUMBER NODE_NAME STAGE_NAME BRANCH_NAME CHANGE_AUTHOR CHANGE_AUTHOR_* CHANGE_BRANCH
    CHANGE_FORK CHANGE_ID CHANGE_TARGET CHANGE_TITLE CHANGE_URL GIT_COMMIT GIT_BRANCH GIT_PREVIOUS_*
    BUILD_BUILD* BUILD_SOURCEBRANCH* BUILD_SOURCEVERSION* BUILD_REASON BUILD_REQUESTEDFOR* AGENT_BUILDDIRECTORY
    AGENT_CLOUDID AGENT_HOMEDIRECTORY AGENT_ID AGENT_JOBNAME AGENT_JOBSTATUS AGENT_MACHINENAME AGENT_NAME
    AGENT_TEMPDIRECTORY AGENT_VERSION SYSTEM_JOB* SYSTEM_PLANID SYSTEM_TIMELINEID SYSTEM_PULLREQUEST_*
    GIT_AUTHOR_* GIT_COMMITTER_* GIT_EDITOR GIT_EXEC_PATH GIT_INDEX_FILE GIT_PREFIX GIT_REFLOG_ACTION
    SLURM_* SLURMD_* SRUN_* SBATCH_* HYDRA_BOOTSTRAP HYDRA_LAUNCHER_* I_MPI_HYDRA_BOOTSTRAP*
    OMPI_MCA_plm_slurm_args PRTE_MCA_plm_slurm_args";

/// These count for no test. A shell sets the first to whichever program it starts. The recorder sees to it that
/// the second names the working directory. The others only name the folder for temporary files, and the files that a
/// test finds there are followed like any others.
const NEVER_COUNTED: [&str; 4] = ["_", "PWD", "TMPDIR", "TEST_TMPDIR"];

pub static ENTRIES: LazyLock<Vec<&str>> = LazyLock::new(|| VOLATILE_VARIABLES.split_whitespace().collect());

pub fn is_volatile(name: &str) -> bool {
    NEVER_COUNTED.contains(&name) || entry_of(name).is_some()
}

/// The entry of [`VOLATILE_VARIABLES`] that stands for the variable.
pub fn entry_of(name: &str) -> Option<&'static str> {
    let is_family = |entry: &&&str| entry.strip_suffix('*').is_some_and(|prefix| name.starts_with(prefix));
    ENTRIES.iter().find(|&&entry| entry == name).or_else(|| ENTRIES.iter().find(is_family)).copied()
}

/// Covers the names and values of all variables that the entry stands for.
pub fn state(scope: &InputScope, entry: &str) -> FileState {
    let named = env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
    let members = named.filter(|(name, _)| entry_of(name) == Some(entry) && !scope.ignores_variable(name));
    let members: BTreeMap<_, _> = members.collect();
    let hashes: Vec<u8> = members.iter().flat_map(|(name, value)| hash(&scope.root, name, value).0).collect();
    if members.is_empty() { FileState::Absent } else { FileState::Present { mode: 0, detail: Digest::of(&hashes) } }
}

pub fn hash(root: &Root, name: &str, value: &OsStr) -> Digest {
    root.masked_digest(&[name.as_bytes(), b"=", value.as_bytes()].concat())
}
