//! A test that is forked must be recorded as if it had been executed.

use spectrace_model::run::{Digest, Outcome, Run};
use spectrace_tests::{Level, Project};

use crate::recorded::Recorded;

/// Exits with 1 if it was forked.
const ASKS: &str = "./app h -";

fn built(mode: &str, start_up: &str, flags: &str) -> Project {
    let mut project = Project::new(&[("app.c", include_str!("forked.c")), ("setting.txt", "5"), ("data.txt", "data")]);
    project.use_probes(Some(mode), Level::O0);
    project.set("START_UP", start_up);
    // A file that was written a moment ago keeps a server from starting.
    project.run(&format!("$CC -w \"-DSTART_UP=$START_UP\" {flags} app.c -o app; sleep 0.05"));
    project
}

/// Records the lines one at a time, after enough others for a server to start.
fn record(project: &Project, lines: &[&str], flags: &str) -> Vec<Run> {
    let first = (0..4).map(|number| format!("./app s {number}\n"));
    project.write("tests.txt", String::from_iter(first) + &lines.join("\n"));
    project.run(&format!("spectrace record --commands tests.txt --jobs 1 {flags}"));
    project.runs().into_iter().skip(4).map(|run| Run { micros: 0, ..run }).collect()
}

fn was_forked(run: &Run) -> bool {
    run.outcome == Outcome::Exit(1)
}

#[test]
fn a_forked_run_is_the_executed_one() {
    let mut random = fastrand::Rng::with_seed(16);
    let builds = [("hit", "-O2"), ("branch", "-static"), ("path", "-fuse-ld=lld -fPIC"), ("trace", "-no-pie")];
    for (mode, flags) in builds {
        let mut line = |number| {
            let word = String::from_iter((0..random.usize(1..200)).map(|_| random.alphanumeric()));
            match char::from(*random.choice(b"abcdefimst").unwrap()) {
                'f' => format!("./app f{number} {}", random.choice(["data.txt", "absent.txt"]).unwrap()),
                'i' => format!("./app i{number} {word} < data.txt"),
                letter => format!("./app {letter}{number} {word}"),
            }
        };
        let lines = Vec::from_iter((0..30).map(&mut line));
        let lines = Vec::from_iter(
            [ASKS, "./app a ''"].into_iter().chain(lines.iter().map(String::as_str)).chain(["./app h last"]),
        );
        let project = built(mode, "printf(\"started\")", flags);
        let [forked, executed] = ["", "--fork off"].map(|flags| record(&project, &lines, flags));
        let last = lines.len() - 1;
        assert_eq!([&forked[0], &forked[last], &executed[0]].map(was_forked), [true, true, false], "{mode}");
        (1..last).for_each(|at| assert_eq!(forked[at], executed[at], "{mode}: {}", lines[at]));
    }
}

#[test]
fn a_start_up_that_a_fork_would_not_repeat_is_executed() {
    let cases = [
        ("signal(SIGCHLD, SIG_IGN); text = malloc(9); getenv(\"A\"); isatty(1)", true),
        ("kept = *words[1]", false),
        ("text = words[2] + 1", false),
        ("words[2] = \"own\"", false),
        ("long seed; getrandom(&seed, 8, GRND_NONBLOCK)", false),
        ("close(open(\"/proc/self/cmdline\", O_RDONLY))", false),
        ("kept = getpid()", false),
        ("pthread_t thread; pthread_create(&thread, 0, idle, 0)", false),
        ("kept = open(\"data.txt\", O_RDONLY)", false),
        ("kept = getchar()", false),
        ("write(1, \"x\", 1)", false),
        ("alarm(99)", false),
        ("text = mmap(0, 9, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)", false),
        ("pthread_mutex_lock(&lock)", false),
        ("close(open(\"/dev/urandom\", O_RDONLY))", false),
        ("exit(0)", false),
    ];
    for (start_up, can_fork) in cases {
        let runs = record(&built("hit", start_up, ""), &[ASKS], "");
        assert_eq!((runs[0].outcome, &runs[0].doubt), (Outcome::Exit(can_fork.into()), &None), "{start_up}");
    }
}

#[test]
fn a_trial_has_no_effect() {
    let project = built("hit", "file = fopen(\"log\", \"a\"); putc(120, file); fclose(file)", "");
    record(&project, &["./app s a", "./app s b"], "--files off");
    assert_eq!(project.read("log"), "xxxxxx");
}

#[test]
fn a_test_sees_what_an_earlier_one_wrote_over_a_file_of_start_up() {
    for flags in ["", "--files off"] {
        let runs = record(&built("hit", "", ""), &[ASKS, "./app w 7", "./app s after"], flags);
        assert!(was_forked(&runs[0]));
        assert_eq!(runs[2].output, Digest::of(b"7"));
    }
}

#[test]
fn what_start_up_read_and_ran_belongs_to_every_test() {
    let project = built("hit", "", "");
    assert!(was_forked(&record(&project, &[ASKS, "./app s forked"], "")[0]));
    let chosen = || project.lines("spectrace select --changed-only").len();
    assert_eq!(chosen(), 0);
    project.write("setting.txt", "6");
    assert_eq!(chosen(), 6);
    project.run("printf 5 > setting.txt; $CC -w -DSTART_UP='kept = 1' app.c -o app");
    assert_eq!(chosen(), 6);
}

#[test]
fn a_hang_and_a_leftover_process_do_not_reach_the_next_test() {
    let project = built("branch", "", "");
    let lines = [ASKS, "./app z -", "./app h again", "./app l -", "./app s after"];
    let runs = record(&project, &lines, "--timeout 1");
    assert_eq!([was_forked(&runs[0]), runs[1].outcome == Outcome::TimedOut, was_forked(&runs[2])], [true; 3]);
    assert_eq!(runs[4].images, project.runs()[0].images);
}

#[test]
fn a_signal_for_an_idle_server_reaches_no_test() {
    let project = built("hit", "", "");
    let runs = record(&project, &["./app p server", "kill $(cat server)", "./app s after"], "");
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.outcome)), [Outcome::Exit(0); 3]);
    assert_eq!(runs[2].output, Digest::of(b"5"));
}
