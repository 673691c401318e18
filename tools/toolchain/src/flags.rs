//! The options of a clang command line that count as a change: all but those that are known to be harmless.

use std::collections::BTreeSet;
use std::{env, fs};

use spectrace_model::Fingerprint;

use crate::arguments::{ClangArguments, linker_words};

/// The starts of the options that cannot change a program other than through its IR or the linker's inputs.
const HARMLESS: [&str; 5] = [
    // What the command makes, and where it puts it.
    "-o --output -M -dependency- -dumpdir -save-temps -emit-llvm -fmodule-output",
    // The preprocessor and the language, whose effect is in the IR. A definition may also be a secret.
    "-D -U -I -i -Wp, -Xpreprocessor -nostdinc -cxx-isystem --include --imacros --define-macro --undefine-macro -std= \
     --std= -fmodule-file -fmodule-mapper -fprebuilt-module-path -fmacro-prefix-map -ffile-prefix-map -frandom-seed",
    // Messages.
    "-W -pedantic -Qunused -fdiagnostics -fno-diagnostics -fcolor -fno-color -fansi -fmessage-length -ferror-limit \
     -ftime- -serialize-diagnostics --serialize-diagnostics",
    // Debug information and coverage maps, which no test runs.
    "-g -fdebug- -fcoverage-",
    // Where libraries are looked for. The linker lists those that it found.
    "-L --library-directory",
];
/// The same, for whole names.
const HARMLESS_NAMES: [&str; 6] = ["-c", "-S", "-v", "-w", "-pipe", "--std"];

fn is_harmless(name: &str, value: Option<&str>) -> bool {
    // The option inside decides. CMake passes the name of a precompiled header in the same way.
    if let ("-Xclang", Some(inner)) = (name, value) {
        return [".pch", ".h", ".hxx"].iter().any(|end| inner.ends_with(end)) || is_harmless(inner, None);
    }
    let is_for_other_tool = name.starts_with("-Wl,") || name.starts_with("-Wa,") || name.starts_with("-gcc-");
    let mut starts = HARMLESS.iter().flat_map(|group| group.split_whitespace());
    HARMLESS_NAMES.contains(&name) || !is_for_other_tool && starts.any(|start| name.starts_with(start))
}

/// Clang edits its own command line as this variable says. It may add a definition, so only its hash is kept.
fn overrides() -> Option<String> {
    Some(format!("{:016x}", Fingerprint::of(env::var_os("CCC_OVERRIDE_OPTIONS")?.as_encoded_bytes()).0))
}

/// Gives the options that can change the machine code without changing the IR.
pub fn for_code(arguments: &ClangArguments) -> String {
    let is_for_linker = |name: &str| {
        ["-Wl,", "-Xlinker", "--for-linker", "-l", "-T", "-fuse-ld"].iter().any(|start| name.starts_with(start))
    };
    let mut words = Vec::from_iter(overrides());
    for (name, value) in arguments.in_order().filter_map(|(_, option)| option) {
        if !is_harmless(name, value.as_deref()) && !is_for_linker(name) {
            // What `-Xclang` passes on may be the value of a definition.
            let is_secret = |word: &str| name == "-Xclang" && !word.starts_with('-');
            let hidden =
                |word: String| if is_secret(&word) { format!("{:016x}", Fingerprint::of(word).0) } else { word };
            words.extend([name].into_iter().chain(value).map(|word| hidden(with_named_file(word))));
        }
    }
    words.join(" ")
}

/// Adds to a word the hash of the file that it names, if it names one. A plugin, a profile or a list of functions can
/// change while its name stays.
pub fn with_named_file(word: &str) -> String {
    let content = named_file(word).and_then(|path| fs::read(path).ok());
    content.map_or_else(|| word.to_owned(), |content| format!("{word}#{:016x}", Fingerprint::of(content).0))
}

/// Gives the file that a word names, by itself or after an `=`.
pub fn named_file(word: &str) -> Option<&str> {
    let path = word.split_once('=').map_or(word, |(_, value)| value);
    fs::metadata(path).is_ok_and(|file| file.is_file()).then_some(path)
}

/// Gives the words that tell the linker how to treat its inputs.
pub fn for_link(arguments: &ClangArguments) -> Vec<String> {
    let mut words = Vec::from_iter(overrides());
    let (mut libraries, mut has_state) = (BTreeSet::new(), false);
    for (inputs, option) in arguments.in_order() {
        libraries.extend(inputs.iter().map(|(path, _)| path.clone()).filter(|path| path.ends_with(".a")));
        let Some((name, value)) = option.filter(|(name, value)| !is_harmless(name, value.as_deref())) else { continue };
        let own = || [name].into_iter().chain(value).cloned();
        let passed_on = linker_words(name, value.as_deref());
        if name.starts_with("-l") {
            libraries.insert(own().collect());
        } else if passed_on.is_empty() {
            words.extend(own());
        } else {
            // A flag such as `--whole-archive` holds for the libraries between it and the next.
            words.extend(std::mem::take(&mut libraries).into_iter().filter(|_| has_state));
            has_state |= passed_on.iter().any(|word| word.ends_with("whole-archive") || word.ends_with("-lib"));
            words.extend(passed_on);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str) -> (String, String) {
        let arguments = ClangArguments::parse(&line.split(' ').map(Into::into).collect::<Vec<_>>());
        (for_code(&arguments), for_link(&arguments).join(" "))
    }

    #[test]
    fn an_option_that_nobody_listed_counts() {
        let line = "-O2 -pg --new=/a/b -mllvm -foo -Wa,-x -Xclang -bar -Wl,-rpath,/x/lib,--defsym=a=b -Xlinker -z a.c";
        let common = "-O2 -pg --new=/a/b -mllvm -foo -Wa,-x -Xclang -bar";
        assert_eq!(flags(line), (common.into(), format!("{common} -rpath /x/lib --defsym=a=b -z")));
    }

    #[test]
    fn each_harmless_option_is_left_out() {
        let joined = HARMLESS.iter().flat_map(|group| group.split_whitespace()).map(|start| format!("{start}x"));
        let separate = ["-I /x", "-o app", "-MF a.d", "-Xclang -include-pch -Xclang a.pch", "-Xclang -DKEY=1", "-c -w"];
        for option in joined.chain(separate.map(Into::into)) {
            assert_eq!(flags(&format!("{option} -O1 a.c")), ("-O1".into(), "-O1".into()), "{option}");
        }
    }

    #[test]
    fn a_library_counts_where_a_flag_applies_to_it() {
        let link = |line| flags(line).1;
        let whole = "main.o -Wl,--whole-archive a.a -lb -Wl,--no-whole-archive c.a";
        assert_eq!(link(whole), "--whole-archive -lb a.a --no-whole-archive");
        assert_eq!(link("main.o new.o a.a -Wl,-z,now -lb"), "-z now");
    }
}
