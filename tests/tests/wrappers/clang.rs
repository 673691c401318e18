use spectrace_tests::Project;

use crate::{assert_counts_once, entered, two_files};

fn counting() -> Project {
    let mut project = two_files();
    project.set("SPECTRACE_PROBES", "branch");
    project
}

#[test]
fn commands_that_make_no_probes_do_just_what_clang_does() {
    let project = two_files();
    project.write("a.s", ".text\n.globl f\nf: ret\n");
    project.write("b.S", "#define R ret\n.text\ng: R\n");
    project.write("all.h", "int pick(int);\n");
    project.write("bad.c", "int f( {\n");
    for arguments in [
        "-E pick.c",
        "--preprocess pick.c",
        "-E -dM -x c /dev/null",
        "-M pick.c",
        "-MM pick.c",
        "--dependencies pick.c",
        "--user-dependencies pick.c",
        "-fsyntax-only pick.c",
        "--version",
        "-v",
        "-dumpversion",
        "-dumpmachine",
        "-print-search-dirs",
        "-print-prog-name=ld",
        "-c a.s -o - | cksum",
        "-c b.S -o - | cksum",
        "-S b.S -o -",
        "-c -x assembler - -o - <a.s | cksum",
        "all.h -o all.pch",
        "--target=aarch64-linux-gnu -S pick.c -o -",
        "-m32 -S pick.c -o -",
        "-c bad.c",
        "-c absent.c",
        "--no-such-option pick.c",
        "pick.c -o",
        "-c pick.c -I",
        "",
    ] {
        let [wrapped, plain] =
            ["spectrace-cc", "clang-22"].map(|cc| project.attempt(&format!("{cc} -Werror {arguments}")));
        assert_eq!(wrapped, plain, "{arguments}");
    }
}

#[test]
fn every_way_to_an_object_is_silent_and_gives_probes() {
    let project = counting();
    project.write("all.h", "int pick(int);\n");
    project.write("a.s", ".section .note.GNU-stack,\"\",@progbits\n");
    for steps in [
        "$C -S pick.c; $C -c pick.s",
        "$C --assemble pick.c; $C -c pick.s",
        "$C --compile pick.c",
        "$C -E pick.c -o pick.i; $C -c pick.i",
        "$C -c -emit-llvm pick.c; $C -c pick.bc",
        "$C -c -MD -MF pick.d pick.c; test \"$(cat pick.d)\" = 'pick.o: pick.c'",
        "$C -c pick.c a.s",
        "$C -c -save-temps pick.c",
        "$C -c -O2 -save-temps pick.c",
        "$C -c -fno-integrated-as pick.c",
        "$C -c -g -gsplit-dwarf pick.c",
        "$C -c -g -g0 pick.c",
        "$C -c -fno-zero-initialized-in-bss pick.c",
        "$C -c -x c - -o pick.o <pick.c",
        "$C -c -o pick.o -- pick.c",
        "$C all.h -o all.pch; $C -c -include-pch all.pch pick.c",
        "$C -r pick.c -o pick.o",
    ] {
        let output =
            project.attempt(&format!("C='spectrace-cc -Wall -Werror'; rm -f pick.o; {steps}; $C main.c pick.o"));
        assert_eq!((output.status, &*output.stderr), (Some(0), ""), "{steps}");
        assert_counts_once(&project, &format!("./a.out # {steps}"));
    }
}

#[test]
fn every_way_to_name_the_linkers_inputs_gets_the_runtime() {
    let project = counting();
    project.run("$CC -c main.c pick.c; echo main.o pick.o > objects");
    for inputs in [
        "-nodefaultlibs main.o pick.o -lc",
        "-static -nodefaultlibs main.o pick.o -Wl,--start-group -lc -lgcc -lgcc_eh -Wl,--end-group",
        "-Wl,@objects",
        "-Xlinker main.o -Wl,pick.o",
    ] {
        project.run(&format!("rm -f a.out; $CC {inputs}"));
        assert_counts_once(&project, &format!("./a.out # {inputs}"));
    }
}

#[test]
fn a_library_from_any_linker_is_recorded_and_exports_what_a_plain_one_does() {
    let project = counting();
    project.write("versions", "V1 { global: pick; local: *; };");
    project.write("script", "VERSION { V1 { global: pick; local: *; }; }");
    for flags in ["", "-fuse-ld=gold", "-fuse-ld=lld", "-Wl,--version-script,versions", "script", "-Wl,script"] {
        let exports =
            |cc| project.run(&format!("{cc} {flags} -fPIC -shared pick.c -o pick.so; nm -jD --defined-only pick.so"));
        assert_eq!(exports("clang-22"), exports("$CC"), "{flags}");
        project.run("$CC main.c ./pick.so");
        assert_counts_once(&project, &format!("./a.out # {flags}"));
    }
}

