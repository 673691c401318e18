//! A changed variable chooses only the tests that may read it.

use spectrace_tests::Project;

/// Lists the tests that are chosen when the assignments are added to the environment.
fn chosen(project: &Project, assignments: &str) -> Vec<String> {
    project.lines(&format!("{assignments} spectrace select --changed-only"))
}

const PROGRAM: &str = r#"
    #include <stdio.h>
    #include <stdlib.h>
    extern char **environ;
    static char *(*table[])(const char *) = {getenv};
    char *excluded(void) { return getenv("OTHER_MODE"); }
    int main(int count, char **words) {
        char name[99];
        switch (*words[1]) {
        case 'l': getenv("APP_MODE"); break;
        case 'c': sprintf(name, "%s_%s", "APP", words[1]), getenv(name); break;
        case 'e': puts(*environ); break;
        case 'p': fopen("/proc/self/environ", "r"); break;
        case 's': system("true"); break;
        case 't': table[0]("X"); break;
        case 'x': excluded(); break;
        }
    }"#;

#[test]
fn a_variable_counts_for_the_tests_that_reach_code_which_may_read_it() {
    let tests =
        "./app none\n./app literal\n./app x\n./app computed\n./app environ\n./app proc\n./app system\n./app table";
    let project =
        Project::new(&[("a.c", PROGRAM), ("tests.txt", tests), ("environment", "SPECTRACE_EXCLUDE=function:excluded")]);
    project.run("$CC -w -O2 a.c -o app; spectrace record --commands tests.txt");
    let tests = Vec::from_iter(tests.lines());
    assert_eq!(chosen(&project, "PR_NUMBER=1"), tests[3..]);
    assert_eq!(chosen(&project, "APP_MODE=1"), [&tests[1..2], &tests[3..]].concat());
    assert_eq!(chosen(&project, "OTHER_MODE=1"), tests[2..]);
    // The C library reads these.
    for name in ["TZDIR", "LC_PAPER", "POSIXLY_CORRECT", "MALLOC_PERTURB_", "LD_BIND_NOW"] {
        assert_eq!(chosen(&project, &format!("{name}=1")), tests, "{name}");
    }
}

#[test]
fn a_variable_counts_wherever_no_probe_would_show_its_reading() {
    let (reader, main) = ("#include <stdlib.h>\nchar *get(char *name) { return getenv(name); }", "int main() {}");
    let cases = [
        ("", main, "$CC a.c", false),
        ("int get() { return 0; }", main, "$PLAIN_CC -c b.c; $CC a.c b.o", false),
        (reader, main, "$CC -shared -fPIC b.c -o b.so; $CC a.c ./b.so", false),
        (reader, main, "$PLAIN_CC -c b.c; $CC a.c b.o", true),
        (reader, main, "$PLAIN_CC -shared -fPIC b.c -o b.so; $CC a.c ./b.so", true),
        ("", "int main(int count, char **words, char **variables) {}", "$CC a.c", true),
        ("__attribute__((constructor)) void start(int count, char **words, char **all) {}", main, "$CC a.c b.c", true),
        ("int f(); int main() { return f(); }", "int f() { return 0; }", "$PLAIN_CC -c b.c; $CC a.c b.o", true),
        ("#include <cstdlib>\nauto value = std::getenv(\"PR_NUMBER\");", main, "$CXX -xc++ a.c b.c", true),
        ("", main, "$CC -static a.c", true),
        (main, "void f() {}", "$PLAIN_CC -shared -fPIC b.c -o b.so; $CC a.c ./b.so", true),
        (
            "int __wrap_main(int count, char **words, char **all) { return 0; }",
            main,
            "$CC a.c b.c -Wl,--wrap=main",
            true,
        ),
        (
            "",
            "int f(int n, char **v, char **e) { return 0; } int main() __attribute__((alias(\"f\")));",
            "$CC -w a.c",
            true,
        ),
        (
            "void f(int n, char **v, char **e) {}",
            main,
            "$CC -shared -fPIC b.c -Wl,-init,f -o b.so; $CC a.c ./b.so",
            true,
        ),
        (
            "",
            main,
            "$CC a.c; objcopy --weaken-symbol main --add-section .x=a.c --set-section-flags .x=alloc a.out",
            true,
        ),
    ];
    for (other, main, build, counts) in cases {
        let project = Project::new(&[("a.c", main), ("b.c", other), ("tests.txt", "./a.out")]);
        project.run(&format!("{build}; spectrace record --commands tests.txt"));
        assert_eq!(
            [chosen(&project, "").len(), chosen(&project, "PR_NUMBER=1").len()],
            [0, counts.into()],
            "{build}: {main}"
        );
    }
}

