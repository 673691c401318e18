//! Symbols as a programmer would name them. Every instance of a template has the same name, and what the compiler or a
//! test framework's macro generated is described or left out.

use spectrace_model::names;

/// The starts of the names that compilers give to functions and variables outside any mangling scheme.
const GENERATED: [&str; 12] = [
    "__cxx_",
    "_GLOBAL__",
    "__clang_",
    "__tls_",
    "__dtor_",
    "__const.",
    "__omp_",
    "__rust",
    "__RUST_",
    "switch.table.",
    "vtable.",
    "llvm.",
];
/// The starts of the identifiers that doctest, Catch2 and GoogleTest define for a case.
const OF_TEST_CASES: [&str; 8] = [
    "DOCTEST_ANON_",
    "CATCH2_INTERNAL_",
    "C_A_T_C_H_",
    "____C_A_T_C_H_",
    "autoRegistrar",
    "globalRegistrar",
    "boost_registrar_",
    "gtest_",
];
/// What can follow the word `operator` in C++. Longer ones come first.
const OPERATORS: [&str; 45] = [
    " delete[]",
    " co_await",
    " delete",
    " new[]",
    " new",
    "<=>",
    "<<=",
    ">>=",
    "->*",
    "()",
    "[]",
    "<<",
    ">>",
    "<=",
    ">=",
    "==",
    "!=",
    "&&",
    "||",
    "++",
    "--",
    "->",
    "+=",
    "-=",
    "*=",
    "/=",
    "%=",
    "&=",
    "|=",
    "^=",
    "\"\"",
    "<",
    ">",
    "+",
    "-",
    "*",
    "/",
    "%",
    "&",
    "|",
    "^",
    "~",
    "!",
    "=",
    ",",
];
/// What messages call a symbol that has no name in the source.
pub(super) const GENERATED_CODE: &str = "something that the compiler made";
const TEST_CASE: &str = "a test case";

/// Names the function that holds a symbol's code in the source. For a lambda or a closure that is the function around
/// it.
pub fn function(symbol: &str) -> Option<String> {
    if symbol == names::FAILURE_MARKER {
        return None;
    }
    let symbol = subject(symbol);
    let readable = match names::is_mangled(&symbol) {
        true => demangled(&symbol)?,
        // Clang puts a suffix after the name of what it outlines or clones.
        false => symbol.split('.').next().filter(|_| !is_generated(&symbol))?.to_owned(),
    };
    if let Some(dropped) = dropped_type(&readable) {
        return Some(dropped.map_or("code that drops a value".into(), |name| format!("code that drops {name}")));
    }
    let path = segments(&readable);
    let written: Vec<&str> = path.iter().map(String::as_str).take_while(|segment| is_written(segment)).collect();
    test_case(&written, !names::is_rust(&symbol)).or_else(|| (!written.is_empty()).then(|| written.join("::")))
}

/// Names a variable, a constant or one of a class's tables as the source does.
pub fn data(symbol: &str) -> Option<String> {
    for (tags, what) in [(["_ZTV", "_ZTT"], "virtual table"), (["_ZTI", "_ZTS"], "type information")] {
        if let Some(class) = tags.iter().find_map(|tag| symbol.strip_prefix(tag)) {
            // A type's mangled name is also that of a variable with its path.
            let class = format!("_Z{class}");
            let case = || {
                let name = segments(&demangled(&class)?).pop()?;
                (name.ends_with("_Test") || is_of_test_case(&name)).then(|| googletest_case(&name))
            };
            return Some(case().or_else(|| data(&class)).map_or(what.into(), |class| format!("{what} of {class}")));
        }
    }
    let symbol = subject(symbol);
    if !names::is_mangled(&symbol) {
        // C names a function's static variable `function.variable`.
        let name = without_number(&symbol).rsplit('.').next()?;
        return (!is_generated(&symbol) && is_written(name)).then(|| name.to_owned());
    }
    let path = segments(&demangled(&symbol)?);
    let is_own = |segment: &&String| is_written(segment) && !is_of_test_case(segment) && !segment.ends_with("_Test");
    let mut written: Vec<&str> = path.iter().take_while(is_own).map(String::as_str).collect();
    // A static variable of a lambda or a test case still has a name of its own.
    let own = path[written.len()..].last().filter(is_own).filter(|name| *name != "test_info_");
    written.extend(own.map(String::as_str));
    (!written.is_empty()).then(|| written.join("::"))
}

