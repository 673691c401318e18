//! Coverage is that of the source. The marks in these programs say what is expected: `//-` follows each line that did not
//! run, and `//+ 1/2` each that has branches.

use std::collections::BTreeMap;

use spectrace_tests::{Level, MODES, Project, Tracefile};

const CPP: &str = include_str!("coverage/subject.cpp");
const RUST: &str = include_str!("coverage/subject.rs");
const MANIFEST: &str =
    "[package]\nname = \"subject\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n";
const EXPORT: &str = "spectrace export lcov --out -";

/// Gives the lines that are marked as not run, and the branches of each line that is marked with any.
fn marks(source: &str) -> (Vec<u32>, BTreeMap<u32, String>) {
    let lines = || (1..).zip(source.lines());
    let branches =
        lines().filter_map(|(number, line)| Some((number, line.split_once("//+ ")?.1.split(' ').next()?.into())));
    (lines().filter(|(_, line)| line.ends_with("//-")).map(|(number, _)| number).collect(), branches.collect())
}

fn found(tracefile: &Tracefile, file: &str) -> (Vec<u32>, BTreeMap<u32, String>) {
    let share = |counts: &Vec<u64>| format!("{}/{}", counts.iter().filter(|&&count| count > 0).count(), counts.len());
    let branches = tracefile.branches.iter().filter(|((of, _), _)| of == file);
    (tracefile.unrun(file), branches.map(|((_, line), counts)| (*line, share(counts))).collect())
}

#[test]
fn cpp_has_the_same_coverage_at_every_level_and_with_any_probes() {
    let mut project = Project::new(&[("a.cpp", CPP), ("tests.txt", "./app\n./app leave\n")]);
    let mut lines = None;
    for (mode, level) in [("hit", Level::O0), ("hit", Level::O2), ("branch", Level::O2), ("path", Level::O0)] {
        project.use_probes(Some(mode), level);
        let export =
            project.run(&format!("$CXX $FLAGS a.cpp -o app; spectrace record --commands tests.txt >&2; {EXPORT}"));
        let tracefile = Tracefile::parse(&export);
        assert_eq!(found(&tracefile, "a.cpp"), marks(CPP), "{mode} {level:?}");
        assert!(lines.get_or_insert(tracefile.lines.clone()).keys().eq(tracefile.lines.keys()));
        assert_eq!(tracefile.refusals(), [""; 0]);
        // The template's instances are one function, a macro's are two, and the one with the attribute is none.
        assert!(export.contains("FNDA:2,first()") && export.contains("FNDA:0,second()"), "{export}");
        assert_eq!((export.matches("FN:").count(), export.matches("FNDA:0,").count()), (16, 3), "{export}");
    }
}

#[test]
fn rust_has_the_same_coverage_at_every_level_with_branches_and_without_assertions() {
    let mut project = Project::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", RUST)]);
    for (mode, level) in [("hit", Level::O0), ("branch", Level::O2)] {
        project.use_probes(Some(mode), level);
        let tracefile =
            Tracefile::parse(&project.run(&format!("spectrace record -- cargo test $PROFILE >&2; {EXPORT}")));
        assert_eq!(found(&tracefile, "src/lib.rs"), marks(RUST), "{mode} {level:?}");
        assert_eq!(tracefile.refusals(), [""; 0]);
        // The derive has no line, and the `async fn` ran once.
        assert_eq!(tracefile.lines.first_key_value(), Some((&("src/lib.rs".into(), 5), &1)));
    }
}

/// llvm-cov takes the lines after a call that left for run, which the other tests check, so here none leaves.
#[test]
fn the_lines_and_their_counts_are_those_of_llvm_cov() {
    let source = include_str!("coverage/statements.cpp");
    let mut project = Project::new(&[("a.cpp", source), ("tests.txt", "./app\n")]);
    let mut peer = Tracefile::parse(&project.run(
        "clang++-22 -w -fprofile-instr-generate -fcoverage-mapping -fcoverage-compilation-dir=. a.cpp -o peer
         LLVM_PROFILE_FILE=raw ./peer; llvm-profdata-22 merge raw -o profile
         llvm-cov-22 export --format lcov --instr-profile profile peer",
    ));
    // The macro is expanded 9 and 8 times. llvm-cov adds two regions that have the same text.
    assert_eq!(peer.lines.insert(("a.cpp".into(), 2), 17), Some(26));
    assert!(peer.lines.len() > 80 && peer.totals.0 > 50);
    for (mode, level) in MODES.into_iter().zip([Level::O2, Level::O2, Level::O0, Level::O2]) {
        project.use_probes(Some(mode), level);
        let build = "$CXX $FLAGS a.cpp -o app; spectrace record --commands tests.txt >&2";
        let own = Tracefile::parse(&project.run(&format!("{build}; {EXPORT}")));
        let expected =
            peer.lines.iter().map(|(line, &count)| (line.clone(), if mode == "hit" { count.min(1) } else { count }));
        assert_eq!((own.lines, own.totals), (expected.collect(), peer.totals), "{mode}");
    }
}

