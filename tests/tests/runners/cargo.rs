//! What is particular to cargo and nextest.

use spectrace_tests::Project;

use crate::{MANIFEST, expect, test, test_after};

fn project(source: &str) -> Project {
    Project::new(&[("Cargo.toml", &format!("{MANIFEST}[lib]\ndoctest = false\n")), ("src/lib.rs", source)])
}

#[test]
fn the_users_runner_and_variables_apply() {
    let project = project(
        r#"#[test] fn a() { assert_eq!(std::env::var("WRAPPED").unwrap() + &std::env::var("SET").unwrap(), "12"); }
           #[test] fn b() { assert!(std::env::var("RUSTC_WRAPPER").is_err() && std::env::var("RUSTDOC").is_err()); }"#,
    );
    let settings = |value| format!("[target.'cfg(unix)']\nrunner = ['env', 'WRAPPED={value}']\n[env]\nSET = '2'");
    for command in ["cargo test", "cargo nextest run --no-fail-fast"] {
        project.write(".cargo/config.toml", settings(1));
        expect(test(&project, &format!("-- {command}")), "p::p::a p::p::b", "");
        expect(test(&project, ""), "", "");
        project.write(".cargo/config.toml", settings(3));
        expect(test(&project, ""), "p::p::a p::p::b", "p::p::a");
    }
}

#[test]
fn filters_and_ignored_tests_share_one_history() {
    let project = project("#[test] fn quick() {} #[test] fn other() {} #[test] #[ignore] fn slow() {}");
    expect(test(&project, "--cargo=quick"), "p::p::quick", "");
    expect(test(&project, "-- cargo test -- --ignored"), "p::p::slow", "");
    expect(test(&project, "-- cargo test -- --include-ignored"), "p::p::other", "");
}

#[test]
fn a_tests_new_attribute_chooses_no_other_case() {
    let project = project("#[test] fn a() {}\n#[test] fn b() {}\n#[test] fn c() {}");
    expect(test(&project, "--cargo"), "p::p::a p::p::b p::p::c", "");
    expect(test_after(&project, "sed -i '1s/^/#[ignore] /' src/lib.rs", ""), "", "");
    expect(test_after(&project, "sed -i '2s/^/#[should_panic] /' src/lib.rs", ""), "p::p::b", "p::p::b");

    project.write("spectrace.toml", "whole = 'p::p'");
    project.write("src/lib.rs", "#[ignore] #[test] fn a() { panic!() }\n#[test] fn b() {}");
    expect(test(&project, ""), "p::p", "");
    expect(test_after(&project, "sed -i 's/#.ignore.//' src/lib.rs", ""), "p::p", "p::p");
}

#[test]
fn whole_keeps_cases_together() {
    let project = project(
        "pub fn one() -> u8 { 1 }
         #[cfg(test)] static MADE: std::sync::Once = std::sync::Once::new();
         #[test] fn a() { MADE.call_once(|| assert_eq!(one(), 1)) }
         #[test] fn b() { assert!(MADE.is_completed() || std::env::var(\"NEXTEST\").is_ok()) }",
    );
    let command = "-- cargo test -- --test-threads=1";
    let log = expect(test(&project, command), "p::p::a p::p::b", "p::p::b").log;
    assert!(log.contains(r#"whole = ["p::p"]"#), "{log}");
    project.write("spectrace.toml", "whole = 'p::p'");
    expect(test(&project, command), "p::p", "");
    expect(test(&project, "-- cargo nextest run"), "p::p::a p::p::b", "");
    expect(
        test_after(&project, "sed -i 's/{ 1 }/{ 2 - line!() as u8 * std::hint::black_box(1) }/' src/lib.rs", ""),
        "p::p::a p::p::b",
        "",
    );
}

#[test]
fn libtest_mimic_cases_are_chosen_one_by_one() {
    let more = "[dev-dependencies]\nlibtest-mimic = '0.8'\n[[test]]\nname = 'own'\nharness = false\n";
    let source = r#"use libtest_mimic::{Arguments, Trial};
        fn main() {
            let trials = vec![Trial::test("one", || Ok(assert_eq!(p::one(), 1))), Trial::test("two", || Ok(assert_eq!(p::two(), 2)))];
            libtest_mimic::run(&Arguments::from_args(), trials).exit();
        }"#;
    let mut project = Project::new(&[
        ("Cargo.toml", &format!("{MANIFEST}{more}")),
        ("src/lib.rs", "pub fn one() -> u8 { 1 }\npub fn two() -> u8 { 2 }"),
        ("tests/own.rs", source),
    ]);
    // The workspace has these crates already.
    project.set("CARGO_NET_OFFLINE", "true");
    project.run("cp $WORKSPACE/Cargo.lock .");
    expect(test(&project, "-- cargo test --test own"), "p::own::one p::own::two", "");
    expect(test_after(&project, "sed -i '1i // A comment.' tests/own.rs src/lib.rs", ""), "", "");
    expect(test_after(&project, "sed -i 's/{ 2 }/{ 3 }/' src/lib.rs", ""), "p::own::two", "p::own::two");
}

#[test]
fn a_leak_that_nextest_fails_is_a_failure() {
    let project = project("#[test] fn leaks() { std::process::Command::new(\"sleep\").arg(\"2\").spawn().unwrap(); }");
    project.write(".config/nextest.toml", "[profile.default]\nleak-timeout = { period = '100ms', result = 'fail' }");
    for _ in 0..2 {
        expect(test(&project, "-- cargo nextest run"), "p::p::leaks,", "cargo nextest run,");
    }
}

#[test]
fn a_build_that_fails_is_no_test_result() {
    let project = project("fn");
    let output = project.attempt("spectrace test -- cargo test");
    assert!(output.status == Some(2) && output.stderr.contains("src/lib.rs:1"), "{output:?}");
}

#[test]
fn a_runner_that_the_launcher_would_displace_makes_the_command_one_test() {
    let project = project("#[test] fn a() { std::env::var(\"WRAPPED\").unwrap(); }");
    for (variable, status) in [("WRAPPED", 0), ("OTHER", 1)] {
        project.write("extra.toml", format!("target.'cfg(unix)'.runner = 'env {variable}=1'"));
        let tested = test(&project, "-- cargo test --config extra.toml");
        assert!(tested.status == status && tested.log.contains("is one test"), "{tested:?}");
    }
}

#[test]
fn a_recording_that_nextest_cuts_short_keeps_the_history_of_the_other_tests() {
    let project = project("#[test] fn a() { assert!(!std::path::Path::new(\"stop\").exists()); } #[test] fn b() {}");
    for flag in ["--ff", "--fail-fast", "--max-fail=1"] {
        let record = format!("spectrace record -- cargo nextest run -j1 {flag}");
        project.run(&format!("rm -rf stop .spectrace; {record}; touch stop; {record}"));
        assert_eq!(project.csv("spectrace spectra --kind frs").len(), 2, "{flag}");
    }
}