/// Names a symbol that may be a function or data.
pub fn symbol(symbol: &str) -> String {
    let is_table = ["_ZTV", "_ZTT", "_ZTI", "_ZTS"].iter().any(|tag| symbol.starts_with(tag));
    (if is_table { data(symbol) } else { function(symbol) }).unwrap_or_else(|| GENERATED_CODE.into())
}

/// Whether a full name is that of an instance of a template or a generic function, or is inside one.
pub(super) fn is_instance(readable: &str) -> bool {
    let path = readable.split('(').next().unwrap_or_default().split("operator").next().unwrap_or_default();
    path.trim_start_matches('<').contains('<')
}

/// The symbol that a thunk, a guard, a temporary or the wrapper of a thread-local variable was made for.
fn subject(symbol: &str) -> String {
    let after = |tags: &[&str]| tags.iter().find_map(|tag| symbol.strip_prefix(tag));
    let of_thunk = |tag, offsets: usize| symbol.strip_prefix(tag)?.splitn(offsets + 1, '_').nth(offsets);
    let of_temporary = || Some(after(&["_ZGR"])?.strip_suffix('_')?.trim_end_matches(|it: char| it.is_ascii_digit()));
    let name = after(&["_ZGV", "_ZTH", "_ZTW"]).or_else(|| of_thunk("_ZTh", 1)).or_else(|| of_thunk("_ZTv", 2));
    name.or_else(of_temporary).map_or_else(|| symbol.to_owned(), |name| format!("_Z{name}"))
}

fn demangled(symbol: &str) -> Option<String> {
    let symbol = symbol.split('.').next()?;
    Some(names::without_parameters(symbol)).filter(|readable| readable != symbol)
}

fn without_number(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem)
}

fn is_generated(name: &str) -> bool {
    let is_allocation = name.strip_prefix("alloc_").is_some_and(|hash| hash.len() == 32);
    is_allocation || name.starts_with('.') || GENERATED.iter().any(|start| name.starts_with(start))
}

fn is_written(segment: &str) -> bool {
    let name = segment.strip_prefix('~').unwrap_or(segment);
    let is_identifier = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    let is_operator = name.strip_prefix("operator").is_some_and(|rest| OPERATORS.contains(&rest));
    is_identifier && !is_generated(name) || is_operator
}

fn is_of_test_case(segment: &str) -> bool {
    let name = segment.trim_start_matches('~');
    OF_TEST_CASES.iter().any(|start| name.strip_prefix("ns_").unwrap_or(name).starts_with(start))
}

/// Describes a function that a C++ framework's macro wrote for a case.
fn test_case(path: &[&str], is_cpp: bool) -> Option<String> {
    let is_of_googletest = |class: &str, member: &str| {
        class.ends_with("_Test") && [class, "TestBody", "AddToRegistry"].contains(&member.trim_start_matches('~'))
    };
    match path {
        _ if !is_cpp => None,
        [.., class, member] if is_of_googletest(class, member) => Some(googletest_case(class)),
        [.., name] if name.starts_with("gtest_") && name.contains("_EvalGenerat") => Some("a test's parameters".into()),
        [suites @ .., name, class, "test_method" | "_impl"] if class.strip_suffix("case") == Some(name) => {
            Some(format!("the test {}", [suites, &[name]].concat().join("/")))
        }
        [names @ .., "test_method"] if !names.is_empty() => Some(format!("the test {}", names.join("/"))),
        _ => {
            let is_invoker = matches!(path, [.., name] | [.., name, "run"] if name.ends_with("_invoker"));
            (is_invoker || path.iter().any(|segment| is_of_test_case(segment))).then(|| TEST_CASE.into())
        }
    }
}

