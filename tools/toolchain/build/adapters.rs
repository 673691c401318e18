//! Compiles the pass's C++ once for each version of LLVM whose headers are here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::versions::SUPPORTED;
use crate::{fail, run};

/// Lists more installations of LLVM, each as the folder that holds `include`.
const PREFIXES_VARIABLE: &str = "SPECTRACE_LLVM";
/// No compiler's LLVM has assertions or exceptions, and rustc's has no type information.
const OPTIONS: &str = "-std=c++17 -O1 -DNDEBUG -fno-rtti -fno-exceptions -fPIC -shared -s \
    -ffunction-sections -fdata-sections -Wl,--gc-sections";

/// Finds the folder of headers for each version. `fetched` holds the installations that scripts/toolchains has made.
pub fn find_headers(fetched: &Path) -> BTreeMap<u32, PathBuf> {
    [PREFIXES_VARIABLE, "LLVM_CONFIG"].iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let prefixes = env::var_os(PREFIXES_VARIABLE).filter(|list| !list.is_empty());
    let named = Vec::from_iter(prefixes.iter().flat_map(env::split_paths).map(|prefix| prefix.join("include")));
    if let Some(folder) = named.iter().find(|folder| version_of(folder).is_none()) {
        let (folder, first, last) = (folder.display(), SUPPORTED.start(), SUPPORTED.end());
        fail(&format!("{folder} has no headers of LLVM {first} to {last}"), &format!("Correct {PREFIXES_VARIABLE}."));
    }
    let programs = SUPPORTED.map(|version| format!("llvm-config-{version}")).chain(["llvm-config".into()]);
    let reported = env::var("LLVM_CONFIG").into_iter().chain(programs).filter_map(|program| {
        let answer = Command::new(program).arg("--includedir").output().ok()?.stdout;
        Some(PathBuf::from(String::from_utf8_lossy(&answer).trim()))
    });
    let fetched = SUPPORTED.map(|version| fetched.join(format!("llvm-{version}/include")));
    let folders = Vec::from_iter(named.into_iter().chain(reported).chain(fetched));
    // The first of a version is the one that stays.
    folders.into_iter().rev().filter_map(|folder| Some((version_of(&folder)?, folder))).collect()
}

fn version_of(headers: &Path) -> Option<u32> {
    let configuration = fs::read_to_string(headers.join("llvm/Config/llvm-config.h")).ok()?;
    let major = configuration.lines().find_map(|line| line.strip_prefix("#define LLVM_VERSION_MAJOR "))?;
    // A package of LLVM's tools alone may have that file too.
    major.trim().parse().ok().filter(|major| SUPPORTED.contains(major) && headers.join("llvm/IR/Module.h").exists())
}

/// Builds one adapter in `target`, unless it is there and up to date, and gives its path.
pub fn build(sources: &Path, (version, headers): (u32, &Path), target: &Path) -> PathBuf {
    let (adapter, stamp) = (target.join(format!("llvm-{version}.so")), target.join(format!("llvm-{version}.stamp")));
    let exports = target.join(format!("llvm-{version}.map"));
    let mut compiler = Command::new(env::var_os("CXX").unwrap_or_else(|| "c++".into()));
    compiler.args(OPTIONS.split_whitespace()).arg("-isystem").arg(headers).arg(sources.join("unity.cpp"));
    compiler.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(&exports).arg("-o").arg(&adapter);

    let mut files = Vec::from_iter(fs::read_dir(sources).expect("it is in the checkout").flatten().map(|it| it.path()));
    files.sort();
    files.push(headers.join("llvm/Config/llvm-config.h"));
    let contents = files.iter().flat_map(|file| fs::read(file).expect("it was just found"));
    let inputs = Vec::from_iter(format!("{compiler:?}").bytes().chain(contents));
    let digest = xxhash_rust::xxh3::xxh3_64(&inputs).to_string();
    if !adapter.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&digest) {
        let _ = fs::remove_file(&stamp);
        // The adapter's copies of LLVM's inline functions are to take the place of none of the compiler's.
        fs::write(&exports, "{ global: spectrace_*; local: *; };").expect("cargo writes there too");
        run(&mut compiler);
        fs::write(stamp, digest).expect("cargo writes there too");
    }
    adapter
}
