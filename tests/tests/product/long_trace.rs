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
