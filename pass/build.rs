//! Compiles the C++ that registers the passes, against the headers of LLVM 22.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    let sources = [
        "src/ir/cpp/shim.cpp",
        "src/ir/cpp/deep_tail_calls.cpp",
        "src/ir/cpp/hit_flags.cpp",
        "src/ir/cpp/property_hasher.cpp",
        "src/ir/cpp/recursion.cpp",
        "src/ir/cpp/loop_versioning.cpp",
        "src/ir/cpp/tail_calls.cpp",
        "src/ir/cpp/exception_handling.cpp",
        "src/ir/cpp/values.cpp",
        "src/ir/cpp/variables.cpp",
    ];
    let headers = [
        "deep_tail_calls",
        "hit_flags",
        "markers",
        "recursion",
        "loop_versioning",
        "tail_calls",
        "exception_handling",
        "variables",
    ];
    for file in sources.map(String::from).into_iter().chain(headers.map(|name| format!("src/ir/cpp/{name}.h"))) {
        println!("cargo::rerun-if-changed={file}");
    }
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .files(sources)
        .flag("-isystem")
        .flag(llvm_headers())
        // rustc's LLVM has no type information, and neither has assertions.
        .flag("-fno-rtti")
        .flag("-fno-exceptions")
        .define("NDEBUG", None)
        .debug(false)
        .compile("shim");
}

fn llvm_headers() -> PathBuf {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let ask = |program: &str, flag: &str| String::from_utf8(Command::new(program).arg(flag).output().ok()?.stdout).ok();
    let named = std::env::var("LLVM_CONFIG").ok();
    let mut programs = named.as_deref().into_iter().chain(["llvm-config-22", "llvm-config"]);
    let program = programs.find(|program| ask(program, "--version").is_some_and(|version| version.starts_with("22.")));
    let Some(headers) = program.and_then(|program| ask(program, "--includedir")) else {
        eprintln!(
            "error: the headers of LLVM 22 are missing\n  Install llvm-22-dev, or set LLVM_CONFIG to its llvm-config."
        );
        std::process::exit(1);
    };
    headers.trim().into()
}