#[test]
fn a_model_holds_no_literal_and_no_definition() {
    let source = r#"const char *url = URL, *path = "/srv/SECRET", *plain = "SECRET", *own = __FILE__ " SECRET";
        __asm__(".data\n.asciz \"a \\\" SECRET\"\n.text");
        int main(void) {}"#;
    let project = Project::new(&[("a.c", source)]);
    project.run(r#"$CC -DURL='"postgres://ci:SECRET@db/x"' -Xclang -DKEY=SECRET -Xclang -D -Xclang APART=SECRET -Wp,-DOTHER=SECRET $PWD/a.c"#);
    let found = project.run("objcopy -O binary -j spectrace_model a.out model; grep -ao 'SECRET\\|main' model");
    assert_eq!(found, "main\n");
}

#[test]
fn a_file_that_an_option_names_counts_by_its_content() {
    let project = two_files();
    project.write("tests.txt", "./a.out\n");
    for (option, reason) in
        [("--config=./named", "compiler's flags"), ("-Wl,--retain-symbols-file=named", "linker's flags")]
    {
        let build = format!("$CC {option} main.c pick.c");
        project.run(&format!("echo -fno-plt > named; {build}; spectrace record --commands tests.txt; {build}"));
        assert_eq!(project.run("spectrace select --changed-only"), "");
        project.run(&format!("echo -fno-jump-tables > named; {build}"));
        assert!(project.csv("spectrace select --changed-only")[0]["reason"].contains(reason), "{option}");
    }
}

#[test]
fn debug_information_is_as_the_user_asked() {
    let project = two_files();
    for (flags, expected) in [("", false), ("-g -g0", false), ("-g", true), ("--debug", true), ("-gdwarf-4", true)] {
        let sections = project.run(&format!("$CC {flags} -c pick.c; readelf -S pick.o"));
        assert_eq!(sections.contains(".debug_info"), expected, "{flags}");
    }
}

#[test]
fn response_files_are_looked_into() {
    let project = counting();
    project.write("compile", "-Werror @inner\r\n-o 'a #1.o'");
    project.write("inner", "\"-c\" pick.c");
    project.write("link", "-Werror main.c a\\ #1.o -o app");
    project.write("preprocess", "-Werror -DA='#' -DB=\"it's\" -E pick.c");
    project.write("ends", "-Werror -o last -- main.c pick.c");
    project.write("loop", "@loop @loop @loop @loop");
    project.run("$CC @compile; $CC @link; $CC @ends");
    assert_counts_once(&project, "./app");
    assert_counts_once(&project, "./last");
    project.run("echo main.c pick.c -o piped | $CC @/dev/stdin");
    assert_counts_once(&project, "./piped");
    for file in ["@preprocess", "-c @absent", "-c @loop"] {
        assert_eq!(project.attempt(&format!("$CC {file}")), project.attempt(&format!("clang-22 {file}")));
    }
}

#[test]
fn ccache_tells_probe_modes_and_rules_apart() {
    let mut project = two_files();
    project.set("CCACHE_DIR", project.path("ccache").to_str().unwrap());
    for cache in ["ccache spectrace-cc", "CCACHE_DEPEND=1 ccache spectrace-cc -MD"] {
        for settings in ["PROBES=hit", "PROBES=path", "EXCLUDE=function:pick", "PROBES=hit", "PROBES=path"] {
            project.run(&format!(
                "export SPECTRACE_{settings}; {cache} -c pick.c -o cached.o; $CC -c pick.c; cmp cached.o pick.o # {cache}"
            ));
        }
    }
    let statistics = project.run("ccache --print-stats");
    assert!(!statistics.contains("preprocessed_cache_hit\t0"), "{statistics}");
}

#[test]
fn ccache_hits_directly_if_it_asks_for_the_version() {
    let mut project = two_files();
    project.set("CCACHE_DIR", project.path("ccache").to_str().unwrap());
    project.set("CCACHE_COMPILERCHECK", "%compiler% --version");
    project.run("touch -d '1 hour ago' pick.c; mkdir moved; cp -p pick.c moved");
    for (folder, mode) in [(".", "hit"), (".", "path"), ("moved", "hit")].repeat(2) {
        project.run(&format!(
            "cd {folder}; export SPECTRACE_PROBES={mode}; ccache spectrace-cc -c pick.c -o cached.o; $CC -c pick.c; cmp cached.o pick.o"
        ));
    }
    let statistics = project.run("ccache --print-stats");
    assert!(statistics.contains("direct_cache_hit\t3\n"), "{statistics}");
}

#[test]
fn ccache_tells_folders_apart() {
    let mut project = two_files();
    project.set("CCACHE_DIR", project.path("ccache").to_str().unwrap());
    project.run("ccache spectrace-cc -c pick.c; mkdir moved; cp pick.c moved");
    project.run("cd moved; ccache spectrace-cc -c pick.c -o cached.o; $CC -c pick.c; cmp cached.o pick.o");
}

#[test]
fn link_time_optimization_adds_no_second_set_of_probes() {
    let project = counting();
    for flags in ["-flto", "-flto=thin", "-flto -ffat-lto-objects"] {
        let plugin = "-Wl,--load-pass-plugin=$(spectrace flags --plugin)";
        project.run(&format!("$CC -O2 {flags} -c main.c pick.c; $CC -O2 {flags} -fuse-ld=lld {plugin} main.o pick.o"));
        assert_counts_once(&project, &format!("./a.out # {flags}"));
    }
}

#[test]
fn thin_lto_inlines_a_function_with_probes_across_files() {
    let mut project = counting();
    for mode in ["branch", "path", "trace"] {
        project.set("SPECTRACE_PROBES", mode);
        project.run("$CC -O2 -flto=thin -fuse-ld=lld main.c pick.c -Wl,--gc-sections");
        assert_eq!(project.run("nm a.out | grep -w pick || true"), "", "{mode}");
        assert_counts_once(&project, &format!("./a.out # {mode}"));
    }
}

#[test]
fn objects_of_every_mode_and_of_none_link_together() {
    let project = Project::new(&[("main.c", "int trace(int);\nint main() { return trace(1) + trace(1); }\n")]);
    let chain = ["trace", "hit", "plain", "branch", "path", "abs"];
    for pair in chain.windows(2) {
        let (name, next) = (pair[0], pair[1]);
        project.write(
            &format!("{name}.c"),
            format!("int {next}(int);\nint {name}(int n) {{ return n ? {next}(n) * 0 : 1; }}"),
        );
        let compiler = if name == "plain" { "gcc".into() } else { format!("SPECTRACE_PROBES={name} $CC") };
        project.run(&format!("{compiler} -c {name}.c"));
    }
    project.run("$PLAIN_CC -c main.c; $CC *.o");
    assert_eq!(entered(&project, "./a.out"), ["branch", "hit", "path", "trace"]);
    let output = project.attempt("spectrace profile --format csv -- ./a.out | grep ^function | cut -d, -f2,5 | sort");
    assert_eq!(output.stdout, "branch,2\npath,2\ntrace,2\n");
    assert_eq!(output.stderr, "left out for having `hit` probes: 1 function\n");
}

#[test]
fn the_cpp_wrapper_links_the_cpp_library() {
    let project =
        Project::new(&[("a.cpp", "#include <string>\nint main(int n, char **v) { return std::string(*v).empty(); }")]);
    project.run("spectrace --version; spectrace-c++ a.cpp");
    assert_eq!(entered(&project, "./a.out"), ["main"]);
}

#[test]
fn flags_and_the_plugin_work_without_a_wrapper() {
    let project = counting();
    for build in [
        "clang-22 -Werror $(spectrace flags) main.c pick.c",
        "clang-22 -Werror $(spectrace flags --compile) -c main.c pick.c
         gcc $(spectrace flags --link) main.o pick.o",
        "clang-22 -g -S -emit-llvm pick.c
         opt-22 -load-pass-plugin=$(spectrace flags --plugin) -passes=spectrace,spectrace pick.ll -o pick.bc
         clang-22 main.c pick.bc $(spectrace flags --link)",
    ] {
        project.run(&format!("rm -f a.out; {build}"));
        assert_counts_once(&project, "./a.out");
    }
}

#[test]
fn a_wrong_setting_or_compiler_is_explained() {
    let project = two_files();
    project.refuses("SPECTRACE_PROBES=paths $CC -c pick.c", 2, "`paths` is not a probe mode");
    project.refuses("SPECTRACE_EXCLUDE=file:a.c $CC -c pick.c", 2, "is not a rule");
    project.refuses("$CC -femulated-tls -c pick.c", 2, "Build without -femulated-tls");
    project.refuses("SPECTRACE_CC=absent $CC -c pick.c", 3, "absent was not found");
    project.refuses("SPECTRACE_CC=gcc $CC -c pick.c", 3, "is not built on LLVM, and spectrace needs LLVM 19 to 23");
    project.refuses("SPECTRACE_CC=spectrace-cc timeout 20 $CC -c pick.c", 3, "leads back to spectrace");
}

#[test]
fn an_object_that_no_shared_library_can_hold_is_named() {
    let project =
        Project::new(&[("a.c", "int a(void) { return 1; }"), ("b.c", "int a(void); int b(void) { return a(); }")]);
    project.run("$CC -O2 -fPIC -c b.c; clang-22 -c a.c; clang-22 -shared a.o -o plain.so");
    for flags in ["-O0", "-O2"] {
        project.run(&format!("$CC {flags} -c a.c; ar rcs liba.a a.o"));
        for input in ["a.o", "liba.a"] {
            let link = project.attempt(&format!("$CC -shared b.o {input} -o lib.so"));
            let message = format!("error: {input} was compiled without -fPIC");
            assert!(link.status == Some(2) && link.stderr.contains(&message), "{link:?}");
        }
    }
    let other_failure = project.attempt("$CC -shared b.o liba.a -lmissing -o lib.so");
    assert!(other_failure.status == Some(1) && !other_failure.stderr.contains("-fPIC"), "{other_failure:?}");
}

#[test]
fn gcov_gets_its_notes_and_counts_without_debug_information() {
    let project = Project::new(&[("a.c", "int main(void) { return 0; }")]);
    project.run("$CC --coverage -c a.c; $CC --coverage a.o -o app; ./app");
    assert!(project.run("llvm-cov-22 gcov a.c").contains("Lines executed:100.00% of 1"));
}
