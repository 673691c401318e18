//! Compares the processor time of commands on a noisy machine.
//!
//! Runs that follow each other differ by 30% on a shared machine. So all commands start at once on one core, where the
//! scheduler swaps them every few milliseconds and they meet the same noise.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::{io, mem};

use anyhow::{Context, Result, ensure};

/// The processor seconds of some commands. Each round has one time for each command.
pub struct Rounds(pub Vec<Vec<f64>>);

impl Rounds {
    /// Runs the commands that `prepare` gives, in each of `count` rounds.
    pub fn run(count: usize, mut prepare: impl FnMut() -> Result<Vec<Command>>) -> Result<Self> {
        (0..count).map(|_| together(prepare()?)).collect::<Result<_>>().map(Self)
    }

    /// Gives the median time of one command.
    pub fn seconds(&self, command: usize) -> f64 {
        median(self.0.iter().map(|times| times[command]))
    }

    /// Gives the median ratio of two commands' times. Only times of the same round are divided.
    pub fn ratio(&self, command: usize, baseline: usize) -> f64 {
        median(self.0.iter().map(|times| times[command] / times[baseline]))
    }
}

/// Runs the commands at once on one core, and gives the processor seconds of each with the children that it waited for.
pub fn together(mut commands: Vec<Command>) -> Result<Vec<f64>> {
    let core = last_core()?;
    let start = |command: &mut Command| {
        // SAFETY: the closure makes only system calls, on a set that it owns.
        let command = unsafe {
            command.pre_exec(move || {
                // Orphans become the command's own children, so that a shell counts their time too.
                libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1_u64);
                check(libc::sched_setaffinity(0, size_of_val(&core), &raw const core))
            })
        };
        command.spawn().with_context(|| format!("cannot start {command:?}"))
    };
    let children: Vec<Child> = commands.iter_mut().map(start).collect::<Result<_>>()?;
    let ended: Vec<(ExitStatus, f64)> = children.iter().map(wait).collect::<io::Result<_>>()?;
    for (command, (status, _)) in commands.iter().zip(&ended) {
        ensure!(status.success(), "{command:?} ended with {status}");
    }
    Ok(ended.into_iter().map(|(_, seconds)| seconds).collect())
}

/// Gives a set with the last of the cores that this process may use.
fn last_core() -> io::Result<libc::cpu_set_t> {
    // SAFETY: all zeros is the empty set, the kernel writes one set, and no index is beyond it.
    unsafe {
        let [mut allowed, mut last]: [libc::cpu_set_t; 2] = mem::zeroed();
        check(libc::sched_getaffinity(0, size_of_val(&allowed), &raw mut allowed))?;
        let core = (0..libc::CPU_SETSIZE as usize).rfind(|&core| libc::CPU_ISSET(core, &allowed));
        libc::CPU_SET(core.unwrap_or(0), &mut last);
        Ok(last)
    }
}

fn wait(child: &Child) -> io::Result<(ExitStatus, f64)> {
    // SAFETY: `rusage` holds only integers.
    let (mut status, mut usage): (_, libc::rusage) = (0, unsafe { mem::zeroed() });
    // SAFETY: both pointers are valid for writing, and nothing else waits for this child.
    check(unsafe { libc::wait4(child.id() as libc::pid_t, &raw mut status, 0, &raw mut usage) })?;
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok((ExitStatus::from_raw(status), seconds(usage.ru_utime) + seconds(usage.ru_stime)))
}

fn check(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_round_does_not_move_a_ratio() {
        let rounds = Rounds(vec![vec![1.0, 1.5], vec![10.0, 15.0], vec![2.0, 2.0]]);
        assert_eq!((rounds.ratio(1, 0), rounds.seconds(0)), (1.5, 2.0));
    }
}
