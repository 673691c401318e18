//! `--slurm`, on a real Slurm of one node.

use spectrace_tests::{Output, Project};

use crate::manual::example;
use crate::shards::{content, graded};

fn with_slurm(project: &Project, script: &str) -> Output {
    project.write("job", script);
    let output = project.attempt("\"$WORKSPACE/scripts/slurm\" sh -e job");
    assert_eq!(output.status, Some(0), "{output:?}");
    output
}

#[test]
fn a_lost_task_is_submitted_again_and_the_result_is_one_whole_recording() {
    let project = graded();
    // Under Slurm, and only once, this test cancels its own task.
    project.run(
        r#"echo 'if [ "$SLURM_JOB_ID" ] && mkdir lost; then scancel ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; sleep 60; fi 2>&-; ./grade 1' >> tests.txt
           spectrace record --store whole"#,
    );
    let output = with_slurm(&project, "spectrace record --slurm=3; spectrace select");
    assert!(output.stderr.contains("lost, and submitted again: 1 of 3 tasks"), "{output:?}");
    assert!(output.stderr.contains("recorded 13 tests as `latest`: 13 passed"), "{output:?}");
    assert_eq!(content(&project, ".spectrace"), content(&project, "whole"));
    assert!(output.stdout.lines().all(|chosen| chosen.contains("scancel")), "{output:?}");
    assert!(!project.path(".spectrace/tasks").exists());
}

#[test]
fn an_interrupt_cancels_the_job_and_a_refusal_is_passed_on() {
    let project = graded();
    project.write("slow.txt", "touch started; sleep 100; ./grade 1\n");
    let output = with_slurm(
        &project,
        "env --default-signal spectrace record --commands slow.txt --slurm --store whole &
         until [ -e started ]; do sleep 0.1; done; kill -INT $!; wait $! || echo $?
         squeue --noheader --states=pending,running
         spectrace record --slurm --sbatch=--partition=none || echo $?",
    );
    assert_eq!(output.stdout, "130\n3\n");
    assert!(output.stderr.contains("invalid partition"), "{output:?}");
    assert_eq!(project.csv("spectrace spectra --kind frs --store whole").len(), 12);
}

#[test]
fn a_study_on_slurm_gives_the_tables_of_one_at_home() {
    let project = example();
    project.run(
        "mkdir subject/faults/cap; sed 's/return 100/return 99/' grade.c > subject/faults/cap/grade.c
         spectrace study subject --out home --suites 5 --intervals=1",
    );
    let output = with_slurm(&project, "spectrace study subject --out away --suites 5 --intervals=1 --slurm=2");
    assert!(output.stderr.contains("submitted 2 of 2 tasks"), "{output:?}");
    for table in ["differences", "spectra", "counts", "elements", "ranks", "intervals", "versions"] {
        assert_eq!(project.read(&format!("away/{table}.csv")), project.read(&format!("home/{table}.csv")), "{table}");
    }
}

/// Stands in for Slurm with a local cluster and one named `far`. The job runs only once `squeue` has asked there, as if
/// it had waited in that queue. With `$SITE_DEFAULT`, only the answer of `sbatch` says where the job went.
fn with_far_cluster() -> Project {
    let project = graded();
    let sbatch = r#"for script; do :; done; echo "$script" >> submitted
        echo "Submitted batch job 7${SITE_DEFAULT:+ on cluster far}""#;
    let squeue = r#"case "$*" in *--clusters=*far*) echo 'CLUSTER: far' ;; *) exit 0 ;; esac
        if [ -e cancelled ]; then exit 0; elif [ -e hold ]; then touch asked
        else SLURM_ARRAY_TASK_ID=1 bash "$(tail -n1 submitted)" >&2; fi; echo 7_1"#;
    for (name, script) in [("sbatch", sbatch), ("squeue", squeue), ("scancel", r#"echo "$*" >> cancelled"#)] {
        project.write(&format!("mock/{name}"), format!("#!/bin/sh\n{script}\n"));
    }
    project.run("chmod +x mock/*");
    project
}

#[test]
fn a_job_on_another_cluster_is_awaited_there() {
    let project = with_far_cluster();
    for (variable, flag) in
        [("", "--sbatch='-M near,far'"), ("SBATCH_CLUSTERS=far", ""), ("SITE_DEFAULT=1", "--sbatch=--clusters=all")]
    {
        project.run(&format!("rm -f submitted; PATH=$PWD/mock:$PATH {variable} spectrace record --slurm=1 {flag}"));
        assert_eq!(project.read("submitted").lines().count(), 1, "{variable}{flag}");
    }
    assert_eq!(content(&project, ".spectrace"), content(&project, "whole"));
}

#[test]
fn the_next_command_cancels_a_job_that_a_kill_left_on_another_cluster() {
    let project = with_far_cluster();
    project.run(
        "touch hold; PATH=$PWD/mock:$PATH; spectrace record --slurm=1 --sbatch=--cluster=far &
         until [ -e asked ] || ! kill -0 $!; do sleep 0.1; done; kill -KILL $!; wait $! || true
         printf '#!/bin/sh\\nexit 1\\n' > mock/sbatch; ! spectrace record --slurm=1",
    );
    let cancelled = project.read("cancelled");
    assert!(cancelled.lines().next().unwrap().ends_with("--clusters=far"), "{cancelled}");
}
