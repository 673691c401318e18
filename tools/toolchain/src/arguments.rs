//! What a clang command line asks for. The line itself is passed on untouched.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::response_files;

/// The options whose value is the next argument.
const TAKE_A_VALUE: &str = "-o -x -I -D -U -L -l -B -F -T -e -u -z -MF -MT -MQ -MJ -include -imacros -include-pch \
    -isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -ivfsoverlay -cxx-isystem -Xclang \
    -Xlinker -Xassembler -Xpreprocessor -Xanalyzer -mllvm -target -arch -rpath -resource-dir -dumpdir --param \
    --sysroot --config --serialize-diagnostics --output --include --imacros -serialize-diagnostics -isystem-after \
    -iwithsysroot -stdlib++-isystem -vfsoverlay -working-directory -dependency-file -dependency-dot -mthread-model \
    -Xclangas -Xarch_host -Xarch_device --define-macro --undefine-macro --include-directory --library-directory --std \
    --for-linker --force-link";
/// The options with which no code is made.
const MAKE_NO_CODE: [&str; 9] =
    ["-E", "-M", "-MM", "-fsyntax-only", "-###", "--analyze", "--version", "--help", "-cc1"];
/// GCC's long names for the options that matter here.
const LONG_NAMES: [(&str, &str); 11] = [
    ("--preprocess", "-E"),
    ("--dependencies", "-M"),
    ("--user-dependencies", "-MM"),
    ("--write-dependencies", "-MD"),
    ("--write-user-dependencies", "-MMD"),
    ("--assemble", "-S"),
    ("--compile", "-c"),
    ("--debug", "-g"),
    ("--language", "-x"),
    ("--shared", "-shared"),
    ("--static", "-static"),
];

/// What clang takes an input for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C, C++ or IR: something that goes through the pass.
    Compiled,
    Assembly,
    Header,
    /// An object, a library, or anything else for the linker.
    Linked,
}

/// An option, with its value if that is a separate argument.
type Flag = (String, Option<String>);

/// A clang command line, split into options and inputs.
#[derive(Debug, Default)]
pub struct ClangArguments {
    options: Vec<Flag>,
    /// Each input, with the last `-x` before it.
    inputs: Vec<(String, String)>,
    /// For each input, how many options come before it.
    input_places: Vec<usize>,
    /// The last option would take an added one for its value.
    lacks_value: bool,
}

