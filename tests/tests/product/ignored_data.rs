//! The `ignore-data` setting, for what differs in every build.

use spectrace_tests::Project;

const C: &str = r#"
#include <stdio.h>
#include <stdlib.h>
static int twice(int number) { return number * 2; }
static int thrice(int number) { return number * 3; }
char git_version[] = "v1-gaaa";
struct { const char *date; int (*scale)(int); } build_info = {"monday", twice};
int limit = 5;
static const char *commit_hash(void) { if (limit < 0) return 0; return "aaa"; }
int main(int argc, char **argv) {
  printf("%s %s %s\n", git_version, build_info.date, commit_hash());
  return atoi(argv[1]) == 1 ? build_info.scale(0) : atoi(argv[1]) == 2 ? twice(0) + thrice(0) : 0;
}
"#;

#[test]
fn only_the_named_data_is_ignored_and_the_summary_suggests_a_stamp() {
    let project = Project::new(&[("a.c", C), ("tests.txt", "./app 1\n./app 2\n./app 3\n")]);
    project.run("cp a.c first.c; $CC a.c -o app; spectrace test --commands tests.txt");
    let select = |edit: &str| project.attempt(&format!("sed '{edit}' first.c > a.c; $CC a.c -o app; spectrace select"));
    let hint = "add `ignore-data = [\"git_version\"]` to spectrace.toml";
    assert!(select("s/v1-gaaa/v1-gbbb/").stderr.contains(hint));
    assert!(select("s/\"aaa/\"bbb/").stderr.contains(&hint.replace("git_version", "commit_hash")));
    for edit in ["s/limit = 5/limit = 6/", "s/limit < 0/limit < 1/"] {
        assert!(!select(edit).stderr.contains("ignore-data"), "{edit}");
    }

    project.write("spectrace.toml", "ignore-data = ['git_*', 'build_info', 'commit_hash']");
    let stamps = "s/v1-gaaa/v1-10-gbbb/; s/monday/wednesday/; s/\"aaa\"/\"bbbb\"/";
    let edits = [
        ("", 0),
        ("s/limit = 5/limit = 6/", 3),
        // The function's code counts, and so does what else the variable points to.
        ("s/limit < 0/limit < 1/", 3),
        ("s/, twice}/, thrice}/", 3),
        ("s/%s %s %s/%s,%s,%s/", 3),
        ("s/number \\* 3/number * 4/", 1),
    ];
    for (edit, chosen) in edits {
        let output = select(&format!("{stamps}; {edit}"));
        assert_eq!(output.stdout.lines().count(), chosen, "{edit}: {}", output.stderr);
    }

    // A skipped test keeps its old build, so nothing is forgotten while the setting is there.
    select(stamps);
    assert_eq!(project.json("spectrace test")["ran"], 0);
    assert_eq!(project.json("rm spectrace.toml; spectrace test")["ran"], 3);
}

#[test]
fn a_rust_static_or_a_function_can_hold_the_stamp() {
    let source = r#"
        pub static DESCRIBE: &str = "v1-gaaa";
        pub fn hash() -> &'static str { "aaa" }
        #[test] fn prints() { println!("{DESCRIBE} {}", hash()); }
    "#;
    let manifest = "[package]\nname = 'p'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
    project.run("spectrace test -- cargo test; sed -i 's/v1-gaaa/v1-10-gbbb/; s/aaa/bbb/' src/lib.rs");
    let chosen = |flags: &str| project.lines(&format!("spectrace select {flags}")).len();
    assert_eq!(chosen("--ignore-data p::DESCRIBE"), 1);
    assert_eq!(chosen("--ignore-data p::DESCRIBE --ignore-data '*::hash'"), 0);
}

#[test]
fn a_literal_that_other_code_uses_too_is_not_ignored() {
    let source = r#"int puts(const char *);
        void version(void) { puts("old"); }
        int main(int argc, char **argv) { argc > 1 ? (void)puts("old") : version(); }"#;
    let project = Project::new(&[("a.c", source), ("tests.txt", "./app x\n")]);
    project.run("$CC a.c -o app; spectrace test --commands tests.txt; sed -i s/old/new/ a.c; $CC a.c -o app");
    assert_eq!(project.lines("spectrace select --ignore-data version"), ["./app x"]);
}

#[test]
fn an_ignored_library_may_use_any_data() {
    let project = Project::new(&[
        ("limit.c", "int limit = 4;"),
        ("get.c", "extern int limit; int get(void) { return limit; }"),
        ("a.c", "int get(void); int main(void) { return get() - 4; }"),
        ("tests.txt", "./app\n"),
        ("spectrace.toml", "commands = 'tests.txt'\nignore = ['libget.so']"),
    ]);
    let library = "$CC -fPIC -shared limit.c -o liblimit.so";
    project.run(&format!("{library}; $PLAIN_CC -fPIC -shared get.c -o libget.so"));
    project.run("$CC a.c ./libget.so ./liblimit.so -o app; spectrace test");
    assert_eq!(project.lines(&format!("sed -i s/4/5/ limit.c; {library}; spectrace select")), ["./app"]);
}
