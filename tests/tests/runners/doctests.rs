//! Rust's doctests are recorded and chosen one by one.

use spectrace_tests::Project;

use crate::{MANIFEST, expect, test, test_after};

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(p::one(), 1);
/// ```
/// ```should_panic
/// assert_eq!(p::one(), 9);
/// ```
pub fn one() -> u8 { 1 }

/// ```
/// assert_eq!(p::same(2), 2);
/// ```
/// ```ignore
/// nonsense
/// ```
pub fn same<T: Default>(value: T) -> T { value }

/// ```no_run
/// let _: u8 = p::never();
/// ```
/// ```compile_fail,E0001
/// p::hidden();
/// ```
pub fn never() -> u8 { loop {} }
fn hidden() {}

/// ```
/// fn main() { assert_eq!(include_str!("data"), "old"); assert_eq!(p::LIMIT, 3); }
/// ```
pub const LIMIT: u8 = 3;
"#;

/// The tests' names, from those of their items.
fn named(items: &str) -> String {
    items.split(',').filter(|item| !item.is_empty()).map(|item| format!("p::doctests::src/lib.rs - {item},")).collect()
}

#[test]
fn each_is_chosen_by_what_it_ran_and_by_what_it_is_compiled_against() {
    const ALL: &str = "one,one #2,same,never,never #2,LIMIT";
    for edition in ["2021", "2024"] {
        let project = Project::new(&[
            ("Cargo.toml", &MANIFEST.replace("2021", edition)),
            ("src/lib.rs", LIBRARY),
            ("src/data", "old"),
        ]);
        expect(test(&project, "-- cargo test --doc"), &named(ALL), "");
        // `never #2` must fail to compile, and any function could be why it does. Its error quotes the source.
        let steps = [
            (":", "", ""),
            (
                "sed -i '/^pub fn same/i // A comment.' src/lib.rs; echo '#[test] fn new() {}' >> src/lib.rs",
                "never #2",
                "",
            ),
            ("sed -i 's/{ 1 }/{ 9 }/' src/lib.rs", "one,one #2,never #2", "one,one #2"),
            ("sed -i 's/{ 9 }/{ 1 }/; s/{ value }/{ T::default() }/' src/lib.rs", "one,one #2,same,never #2", "same"),
            ("sed -i 's/same(2), 2/same(0), 0/' src/lib.rs; printf new > src/data", "same,never #2,LIMIT", "LIMIT"),
            (
                "sed -i 's/never() -> u8/never() -> u16/; s/^fn hidden/pub &/' src/lib.rs; printf old > src/data",
                ALL,
                "never,never #2",
            ),
        ];
        for (edit, ran, failed) in &steps[..if edition == "2021" { steps.len() } else { 3 }] {
            expect(test_after(&project, edit, ""), &named(ran), &named(failed));
        }
    }
}

#[test]
fn one_that_is_not_chosen_is_not_compiled_and_features_are_the_workspaces() {
    let package =
        |name: &str, more: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more}");
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b', 'noisy']\nresolver = '2'"),
        ("a/Cargo.toml", &package("a", "[features]\nbig = []\n[dev-dependencies]\nnoisy.path = '../noisy'")),
        (
            "a/src/lib.rs",
            "/// ```\n/// noisy::log!(); assert!(a::is_big());\n/// ```\npub fn is_big() -> bool { cfg!(feature = \"big\") }",
        ),
        ("b/Cargo.toml", &package("b", "[dependencies]\na = { path = '../a', features = ['big'] }")),
        ("b/src/lib.rs", ""),
        ("noisy/Cargo.toml", &package("noisy", "[lib]\nproc-macro = true")),
        (
            "noisy/src/lib.rs",
            "#[proc_macro] pub fn log(it: proc_macro::TokenStream) -> proc_macro::TokenStream { std::fs::write(\"compiled\", \"\").unwrap(); it }",
        ),
    ]);
    let name = "a::doctests::a/src/lib.rs - is_big,";
    expect(test(&project, "-- cargo test --workspace"), name, "");
    expect(test_after(&project, "rm compiled; echo 'pub struct Unrelated;' > b/src/lib.rs", ""), "", "");
    assert!(!project.path("compiled").exists());
    expect(test(&project, "-- cargo test -p a"), name, name);
    expect(test(&project, "--whole '*::doctests' -- cargo test -p a --features big"), "a::doctests", "");
}

