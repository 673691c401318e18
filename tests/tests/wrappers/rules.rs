use spectrace_tests::Project;

use crate::entered;

#[test]
fn rules_choose_by_path_and_by_function() {
    let project = Project::new(&[
        ("vendor/lib.h", "namespace lib { inline int f(int n) { return n ? n - 1 : n; } }"),
        (
            "src/a.cpp",
            "#include <algorithm>\n#include \"../vendor/lib.h\"\nint own(int n) { return n ? lib::f(n) : 1; }\n\
                       int main(int n, char **) { return std::max(own(n), 0); }",
        ),
    ]);
    let (main, own, lib) = ("main", "own(int)", "lib::f(int)");
    for (rules, expected) in [
        ("", &[lib, main, own][..]),
        ("SPECTRACE_EXCLUDE=vendor", &[main, own]),
        ("SPECTRACE_EXCLUDE=$PWD/vendor/", &[main, own]),
        ("SPECTRACE_EXCLUDE='*.h,function:own'", &[main]),
        ("SPECTRACE_INCLUDE=src", &[main, own]),
        ("SPECTRACE_INCLUDE='function:lib::*'", &[lib]),
        ("SPECTRACE_INCLUDE=path:src SPECTRACE_EXCLUDE=function:main", &[own]),
    ] {
        project.run(&format!("{rules} $CXX src/a.cpp"));
        assert_eq!(entered(&project, "./a.out"), expected, "{rules}");
    }
    project.run("SPECTRACE_INCLUDE=/usr/include $CXX src/a.cpp");
    assert!(matches!(&entered(&project, "./a.out")[..], [only] if only.contains("std::max<int>")));
}
