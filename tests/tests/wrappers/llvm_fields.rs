//! No version of LLVM keeps a part of the IR in a field that nobody has looked at.

use std::collections::BTreeSet;

use spectrace_tests::Project;
use spectrace_toolchain::llvm;

const LISTED: &str = include_str!("../../../pass/llvm-fields.txt");

/// Reads clang's dump of each class's layout, in which a member is indented under the class that declares it.
fn fields(dump: &str) -> BTreeSet<String> {
    let is_of_ir = |layout: &&str| {
        ["class llvm::Value (base)", "| class llvm::Module\n", "| class llvm::Comdat\n"]
            .iter()
            .any(|it| layout.contains(it))
    };
    let mut found = BTreeSet::new();
    for layout in dump.split("*** Dumping").filter(is_of_ir) {
        // The classes that hold the line. A member's own members have none.
        let mut owners: Vec<Option<&str>> = Vec::new();
        for (_, line) in layout.lines().filter_map(|line| line.split_once("| ")).filter(|it| !it.0.trim().is_empty()) {
            owners.truncate((line.len() - line.trim_start().len()) / 2);
            let (owner, words) = (owners.last().copied(), Vec::from_iter(line.split_whitespace()));
            let is_class = owner.is_none() || owner != Some(None) && line.contains("base)");
            let name =
                owner.flatten().and_then(|owner| owner.strip_prefix("llvm::")).filter(|it| !it.starts_with("ilist"));
            found.extend(name.filter(|_| !is_class).map(|name| format!("{name}::{}", words[words.len() - 1])));
            owners.push(is_class.then(|| words[1]));
        }
    }
    found
}

#[test]
fn every_field_of_the_ir_is_listed() {
    let listed =
        BTreeSet::from_iter(LISTED.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace));
    let includes =
        ["Constants", "InlineAsm", "Instructions", "Module"].map(|name| format!("#include <llvm/IR/{name}.h>\n"));
    let project = Project::new(&[("a.cpp", &includes.concat())]);
    for version in llvm::carried() {
        let found = fields(&project.run(&format!(
            "clang++-22 -std=c++17 -DNDEBUG -fsyntax-only -Xclang -fdump-record-layouts-complete a.cpp \
             -isystem \"$(llvm-config-{version} --includedir || echo $WORKSPACE/target/toolchains/llvm-{version}/include)\""
        )));
        assert!(found.contains("Value::SubclassOptionalData") && found.contains("Module::GlobalScopeAsm"), "{found:?}");
        assert_eq!(
            Vec::from_iter(found.iter().filter(|field| !listed.contains(field.as_str()))),
            [""; 0],
            "LLVM {version}"
        );
    }
}