impl ClangArguments {
    /// Parses arguments whose response files have been expanded.
    pub fn parse(arguments: &[OsString]) -> Self {
        let mut words = arguments.iter().map(|argument| argument.to_string_lossy().into_owned());
        let (mut parsed, mut language) = (Self::default(), String::from("none"));
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.inputs.extend(words.by_ref().map(|input| (input, language.clone())));
            } else if word == "-" || !word.starts_with('-') {
                parsed.inputs.push((word, language.clone()));
            } else {
                let word = short_name(word);
                let takes_value = TAKE_A_VALUE.split_whitespace().any(|option| option == word);
                let value = takes_value.then(|| words.next()).flatten();
                parsed.lacks_value = takes_value && value.is_none();
                match word.strip_prefix("-x") {
                    Some(joined) => language = value.unwrap_or_else(|| joined.into()),
                    None => parsed.options.push((word, value)),
                }
            }
            parsed.input_places.resize(parsed.inputs.len(), parsed.options.len());
        }
        parsed
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|(name, _)| name == option)
    }

    /// Gives each input of one language, with the last `-x` before it.
    pub fn inputs(&self, wanted: Language) -> impl Iterator<Item = (&str, &str)> {
        let is_wanted = move |(path, given): &&(String, String)| language(path, given) == wanted;
        self.inputs.iter().filter(is_wanted).map(|(path, given)| (path.as_str(), given.as_str()))
    }

    /// Says whether the command makes code for the one target that has probes.
    pub fn makes_code(&self) -> bool {
        let is_other_target = |(name, value): &(String, Option<String>)| {
            let target = value.as_deref().filter(|_| name == "-target").or(name.strip_prefix("--target="));
            target.is_some_and(|target| !(target.starts_with("x86_64") && target.contains("linux")))
        };
        let is_query = |(name, _): &(String, _)| name.starts_with("-print-") || name.starts_with("--print-");
        !(self.lacks_value
            || MAKE_NO_CODE.iter().chain(&["-m32", "-mx32", "-m16"]).any(|option| self.has(option))
            || self.options.iter().any(|option| is_other_target(option) || is_query(option)))
    }

    pub fn compiles(&self) -> bool {
        self.inputs(Language::Compiled).next().is_some()
    }

    /// Says whether the result is a program or a shared library.
    pub fn links(&self) -> bool {
        let has_input = self.inputs.len() > self.inputs(Language::Header).count()
            || self.options.iter().any(|(name, _)| name.starts_with("-l"))
            || !self.linker_words().is_empty();
        let is_partial = self.linker_words().iter().any(|word| ["-r", "--relocatable", "-i"].contains(&word.as_str()));
        has_input
            && !is_partial
            && !["-c", "-S", "-r", "--precompile", "--emit-static-lib"].iter().any(|option| self.has(option))
    }

    pub fn has_debug_information(&self) -> bool {
        let sets_level = |name: &&String| {
            let kinds = ["-gdwarf", "-ggdb", "-glldb", "-gline-", "-gmlt", "-gfull"];
            ["-g", "-g0", "-g1", "-g2", "-g3"].contains(&name.as_str())
                || kinds.iter().any(|kind| name.starts_with(kind))
        };
        self.options.iter().map(|(name, _)| name).rfind(sets_level).is_some_and(|name| !name.ends_with('0'))
    }

    pub fn emulates_thread_locals(&self) -> bool {
        self.options.iter().rfind(|(name, _)| name.ends_with("emulated-tls")).is_some_and(|it| it.0 == "-femulated-tls")
    }

    /// Says whether the linker may get versions for its symbols: from a flag, or from a script, which can be any input
    /// that is no object or library.
    pub fn may_name_versions(&self) -> bool {
        let is_script = |path: &str| {
            ![".o", ".lo", ".os", ".a", ".so"].iter().any(|end| path.ends_with(end)) && !path.contains(".so.")
        };
        let is_about_versions = |word: &String| match word.strip_prefix('-') {
            Some(flag) => flag.starts_with('T') || flag.contains("script") || flag.contains("symver"),
            None => is_script(word) && std::path::Path::new(word).is_file(),
        };
        self.inputs(Language::Linked).any(|(path, _)| is_script(path))
            || self.options.iter().map(|(name, _)| name).chain(&self.linker_words()).any(is_about_versions)
    }

    /// Gives each option with its separate value, and the inputs that come before it. The last has only inputs.
    pub fn in_order(&self) -> impl Iterator<Item = (&[(String, String)], Option<&Flag>)> {
        let count_before = |place: usize| self.input_places.partition_point(|&own| own < place);
        (0..=self.options.len())
            .map(move |place| (&self.inputs[count_before(place)..count_before(place + 1)], self.options.get(place)))
    }

    /// Gives the objects that `-c` makes of C and C++ sources. One that is made of IR is left out: the IR may have got
    /// its probes earlier, and been edited since.
    pub fn objects(&self) -> Vec<PathBuf> {
        let named = self.options.iter().rev().find_map(|(name, value)| match name.as_str() {
            "-o" | "--output" => value.as_deref(),
            _ => name.strip_prefix("--output=").or(name.strip_prefix("-o").filter(|_| !name.starts_with("-obj"))),
        });
        let extension = if self.has("-emit-llvm") { "bc" } else { "o" };
        let derived =
            |source: &str| Path::new(Path::new(source).file_name().unwrap_or_default()).with_extension(extension);
        let sources = self.inputs(Language::Compiled).filter(|&input| self.has("-c") && !is_ir(input));
        sources.map(|(source, _)| named.map_or_else(|| derived(source), Into::into)).collect()
    }

    /// All options but those that name the output.
    pub fn common_options(&self) -> impl Iterator<Item = &str> {
        self.words(|name| !name.starts_with("-o") && !name.starts_with("-M"))
    }

    fn words(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
        let options = self.options.iter().filter(move |(name, _)| wanted(name));
        options.flat_map(|(name, value)| [name.as_str()].into_iter().chain(value.as_deref()))
    }

    /// Gives all that the options hand to the linker, with the linker's own response files expanded.
    pub fn linker_words(&self) -> Vec<String> {
        self.options.iter().flat_map(|(name, value)| linker_words(name, value.as_deref())).collect()
    }
}

