//! Builds the plugin and the runtime, so that the command can carry them: `cargo install` installs only executables.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use spectrace_abi::names;

const SOURCES: [&str; 8] = [
    "Cargo.lock",
    "Cargo.toml",
    "model",
    "pass/src",
    "pass/build.rs",
    "pass/Cargo.toml",
    "runtime/abi",
    "runtime/probe",
];
const ENTRY_POINTS: [&str; 17] = [
    names::SAMPLE,
    names::ATTACH,
    names::ADVANCE,
    names::THREAD,
    names::EVENT_BIAS,
    names::ENTER_HANDLER,
    names::LEAVE_HANDLER,
    names::CLOSE,
    names::REOPEN,
    names::MAY_HAVE_FORKED,
    names::WILL_CLONE,
    names::WILL_SWITCH,
    names::SWITCHED,
    names::SKIP_RETURN,
    names::IS_READY,
    names::ATTACH_EXECUTABLE,
    names::FIND_THREAD,
];

fn main() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={}", workspace.join(source).display()));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    // Beside `debug` and `release`, which then share it.
    let target = out.ancestors().nth(4).expect("it is TARGET/PROFILE/build/PACKAGE/out").join("carried");

    for (package, kind) in [("spectrace-pass", "cdylib"), ("spectrace-probe", "staticlib")] {
        let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets it"));
        cargo.current_dir(&workspace).args(["rustc", "--profile=embedded", "-p", package, "--crate-type", kind]);
        // The runtime must not get the user's processor features, clippy, or probes of its own.
        for variable in ["RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_BUILD_TARGET"] {
            cargo.env_remove(variable);
        }
        run(cargo.env("CARGO_ENCODED_RUSTFLAGS", "").arg("--target-dir").arg(&target));
    }
    fs::copy(target.join("embedded/libspectrace_pass.so"), out.join("plugin.so")).expect("cargo has built it");
    pack_runtime(&target.join("embedded/libspectrace_probe.a"), &out);

    let carried = ["plugin.so", "runtime.a"].map(|name| fs::read(out.join(name)).expect("it was just written"));
    println!("cargo::rustc-env=SPECTRACE_SYSROOT={:016x}", xxhash_rust::xxh3::xxh3_64(&carried.concat()));
}

/// A static library from rustc holds a part of Rust's own, which would clash with a Rust program's. One object with only
/// the entry points left global links into anything.
fn pack_runtime(library: &Path, out: &Path) {
    let object = out.join("runtime.o");
    let roots = ENTRY_POINTS.map(|name| format!("--undefined={name}"));
    run(tool("ld.lld").args(["-r", "--gc-sections"]).args(roots).arg(library).arg("-o").arg(&object));
    let (keep, hide) = (
        format!("--keep-global-symbol={}*", names::PREFIX),
        format!("--set-symbol-visibility={}*=hidden", names::PREFIX),
    );
    let unwanted = [".llvmbc", ".llvmcmd", ".comment"].map(|section| format!("--remove-section={section}"));
    run(tool("llvm-objcopy").args(["--strip-debug", "--wildcard", &keep, &hide]).args(unwanted).arg(&object));
    let _ = fs::remove_file(out.join("runtime.a"));
    run(tool("llvm-ar").arg("rcsD").arg(out.join("runtime.a")).arg(&object));
}

fn tool(name: &str) -> Command {
    let versioned = format!("{name}-22");
    Command::new(if Command::new(&versioned).arg("--version").output().is_ok() { &versioned } else { name })
}

fn run(command: &mut Command) {
    if !command.status().is_ok_and(|status| status.success()) {
        let program = command.get_program().display();
        eprintln!(
            "error: {program} failed\n  spectrace needs llvm-22-dev and lld-22 to build. scripts/setup installs them."
        );
        std::process::exit(1);
    }
}
