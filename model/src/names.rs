//! What the linker's names mean.

use std::fmt::Write;

use cpp_demangle::DemangleOptions;

use crate::Fingerprint;

/// The symbol that code refers to when it reads or prints a [`crate::SymbolRole::Line`]. No real symbol has a space.
pub const SHOWS_LINES: &str = "line numbers";
/// The key of a [`crate::SymbolRole::Registration`] which says that some test depends on the framework's whole list.
pub const WHOLE_LIST: &str = "the whole list\0";
/// The function with probes, `spectrace::failure`, that code without probes calls before it panics or fails an
/// assertion. As a Rust name, it means the same in every module.
pub const FAILURE_MARKER: &str = "_RNvC9spectrace7failure";
/// The function that clang writes, always the same, for each file in which an exception can end the program.
pub const CALL_TERMINATE: &str = "__clang_call_terminate";

/// Parts of the names of what rustc calls when one of its own checks fails.
const FAILED_CHECKS: [&str; 5] = [
    "panic_const",
    "panic_bounds_check",
    "panic_misaligned_pointer_dereference",
    "panic_null_pointer_dereference",
    "panic_invalid_enum_construction",
];

/// Whether the function reports that a check failed which rustc added by itself, such as that for an overflow.
pub fn is_failed_check(symbol: &str) -> bool {
    is_rust(symbol) && symbol.contains("panicking") && FAILED_CHECKS.iter().any(|part| symbol.contains(part))
}

/// Hashes a symbol's name so that it is the same in every build.
pub fn fingerprint(symbol: &str) -> Fingerprint {
    // In the older mangling, only the hash tells instances apart.
    Fingerprint::of(is_v0_rust(symbol).then(|| rust_path(symbol)).flatten().as_deref().unwrap_or(symbol))
}

/// Whether the name that a compiler gives itself in a module is rustc's.
pub fn is_rustc(compiler: &str) -> bool {
    compiler.starts_with("rustc")
}

/// Whether a symbol has one of Rust's two manglings.
pub fn is_rust(symbol: &str) -> bool {
    is_v0_rust(symbol) || is_legacy_rust(symbol)
}

/// Whether a symbol has the mangling that the wrapper asks for, whose path names the function without any hash.
pub fn is_v0_rust(symbol: &str) -> bool {
    symbol.starts_with("_R")
}

