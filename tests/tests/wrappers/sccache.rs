//! Whatever sccache hands out must be what the compiler would have made.

use std::net::TcpListener;
use std::ops::Deref;

use spectrace_tests::Project;

use crate::{MAIN, PICK, assert_counts_once, entered};

/// A project with a server and a cache of its own.
struct Cached(Project);

impl Cached {
    /// The server starts with `variables`, as it does when a build starts it.
    fn new(files: &[(&str, &str)], variables: &str) -> Self {
        let mut project = Project::new(files);
        // Old versions know only ports, and new ones prefer the socket.
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        project.set("SCCACHE_SERVER_PORT", &port.to_string());
        for (variable, name) in [("SERVER_UDS", "socket"), ("DIR", "cache"), ("CONF", "sccache.toml")] {
            let path = project.path(name);
            project.set(&format!("SCCACHE_{variable}"), path.to_str().unwrap());
        }
        project.set("SCCACHE_IDLE_TIMEOUT", "60");
        project.set("CARGO_INCREMENTAL", "0");
        project.run(&format!(": >sccache.toml; {variables} sccache --start-server"));
        Self(project)
    }

    /// The languages of the hits that the script gets, each with its count.
    #[track_caller]
    fn hits(&self, script: &str) -> String {
        self.run(&format!("sccache --zero-stats; {script}"));
        let statistics: serde_json::Value =
            serde_json::from_str(&self.run("sccache --show-stats --stats-format json")).unwrap();
        let counts = statistics["stats"]["cache_hits"]["counts"].as_object().unwrap();
        let mut hits: Vec<String> = counts.iter().map(|(language, count)| format!("{language} {count}")).collect();
        hits.sort();
        hits.join(", ")
    }
}

impl Deref for Cached {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Drop for Cached {
    fn drop(&mut self) {
        self.attempt("sccache --stop-server");
    }
}

/// Runs the compiler's words as the `cc` crate does, which a test cannot download.
const BUILD_SCRIPT: &str = r#"fn main() {
    let script = "$HOST_CC -fPIC -c pick.c -o $OUT_DIR/pick.o && ar rcs $OUT_DIR/libpick.a $OUT_DIR/pick.o";
    assert!(std::process::Command::new("sh").args(["-c", script]).status().unwrap().success());
    println!("cargo:rustc-link-search={}\ncargo:rustc-link-lib=static=pick", std::env::var("OUT_DIR").unwrap());
}"#;
const MANIFEST: &str = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n";

#[test]
fn a_clean_cargo_build_gets_hits_and_chooses_nothing() {
    let library = "extern \"C\" { fn pick(n: i32) -> i32; }\npub fn choose(n: i32) -> i32 { unsafe { pick(n) } }";
    let project = Cached::new(
        &[
            ("Cargo.toml", &format!("{MANIFEST}[lib]\ncrate-type = ['rlib', 'staticlib']")),
            ("build.rs", BUILD_SCRIPT),
            ("pick.c", PICK),
            ("src/lib.rs", library),
            ("src/main.rs", "fn main() { assert_eq!(app::choose(1), 3); }"),
        ],
        "",
    );
    let build = |wrapper| format!("unset CC CXX; rm -rf target; RUSTC_WRAPPER={wrapper} $CARGO build");
    project.run(&format!("{}; cp target/debug/libapp.a uncached.a", build("")));
    assert_eq!(entered(&project, "target/debug/app"), ["app::choose", "app::main", "main", "pick"]);
    for hits in ["", "C/C++ 1, Rust 1"] {
        assert_eq!(project.hits(&build("sccache")), hits);
        assert_eq!(project.run("spectrace select"), "");
        // The seals are among these bytes.
        project.run("cmp target/debug/libapp.a uncached.a");
    }

    // A program without its link note, or with an object without its seal, would count as changed.
    project.write("src/main.rs", "fn main() { if std::env::args().count() > 1 { std::process::exit(7) } }");
    project.run(&build("sccache"));
    crate::record(&project, "target/debug/app");
    project.run("sed -i s/7/8/ src/main.rs");
    assert_eq!(project.hits(&build("sccache")), "C/C++ 1, Rust 1");
    assert_eq!(project.run("spectrace select"), "");
}

