//! Compiles the C++ that registers the passes, against the headers of LLVM 22.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    let sources = [
        "src/shim.cpp",
        "src/deep_calls.cpp",
        "src/flags.cpp",
        "src/properties.cpp",
        "src/recursion.cpp",
        "src/saturation.cpp",
        "src/tail_calls.cpp",
        "src/unwinding.cpp",
        "src/values.cpp",
        "src/variables.cpp",
    ];
    let headers = ["deep_calls", "flags", "markers", "recursion", "saturation", "tail_calls", "unwinding", "variables"];
    for file in sources.map(String::from).into_iter().chain(headers.map(|name| format!("src/{name}.h"))) {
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