/// Whether a symbol has Rust's older mangling, which is C++'s with a hash for its last name. It is that of the precompiled
/// library in older releases.
fn is_legacy_rust(symbol: &str) -> bool {
    let end = symbol.strip_prefix("_ZN").and_then(|rest| rest.get(rest.len().checked_sub(20)?..));
    let hash = end.and_then(|end| end.strip_prefix("17h")?.strip_suffix('E'));
    hash.is_some_and(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// The crates of Rust's own library.
pub const RUST_LIBRARY_CRATES: [&str; 3] = ["core", "alloc", "std"];

/// Whether a symbol is that of a function of Rust's own library, or of an instance of one.
pub fn is_of_rust_library(symbol: &str) -> bool {
    let legacy_crate = || {
        // The path of an impl's method starts with its type, as in `<&alloc::string::String as ...>`.
        let path = rust_path(symbol)?;
        Some(path.trim_start_matches(|letter: char| !letter.is_alphabetic()).split("::").next()?.to_owned())
    };
    let name = if is_legacy_rust(symbol) { legacy_crate() } else { rust_crate(symbol).map(String::from) };
    name.is_some_and(|name| RUST_LIBRARY_CRATES.contains(&&*name))
}

/// Whether the function can reach any exported symbol by its name.
pub fn looks_up_symbols(name: &str) -> bool {
    matches!(name, "dlopen" | "dlmopen" | "dlsym" | "dlvsym")
}

pub fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_Z") || is_rust(symbol)
}

/// Whether the language makes all definitions of the name the same, unless they are marked weak.
pub fn has_one_definition(symbol: &str) -> bool {
    is_mangled(symbol) || symbol == CALL_TERMINATE
}

/// A Rust symbol's path, without the hashes that change from build to build.
fn rust_path(symbol: &str) -> Option<String> {
    let demangled = is_rust(symbol).then(|| rustc_demangle::try_demangle(symbol))?.ok()?;
    // A path is about this much longer than its symbol, and a string that grows is copied several times.
    let mut path = String::with_capacity(2 * symbol.len());
    write!(path, "{demangled:#}").ok().map(|()| path)
}

/// Finds the crate whose source holds a Rust function, whichever crate instantiated it.
pub fn rust_crate(symbol: &str) -> Option<&str> {
    // The scheme nests a path from the outside in, so the first thing named is the root of the defining crate: `C`,
    // an optional `s…_`, a length and the name. Before it come only tags, each `N` with a namespace letter.
    let mut rest = symbol.strip_prefix("_R")?;
    let skip_disambiguator = |text| match str::strip_prefix(text, 's') {
        Some(tail) => Some(tail.split_once('_')?.1),
        None => Some(text),
    };
    loop {
        let (tag, tail) = rest.split_at_checked(1)?;
        rest = match tag {
            "N" => tail.get(1..)?,
            "M" | "X" => skip_disambiguator(tail)?,
            "I" | "Y" => tail,
            "C" => {
                let counted = skip_disambiguator(tail)?;
                let (len, name) = counted.split_at(counted.find(|digit: char| !digit.is_ascii_digit())?);
                return name.strip_prefix('_').unwrap_or(name).get(..len.parse().ok()?);
            }
            _ => return None,
        };
    }
}

/// Demangles a symbol, with the parameters that tell C++ overloads apart.
pub fn readable(symbol: &str) -> String {
    demangle(symbol, &DemangleOptions::new().no_return_type())
}

/// Demangles a symbol, and leaves out its parameters.
pub fn without_parameters(symbol: &str) -> String {
    demangle(symbol, &DemangleOptions::new().no_return_type().no_params())
}

fn demangle(symbol: &str, options: &DemangleOptions) -> String {
    // Without the prefix, a C function called `f` would be read as the type `float`.
    let cpp = |symbol: &str, options: &DemangleOptions| {
        cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?.demangle_with_options(options).ok()
    };
    // A parameter's type may refer back to the module's name, so the parameters cannot always be read without it.
    let in_module = || {
        let plain = without_modules(symbol)?;
        let no_params = options.no_params();
        let name = || (0..plain.len()).rev().find_map(|end| cpp(plain.get(..end)?, &no_params));
        if plain.contains('S') { name() } else { cpp(&plain, options) }
    };
    rust_path(symbol).or_else(|| cpp(symbol, options)).or_else(in_module).unwrap_or_else(|| symbol.to_owned())
}

/// Drops the names of C++20 modules, `W` or `WP` before an identifier, which the demangler does not know.
fn without_modules(symbol: &str) -> Option<String> {
    let (mut plain, mut rest) = (String::new(), symbol);
    while let Some(start) = rest.find(|letter: char| letter.is_ascii_digit()) {
        let digits = rest[start..].find(|letter: char| !letter.is_ascii_digit()).map_or(rest.len(), |len| start + len);
        let end = rest[start..digits].parse().ok().and_then(|len| digits.checked_add(len));
        let (part, after) = end.and_then(|end| rest.split_at_checked(end)).unwrap_or((rest, ""));
        plain += part[..start].strip_suffix("WP").or(part[..start].strip_suffix('W')).unwrap_or(part);
        rest = after;
    }
    Some(plain + rest).filter(|plain| plain != symbol)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_is_spelled_as_in_its_source() {
        assert_eq!(readable("f"), "f");
        assert_eq!(readable("_ZN4math5clampIiEET_S1_"), "math::clamp<int>(int)");
        assert_eq!(without_parameters("_ZN4math5clampIiEET_S1_"), "math::clamp<int>");
        assert_eq!(readable("_RNvCs15kBYyAo9fc_7mycrate7example"), "mycrate::example");
        assert_eq!(readable("_ZW1m5twicei"), "twice(int)");
        assert_eq!(readable("_ZN3geoW4mathWP5solid3Box4areaEv"), "geo::Box::area()");
        assert_eq!(readable("_ZW1m4growS_3Box"), "grow");
    }

    #[test]
    fn the_library_of_an_older_rust_is_recognised() {
        let [one, other] =
            ["0123456789abcdef", "fedcba9876543210"].map(|hash| format!("_ZN4core9panicking5panic17h{hash}E"));
        assert!(is_rust(&one) && is_of_rust_library(&one));
        assert_eq!(readable(&one), "core::panicking::panic");
        assert_ne!(fingerprint(&one), fingerprint(&other));
        assert!(is_of_rust_library(
            "_ZN60_$LT$alloc..string..String$u20$as$u20$core..clone..Clone$GT$5clone17h0123456789abcdefE"
        ));
        assert!(!is_of_rust_library("_ZN3app5panic17h0123456789abcdefE") && !is_rust("_ZN4core5panicE"));
    }

    #[test]
    fn an_impl_belongs_to_the_crate_that_wrote_it() {
        assert_eq!(rust_crate("_RNvCs15kBYyAo9fc_7mycrate7example"), Some("mycrate"));
        assert_eq!(rust_crate("_RINvXs0_NtCs1a_4util3fmtmNtB5_4Show4showhECs2b_3app"), Some("util"));
        assert_eq!(rust_crate("main"), None);
    }
}