#[test]
fn googletest_reads_only_its_own_variables() {
    let source = r#"#include <gtest/gtest.h>
        TEST(A, Quiet) {}
        TEST(A, Reads) { getenv("PR_NUMBER"); }
        TEST(A, ReadsThroughIt) { testing::internal::posix::GetEnv("PR_NUMBER"); }
        namespace testing { TEST(B, Computes) { getenv(std::string("PR_NUMBER").c_str()); } }"#;
    let project = Project::new(&[("a.cpp", source)]);
    let with_probes = "-I/usr/src/googletest/googletest /usr/src/googletest/googletest/src/gtest-all.cc";
    for library in ["-lgtest", with_probes] {
        project.run(&format!("$CXX a.cpp {library} -lgtest_main -o app; spectrace record --gtest app"));
        let reading = chosen(&project, "PR_NUMBER=1");
        assert!(reading.len() == 3 && !reading.iter().any(|name| name.contains("Quiet")), "{library}: {reading:?}");
        assert_eq!(chosen(&project, "GTEST_BRIEF=1").len(), 4);
    }
}

#[test]
fn a_new_version_or_commit_chooses_only_the_rust_tests_that_use_it() {
    let source = r#"
        #[test] fn quiet() { assert_eq!(dep::one(), 1); }
        #[test] fn other() { std::env::var("OTHER").unwrap_err(); }
        #[test] fn compiled_commit() { println!("{}", env!("COMMIT")); }
        #[test] fn read_commit() { std::env::var("COMMIT").unwrap(); }
        #[test] fn read_version() { std::env::var_os("CARGO_PKG_VERSION").unwrap(); }
        #[test] fn read_computed() { std::env::var(format!("{}MIT", "COM")).unwrap(); }
        #[test] fn read_all() { std::env::vars().count(); }"#;
    let project = Project::new(&[
        (
            "Cargo.toml",
            "[package]\nname = 'p'\nversion = '0.1.0'\nedition = '2024'\n[lib]\ndoctest = false\n[dependencies]\ndep.path = 'dep'\n[workspace]",
        ),
        ("build.rs", r#"fn main() { println!("cargo:rerun-if-changed=build.rs\ncargo:rustc-env=COMMIT=aaaa"); }"#),
        ("src/lib.rs", source),
        ("dep/Cargo.toml", "[package]\nname = 'dep'\nversion = '1.0.0'\nedition = '2024'"),
        ("dep/src/lib.rs", "pub fn one() -> u8 { 1 }"),
    ]);
    let after = |edit: &str| {
        project.run(&format!("spectrace record --cargo; {edit}"));
        chosen(&project, "").join(" ").replace("p::p::", "")
    };
    assert_eq!(after("sed -i s/aaaa/bbbb/ build.rs"), "compiled_commit read_all read_commit read_computed");
    assert_eq!(after("sed -i s/0.1.0/0.2.0/ Cargo.toml; rm -r target"), "read_all read_computed read_version");
    assert_eq!(after("sed -i s/1.0.0/1.0.1/ dep/Cargo.toml"), "");
    // A test that is skipped moves to the new binary in the store, and a report then follows that one's lines.
    let lcov = || project.run("spectrace test >&2; spectrace export lcov --out - --include src/lib.rs");
    let before = lcov();
    project.run("sed -i '1i // A comment.' src/lib.rs");
    let lines = |text: &str| {
        Vec::from_iter(text.lines().filter_map(|it| it.strip_prefix("DA:")?.split(',').next()?.parse::<u32>().ok()))
    };
    assert_eq!(lines(&lcov()), Vec::from_iter(lines(&before).iter().map(|line| line + 1)));
    // The binary of the old version is still there, and is unchanged.
    assert_eq!(after("sed -i s/1.0.1/1.0.2/ dep/Cargo.toml; sed -i 's/{ 1 }/{ 2 }/' dep/src/lib.rs"), "quiet");
}
