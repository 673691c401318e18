//! Builds the launcher and CTest's hook, so that the command can carry them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const PRELOAD: &str = "src/runners/hooks/preload.c";
const SOURCES: [&str; 4] = ["../launcher", "../../runtime/abi", "../../Cargo.lock", PRELOAD];

fn main() {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let target = out.ancestors().nth(4).expect("it is TARGET/PROFILE/build/PACKAGE/out").join("carried");

    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets it"));
    cargo.args(["rustc", "--profile=embedded", "-p=spectrace-launcher", "--bin=spectrace-launcher", "--target-dir"]);
    // Without a loader and relocations, it starts in half the time.
    cargo.arg(&target).args(["--", "-Ctarget-feature=+crt-static", "-Crelocation-model=static", "-Cstrip=symbols"]);
    for variable in ["RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_BUILD_TARGET"] {
        cargo.env_remove(variable);
    }
    run(cargo.env("CARGO_ENCODED_RUSTFLAGS", ""));
    fs::copy(target.join("embedded/spectrace-launcher"), out.join("launcher")).expect("cargo has built it");

    run(Command::new("cc").args(["-O2", "-shared", "-fPIC", PRELOAD, "-ldl", "-o"]).arg(out.join("preload.so")));
}

fn run(command: &mut Command) {
    let program = Path::new(command.get_program()).display().to_string();
    assert!(command.status().is_ok_and(|status| status.success()), "{program} failed. Run scripts/setup --build.");
}
