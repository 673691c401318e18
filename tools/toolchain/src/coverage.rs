//! Asks a compiler's front end for its map of the source, which the pass reads. The pass then removes its counters.

use std::process::Command;

use spectrace_model::PassSettings;

use crate::arguments::{ClangArguments, Language};

/// Only the compiler proper gets these, so that the driver links no profile runtime.
const FOR_CLANG: [&str; 5] = [
    "-fprofile-instrument=clang",
    "-fcoverage-mapping",
    // A program that sees this macro might call that runtime.
    "-U__LLVM_INSTR_PROFILE_GENERATE",
    // The pass finds the comments itself. clang would go through all of a file's for each function.
    "-mllvm",
    "-emptyline-comment-coverage=false",
];
/// The starts of the options with which the user makes or uses a profile, or with which counters would escape the pass.
const AGAINST_CLANG: &str = "-fprofile-instr -fprofile-generate -fcs-profile -fprofile-use -fprofile-list -save-temps \
    --save-temps -disable-llvm- -fopenmp-targets --offload -fsycl -fembed-bitcode -enable-single-byte-coverage";
const PREFIX_MAPS: [&str; 3] = ["-ffile-prefix-map=", "-fdebug-prefix-map=", "-fcoverage-prefix-map="];
const FOLDER_MAPS: [&str; 3] = ["-ffile-compilation-dir=", "-fdebug-compilation-dir=", "-fcoverage-compilation-dir="];

/// Gives the options to add, and tells the pass about them and about the user's prefix maps.
pub fn ask_clang(arguments: &ClangArguments, command: &mut Command) -> Vec<String> {
    let words = || arguments.common_options();
    let map = |word: &str| {
        let value = |starts: [&str; 3]| starts.iter().find_map(|start| word.strip_prefix(start));
        value(PREFIX_MAPS).map(String::from).or_else(|| Some(format!(".={}", value(FOLDER_MAPS)?)))
    };
    pass_prefix_maps(words().filter_map(map), command);
    // The map would be of a pipe or of preprocessed text, whose debug information still names the real source.
    let is_source = |(path, language): (&str, &str)| match language {
        _ if path == "-" || path.starts_with("/dev/") || path.starts_with("/proc/") => false,
        "none" => ![".i", ".ii", ".ll", ".bc"].iter().any(|end| path.ends_with(end)),
        _ => ["c", "c++", "c++-module"].contains(&language),
    };
    let conflicts = words().any(|word| AGAINST_CLANG.split_whitespace().any(|start| word.starts_with(start)));
    if conflicts || !arguments.inputs(Language::Compiled).all(is_source) {
        return Vec::new();
    }
    command.env(PassSettings::DROP_COUNTERS_VARIABLE, "1");
    FOR_CLANG.iter().flat_map(|option| ["-Xclang", option]).map(String::from).collect()
}

/// Does the same for rustc, whose `options` are those for code generation.
pub fn ask_rustc(words: &[String], options: &[&str], is_doctest: bool, command: &mut Command) {
    // Cargo gives the source of a workspace's member by a relative path, and caps the lints of what it has downloaded.
    // No report is about those packages, nor about a doctest.
    let is_member = words.iter().any(|word| word.ends_with(".rs") && !word.starts_with(['/', '-']));
    let is_own = !is_doctest && (is_member || !words.iter().any(|word| word.starts_with("--cap-lints")));
    let conflicts = options.iter().any(|it| it.starts_with("instrument-coverage") || it.starts_with("profile-"));
    if is_own && !conflicts {
        command.args(["-Cinstrument-coverage", "-Zcoverage-options=branch", "-Zno-profiler-runtime"]);
        command.env(PassSettings::DROP_COUNTERS_VARIABLE, "1");
    }
}

/// Tells the pass how the compiler renames files, each map as `OLD=NEW`.
pub fn pass_prefix_maps(maps: impl Iterator<Item = String>, command: &mut Command) {
    let maps = Vec::from_iter(maps);
    if !maps.is_empty() {
        command.env(PassSettings::PREFIX_MAPS_VARIABLE, maps.join("\n"));
    }
}
