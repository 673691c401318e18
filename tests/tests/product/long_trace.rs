//! A trace far larger than the ring that it passes through.

use spectrace_abi::ring::{CHUNKS, FULL};
use spectrace_tests::{Level, Project};

const PROGRAM: &str = "#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  unsigned long state = 1, odd = 0;
  for (long left = atol(argv[1]); left > 0; left--) {
    state = state * 6364136223846793005 + 1442695040888963407;
    if (state >> 63) odd++;
  }
  printf(\"%lu\\n\", odd);
}
";

/// Runs a command, and prints the most memory that it or any child had at once, in KiB.
const PEAK_MEMORY: &str = "#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
  if (fork() == 0) return execvp(argv[1], argv + 1);
  int status;
  struct rusage usage;
  wait4(-1, &status, 0, &usage);
  printf(\"%ld\\n\", usage.ru_maxrss);
  return status != 0;
}
";

#[test]
fn a_hundred_rings_lose_no_event_and_take_little_memory() {
    // Each turn of the loop is one event of four bytes, and a coin decides which, so the trace compresses badly.
    let turns = 101 * CHUNKS as u64 * FULL as u64 / 4;
    let test = format!("./app {turns}");
    let mut project = Project::new(&[("a.c", PROGRAM), ("peak.c", PEAK_MEMORY), ("tests.txt", &test)]);
    project.use_probes(Some("trace"), Level::O2);
    project.run("$CC $FLAGS a.c -o app && $PLAIN_CC peak.c -o peak");
    let number = |script: &str| project.run(script).trim().parse::<u64>().unwrap();

    assert!(number("./peak spectrace record --commands tests.txt") < 100_000_000 / 1024);
    let rows = project.csv("spectrace spectra --kind bcs");
    let counts: Vec<u64> = rows.iter().map(|row| row["count"].parse().unwrap()).collect();
    let odd = number(&test);
    assert_eq!(counts, [1, turns, 1, odd, turns - odd]);
    assert!(rows.iter().all(|row| row["recording"] == "exact"));
}

/// The optimizer unrolls the loop and bundles its events. The change is first felt three frames into the trace.
const LATE_CHANGE: &str = "static volatile int sink;
static void step(int turn) {
  if (turn % 3) sink++;
}
int main(void) {
  for (int turn = 0; turn < 1500000; turn++) {
    for (int inner = 0; inner < 2; inner++) step(turn);
    if (turn == LATE) sink--;
  }
}
";

#[test]
fn traces_part_at_the_same_edge_however_their_builds_divide_them() {
    let mut project = Project::new(&[("a.c", LATE_CHANGE), ("tests.txt", "./app")]);
    project.use_probes(Some("trace"), Level::O2);
    for (name, flags) in [("old", "-DLATE=1400000 -fno-inline"), ("same", "-DLATE=1400000"), ("new", "-DLATE=1400001")]
    {
        project.run(&format!("$CC $FLAGS {flags} a.c -o app; spectrace record --commands tests.txt --as {name}"));
    }
    assert_eq!(project.csv("spectrace diff old same")[0]["cps"], "0");
    let parting = &project.json("spectrace diff old new")[0]["parting"];
    let side = |name: &str| (parting[name]["line"].as_u64(), parting[name]["label"].as_str());
    assert_eq!([side("old"), side("new")], [(Some(8), Some("true")), (Some(8), Some("false"))]);
}

#[test]
fn equal_traces_are_compared_without_their_frames() {
    let mut project = Project::new(&[("a.c", PROGRAM), ("tests.txt", "./app 1000")]);
    project.use_probes(Some("trace"), Level::O2);
    project.run("$CC $FLAGS a.c -o app; spectrace record --commands tests.txt; spectrace record --as again");
    let store = rusqlite::Connection::open(project.path(".spectrace/store.sqlite")).unwrap();
    assert_eq!(store.execute("DELETE FROM frames", []), Ok(1));
    let verdicts = project.lines("spectrace diff latest again --format csv");
    assert_eq!(verdicts[1], "./app 1000,0,0,0,0,0,0,0");
}
