//! `spectrace profile`, on programs whose counts can be worked out by hand.

use serde_json::Value;
use spectrace_tests::{Level, Project, Row};

const APP: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int step(int n) {
  if (n % 4 == 0)
    return n * n * n * n * n * n * n * n * n * n * n * n * n * n * n * n * n * n * n * n;
  return 1;
}
int main(int count, char **arguments) {
  int sum = step(1), end = atoi(arguments[1]);
  for (int i = 0; i < end; i++)
    sum ^= step(i % 2 ? 1 : i % 4);
  if (count > 2) {
    fclose(fopen("waiting", "w"));
    getchar();
    for (int i = 0; i < end; i++) step(1);
  }
  puts("done");
  return 7;
}
"#;

fn built(mode: &str) -> Project {
    let mut project = Project::new(&[("app.c", APP)]);
    project.use_probes(Some(mode), Level::O2);
    project.run("$CC $FLAGS app.c -o app");
    project
}

/// The count and the detail of each row of one kind.
fn of_kind<'a>(rows: &'a [Row], kind: &str) -> Vec<(&'a str, &'a str)> {
    rows.iter().filter(|row| row["kind"] == kind).map(|row| (row["count"].as_str(), row["detail"].as_str())).collect()
}

fn calls_of_step(project: &Project) -> String {
    of_kind(&project.csv("spectrace profile --function step"), "function")[0].0.into()
}

#[test]
fn paths_are_ranked_by_size_or_by_count_and_have_their_callers() {
    for mode in ["path", "trace"] {
        let project = built(mode);
        project.run("spectrace profile -- ./app 100");
        let rows = project.csv("spectrace profile --function step");
        assert_eq!(of_kind(&rows, "function"), [("101", "app.c:12=100 app.c:10=1")]);
        assert_eq!(of_kind(&rows, "path"), [("25", "4 5:true 6 8"), ("76", "4 5:false 7 8")]);
        assert_eq!(of_kind(&rows, "branch"), [("101", "true=25 false=76")]);
        let rows = project.csv("spectrace profile --function step --by count --top 1");
        assert_eq!(of_kind(&rows, "path"), [("76", "4 5:false 7 8")]);
    }
}

#[test]
fn functions_paths_and_blocks_each_account_for_every_instruction() {
    let totals = [("branch", "block"), ("path", "path"), ("trace", "path")].map(|(mode, stretch)| {
        let report: Value =
            serde_json::from_str(&built(mode).run("spectrace profile --format json -- ./app 100")).unwrap();
        assert_eq!((&report["status"], &report["exact"]), (&"exit 7".into(), &true.into()));
        for kind in ["function", stretch] {
            let spots = report["spots"].as_array().unwrap().iter().filter(|spot| spot["kind"] == kind);
            assert_eq!(spots.map(|spot| spot["instructions"].as_u64().unwrap()).sum::<u64>(), report["instructions"]);
        }
        report["instructions"].as_u64().unwrap()
    });
    assert!(totals[0] > 1000 && totals == [totals[0]; 3], "{totals:?}");
}

