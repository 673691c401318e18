//! Follows one project through its edits, with the plain compiler and with probes side by side.

use std::process::Command;
use std::sync::{LazyLock, Mutex};

use fastrand::Rng;
use regex::Regex;
use spectrace_tests::{Level, Output, Project};

use crate::edits;
use crate::make::{Folder, Plan};
use crate::subject::{Subject, TESTS, test_command};
use crate::tally::{Observation, Tally};

const EDITS: usize = 30;

pub fn run(seed: u32, tally: &Mutex<Tally>) {
    let mut random = Rng::with_seed(seed.into());
    let mode = ["hit", "hit", "hit", "branch", "path", "trace"][random.usize(..6)];
    let [mut plain, mut probed] = [None, Some(mode)].map(|mode| {
        let mut project = Project::new(&[]);
        project.use_probes(mode, Level::O0);
        // A backtrace has addresses.
        project.set("RUST_BACKTRACE", "0");
        Folder::new(project)
    });
    let mut subject = first_version(seed, &mut random, &mut plain);
    let report = |step: usize, edit: &str, subject: &Subject, fault: &str| {
        let fault = format!("seed {seed}, step {step}: {fault}\n  edit: {edit}\n  build: {mode}, {}", subject.layout);
        println!("{fault}");
        tally.lock().unwrap().add_fault(fault);
    };
    let mut before = results(&plain.project);
    if let Err(fault) = build(&mut probed, &subject.plan()).and_then(|()| record(&probed.project, &before)) {
        return report(0, "none", &subject, &fault);
    }

    let mut step = 1;
    while step <= EDITS {
        let mut edited = subject.clone();
        let Some(edit) = edits::apply(&mut edited, &mut random) else { continue };
        let plan = edited.plan();
        if plain.make(&plan).is_err() {
            // Both folders take the same steps, since what a program exports depends on when it was last linked.
            let _ = probed.make(&plan);
            tally.lock().unwrap().undone += 1;
            continue;
        }
        let after = results(&plain.project);
        let chosen = match build(&mut probed, &plan).and_then(|()| select(&probed.project)) {
            Ok(chosen) => chosen,
            Err(fault) => return report(step, &edit.text, &edited, &fault),
        };
        let seen = Observation { changed: std::array::from_fn(|test| before[test] != after[test]), chosen };
        tally.lock().unwrap().add(subject.language, edit.kind, &seen);
        for test in seen.misses() {
            if results(&plain.project)[test] != after[test] {
                return report(
                    step,
                    &edit.text,
                    &edited,
                    &format!("test {test} is not deterministic: {:?}", after[test]),
                );
            }
            let (command, old, new) = (test_command(test), &before[test], &after[test]);
            report(step, &edit.text, &edited, &format!("MISSED `{command}`\n  before: {old:?}\n  after: {new:?}"));
        }
        // Later edits would show nothing in a program that no longer starts, so the team takes this one back.
        if all_fail(&after) {
            step += 1;
            continue;
        }
        // A missed test would otherwise keep its old run, and be blamed for later edits too.
        if seen.misses().next().is_some() {
            probed.project.run("spectrace record");
        } else if let Err(fault) = record(&probed.project, &after) {
            return report(step, &edit.text, &edited, &fault);
        }
        (subject, before, step) = (edited, after, step + 1);
    }
}

/// Draws projects until one works, since some choices do not build together or in every layout.
fn first_version(seed: u32, random: &mut Rng, plain: &mut Folder) -> Subject {
    let mut error = String::from("every test fails");
    for _ in 0..10 {
        let mut subject = Subject::new(seed, random);
        // The second try takes the choices that are most likely to work.
        for _ in 0..2 {
            match plain.make(&subject.plan()) {
                Ok(()) if !all_fail(&results(&plain.project)) => return subject,
                Ok(()) => {}
                Err(message) => error = message,
            }
            subject.parts.iter_mut().for_each(|placed| placed.part.take_first_choices());
        }
        println!("seed {seed} is drawn again: {error}");
    }
    panic!("seed {seed} gives no project that works: {error}");
}

fn results(project: &Project) -> [Output; TESTS] {
    /// A panic's message has the id of its thread.
    static THREAD_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\([0-9]+\) panicked").unwrap());
    std::array::from_fn(|test| {
        let mut app = Command::new(project.path("app"));
        let output = app.arg(test.to_string()).current_dir(project.path("")).env_clear().output().unwrap();
        let text = |bytes| THREAD_ID.replace_all(&String::from_utf8_lossy(bytes), "panicked").into_owned();
        Output { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    })
}

fn all_fail(results: &[Output]) -> bool {
    results.iter().all(|result| result.status != Some(0))
}

fn build(probed: &mut Folder, plan: &Plan) -> Result<(), String> {
    probed.make(plan).map_err(|error| format!("it builds only without probes: {error}"))
}

fn select(project: &Project) -> Result<[bool; TESTS], String> {
    let output = project.attempt("exec spectrace select --changed-only");
    if output.status != Some(0) {
        return Err(format!("`select` failed: {output:?}"));
    }
    Ok(std::array::from_fn(|test| output.stdout.lines().any(|line| line == test_command(test))))
}

/// Runs `spectrace test`, which must fail exactly if a test of the plain build does.
fn record(project: &Project, plain: &[Output]) -> Result<(), String> {
    let expected = i32::from(plain.iter().any(|result| result.status != Some(0)));
    let output = project.attempt("exec spectrace test --commands tests.txt");
    if output.status == Some(expected) { Ok(()) } else { Err(format!("`test` must exit with {expected}: {output:?}")) }
}