#[test]
fn a_crate_never_has_another_builds_probes() {
    let files = [("Cargo.toml", MANIFEST), ("src/lib.rs", "pub fn pick(n: i32) -> i32 { if n > 0 { 3 } else { 2 } }")];
    let project = Cached::new(&files, "RUSTC_BOOTSTRAP=1 SPECTRACE_INTERNAL_DROP_LINES=1");
    let builds = [
        "$CARGO",
        "cargo",
        "SPECTRACE_PROBES=path $CARGO",
        "SPECTRACE_EXCLUDE=function:app::pick $CARGO",
        "SPECTRACE_INCLUDE=crate:other $CARGO",
        "SPECTRACE_INTERNAL_DROP_LINES=1 $CARGO",
    ];
    let build = |cargo, wrapper| format!("rm -rf target/debug; RUSTC_WRAPPER={wrapper} {cargo} build");
    for (index, cargo) in builds.iter().enumerate() {
        project.run(&format!("{}; cp target/debug/libapp.rlib {index}.rlib", build(cargo, "")));
    }
    for hits in ["", "Rust 1"] {
        for (index, cargo) in builds.iter().enumerate() {
            let script = format!("{}; cmp target/debug/libapp.rlib {index}.rlib", build(cargo, "sccache"));
            assert_eq!(project.hits(&script), hits, "{cargo}");
        }
    }
}

#[test]
fn an_object_never_has_another_builds_probes() {
    let source = format!("#include <stddef.h>\n#include \"lines.h\"\n{PICK}");
    let project = Cached::new(&[("pick.c", &source), ("lines.h", "int other(void) { return 1; }\n")], "");
    project.run(
        "mkdir moved other; cp pick.c lines.h moved; own=$(dirname $(command -v spectrace))
         cp $own/spectrace $own/spectrace-cc other; echo >>other/spectrace
         cp $(readlink -f $(command -v clang-19)) other/clang",
    );
    let configured = ["", "-fwrapv"].map(|option| {
        format!("export SPECTRACE_CC=$PWD/other/clang; echo -resource-dir $(clang-19 -print-resource-dir) {option} >other/clang.cfg;")
    });
    for hits in ["", "C/C++ 1"] {
        for (before, compiler) in [
            ("", "spectrace-cc"),
            ("", "clang-22"),
            ("export SPECTRACE_PROBES=path;", "spectrace-cc"),
            ("export SPECTRACE_EXCLUDE=function:pick;", "spectrace-cc"),
            ("export SPECTRACE_INCLUDE=function:pick;", "spectrace-cc"),
            ("export SPECTRACE_INTERNAL_SHARED=1;", "spectrace-cc"),
            ("", "other/spectrace-cc"),
            (&configured[0], "spectrace-cc"),
            (&configured[1], "spectrace-cc"),
            ("cd moved;", "spectrace-cc"),
            ("sed -i 's/{ /{\\n/' lines.h; trap 'cp moved/lines.h .' EXIT;", "spectrace-cc"),
        ] {
            let script =
                format!("{before} sccache {compiler} -c pick.c -o cached.o; {compiler} -c pick.c; cmp cached.o pick.o");
            assert_eq!(project.hits(&script), hits, "{script}");
        }
    }
}

#[test]
fn only_sccaches_own_preprocessing_is_changed() {
    let project = Cached::new(&[("pick.c", PICK)], "");
    let plain = project.run("clang-22 -x c -E -P pick.c");
    assert_eq!(project.run("spectrace-cc -x c -E -P pick.c"), plain);
    assert_eq!(project.run("sccache spectrace-cc -x c -E -P pick.c"), plain);

    project.write("pick.i", plain);
    project.refuses("sccache spectrace-cc -x cpp-output -c pick.i", 2, "Compile pick.i without sccache");
    project.run("spectrace-cc -x cpp-output -c pick.i");
}

#[test]
fn a_link_to_sccache_that_stands_for_clang_is_passed_over() {
    let project = Cached::new(&[("pick.c", PICK)], "");
    let compile = "PATH=$PWD/links:$PATH $CC -c pick.c -o cached.o; $CC -c pick.c; cmp cached.o pick.o";
    project.run(&format!("mkdir links; ln -s $(command -v sccache) links/clang-22; {compile}"));
    assert_eq!(project.hits(&format!("sed -i '1i\\\\' pick.c; {compile}")), "");
}

#[test]
fn cmake_and_meson_get_hits_in_each_mode() {
    let project = Cached::new(
        &[
            ("main.c", MAIN),
            ("pick.c", PICK),
            (
                "CMakeLists.txt",
                "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app main.c pick.c)",
            ),
            ("meson.build", "project('app', 'c')\nexecutable('app', 'main.c', 'pick.c')"),
        ],
        "",
    );
    for (folder, configure) in [
        ("cmake", "CC=spectrace-cc cmake -G Ninja -DCMAKE_C_COMPILER_LAUNCHER=sccache -B"),
        ("meson", "CC='sccache spectrace-cc' meson setup"),
    ] {
        project.run(&format!("{configure} {folder}"));
        let build = |mode| project.hits(&format!("ninja -C {folder} clean; SPECTRACE_PROBES={mode} ninja -C {folder}"));
        assert_eq!([build("hit"), build("path")], ["", ""]);
        assert_counts_once(&project, &format!("{folder}/app"));
        assert_eq!(build("path"), "C/C++ 2");
        assert_eq!(project.run("spectrace select"), "");
    }
}
