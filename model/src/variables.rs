//! Which symbols read the environment, and which libraries are known to read only variables that they name.
//!
//! A changed variable chooses no test that provably never reads it. docs/inputs.md has the whole argument.

use std::path::Path;

use crate::names;

/// The start of the symbol that code refers to for each call of a [`VariableReader::ByName`] with a literal. The
/// variable's name follows. No real symbol has a space.
pub const NAMED: &str = "variable ";

/// GoogleTest's `testing::internal::posix::GetEnv`, through which it reads every variable.
const GOOGLETEST_GETENV: &str = "_ZN7testing8internal5posix6GetEnvEPKc";
/// The functions of `testing::internal` that pass it a name which is no literal, and always one of GoogleTest's own.
const GOOGLETEST_READERS: [&str; 5] =
    ["16BoolFromGTestEnv", "17Int32FromGTestEnv", "18StringFromGTestEnv", "17Int32FromEnvOrDie", "11ShouldShard"];

/// Says how a function or a variable gives access to the environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableReader {
    /// It takes the name of one variable.
    ByName,
    /// It can reach any. `dlsym` can find the others.
    Whole,
}

impl VariableReader {
    pub fn of(symbol: &str) -> Option<Self> {
        match symbol {
            "getenv" | "secure_getenv" | "__secure_getenv" | "__libc_secure_getenv" | "__real_getenv" => {
                Some(Self::ByName)
            }
            GOOGLETEST_GETENV => Some(Self::ByName),
            "environ" | "_environ" | "__environ" | "wordexp" | "dlsym" | "dlvsym" => Some(Self::Whole),
            _ if names::is_mangled(symbol) && symbol.contains("3env") => {
                let path = names::readable(symbol);
                match Vec::from_iter(path.split("::"))[..] {
                    ["std", "env", "var" | "var_os" | "_var" | "_var_os", ..] => Some(Self::ByName),
                    ["std", "env", "vars" | "vars_os", ..] | ["std", "sys", "env", ..] => Some(Self::Whole),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// The starts of the variables that the known libraries read without holding the whole name, or that one of those reads
/// which is linked into the program: glibc, libgcc, Rust's library and its test harness, and GoogleTest.
const KNOWN_PREFIXES: [&str; 17] = [
    "LD_",
    "LC_",
    "GLIBC",
    "MALLOC_",
    "_",
    "RUST",
    "HOME",
    "PATH",
    "TMP",
    "TEMP",
    "TERM",
    "NO_COLOR",
    "GTEST_",
    "GMOCK_",
    "TEST",
    "XML_OUTPUT_FILE",
    "SPLIT_STACK_",
];

/// Says whether a known library may read the variable, even if the name is in none of its files.
pub fn is_read_by_known_code(name: &str) -> bool {
    KNOWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Says whether a file is a library that reads only the variables of [`is_read_by_known_code`] and, if it is a shared
/// one, those whose names it holds.
pub fn is_known_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, kind) = name.split_once('.').unwrap_or_default();
    let is_of_system = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"].iter().any(|folder| path.starts_with(folder));
    match stem {
        "libc" | "libm" | "libdl" | "libpthread" | "librt" | "ld-linux-x86-64" | "libgcc_s" | "libstdc++" => {
            is_of_system && kind.starts_with("so")
        }
        "libgcc" => is_of_system,
        "libgtest" | "libgmock" | "libgtest_main" | "libgmock_main" => true,
        _ => (stem.starts_with("libstd-") || stem.starts_with("libtest-")) && path.iter().any(|part| part == "rustlib"),
    }
}

/// Says whether a function is one of GoogleTest's that compute the names of its variables, for a project that builds
/// GoogleTest with probes.
pub fn is_known_function(symbol: &str) -> bool {
    let name = symbol.strip_prefix("_ZN7testing8internal").unwrap_or_default();
    symbol == GOOGLETEST_GETENV || GOOGLETEST_READERS.iter().any(|reader| name.starts_with(reader))
}

#[cfg(test)]
mod tests {
    use super::VariableReader::*;
    use super::*;

    #[test]
    fn readers_are_known_in_both_of_rusts_manglings() {
        let cases = [
            ("_RINvNtCs1a_3std3env3varReECs2b_3app", Some(ByName)),
            ("_RNvNtCs1a_3std3env7__var_os", Some(ByName)),
            ("_ZN3std3env4_var17h0123456789abcdefE", Some(ByName)),
            ("_RNvNtCs1a_3std3env7vars_os", Some(Whole)),
            ("_RNvNtCs1a_3std3env4args", None),
            ("_RNvNtCs1a_3app3env3var", None),
            ("setenv", None),
        ];
        cases.into_iter().for_each(|(symbol, reader)| assert_eq!(VariableReader::of(symbol), reader, "{symbol}"));
    }

    #[test]
    fn a_projects_own_library_is_not_taken_for_a_known_one() {
        for path in ["/usr/lib/x86_64-linux-gnu/libc.so.6", "build/libgtest.a", "/r/rustlib/x/lib/libtest-1a.rlib"] {
            assert!(is_known_library(path.as_ref()), "{path}");
        }
        for path in ["/app/libm.so", "/usr/lib/libc.a", "/usr/lib/libcurl.so.4", "target/deps/libtest-1a.rlib"] {
            assert!(!is_known_library(path.as_ref()), "{path}");
        }
    }
}
