use spectrace_tests::Project;

use crate::{PICK, assert_counts_once, entered};

/// Finds the compiler as the `cc` crate does, which a test cannot download.
const BUILD_SCRIPT: &str = r#"use std::{env::var, process::Command};
fn main() {
    let (cc, out) = (var("HOST_CC").or(var("CC")).unwrap(), var("OUT_DIR").unwrap());
    let script = format!("{cc} -fPIC -c pick.c -o {out}/pick.o && ar rcs {out}/libpick.a {out}/pick.o");
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    assert!(var("RUSTC_BOOTSTRAP").is_err() && shared::twice(1) == 2);
    println!("cargo:rustc-link-search={out}\ncargo:rustc-link-lib=static=pick\ncargo:rerun-if-changed=pick.c");
}"#;
const MACRO: &str = "#[proc_macro]
pub fn four(_: proc_macro::TokenStream) -> proc_macro::TokenStream { shared::twice(2).to_string().parse().unwrap() }";
const APP: &str = "fn main() {
    let sum: i32 = [1, 1, 0].into_iter().map(pick_sys::choose).sum();
    assert_eq!(sum, shared::twice(macros::four!()));
}";

/// `shared` is used by the program, by a build script and by a macro.
fn workspace() -> Project {
    let mut project = Project::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['app']"),
        (
            "shared/src/lib.rs",
            "/// ```\n/// assert_eq!(shared::twice(1), 2);\n/// ```\npub fn twice(n: i32) -> i32 { if n > 0 { 2 * n } else { 0 } }",
        ),
        ("macros/src/lib.rs", MACRO),
        ("pick-sys/build.rs", BUILD_SCRIPT),
        ("pick-sys/pick.c", PICK),
        (
            "pick-sys/src/lib.rs",
            "extern \"C\" { fn pick(n: i32) -> i32; }\npub use inner::choose;\nmod inner { pub fn choose(n: i32) -> i32 { if n < 0 { 0 } else { unsafe { super::pick(n) } } } }",
        ),
        ("app/src/main.rs", APP),
    ]);
    for (name, more) in [
        ("shared", ""),
        ("macros", "[lib]\nproc-macro = true\n[dependencies]\nshared.path = '../shared'"),
        ("pick-sys", "[build-dependencies]\nshared.path = '../shared'"),
        ("app", "[dependencies]\nshared.path = '../shared'\nmacros.path = '../macros'\npick-sys.path = '../pick-sys'"),
    ] {
        let manifest = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more}");
        project.write(&format!("{name}/Cargo.toml"), manifest);
    }
    project.set("CARGO_NET_OFFLINE", "true");
    project
}

fn cargo(project: &Project, settings: &str, arguments: &str) -> String {
    project.run(&format!("unset CC CXX CARGO_TARGET_DIR; {settings} spectrace cargo {arguments} 2>&1"))
}

const ALL: [&str; 5] = ["app::main", "main", "pick", "pick_sys::inner::choose", "shared::twice"];

#[test]
fn a_workspace_has_probes_in_its_rust_and_c_but_not_in_what_runs_at_build_time() {
    let project = workspace();
    for (flag, folder) in [("", "target/spectrace/debug"), ("--release", "target/spectrace/release")] {
        cargo(&project, "", &format!("build {flag}"));
        assert_eq!(entered(&project, &format!("{folder}/app")), ALL);
        let sections =
            project.run(&format!("readelf -SW {folder}/build/*/build-script-build {folder}/deps/libmacros*.so"));
        assert!(!sections.contains("spectrace_"), "{sections}");
    }
    assert!(!project.path("target/debug").exists());
    assert!(cargo(&project, "", "test --doc -p shared").contains("1 passed"));
}

#[test]
fn an_incremental_build_follows_edits_modes_and_rules() {
    let (project, app) = (workspace(), "target/spectrace/debug/app");
    cargo(&project, "CARGO_INCREMENTAL=1", "build");
    assert!(!cargo(&project, "CARGO_INCREMENTAL=1", "build").contains("Compiling"));

    let counting = "CARGO_INCREMENTAL=1 SPECTRACE_PROBES=branch";
    cargo(&project, counting, "build");
    project.write("app/src/main.rs", format!("\n\n{APP}"));
    cargo(&project, counting, "build");
    crate::record(&project, app);
    let entry = &project.csv("spectrace spectra --kind bcs --function app::main")[0];
    assert_eq!((&*entry["file"], &*entry["line"]), ("app/src/main.rs", "3"));

    cargo(&project, &format!("{counting} SPECTRACE_EXCLUDE=crate:pick-sys"), "build");
    assert_eq!(entered(&project, app), ["app::main", "main", "pick", "shared::twice"]);
    assert_counts_once(&project, app);
    cargo(&project, "CARGO_INCREMENTAL=1 SPECTRACE_INCLUDE='crate:shared,function:app::*'", "build");
    assert_eq!(entered(&project, app), ["app::main", "shared::twice"]);
}

#[test]
fn a_build_script_and_a_macro_can_use_the_c_of_a_sys_crate() {
    let project = workspace();
    project.write("app/build.rs", "fn main() { assert_eq!(pick_sys::choose(0), 2); }");
    project.write("macros/src/lib.rs", MACRO.replace("twice(2)", "twice(pick_sys::choose(0))"));
    project.run(
        r#"printf "\n[build-dependencies]\npick-sys.path = '../pick-sys'" >>app/Cargo.toml
           printf "\npick-sys.path = '../pick-sys'" >>macros/Cargo.toml"#,
    );
    cargo(&project, "SPECTRACE_PROBES=path", "build");
    assert_counts_once(&project, "target/spectrace/debug/app");
    cargo(&project, "SPECTRACE_PROBES=path", "check");
}

#[test]
fn unstable_features_stay_refused() {
    let project = workspace();
    project.write("shared/src/lib.rs", "#![feature(never_type)]");
    assert!(project.attempt("$CARGO build -p shared").stderr.contains("never_type"));
}
