//! Reads files that a real linker made from records.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use spectrace_model::record::{self, RecordError};
use spectrace_model::run::Digest;
use spectrace_toolchain::image::{ImageProblem, read, stamp};
use tempfile::tempdir;

/// Assembly for a module with `size` bytes of slots, whose record points `skew` bytes past their start.
fn module(record: &[u8], size: u32, skew: i32) -> String {
    let bytes = |bytes: &[u8]| bytes.iter().map(|byte| format!(".byte {byte}\n")).collect::<String>();
    let (before, after) = (bytes(&record[..record::SLOTS_FIELD.start]), bytes(&record[record::SLOTS_FIELD.end..]));
    format!(
        ".section spectrace_slots,\"aw\",@nobits\n1: .zero {size}\n\
         .section spectrace_model,\"aR\"\n.balign 8\n{before}.quad 1b + {skew} - .\n{after}"
    )
}

fn link(folder: &Path, assembly: &str, flags: &[&str]) -> PathBuf {
    fs::write(folder.join("app.s"), format!(".globl _start\n_start: ret\n{assembly}")).unwrap();
    let mut clang = Command::new("clang-22");
    clang.current_dir(folder).args(["-fuse-ld=lld", "-nostdlib", "app.s", "-o", "app"]).args(flags);
    assert!(clang.status().unwrap().success());
    folder.join("app")
}

fn problem(path: &Path) -> ImageProblem {
    read(path, Path::new("/")).unwrap_err().problem
}

#[test]
fn modules_are_found_with_their_slots() {
    let folder = tempdir().unwrap();
    let modules = [("first", 24, 0), ("the second", 8, 24), ("no slots", 0, 32)];
    let assembly = modules.map(|(payload, size, _)| module(&record::frame(payload.as_bytes()), size, 0)).concat();
    for flags in [&["-pie"][..], &["-static"], &["-shared"], &["-s", "-Wl,--gc-sections"]] {
        let path = link(folder.path(), &assembly, flags);
        let loaded = read(&path, Path::new("/project")).unwrap();
        let linked: Vec<_> = loaded.image.modules.iter().map(|module| (module.digest, module.slots_offset)).collect();
        assert_eq!(linked, modules.map(|(payload, _, offset)| (Digest::of(payload.as_bytes()), offset)));
        assert_eq!(loaded.payloads, modules.map(|(payload, ..)| (Digest::of(payload.as_bytes()), payload.into())));
        assert_eq!((loaded.image.root.as_str(), loaded.stamp), ("/project", stamp(&path).unwrap()));
    }
}

#[test]
fn files_without_probes_are_told_apart() {
    let folder = tempdir().unwrap();
    let plain = link(folder.path(), "", &[]);
    let message = read(&plain, folder.path()).unwrap_err().to_string();
    assert_eq!(message, format!("{} has no probes\nBuild it with CC=spectrace-cc.", plain.display()));
    assert!(matches!(problem(&folder.path().join("absent")), ImageProblem::Missing));
    assert!(matches!(problem(&folder.path().join("app.s")), ImageProblem::NotElf));
    assert!(matches!(problem(folder.path()), ImageProblem::NotElf));
    fs::write(&plain, "").unwrap();
    assert!(matches!(problem(&plain), ImageProblem::NotElf));
}

#[test]
fn a_truncated_file_is_refused() {
    let folder = tempdir().unwrap();
    let path = link(folder.path(), &module(&record::frame(b"a"), 8, 0), &[]);
    let bytes = fs::read(&path).unwrap();
    for len in (8..bytes.len()).step_by(37) {
        fs::write(&path, &bytes[..len]).unwrap();
        assert!(matches!(problem(&path), ImageProblem::Truncated), "at {len} bytes");
    }
}

#[test]
fn slots_outside_their_section_are_damage() {
    let folder = tempdir().unwrap();
    for skew in [-1, 9] {
        let path = link(folder.path(), &module(&record::frame(b"a"), 8, skew), &[]);
        assert!(matches!(problem(&path), ImageProblem::Model(RecordError::Damaged)));
    }
}

#[test]
fn a_newer_model_is_refused_as_such() {
    let folder = tempdir().unwrap();
    let mut record = record::frame(b"a");
    record[4] += 1;
    let path = link(folder.path(), &module(&record, 8, 0), &[]);
    assert!(matches!(problem(&path), ImageProblem::Model(RecordError::Newer(_))));
}