#[test]
fn comments_leave_lines_out_of_reports_and_not_out_of_selection() {
    let source = "\u{feff}int main(int count, char **words) {\r\n  if (count > 5) // LCOV_EXCL_BR_LINE\r\n    return 1; // LCOV_EXCL_LINE\r\n  \
                  // GCOVR_EXCL_START\r\n  if (count > 6)\r\n    return 2;\r\n  // GCOVR_EXCL_STOP\r\n  return *\"LCOV_EXCL_LINE\" - 76; // LCOV_EXCL_START\r\n}\r\n";
    let project = Project::new(&[("a.c", source), ("tests.txt", "./app\n")]);
    let tracefile =
        Tracefile::parse(&project.run(&format!("$CC a.c -o app; spectrace record --commands tests.txt >&2; {EXPORT}")));
    assert_eq!((Vec::from_iter(tracefile.lines.keys().map(|it| it.1)), tracefile.totals), (vec![1, 2, 8, 9], (0, 0)));
    assert_eq!(project.lines("sed -i 's/> 6/> 0/' a.c; $CC a.c -o app; spectrace select"), ["./app"]);
}

#[test]
fn what_was_built_and_never_run_counts_unless_its_source_has_moved_on() {
    let function = |name: &str| format!("int {name}(void) {{\n  return 0;\n}}\n");
    let [used, lonely, old, main] = ["used", "lonely", "old", "main"].map(function);
    let files = [("u.c", &*used), ("l.c", &lonely), ("old.c", &old), ("tool.c", &main), ("other/o.c", &old)];
    let project = Project::new(&files);
    project.run(
        "echo 'int used(void); int main(void) { return used(); }' > t.c; echo ./t > tests.txt
         $CC -c u.c l.c old.c; ar rc lib.a u.o l.o; rm u.o l.o; $CC t.c lib.a -o t; $CC tool.c -o tool
         touch other/CMakeCache.txt; $CC -c other/o.c -o other/o.o; sed -i s/0/1/ old.c
         spectrace record --commands tests.txt",
    );
    let rows = project.csv("spectrace coverage");
    assert_eq!(
        spectrace_tests::columns(&rows, "file lines_covered lines_total"),
        ["l.c 0 3", "t.c 1 1", "tool.c 0 3", "u.c 3 3"]
    );
    project.refuses("spectrace coverage --fail-under 1", 2, "old.c has been edited");
}

#[test]
fn every_path_names_a_file_that_exists_once() {
    let project = Project::new(&[
        ("real/src/twice.h", "static inline int twice(int n) { return 2 * n; }\n"),
        ("real/src/a.c", "#include \"twice.h\"\nint b(void), c(void);\nint main(void) { return twice(b() + c()); }\n"),
        ("real/b.c", "#include \"linked.h\"\nint b(void) { return twice(0); }\n"),
    ]);
    let names = project.run(
        "ln -s real link; cd link; mkdir build; ln -s ../src/twice.h build/linked.h; echo build/app > tests.txt
         latin=$(printf 'caf\\351.c'); echo 'int c(void) { return 0; }' > $latin; root=$PWD; cd build
         $CC -c -ffile-prefix-map=$root=. $root/src/a.c; $CC -c -ffile-prefix-map=$root=/usr/src/x -I. ../b.c
         $CC a.o b.o ../$latin -o app; cd ..; spectrace record --commands tests.txt >&2
         spectrace export lcov --out - | LC_ALL=C sed -n 's/^SF://p' | while read -r name; do ls -b \"$name\"; done",
    );
    assert_eq!(names, "b.c\ncaf\\351.c\nsrc/a.c\nsrc/twice.h\n");
}

#[test]
fn the_users_own_coverage_build_still_works_and_the_program_sees_no_other() {
    let source = "int main(void) {\n#ifdef __LLVM_INSTR_PROFILE_GENERATE\n  return 7;\n#endif\n}\n";
    let project = Project::new(&[("a.c", source)]);
    assert_eq!(project.run("$CC a.c -o app; ./app; ! grep -c __llvm_ app; ls"), "0\na.c\napp\n");
    let own = "$CC -fprofile-instr-generate -fcoverage-mapping a.c -o app; LLVM_PROFILE_FILE=raw ./app || echo $?
               llvm-profdata-22 show raw | grep 'Maximum function count'";
    assert_eq!(project.lines(own), ["7", "Maximum function count: 1"]);
}