/// Gives what one option hands to the linker, with the linker's own response files expanded.
pub fn linker_words(name: &str, value: Option<&str>) -> Vec<String> {
    let joined = name.strip_prefix("-Wl,").into_iter().flat_map(|words| words.split(','));
    let single = value.filter(|_| name == "-Xlinker" || name == "--for-linker").or(name.strip_prefix("--for-linker="));
    joined.chain(single).flat_map(response_files::for_linker).collect()
}

/// Says whether an input is LLVM IR, given the last `-x` before it.
pub fn is_ir((path, given): (&str, &str)) -> bool {
    given == "ir" || given == "none" && (path.ends_with(".ll") || path.ends_with(".bc"))
}

fn short_name(option: String) -> String {
    let (name, value) = option.split_once('=').unwrap_or((&option, ""));
    match LONG_NAMES.iter().find(|(long, _)| *long == name) {
        // Clang ignores the level in `--debug=LEVEL`.
        Some(&(_, short)) => [short, if short == "-x" { value } else { "" }].concat(),
        None => option,
    }
}

fn language(path: &str, given: &str) -> Language {
    let compiled = [
        "c", "i", "cc", "cp", "cxx", "cpp", "CPP", "c++", "C", "CC", "CXX", "ii", "cppm", "ixx", "pcm", "m", "mm",
        "ll", "bc",
    ];
    match (given, path.rsplit_once('.').map_or("", |(_, extension)| extension)) {
        ("none", "s" | "S" | "sx" | "asm") | ("assembler" | "assembler-with-cpp", _) => Language::Assembly,
        ("none", "h" | "hh" | "hpp" | "hxx" | "H") => Language::Header,
        ("none", extension) if !compiled.contains(&extension) => Language::Linked,
        (given, _) if given.ends_with("-header") => Language::Header,
        _ => Language::Compiled,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> ClangArguments {
        ClangArguments::parse(&line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn each_kind_of_command_is_told_apart() {
        for (line, compiles, links) in [
            ("a.c -o app", true, true),
            ("-c a.c -o a.o", true, false),
            ("a.o -o out.c", false, true),
            ("-x c - -S", true, false),
            ("-c a.S", false, false),
            ("-x c++-header all.cpp", false, false),
            ("-v", false, false),
            ("-Wl,a.o -o app", false, true),
            ("a.o -Wl,-r -o b.o", false, false),
        ] {
            assert_eq!((parse(line).compiles(), parse(line).links()), (compiles, links), "{line}");
        }
        assert!(["-E a.c", "-MM a.c", "-m32 a.c", "--target=wasm32 a.c"].iter().all(|line| !parse(line).makes_code()));
        assert!(parse("-MD -MF a.d -c a.c").makes_code());
    }

    #[test]
    fn the_last_debug_level_counts() {
        assert!(parse("-g0 -gdwarf-4").has_debug_information());
        assert!(!parse("-g -g0").has_debug_information() && !parse("-gz -gsplit-dwarf").has_debug_information());
    }

    #[test]
    fn objects_are_named_as_clang_names_them() {
        for (line, objects) in [
            ("-c src/a.c b.x.cpp c.s d.bc", &["a.o", "b.x.o"][..]),
            ("-c a.c -oout/a.obj", &["out/a.obj"]),
            ("-c -emit-llvm a.c", &["a.bc"]),
            ("-S a.c -o a.s", &[]),
        ] {
            assert_eq!(parse(line).objects(), objects.iter().map(PathBuf::from).collect::<Vec<_>>(), "{line}");
        }
    }
}
