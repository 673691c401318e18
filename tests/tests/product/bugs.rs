//! `spectrace study`, on bugs from a repository's history.

use spectrace_tests::{Project, columns};

const LIBRARY: &str =
    "int half(int n) {\n  int result = n / 2;\n  return result;\n}\nint twice(int n) {\n  return n + 2;\n}\n";
/// It prints what varies, which only a runner's verdict can see past.
const TEST: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int half(int), twice(int);
int main(int argc, char **argv) {
  printf("%d\n", getpid());
  return (argv[1][0] == 'h' ? half : twice)(atoi(argv[2])) != atoi(argv[3]);
}
"#;

#[test]
fn each_bug_gets_the_tests_of_its_fix_and_its_lines_from_that() {
    let manifest = "repository = 'repo'\nbuild = 'cc lib.c tests/main.c -o t'\ncommands = 'tests/list'\n\
                    [[bugs]]\nname = 'missing'\nfixed = 'HEAD~2'\n[[bugs]]\nname = 'wrong'\nfixed = 'HEAD~1'\n";
    let project = Project::new(&[
        ("s/study.toml", manifest),
        ("s/repo/lib.c", LIBRARY),
        ("s/repo/tests/main.c", TEST),
        ("s/repo/tests/list", "./t h 4 2\n./t t 2 4\n./t h 1 7\n"),
    ]);
    project.run(
        r"cd s/repo; git init -q; git add .; git commit -qm first
          sed -i '2a if (n < 0) return 0;' lib.c; echo './t h -4 0' >> tests/list; git commit -qam missing
          sed -i 's|n + 2|n * 2|; 1s|$|\n// Rounds down.|' lib.c; echo './t t 3 6' >> tests/list; git commit -qam wrong
          sed -i 's|n \* 2|2 * n|' lib.c; git commit -qam harmless
          cd ../..; spectrace study s --out out --suites 1",
    );
    let runs = project.table("out/runs.csv");
    let verdicts = |version| columns(runs.iter().filter(|row| row["version"] == version), "verdict").join(" ");
    assert_eq!(verdicts("missing"), "passed passed excluded failed");
    assert_eq!(verdicts("wrong"), "passed passed excluded passed failed");
    let lines = || columns(&project.table("out/faulty_lines.csv"), "version file line evidence");
    assert_eq!(lines(), ["missing lib.c 2 omission", "missing lib.c 3 omission", "wrong lib.c 7 edit"]);
    assert!(project.table("out/scores.csv").iter().all(|row| row["file"] == "lib.c"));
    assert_eq!(columns(&project.table("out/ranking.csv")[..1], "by formula faults top_3"), ["lines ochiai 2 1"]);

    // The list may grow and its lines may be corrected, but no bug may change under its runs.
    project.write("s/study.toml", format!("{manifest}faulty-lines = ['lib.c:5-6', 'lob.c:1']\n[[bugs]]\nfixed = 'HEAD'\n[[bugs]]\nfixed = 'HEAD~1'\ntest-files = '!list'\n"));
    project.run("spectrace study s --out out --suites 1");
    assert_eq!(lines()[2..4], ["wrong lib.c 5 given", "wrong lib.c 6 given"]);
    let problems = columns(&project.table("out/versions.csv"), "problem");
    assert_eq!(problems[3], "the faulty lines at `lob.c:1` have no code with probes");
    assert!(problems[5].starts_with("no test that passes with the fix fails without it"), "{problems:?}");
    assert!(problems[7].starts_with("it lacks 1 test of its fix, starting with `./t t 3 6`"), "{problems:?}");
    for (ending, error) in [
        ("faulty = 'HEAD~3'", "holds runs of `wrong`"),
        ("faulty-lines = 'lib.c'", "study.toml:10: `lib.c` names no lines"),
        ("[[bugs]]\nname = 'wrong'\nfixed = 'HEAD'", "study.toml:10: an earlier bug is named `wrong`"),
        ("cflags = '-O2'", "`cflags` is for all bugs together"),
        ("[[bugs]]\nfaulty = 'HEAD'", "study.toml:10: this bug names no fixed version"),
    ] {
        project.write("s/study.toml", format!("{manifest}{ending}\n"));
        project.refuses("spectrace study s --out out --suites 1", 2, error);
    }
}

#[test]
fn a_rust_fix_brings_the_tests_in_its_own_file() {
    let source = |body: &str, more: &str| {
        format!(
            "#[cfg(test)]\nmod tests {{\n    #[test]\n    fn two() {{ assert_eq!(super::twice(2), 4) }}\n{more}}}\n\
             pub fn twice(n: i32) -> i32 {{\n    {body}\n}}\nmod inner {{\n{more}}}\n"
        )
    };
    let project = Project::new(&[
        ("s/study.toml", "cargo = '--lib'\n[[bugs]]\nname = 'sum'\nfixed = 'new'\nfaulty = 'old'\noverlay = 'common'"),
        ("s/common/Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n"),
        ("s/old/src/lib.rs", &source("n + 2", "")),
        ("s/new/src/lib.rs", &source("n * 2", "    #[test]\n    fn three() { assert_eq!(super::twice(3), 6) }\n")),
    ]);
    project.run("spectrace study s --out out --suites 1");
    assert_eq!(columns(&project.table("out/versions.csv"), "version tests failing"), ["sum fixed 3 ", "sum 3 2"]);
    assert_eq!(columns(&project.table("out/scores.csv"), "line faulty"), ["6 0", "7 1", "8 0"]);
}