#[test]
fn text_has_the_source_and_the_bias_after_the_commands_output() {
    let text = built("path").run("spectrace profile -- ./app 100");
    assert!(text.starts_with("done\nProfile of ./app 100: exit 7"), "{text}");
    for part in ["5 |   if (n % 4 == 0)  [true 24.8%]\n", "100 from main  app.c:12\n", "[false 75.2%, true 24.8%]"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn the_command_keeps_its_streams() {
    let project = built("path");
    let output = project.attempt("echo in | spectrace profile --output report -- sh -c 'cat; ./app 1; echo err >&2'");
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (Some(0), "in\ndone\n", "err\n"));
    assert!(project.run("cat report").starts_with("Profile of sh -c"));
    let output = project.attempt("spectrace profile --format csv -- ./app 1");
    assert!(output.stdout.starts_with("kind,function,") && output.stderr == "done\n");
}

#[test]
fn a_snapshot_shows_the_run_so_far_and_does_not_disturb_it() {
    for mode in ["branch", "path", "trace"] {
        let project = built(mode);
        // The program waits for its input, which ends once a snapshot has shown the first loop.
        project.run(
            "for try in $(seq 3000); do
               test -e waiting && spectrace profile >snapshot && grep -q 'step.*calls 100,001' snapshot && break
               sleep 0.02
             done | spectrace profile --snapshot-every 0.05 -- ./app 100000 wait",
        );
        let snapshot = project.run("cat snapshot");
        assert!(
            ["calls 100,001", "unfinished", "approximate"].iter().all(|part| snapshot.contains(part)),
            "{snapshot}"
        );
        assert_eq!(calls_of_step(&project), "200001", "{mode}");
        assert_eq!(project.json("spectrace profile")["exact"], true);
    }
}

#[test]
fn a_duration_ends_every_process_of_the_command_and_no_other() {
    let project = built("path");
    project.write("run.sh", "./app 10; trap '' TERM; sleep 600 & echo $! >pid; wait");
    project.run("sleep 600 >/dev/null 2>&1 & echo $! >other; exec spectrace profile --duration 1 -- sh run.sh");
    project.run("kill $(cat other); test ! -e /proc/$(cat pid)");
    assert_eq!(project.json("spectrace profile")["status"], "unfinished");
    assert_eq!(calls_of_step(&project), "11");
}

#[test]
fn an_interrupt_still_gives_the_report() {
    let output = built("path").attempt("exec spectrace profile -- sh -c './app 10; kill $PPID; exec sleep 600'");
    assert!(output.status.is_none() && output.stdout.contains("calls 11,"), "{output:?}");
}

#[test]
fn a_command_that_the_same_interrupt_ends_keeps_its_own_status() {
    let project = built("path");
    project.attempt("exec spectrace profile -- sh -c './app 10; kill $PPID; exit 7'");
    assert_eq!(project.json("spectrace profile")["status"], "exit 7");
}

#[test]
fn a_comparison_follows_code_that_has_moved() {
    let project = built("path");
    project.run("spectrace profile --as old -- ./app 100");
    // This shifts every line, and the number of every function, edge and path.
    let edited = APP.replace("int step(int n) {", "int other(int n) { return n ? n : rand(); }\nint step(int n) {");
    project.write("app.c", edited.replace("  int sum =", "  if (count > 9) abort();\n  int sum ="));
    project.run("$CC $FLAGS app.c -o app");
    project.run("spectrace profile -- ./app 100");
    assert_eq!(project.csv("spectrace profile --against old --function step"), []);

    project.run("spectrace profile -- ./app 200");
    let rows = project.csv("spectrace profile --against old --by count");
    let changes = |kind: &str, function: &str| -> Vec<String> {
        let rows = rows.iter().filter(|row| row["kind"] == kind && row["function"] == function);
        rows.map(|row| format!("{}: {} {}", row["line"], row["count_before"], row["count"])).collect()
    };
    assert_eq!(changes("path", "step"), ["5: 76 151", "5: 25 50"]);
    assert_eq!(changes("branch", "main"), ["13: 101 201", "14: 100 200", "11: 0 1"]);
    assert!(project.run("spectrace profile --against old").contains("calls 101 -> 201"));
}

#[test]
fn paths_are_compared_with_blocks_as_blocks() {
    let project = built("branch");
    project.run("spectrace profile --as old -- ./app 100; SPECTRACE_PROBES=path $CC $FLAGS app.c -o app");
    assert!(project.run("spectrace profile --against old -- ./app 100").ends_with("No count differs.\n"));
}

#[test]
fn copies_of_an_inline_function_and_calls_from_other_binaries_are_joined() {
    let mut project = Project::new(&[
        ("both.h", "inline int half(int n) { return n % 2 ? n : n / 2; }\n"),
        ("lib.cpp", "#include \"both.h\"\nint lib(int n) { return n ? half(n) : 0; }\n"),
        ("two.cpp", "#include \"both.h\"\nint two(int n) { return n ? half(n) : 0; }\n"),
        ("far.cpp", "int far(int n) { return n ? 1 : 2; }\n"),
        ("app.cpp", "int lib(int), two(int), far(int);\nint main() { return lib(2) + two(4) + far(1); }\n"),
    ]);
    project.use_probes(Some("path"), Level::O2);
    project.run("$CXX $FLAGS -shared -fPIC far.cpp -o far.so; $CXX $FLAGS app.cpp lib.cpp two.cpp ./far.so -o app");
    project.run("spectrace profile -- ./app");
    let rows = project.csv("spectrace profile --function half");
    assert_eq!(of_kind(&rows, "function"), [("2", "lib.cpp:2=1 two.cpp:2=1")]);
    assert_eq!(of_kind(&rows, "path"), [("2", "1:false")]);
    assert_eq!(of_kind(&project.csv("spectrace profile --function far"), "function"), [("1", "app.cpp:2=1")]);
}

#[test]
fn a_hit_build_gets_a_command_that_works_and_keeps_the_saved_profile() {
    let project = built("path");
    project.run("spectrace profile -- ./app 1; SPECTRACE_PROBES=hit $CC app.c -o app");
    project.write("Makefile", "app:");
    let script = "spectrace profile -- sh -c './app 2 >/dev/null'";
    project.refuses(script, 2, "app has `hit` probes");
    assert_eq!(calls_of_step(&project), "2");
    project.run(project.attempt(script).stderr.split_once("Build it again: ").unwrap().1);
    project.run(script);
    assert_eq!(calls_of_step(&project), "3");
}

#[test]
fn profiles_and_recordings_of_tests_leave_each_other_alone() {
    let project = built("trace");
    project.write("tests.txt", "./app 1\n./app 2\n");
    project.run("spectrace record --commands tests.txt; spectrace profile -- ./app 1; spectrace record --as again");
    assert_eq!(project.csv("spectrace spectra --kind frs --recording again").len(), 2);
    assert_eq!(project.csv("spectrace spectra --kind cps --full --function step --recording profile")[0]["line"], "4");
    project.refuses("spectrace profile --as latest -- ./app 1", 2, "is a recording of tests");
    project.refuses("spectrace profile --as latest", 2, "not the recording of one command");
}

#[test]
fn bad_input_is_refused_before_the_command_runs() {
    let project = built("path");
    project.refuses("spectrace profile", 2, "no profile is saved");
    project.refuses("spectrace profile --against absent -- ./app 1", 2, "no profile is saved as `absent`");
    project.refuses("spectrace profile --output absent/report -- ./app 1", 2, "cannot write absent/report");
    project.refuses("spectrace profile -- ./absent", 2, "cannot start `./absent`");
    project.refuses("spectrace profile -- true", 2, "ran no code with probes");
}

#[test]
fn call_stacks_keep_the_callers_of_direct_tail_calls() {
    const FIRST: &str = "int odd(int), leaf(int); volatile int three = 3;
static int step(int left) { return odd(left - 1); }
int even(int left) { if (left == 0) return leaf(1); return step(left); }
int sum(int left) { return left ? left + sum(left - 1) : leaf(0); }
int main(void) { even(three + 1); sum(three); leaf(2); }";
    const SECOND: &str = "int even(int); volatile int sink;
int leaf(int value) { return sink = value; }
int odd(int left) { leaf(left); return even(left - 1); }";
    let [unoptimized, optimized] = [Level::O0, Level::O2].map(|level| {
        let mut project = Project::new(&[("a.c", FIRST), ("b.c", SECOND), ("tests.txt", "./app")]);
        project.use_probes(Some("trace"), level);
        project.run("$CC $FLAGS a.c b.c -o app && spectrace record --commands tests.txt");
        project.lines("spectrace export folded --out /dev/stdout | cut -d ' ' -f 1 | sort")
    });
    assert!(unoptimized.iter().any(|stack| stack.ends_with("main;even;step;odd;even;step;odd;even;leaf")));
    assert_eq!(optimized, unoptimized);
}