/// An underscore in the suite's or the case's name hides where the first ends.
fn googletest_case(class: &str) -> String {
    match class.split('_').collect::<Vec<_>>()[..] {
        [suite, case, "Test"] => format!("the test {suite}.{case}"),
        _ => TEST_CASE.into(),
    }
}

/// For the function that rustc writes to drop a value, the name of the value's type if it has a plain one.
fn dropped_type(readable: &str) -> Option<Option<String>> {
    let starts = ["core::ptr::drop_in_place", "core::ptr::drop_glue"];
    let arguments = starts.iter().find_map(|start| readable.strip_prefix(start))?;
    let path = segments(arguments.strip_prefix("::<").unwrap_or_default());
    Some(path.last().filter(|_| path.iter().all(|segment| is_written(segment))).cloned())
}

/// The parts of a demangled path, without template arguments, parameters, tags and the namespaces that nobody wrote.
fn segments(readable: &str) -> Vec<String> {
    let (mut path, mut rest) = (Vec::new(), readable);
    if let Some(qualified) = readable.strip_prefix('<') {
        // Rust's `<Type as Trait>::method` goes by the trait, since a generic `impl` has many types.
        let (inner, after) = readable.split_at(group_len(readable));
        path = segments(trait_in(qualified.get(..inner.len().saturating_sub(2)).unwrap_or_default()));
        path = path.pop().filter(|name| is_written(name)).into_iter().collect();
        rest = after;
    }
    let mut segment = String::new();
    while let Some(letter) = rest.chars().next() {
        let operator = OPERATORS.iter().find(|operator| segment == "operator" && rest.starts_with(**operator));
        let len = match letter {
            _ if let Some(operator) = operator => {
                segment.push_str(operator);
                operator.len()
            }
            ':' => {
                path.push(std::mem::take(&mut segment));
                1
            }
            '<' | '(' | '[' => group_len(rest),
            '{' => {
                segment.push('{');
                group_len(rest)
            }
            // The end of the arguments that hold this path.
            '>' => break,
            _ => {
                segment.push(letter);
                letter.len_utf8()
            }
        };
        rest = &rest[len..];
    }
    path.push(segment);
    // A member function around a local name keeps its qualifiers.
    let bare = |segment: String| segment.trim_end_matches([' ', '&']).trim_end_matches(" const").to_owned();
    let path = path.into_iter().map(|segment| if is_written(&segment) { segment } else { bare(segment) });
    path.filter(|segment| !segment.is_empty() && !segment.starts_with("DOCTEST_ANON_SUITE_")).collect()
}

/// The trait of `Type as Trait`, or else the type.
fn trait_in(qualified: &str) -> &str {
    let mut rest = qualified;
    while let Some(letter) = rest.chars().next() {
        if let Some(name) = rest.strip_prefix(" as ") {
            return name;
        }
        rest = &rest[if "<([{".contains(letter) { group_len(rest) } else { letter.len_utf8() }..];
    }
    qualified
}

