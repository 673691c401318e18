//! Compiles the pass's C++ against the headers of LLVM 22.

use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/ir/cpp");
    // The tests run `opt` and `FileCheck`.
    println!("cargo::rustc-env=LLVM_BINDIR={}", llvm_config("--bindir"));
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .file("src/ir/cpp/unity.cpp")
        .flag("-isystem")
        .flag(llvm_config("--includedir"))
        // rustc's LLVM has no type information, and neither has assertions.
        .flag("-fno-rtti")
        .flag("-fno-exceptions")
        .define("NDEBUG", None)
        .debug(false)
        .compile("shim");
}

/// Asks the `llvm-config` of LLVM 22 for a setting, or ends the build if there is none.
fn llvm_config(flag: &str) -> String {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let ask = |program: &str, flag: &str| String::from_utf8(Command::new(program).arg(flag).output().ok()?.stdout).ok();
    let named = std::env::var("LLVM_CONFIG").ok();
    let mut programs = named.as_deref().into_iter().chain(["llvm-config-22", "llvm-config"]);
    let program = programs.find(|program| ask(program, "--version").is_some_and(|version| version.starts_with("22.")));
    let Some(answer) = program.and_then(|program| ask(program, flag)) else {
        eprintln!(
            "error: the headers of LLVM 22 are missing\n  Install llvm-22-dev, or set LLVM_CONFIG to its llvm-config."
        );
        std::process::exit(1);
    };
    answer.trim().into()
}
