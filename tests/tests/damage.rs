//! A subject that writes over the probes' memory, and a collector that stops or dies.

use spectrace_tests::{Level, MODES, Project};

/// `./app scribble N BYTE SKIP` fills the nth of the probes' mappings but for its start, or exits with 9 if there is
/// none. `./app signal N` sends its parent that signal. Then each runs long enough to fill a ring several times.
const APP: &str = r#"#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
volatile int sink;
__attribute__((noinline)) void step(int n) { if (n % 3) sink++; }
int main(int count, char **arguments) {
  int number = atoi(arguments[2]);
  if (!strcmp(arguments[1], "signal")) kill(getppid(), number);
  else {
    char line[999], *start, *end;
    FILE *maps = fopen("/proc/self/maps", "r");
    do if (!fgets(line, sizeof line, maps)) return 9;
    while (!strstr(line, "memfd:spectrace") || number--);
    sscanf(line, "%p-%p", &start, &end);
    start += atoi(arguments[4]);
    memset(start, atoi(arguments[3]), end - start);
  }
  for (int i = 0; i < 1500000; i++) step(i);
  if (number == SIGSTOP) kill(getppid(), SIGCONT);
  printf("%d\n", sink);
}
"#;

fn built(mode: &str) -> Project {
    let mut project = Project::new(&[("app.c", APP)]);
    project.use_probes(Some(mode), Level::O2);
    project.run("$CC $FLAGS app.c -o app");
    project
}

fn record_scribbles(mode: &str, skip: usize) -> Project {
    let project = built(mode);
    let line = |mapping| [0, 1, 255].map(|byte| format!("./app scribble {mapping} {byte} {skip}\n"));
    project.write("tests.txt", (0..5).flat_map(line).collect::<String>() + "./app scribble 99 0 0");
    project.run("spectrace record --commands tests.txt --timeout 120");
    project
}

#[test]
fn a_store_that_runs_over_a_mapping_gives_doubt_and_chooses_the_test() {
    for mode in MODES {
        let project = record_scribbles(mode, 0);
        let chosen = project.lines("spectrace select --changed-only");
        let results = project.csv("spectrace spectra --kind frs");
        let scribblers: Vec<_> = results.iter().filter(|row| row["status"] != "exit 9").collect();
        assert!(scribblers.len() >= 6, "{mode}");
        for row in scribblers {
            assert_eq!((&*row["status"], &*row["recording"]), ("exit 0", "lost"), "{mode}: {row:?}");
            assert!(chosen.contains(&row["test"]), "{mode}: {row:?}");
        }
        project.refuses("spectrace profile -- sh -c './app scribble 0 1 0 >/dev/null'", 2, "wrote over");
    }
}

#[test]
fn a_store_that_spares_the_canary_harms_neither_the_program_nor_a_reader() {
    for mode in MODES {
        let project = record_scribbles(mode, 64);
        for row in project.csv("spectrace spectra --kind frs") {
            assert!(["exit 0", "exit 9"].contains(&&*row["status"]), "{mode}: {row:?}");
        }
        for reader in ["spectra", "select", "diff latest latest"] {
            let output = project.attempt(&format!("spectrace {reader}"));
            assert!(output.status == Some(0) || output.stderr.contains("wrote over"), "{mode} {reader}: {output:?}");
        }
    }
}

#[test]
fn a_program_outlives_its_killed_collector_and_nothing_is_saved() {
    let project = built("trace");
    // The pipe stays open until the program has ended.
    let output = project.run("spectrace profile -- ./app signal 9 | cat");
    assert_eq!(output, "1000000\n");
    project.refuses("spectrace profile", 2, "no profile is saved");
}

#[test]
fn a_program_gives_up_on_a_stopped_collector_and_the_recording_says_so() {
    let project = built("trace");
    project.write("tests.txt", "./app signal 19");
    project.run("spectrace record --commands tests.txt --files off");
    let row = &project.csv("spectrace spectra --kind frs")[0];
    assert_eq!((&*row["status"], &*row["recording"]), ("exit 0", "lost"));
    assert!(project.attempt("spectrace spectra").stderr.contains("gave up waiting for the collector"));
}
