//! Ends the processes of a command that has no process group of its own, because it shares the user's terminal.
//!
//! This process adopts their orphans and signals only its own children, whose ids cannot pass to others before it has
//! reaped them. Ending those again and again ends the whole tree.

use std::collections::HashSet;
use std::{fs, io};

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, set_child_subreaper, wait};

/// Reaps and signals the children of this process.
pub struct Descendants {
    /// Children that a shell left to this process when it called `exec`.
    strangers: HashSet<Pid>,
    asked_to_end: HashSet<Pid>,
}

impl Descendants {
    /// Makes this process the parent of orphans. Call it before the command starts.
    pub fn adopt() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self { strangers: children().collect(), asked_to_end: HashSet::new() })
    }

    /// Reaps those that have ended, and gives the status of `first` if it is among them.
    pub fn reap(&mut self, first: Pid) -> Option<WaitStatus> {
        let mut found = None;
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            self.strangers.remove(&pid);
            self.asked_to_end.remove(&pid);
            found = found.or((pid == first).then_some(status));
        }
        found
    }

    /// Asks each child once to end, or kills it. Says whether any could be signalled.
    pub fn end(&mut self, by_force: bool) -> bool {
        let mut any_left = false;
        for child in children().filter(|child| !self.strangers.contains(child)) {
            any_left |= match by_force {
                true => kill_process(child, Signal::KILL).is_ok(),
                false => !self.asked_to_end.insert(child) || kill_process(child, Signal::TERM).is_ok(),
            };
        }
        any_left
    }
}

/// Lists this process's children by scanning `/proc`, since not every kernel has `/proc/self/task/*/children`.
fn children() -> impl Iterator<Item = Pid> {
    let own = getpid().as_raw_nonzero().to_string();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // The line is `PID (NAME) STATE PARENT ...`, and the name may hold any byte.
        let line = fs::read(entry.path().join("stat")).ok()?;
        let parent = line.rsplit(|&byte| byte == b')').next()?.split(|&byte| byte == b' ').nth(2)?;
        (parent == own.as_bytes()).then_some(pid)
    })
}
