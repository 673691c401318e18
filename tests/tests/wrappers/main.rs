//! The compiler wrappers, under the build systems and with the options that have broken other tools.

mod build_systems;
mod cargo;
mod clang;
mod llvm_fields;
mod rules;
mod sccache;
mod user_wrapper;
mod versions;

use spectrace_tests::Project;

const MAIN: &str =
    "int pick(int);\nint main(int n, char **v) { (void)v; return n > 5 ? 1 : pick(n) + pick(n) + pick(0) - 8; }\n";
const PICK: &str = "int pick(int n) {\n  if (n) return 3;\n  return 2;\n}\n";

/// A program that calls `pick` three times and exits with 0.
fn two_files() -> Project {
    Project::new(&[("main.c", MAIN), ("pick.c", PICK)])
}

/// Records the command, which must pass.
#[track_caller]
fn record(project: &Project, command: &str) {
    project.write("tests.txt", command);
    project.run("spectrace record --commands tests.txt");
    let result = &project.csv("spectrace spectra --kind frs")[0];
    assert_eq!((&*result["status"], &*result["recording"]), ("exit 0", "exact"), "{command}");
}

/// The functions with probes that the command enters, in order of name.
#[track_caller]
fn entered(project: &Project, command: &str) -> Vec<String> {
    record(project, command);
    let entries = project.csv("spectrace spectra").into_iter().filter(|row| row["label"] == "entry");
    let mut functions: Vec<String> = entries.map(|row| row["function"].clone()).collect();
    functions.sort();
    functions
}

/// For a build of [`two_files`] with probes that count.
#[track_caller]
fn assert_counts_once(project: &Project, command: &str) {
    record(project, command);
    let mut rows = project.csv("spectrace spectra --kind bcs");
    rows.retain(|row| row["function"] == "pick");
    let counts: Vec<String> =
        rows.iter().map(|row| format!("{} {} {}", row["line"], row["label"], row["count"])).collect();
    assert_eq!(counts, ["1 entry 3", "2 true 2", "2 false 1"], "{command}");
}
