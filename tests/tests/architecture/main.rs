//! The layers of docs/architecture.md.

use std::collections::BTreeSet;

use cargo_metadata::{DependencyKind, MetadataCommand};
use spectrace_tests::Project;

/// What a package of the workspace needs to build, however indirectly through the workspace.
fn dependencies(package: &str) -> BTreeSet<String> {
    let metadata = MetadataCommand::new().no_deps().exec().unwrap();
    assert!(metadata.packages.iter().any(|member| member.name.as_str() == package));
    let mut found = BTreeSet::new();
    let mut pending = vec![package.to_owned()];
    while let Some(name) = pending.pop() {
        let members = metadata.packages.iter().filter(|member| member.name.as_str() == name);
        let needed = members.flat_map(|member| &member.dependencies).filter(|one| one.kind == DependencyKind::Normal);
        pending.extend(needed.map(|one| one.name.clone()).filter(|name| found.insert(name.clone())));
    }
    found
}

#[test]
fn the_model_and_the_analyzer_know_no_llvm_store_or_process() {
    let needed = dependencies("spectrace-analyzer");
    assert_eq!(needed.iter().filter(|name| name.starts_with("spectrace")).collect::<Vec<_>>(), ["spectrace-model"]);
    for foreign in ["inkwell", "llvm-sys", "rusqlite", "object", "libc", "rustix", "memmap2"] {
        assert!(!needed.contains(foreign), "{foreign}");
    }
}

#[test]
fn only_the_plugin_links_llvm() {
    assert!(dependencies("spectrace-pass").contains("inkwell"));
    assert!(!dependencies("spectrace").contains("inkwell"));
}

#[test]
fn the_runtime_needs_only_the_shared_layouts() {
    assert_eq!(Vec::from_iter(dependencies("spectrace-probe")), ["spectrace-abi"]);
}

/// A program may define these itself, with probes, or a sanitizer may intercept them.
#[test]
fn the_runtime_calls_no_allocator_and_no_string_function() {
    let project = Project::new(&[]);
    let undefined =
        project.lines("nm --undefined-only --format=just-symbols $(spectrace flags --link | cut -d' ' -f4)");
    assert!(undefined.iter().any(|name| name == "__register_atfork"), "{undefined:?}");
    for name in ["malloc", "calloc", "free", "memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen", "mmap"] {
        assert!(!undefined.contains(&name.to_owned()), "{name}");
    }
}
