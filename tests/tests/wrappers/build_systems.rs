use crate::{assert_counts_once, two_files};

fn check(files: &[(&str, &str)], build: &str, programs: &[&str]) {
    let mut project = two_files();
    project.set("SPECTRACE_PROBES", "path");
    project.set("CC", "spectrace-cc");
    project.set("CXX", "spectrace-c++");
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.run(&format!("spectrace --version; {build}"));
    programs.iter().for_each(|program| assert_counts_once(&project, program));
}

#[test]
fn make_builds_an_archive_and_then_has_nothing_to_do() {
    let makefile =
        "CFLAGS = -O2 -Werror -MMD\nmain: main.o libpick.a\nlibpick.a: pick.o\n\tar rcs $@ $^\n-include *.d\n";
    check(&[("Makefile", makefile)], "make -j2; make -q", &["./main"]);
}

#[test]
fn autoconf_finds_what_it_finds_with_clang() {
    let configure = "AC_INIT([app], [1])\nAC_CONFIG_HEADERS([config.h])\nAC_PROG_CC\nAC_PROG_CPP\nAC_C_BIGENDIAN\n\
                     AC_CHECK_FUNCS([fork vfork _exit no_such_function])\nAC_CHECK_LIB([m], [cos])\n\
                     AC_CHECK_SIZEOF([long])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile = "CC = @CC@\nCFLAGS = @CFLAGS@\nmain: main.o pick.o\n";
    let build =
        "autoconf; autoheader; ./configure CC=clang-22; mv config.h plain.h; ./configure; cmp config.h plain.h; make";
    check(&[("configure.ac", configure), ("Makefile.in", makefile)], build, &["./main"]);
}

#[test]
fn cmake_builds_static_and_shared_libraries_with_ninja() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(app C CXX)\nfind_package(Threads REQUIRED)\n\
                 add_compile_options(-Werror)\nforeach(kind STATIC SHARED)\nadd_library(pick${kind} ${kind} pick.c)\n\
                 add_executable(${kind} main.c)\ntarget_link_libraries(${kind} pick${kind})\nendforeach()\n\
                 set_property(TARGET STATIC pickSTATIC PROPERTY INTERPROCEDURAL_OPTIMIZATION ON)\n";
    let build = "CMAKE_NINJA_FORCE_RESPONSE_FILE=1 cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release 
                 ninja -C build; ninja -C build | grep 'no work'; cmake --install build";
    let lists = format!("{lists}install(TARGETS STATIC DESTINATION ${{CMAKE_SOURCE_DIR}}/bin)\n");
    check(&[("CMakeLists.txt", &lists)], &format!("{build} --strip"), &["build/SHARED", "bin/STATIC"]);
}

#[test]
fn meson_builds_static_and_shared_libraries() {
    let meson = "project('app', 'c', default_options: ['werror=true'])\n\
                 assert(meson.get_compiler('c').get_id() == 'clang')\n\
                 assert(meson.get_compiler('c').has_argument('-Wshadow'))\n\
                 assert(not meson.get_compiler('c').has_function('no_such_function'))\n\
                 pick = both_libraries('pick', 'pick.c')\n\
                 executable('static', 'main.c', link_with: pick.get_static_lib())\n\
                 executable('shared', 'main.c', link_with: pick.get_shared_lib())\n";
    check(&[("meson.build", meson)], "meson setup build; ninja -C build", &["build/static", "build/shared"]);
}
