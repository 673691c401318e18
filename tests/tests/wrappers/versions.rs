//! Several versions of clang and of Rust, side by side. scripts/setup installs the oldest and the newest.

use spectrace_tests::Project;

use crate::{PICK, assert_counts_once, two_files};

const CLANG_23: &str = "$WORKSPACE/target/toolchains/clang-23/bin/clang";
const RUST_1_82: &str = "$WORKSPACE/target/toolchains/rust-1.82";

/// Writes programs into `bin` that only say that they are a clang of some version.
fn fake_clangs(project: &Project, versions: &[(&str, u32)]) {
    project.run("rm -rf bin; mkdir bin; ln -s $(command -v spectrace) bin");
    for (name, version) in versions {
        project.write(&format!("bin/{name}"), format!("#!/bin/sh\necho {name} is clang version {version}.1.0\n"));
    }
    project.run("chmod +x bin/*");
}

#[test]
fn the_wrappers_prefer_22_then_the_plain_name_then_the_newest() {
    let project = Project::new(&[]);
    for (installed, expected) in [
        (&[("clang-19", 19), ("clang-22", 22), ("clang-23", 23), ("clang", 19)][..], "clang-22"),
        (&[("clang-19", 19), ("clang-23", 23), ("clang", 19)], "clang"),
        (&[("clang-19", 19), ("clang-23", 23), ("clang", 14)], "clang-23"),
        (&[("clang-19", 19), ("clang", 24)], "clang-19"),
    ] {
        fake_clangs(&project, installed);
        let answer = project.run("unset SPECTRACE_CC; PATH=$PWD/bin spectrace cc -E a.c");
        assert_eq!(answer.split(' ').next(), Some(expected), "{installed:?}");
    }
    fake_clangs(&project, &[("clang-19", 19), ("clang++-19", 19), ("clang++-22", 22)]);
    assert!(project.run("SPECTRACE_CC=clang-19 PATH=$PWD/bin spectrace c++ -E a.cc").starts_with("clang++-19"));
}

#[test]
fn a_compiler_that_cannot_load_the_plugin_gets_one_message() {
    let project = Project::new(&[("Cargo.toml", "[package]\nname = 'a'\n")]);
    let needs = "and spectrace needs LLVM 19 to 23\n  ";
    for (version, problem) in [(18, "is too old: it has LLVM 18"), (24, "is too new: it has LLVM 24")] {
        fake_clangs(&project, &[("clang", version)]);
        let compile = "unset SPECTRACE_CC; PATH=$PWD/bin spectrace cc a.c";
        project.refuses(compile, 3, &format!("{problem}, {needs}Install clang 22"));
        project.write("rustc", format!("#!/bin/sh\nprintf 'rustc 1.0.0\\nLLVM version: {version}.1.5\\n'"));
        for setting in ["RUSTC=./rustc spectrace test -- cargo", "$CARGO --config 'build.rustc=\"./rustc\"'"] {
            project.refuses(&format!("chmod +x rustc; {setting} test"), 3, &format!("{problem}, {needs}Use a Rust"));
        }
    }
    fake_clangs(&project, &[]);
    project.refuses("unset SPECTRACE_CC; PATH=$PWD/bin spectrace cc a.c", 3, "clang was not found\n  Install clang 22");
}

#[test]
fn objects_of_three_clangs_link_and_count_together() {
    let project = two_files();
    project.run(&format!(
        "export SPECTRACE_PROBES=path; SPECTRACE_CC=clang-19 $CC -O2 -c pick.c
         {CLANG_23} $(spectrace flags --compile) -c main.c; $CC main.o pick.o -o app"
    ));
    assert_counts_once(&project, "./app");
}

#[test]
fn another_compiler_or_another_configuration_of_it_chooses_every_test_and_says_so() {
    let project = two_files();
    project.write("tests.txt", "./app\n./app 1 2 3 4 5 || true\n");
    project.run("mkdir own; cp $(readlink -f $(command -v clang-19)) own/clang");
    let after = |change: &str| {
        project.run(&format!("{change} $CC main.c pick.c -o app; spectrace test --commands tests.txt 2>&1"))
    };
    after("SPECTRACE_CC=clang-22");
    assert!(after("SPECTRACE_CC=own/clang").contains("2  runs app: the compiler of main.c changed"));
    assert!(after("SPECTRACE_CC=own/clang").contains("chose 0 of 2"));
    for options in ["-Wl,-z,now", "-Wl,-z,now -mllvm -x86-cmov-converter=false"] {
        let output = after(&format!("echo {options} > own/clang.cfg; SPECTRACE_CC=own/clang"));
        assert!(output.contains("chose 2 of 2") && output.contains("flags"), "{output}");
    }
}