/// The length of the brackets that the text starts with. A `<` or `>` inside other brackets may be an operator.
fn group_len(text: &str) -> usize {
    let mut open = Vec::new();
    for (index, letter) in text.char_indices() {
        match letter {
            '(' | '[' | '{' => open.push(letter),
            '<' if open.last().is_none_or(|&last| last == '<') => open.push(letter),
            '>' if open.last() == Some(&'<') && !text[..index].ends_with('-') => _ = open.pop(),
            ')' | ']' | '}' => _ = open.pop(),
            _ => {}
        }
        if open.is_empty() {
            return index + letter.len_utf8();
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line has a symbol and its name, or `-`.
    fn check(name: fn(&str) -> Option<String>, table: &str) {
        let named = |line: &str| {
            let symbol = line.split_whitespace().next().unwrap();
            format!("{symbol} {}", name(symbol).unwrap_or("-".into()))
        };
        let expected: Vec<&str> = table.lines().map(str::trim).collect();
        assert_eq!(expected.iter().map(|line| named(line)).collect::<Vec<_>>().join("\n"), expected.join("\n"));
    }

    #[test]
    fn functions_have_no_arguments_and_no_generated_parts() {
        check(
            function,
            "clamp clamp
            sum.omp_outlined sum
            __cxx_global_var_init.3 -
            _GLOBAL__sub_I_a.cpp -
            __clang_call_terminate -
            _ZNbroken -
            _RNvC9spectrace7failure -
            _ZN4math5clampIiEET_S1_ math::clamp
            _ZN12_GLOBAL__N_14nameB5cxx11Ev name
            _ZN3BoxISt4pairIiiEED2Ev Box::~Box
            _ZNK3BoxIiEltERKS0_ Box::operator<
            _ZlsIiERSoS0_RK3BoxIT_E operator<<
            _ZNK3BoxIiEclEv Box::operator()
            _ZNK3BoxIiEcviEv Box
            _ZThn8_N5Shape4areaEv Shape::area
            _ZTW7counter counter
            _ZZ4mainENK3$_0clEi main
            _ZZNK3Box3getEvENKUliE_clEi Box::get
            _ZN18Numbers_Twice_Test8TestBodyEv the test Numbers.Twice
            _ZN18Numbers_Of_No_Test8TestBodyEv a test case
            _ZN18Numbers_Twice_TestC2Ev the test Numbers.Twice
            _ZL22CATCH2_INTERNAL_TEST_0v a test case
            _ZZL19DOCTEST_ANON_FUNC_2vENK3$_0clEPSo a test case
            _ZN21DOCTEST_ANON_SUITE_20L6helperEv helper
            _ZN1s6halves11test_methodEv the test s/halves
            _ZN4data8datacase5_implIiEEvRKT_ the test data
            _ZN1sL14halves_invokerEv a test case
            _RNCNvCs1a_3app3run0B3_ app::run
            _RINvCs1a_3app3maxhEB2_ app::max
            _RNvMCs1a_3appINtB2_5StackhE4push Stack::push
            _RNvXCs1a_3apphNtB2_4Show4show Show::show
            _RINvNtCs2b_4core3ptr13drop_in_placeNtCs1a_3app5GuardE code that drops Guard
            _RINvNtCs2b_4core3ptr9drop_glueThhEE code that drops a value",
        );
    }

    #[test]
    fn data_is_named_as_in_the_source() {
        check(
            data,
            "table table
            lookup.table.2 table
            .str.5 -
            .compoundliteral -
            __const.f.table -
            switch.table.f -
            vtable.0 -
            alloc_3fa0c1d2e3f40516273849506a7b8c9d -
            _ZL5names names
            _ZN5LimitIiE5valueE Limit::value
            _ZZ4findiE5table find::table
            _ZGVZ4findiE5table find::table
            _ZGR5limit_ limit
            _ZZL19DOCTEST_ANON_FUNC_2vE5table table
            _ZL18DOCTEST_ANON_VAR_0 -
            _ZN18Numbers_Twice_Test10test_info_E -
            _ZTV5Shape virtual table of Shape
            _ZTVN3geo3BoxIiEE virtual table of geo::Box
            _ZTV18Numbers_Twice_Test virtual table of the test Numbers.Twice
            _ZN12_GLOBAL__N_135ns_CATCH2_INTERNAL_TEMPLATE_TEST_1417globalRegistrar15E -
            _ZTI5Shape type information of Shape
            _RNvCs1a_3app5TABLE app::TABLE",
        );
    }
}
