//! Slurm's commands. A job is known by its name and its cluster, so that no id has to outlive a kill.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use spectrace_model::{AtPath, Result};

use crate::slurm::ClusterError;

/// How jobs are submitted.
#[derive(Clone, Debug)]
pub struct Slurm {
    /// The most tasks in one array.
    pub tasks: usize,
    /// More arguments for `sbatch`.
    pub arguments: Vec<String>,
}

/// A job array that can be asked about and cancelled.
pub struct SlurmJob {
    pub name: String,
    /// Holds the clusters that may have the job, as `--clusters` takes them. It is empty for the local one.
    pub clusters_file: PathBuf,
}

impl Slurm {
    /// Submits the tasks with these numbers. Each task's log is `NUMBER.log` beside the script.
    pub(crate) fn submit(&self, job: &SlurmJob, script: &Path, numbers: &[usize]) -> Result<()> {
        let note = |clusters: &str| fs::write(&job.clusters_file, clusters).at(&job.clusters_file);
        // This comes first, since a kill can come between the submission and its answer.
        let from_environment = || ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"].iter().find_map(|name| env::var(name).ok());
        note(&clusters_in(&self.arguments).or_else(from_environment).unwrap_or_default())?;

        let numbers: Vec<String> = numbers.iter().map(usize::to_string).collect();
        let answer = run("sbatch", |command| {
            command.arg("--export=ALL").args(&self.arguments);
            command.args(["--no-requeue", "--output=%a.log", "--open-mode=append", "--job-name", &job.name]);
            command.arg("--array").arg(numbers.join(",")).arg("--chdir").args(script.parent()).arg(script);
        })?;
        // Slurm picks one of several clusters, and a site's own defaults can name one too.
        answer.lines().find_map(cluster_in_answer).map_or(Ok(()), note)
    }
}

impl SlurmJob {
    pub fn is_queued(&self) -> Result<bool> {
        let listing = self.ask("squeue", &["--all", "--noheader", "--format=%i"])?;
        // Some releases print each cluster's heading in spite of `--noheader`.
        Ok(listing.lines().any(|line| !line.trim().is_empty() && !line.starts_with("CLUSTER: ")))
    }

    pub fn cancel(&self) -> Result<()> {
        self.ask("scancel", &[]).map(drop)
    }

    fn ask(&self, program: &'static str, arguments: &[&str]) -> Result<String> {
        let clusters = fs::read_to_string(&self.clusters_file).unwrap_or_default();
        run(program, |command| {
            command.args(arguments).args(["--name", &self.name]);
            command.args((!clusters.is_empty()).then(|| format!("--clusters={clusters}")));
            // These would hide jobs from `squeue`, make `scancel` ask, or send both to another cluster.
            let misleads =
                |name: &str| name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name == "SLURM_CLUSTERS";
            for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(misleads)) {
                command.env_remove(name);
            }
        })
    }
}

/// Gives the value of the last `-M`, `--cluster` or `--clusters` among the arguments of `sbatch`.
fn clusters_in(arguments: &[String]) -> Option<String> {
    arguments.iter().enumerate().rev().find_map(|(index, word)| {
        let joined = match word.strip_prefix("--clusters").or_else(|| word.strip_prefix("--cluster")) {
            Some("") => "",
            Some(rest) => rest.strip_prefix('=')?,
            // Short options that take no value can share the dash, as in `-QM`.
            None => word.strip_prefix('-')?.trim_start_matches(['H', 'O', 'Q', 's', 'v', 'W']).strip_prefix('M')?,
        };
        if joined.is_empty() { arguments.get(index + 1).cloned() } else { Some(joined.into()) }
    })
}

/// Reads `Submitted batch job 7 on cluster NAME`, or the `7;NAME` of `--parsable`.
fn cluster_in_answer(line: &str) -> Option<&str> {
    let (id, cluster) = match line.strip_prefix("Submitted batch job ") {
        Some(rest) => rest.split_once(" on cluster ")?,
        None => line.split_once(';')?,
    };
    id.parse::<u64>().is_ok().then_some(cluster.trim())
}

fn run(program: &'static str, add_arguments: impl FnOnce(&mut Command)) -> Result<String> {
    let mut command = Command::new(program);
    add_arguments(&mut command);
    let output = command.stdin(Stdio::null()).output().map_err(|cause| ClusterError::NoSlurm(program, cause))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr).trim().replace('\n', ". ").replace("error: ", "");
        return Err(ClusterError::Refused(program, said).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_the_option_names_the_cluster() {
        let clusters = |line: &str| clusters_in(&Vec::from_iter(line.split(' ').map(String::from)));
        for line in ["-M b", "-Mb", "-QM b", "--cluster b", "--cluster=b", "--clusters b", "-Ma --clusters=b -t 5"] {
            assert_eq!(clusters(line).as_deref(), Some("b"), "{line}");
        }
        assert_eq!(clusters("--cluster-constraint=fast -pMain --mem=1M"), None);
    }
}