/// A crate that compiles its C as the `cc` crate would. Only one of its tests calls that.
fn sys_crate() -> Project {
    let build = r#"fn main() {
        let (cc, out) = (std::env::var("HOST_CC").unwrap_or("cc".into()), std::env::var("OUT_DIR").unwrap());
        let script = format!("{cc} -fPIC -c pick.c -o {out}/pick.o && ar rcsD {out}/libpick.a {out}/pick.o");
        assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
        println!("cargo:rustc-link-search={out}\ncargo:rustc-link-lib=static=pick\ncargo:rerun-if-changed=pick.c");
    }"#;
    let library = "extern \"C\" { pub fn pick(n: i32) -> i32; }
        #[test] fn one() { assert_eq!(unsafe { pick(1) }, 3); }
        #[test] fn zero() { assert_eq!(unsafe { pick(0) }, 2); }";
    let manifest = "[package]\nname = 'p'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n";
    Project::new(&[("Cargo.toml", manifest), ("build.rs", build), ("src/lib.rs", library), ("pick.c", PICK)])
}

#[test]
fn c_in_a_crate_has_probes_from_a_clang_of_another_llvm_and_none_without_one() {
    for (clang, ran) in [(CLANG_23, 1), ("gcc", 2)] {
        let project = sys_crate();
        let test = format!("unset CC CXX; PATH={RUST_1_82}/bin:$PATH SPECTRACE_CC={clang} spectrace test");
        project.run(&format!("{test} -- cargo test"));
        assert_eq!(project.json(&test)["ran"], 0);
        let output = project.attempt(&format!("sed -i 's/return 3/return 4/' pick.c; {test} --format json"));
        let results: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        assert_eq!((&results["ran"], &results["failed"]), (&ran.into(), &["p::p::one"].into()), "{output:?}");
    }
}

#[test]
fn the_toolchain_file_of_a_rust_project_is_honoured() {
    let mut project = sys_crate();
    project.set("RUSTUP_HOME", project.path("rustup").to_str().unwrap());
    let setting = "unset RUSTUP_TOOLCHAIN RUSTC RUSTDOC CC CXX; mkdir -p bin; for name in cargo rustc rustdoc; do
        ln -sf $(command -v rustup) bin/$name; done; PATH=$PWD/bin:$PATH";
    let use_toolchain = |name: &str| {
        project.write("rust-toolchain.toml", format!("[toolchain]\nchannel = '{name}'\n"));
        project.attempt(&format!("{setting}; spectrace doctor; spectrace test -- cargo test 2>&1")).stdout
    };
    project.run(&format!(
        "rustup toolchain link old {RUST_1_82}; rustup toolchain link own $(dirname {})/..",
        env!("CARGO")
    ));
    let output = use_toolchain("old");
    assert!(output.contains("ok    Rust: rustc 1.82.0") && output.contains("2 passed"), "{output}");
    assert!(output.contains("ok    probes: a trial program in Rust"), "{output}");
    let output = use_toolchain("own");
    assert!(output.contains("chose 2 of 2") && output.contains("the compiler of p changed"), "{output}");
    assert!(use_toolchain("absent").contains("error: rustc does not run: "));
}

#[test]
fn the_doctests_of_a_rustdoc_that_cannot_list_them_are_one_test_that_always_runs() {
    let manifest = "[package]\nname = 'p'\nversion = '0.1.0'\nedition = '2021'\n";
    let library = "/// ```\n/// assert_eq!(p::one(), 1);\n/// ```\npub fn one() -> u8 { 1 }";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", library)]);
    let test = format!("PATH={RUST_1_82}/bin:$PATH spectrace test --format json -- cargo test --doc");
    for (edit, status) in [(":", 0), (":", 0), ("sed -i 's/{ 1 }/{ 2 }/' src/lib.rs", 1)] {
        let output = project.attempt(&format!("{edit}; {test}"));
        let results: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        assert_eq!((output.status, &results["ran"]), (Some(status), &1.into()), "{output:?}");
    }
}