#[test]
fn what_only_the_compiler_and_the_linker_see_counts() {
    let source = r#"
        /// ```
        /// assert_eq!(unsafe { p::native() }, 1); assert_eq!(reads::number!(), 1);
        /// if std::env::args().count() > 9 { p::generic::<u8>(); p::unused(); }
        /// ```
        pub fn generic<T>() { const { assert!(size_of::<T>() < 2) } }
        pub fn unused() { }
        #[link(name = "v", kind = "static")]
        extern "C" { pub fn native() -> i32; pub fn absent(); }"#;
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let build = format!("clang-22 -c v.c -o {out}/v.o && ar rcs {out}/libv.a {out}/v.o");
        assert!(std::process::Command::new("sh").args(["-c", &build]).status().unwrap().success());
        println!("cargo::rustc-link-search={out}\ncargo::rerun-if-changed=v.c");
    }"#;
    let reads = "use proc_macro::TokenStream;
        #[proc_macro] pub fn number(_: TokenStream) -> TokenStream { std::fs::read_to_string(\"number\").unwrap().parse().unwrap() }";
    let project = Project::new(&[
        ("Cargo.toml", &format!("{MANIFEST}[dev-dependencies]\nreads.path = 'reads'")),
        ("src/lib.rs", source),
        ("build.rs", script),
        ("v.c", "int native(void) { return 1; }"),
        ("number", "1"),
        (
            "reads/Cargo.toml",
            "[package]\nname = 'reads'\nversion = '0.1.0'\nedition = '2021'\n[lib]\nproc-macro = true",
        ),
        ("reads/src/lib.rs", reads),
        (".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'env'"),
    ]);
    let name = &named("generic");
    let edits = [
        ("number", "s/1/2/"),
        ("v.c", "s/1/2/"),
        ("src/lib.rs", "s/< 2/< 1/"),
        ("src/lib.rs", "s/unused() { }/unused() { unsafe { absent() } }/"),
        (".cargo/config.toml", "s/env/false/"),
    ];
    for (file, edit) in edits {
        expect(test(&project, "-- cargo test --doc"), name, "");
        expect(test(&project, ""), "", "");
        expect(test_after(&project, &format!("cp {file} kept; sed -i '{edit}' {file}"), ""), name, name);
        project.run(&format!("cp kept {file}"));
    }
}

#[test]
fn many_that_rustdoc_merges_are_one_test_that_is_skipped_while_all_that_it_used_is_the_same() {
    // One by one, they would all be in the module `rust_out`.
    let quick = "/// ```\n/// assert!(p::one() == 1 && module_path!() != \"rust_out\");\n/// ```\n".repeat(9);
    let reads =
        "/// ```\n/// assert_eq!(std::fs::read(std::env::var(\"DATA\").unwrap()).unwrap(), b\"old\");\n/// ```\n";
    let mut project = Project::new(&[
        ("Cargo.toml", &MANIFEST.replace("2021", "2024")),
        ("src/lib.rs", &format!("{quick}{reads}pub fn one() -> u8 {{ 1 }}")),
        ("runner.sh", "echo >> started; exec \"$@\""),
        ("README.md", ""),
    ]);
    // The data lies outside the project.
    let outside = Project::new(&[("data", "old"), ("other", "new")]);
    project.set("DATA", &outside.path("data").to_string_lossy());
    expect(test(&project, "-- cargo test --doc"), "p::doctests", "");
    let runner = "mkdir .cargo; echo \"target.'cfg(all())'.runner = 'sh $PWD/runner.sh'\" > .cargo/config.toml";
    let steps = [
        ("echo text > README.md", None),
        ("sed -i 's/{ 1 }/{ 2 }/' src/lib.rs", Some(false)),
        ("sed -i 's/{ 2 }/{ 1 }/' src/lib.rs", Some(true)),
        ("printf new > $DATA", Some(false)),
        ("printf old > $DATA", Some(true)),
        ("DATA=${DATA%data}other", Some(false)),
        (runner, Some(true)),
    ];
    for (edit, passes) in steps {
        let name = |is_named: bool| if is_named { "p::doctests" } else { "" };
        expect(test_after(&project, edit, ""), name(passes.is_some()), name(passes == Some(false)));
    }
    assert!(project.path("started").exists());
}

#[test]
fn a_function_is_not_taken_for_one_on_the_same_line_of_the_standard_librarys_file_of_that_name() {
    let lib = "pub mod long;\n/// ```\n/// assert_eq!(vec![p::one()].len(), 1);\n/// ```\npub fn one() -> u8 { 1 }";
    let long = format!("pub fn spans() -> u8 {{{}20 }}", "\n".repeat(5000));
    let project = Project::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", lib), ("src/long/mod.rs", &long)]);
    expect(test(&project, "-- cargo test --doc"), "p::doctests::src/lib.rs - one,", "");
    expect(test_after(&project, "sed -i s/20/21/ src/long/mod.rs", ""), "", "");
}
