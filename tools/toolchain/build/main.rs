//! Builds the plugin and the runtime, so that the command can carry them: `cargo install` installs only executables.

mod adapters;
mod runtime;
#[path = "../src/llvm/versions.rs"]
#[expect(dead_code, reason = "the build needs only LLVM's")]
mod versions;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use versions::{PREFERRED, SUPPORTED};

const SOURCES: [&str; 7] =
    ["Cargo.lock", "Cargo.toml", "model", "pass/src", "pass/Cargo.toml", "runtime/abi", "runtime/probe"];

fn main() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={}", workspace.join(source).display()));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    // Beside `debug` and `release`, which then share it.
    let target = out.ancestors().nth(4).expect("it is TARGET/PROFILE/build/PACKAGE/out").join("carried");
    fs::create_dir_all(&target).expect("cargo writes there too");

    let headers = adapters::find_headers(&workspace.join("target/toolchains"));
    if headers.is_empty() {
        fail(
            &format!("the headers of LLVM {} to {} are all missing", SUPPORTED.start(), SUPPORTED.end()),
            &format!(
                "Install those of your compiler's LLVM, such as llvm-{PREFERRED}-dev, or name it in SPECTRACE_LLVM."
            ),
        );
    }
    let adapters = thread::scope(|scope| {
        let build = |(&version, headers): (&u32, &PathBuf)| {
            (version, adapters::build(&workspace.join("pass/src/ir/cpp"), (version, headers), &target))
        };
        let adapters = scope.spawn(move || Vec::from_iter(headers.iter().map(build)));
        build_package(&workspace, "spectrace-pass", "cdylib", &target);
        build_package(&workspace, "spectrace-probe", "staticlib", &target);
        adapters.join().expect("it ends the process if it fails")
    });
    fs::copy(target.join("embedded/libspectrace_pass.so"), out.join("plugin.so")).expect("cargo has built it");
    runtime::pack(&target.join("embedded/libspectrace_probe.a"), &out.join("runtime.a"));

    let (mut carried, mut list) = (vec!["plugin.so".to_owned(), "runtime.a".to_owned()], String::new());
    for (version, adapter) in adapters {
        let name = format!("llvm-{version}.so");
        fs::copy(adapter, out.join(&name)).expect("it was just built");
        list += &format!("({version}, include_bytes!({name:?})),");
        carried.push(name);
    }
    fs::write(out.join("adapters.rs"), format!("&[{list}]")).expect("cargo made the folder");
    let content =
        Vec::from_iter(carried.iter().flat_map(|name| fs::read(out.join(name)).expect("it was just written")));
    println!("cargo::rustc-env=SPECTRACE_SYSROOT={:016x}", xxhash_rust::xxh3::xxh3_64(&content));
}

fn build_package(workspace: &Path, package: &str, kind: &str, target: &Path) {
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets it"));
    cargo.current_dir(workspace).args(["rustc", "--profile=embedded", "-p", package, "--crate-type", kind]);
    // The runtime must not get the user's processor features, clippy, or probes of its own.
    for variable in ["RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_BUILD_TARGET"] {
        cargo.env_remove(variable);
    }
    run(cargo.env("CARGO_ENCODED_RUSTFLAGS", "").arg("--target-dir").arg(target));
}

fn run(command: &mut Command) {
    if !command.status().is_ok_and(|status| status.success()) {
        let program = command.get_program().display();
        fail(&format!("{program} failed"), "spectrace needs a C++ compiler and binutils. scripts/setup installs them.");
    }
}

fn fail(problem: &str, next_step: &str) -> ! {
    eprintln!("error: {problem}\n  {next_step}");
    std::process::exit(1)
}
