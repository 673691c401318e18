//! The user's own wrappers of rustc. Plain cargo says which one is right.

use spectrace_tests::Project;

use crate::entered;

const LOGGER: &str = "#!/bin/sh\necho \"${0##*/} $*\" >>\"$LOG\"\nexec \"$@\"\n";
const APP: &str = "target/debug/app";

/// Has the wrappers `tools/a`, `tools/b` and `tools/c`, which log their names and arguments.
fn project() -> Project {
    let mut project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'"),
        ("src/main.rs", "fn main() {}"),
    ]);
    ["tools/a", "tools/b", "tools/c"].iter().for_each(|name| project.write(name, LOGGER));
    project.run("chmod +x tools/*; mkdir .cargo home");
    project.set("LOG", project.path("log").to_str().unwrap());
    project.set("CARGO_HOME", project.path("home").to_str().unwrap());
    project
}

fn logged(project: &Project, script: &str) -> Vec<String> {
    project.lines(&format!("unset RUSTC_WRAPPER CARGO_BUILD_RUSTC_WRAPPER; : >log; {{ {script}; }} >&2; cat \"$LOG\""))
}

/// The wrappers that compiled the program, outermost first.
fn compilers(project: &Project, script: &str) -> Vec<String> {
    let lines = logged(project, &format!("touch src/main.rs; {script}"));
    let compilations = lines.iter().filter(|line| line.contains("--crate-name app"));
    compilations.map(|line| line.split(' ').next().unwrap().into()).collect()
}

#[test]
fn the_wrapper_is_the_one_that_cargo_would_take() {
    let project = project();
    let setting = |program: &str| format!("build.rustc-wrapper = '{program}'");
    project.write("home/config.toml", setting("tools/c"));
    project.write("extra/b.toml", setting("tools/b"));
    let (a, including) = (&*setting("tools/a"), "include = [{ path = '../extra/b.toml' }]");
    let option = "--config 'build.rustc-wrapper=\"../tools/a\"'";
    for (file, variables, arguments, expected) in [
        ("", "", "", "c"),
        (a, "", "", "a"),
        (&setting(""), "", "", ""),
        (including, "", "", "b"),
        (&format!("{including}\n{a}"), "", "", "a"),
        (a, "CARGO_BUILD_RUSTC_WRAPPER=../tools/b", "", "b"),
        ("", "CARGO_BUILD_RUSTC_WRAPPER=../tools/b", option, "a"),
        ("", "", &format!("{option} --config=../extra/b.toml --config build.jobs=1"), "b"),
        ("", "RUSTC_WRAPPER=../tools/b", option, "b"),
        (a, "RUSTC_WRAPPER=b PATH=$PWD/../tools:$PATH", "", "b"),
        (a, "RUSTC_WRAPPER=", option, ""),
    ] {
        project.write(".cargo/config.toml", file);
        for cargo in ["cargo", "spectrace cargo"] {
            // Without its cache, cargo starts by asking rustc for its version.
            let script = format!("cd src; CARGO_CACHE_RUSTC_INFO=0 {variables} {cargo} tree {arguments}");
            let lines = logged(&project, &script);
            let first = lines.first().and_then(|line| line.split(' ').next());
            assert_eq!(first.unwrap_or_default(), expected, "`{script}` with `{file}`");
        }
    }
}

#[test]
fn cargo_install_reads_the_configuration_of_its_package() {
    let project = project();
    project.write(".cargo/config.toml", "build.rustc-wrapper = 'tools/a'");
    project.write("other/.cargo/config.toml", "build.rustc-wrapper = '../tools/b'");
    for cargo in ["cargo", "spectrace cargo"] {
        let script = format!("cd other; {cargo} --color never install --debug --force --path ..");
        assert_eq!(compilers(&project, &script), ["a"], "{cargo}");
    }
}

#[test]
fn both_wrappers_compile_with_probes() {
    let project = project();
    let by_variables = "RUSTC_WRAPPER=tools/a RUSTC_WORKSPACE_WRAPPER=tools/b $CARGO build";
    assert_eq!(compilers(&project, by_variables), ["a", "b"]);
    assert_eq!(entered(&project, APP), ["app::main", "main"]);

    project.write(".cargo/config.toml", "[build]\nrustc-wrapper = 'tools/b'\nrustc-workspace-wrapper = 'tools/c'");
    assert_eq!(compilers(&project, "$CARGO build"), ["b", "c"]);
    assert_eq!(entered(&project, APP), ["app::main", "main"]);
}

#[test]
fn a_nested_command_runs_each_wrapper_once() {
    let project = project();
    project.write("tools/cargo-nest", "#!/bin/sh\nexec spectrace cargo build\n");
    project.write(
        "tools/cargo-rewrap",
        "#!/bin/sh\nOUTER=$RUSTC_WRAPPER RUSTC_WRAPPER=again exec spectrace cargo build\n",
    );
    project.write("tools/again", LOGGER.replace("exec", "exec \"$OUTER\""));
    let outer = "chmod +x tools/*; PATH=$PWD/tools:$PATH RUSTC_WRAPPER=tools/a $CARGO";
    for (subcommand, wrapper) in [("nest", "a"), ("rewrap", "again")] {
        assert_eq!(compilers(&project, &format!("{outer} {subcommand}")), [wrapper]);
        assert_eq!(project.read("log").matches("-Zllvm-plugins").count(), 1);
        assert_eq!(entered(&project, APP), ["app::main", "main"]);
    }
}

#[test]
fn an_edit_of_a_wrapper_is_a_change() {
    let project = project();
    let build = "RUSTC_WRAPPER=tools/a $CARGO build";
    compilers(&project, build);
    crate::record(&project, APP);
    compilers(&project, build);
    assert_eq!(project.run("spectrace select"), "");

    project.write("tools/a", LOGGER.replace("\"$@\"", "\"$@\" -Cllvm-args=-align-all-functions=6"));
    compilers(&project, build);
    assert_eq!(project.lines("spectrace select").len(), 1);
}

#[test]
fn a_missing_wrapper_is_named_and_then_forgotten() {
    let project = project();
    compilers(&project, "$CARGO build");
    let output = project.attempt("RUSTC_WRAPPER=tools/d $CARGO build");
    assert!(output.status != Some(0) && output.stderr.contains("tools/d: No such file"), "{output:?}");
    assert_eq!(compilers(&project, "cp tools/a tools/d; RUSTC_WRAPPER=tools/d $CARGO build"), ["d"]);
}
