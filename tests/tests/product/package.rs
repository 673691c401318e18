//! The Debian package and the archive.

use std::sync::LazyLock;

use spectrace_tests::Project;

use crate::manual::example;

/// The paths of the two, which hold the command under test.
pub static PACKAGES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let out = concat!(env!("CARGO_TARGET_TMPDIR"), "/packages");
    Project::new(&[]).lines(&format!(r#""$WORKSPACE/scripts/package" '{out}' "$(dirname "$(command -v spectrace)")""#))
});

/// Runs a job as a user who cannot write to the folder `root`, with `bin` on `PATH`.
fn check_job(project: &Project, bin: &str, job: &str) {
    project.write("job", job);
    let other =
        if rustix::process::geteuid().is_root() { "setpriv --reuid nobody --regid nogroup --clear-groups" } else { "" };
    project.run(&format!(
        "mkdir home; cp grade.c CMakeLists.txt change collatz.c home; chmod -R a-w root; chmod a+rx .; chmod -R a+rwX home
         cd home; {other} env -i HOME=$PWD PATH=\"$OLDPWD/{bin}:/usr/bin\" sh -e ../job; chmod -R u+w ../root"
    ));
    assert_eq!(project.read("home/chosen"), "Over\n");
}

const JOB: &str = "cmake -B build -DCMAKE_C_COMPILER=spectrace-cc; cmake --build build; spectrace test --ctest build
    sh change; cmake --build build; spectrace select > chosen";

#[test]
fn the_packages_files_alone_serve_a_user_who_cannot_write_to_them() {
    let (project, package) = (example(), &PACKAGES[0]);
    project.run(&format!(
        "dpkg-deb --extract '{package}' root
         test -s root/usr/share/man/man1/spectrace-suite-minimize.1.gz
         grep -q 'MIT License' root/usr/share/doc/spectrace/copyright
         bash -ec '. root/usr/share/bash-completion/completions/spectrace; complete -p spectrace'"
    ));
    let depends = project.run(&format!("dpkg-deb --field '{package}' Depends"));
    assert_eq!(depends, "libc6 (>= 2.35), libgcc-s1, libstdc++6 (>= 12)\n");
    check_job(&project, "root/usr/bin", JOB);
}

#[test]
fn the_archive_runs_from_any_folder_with_the_tools_of_the_users_own_clang() {
    let project = example();
    project.run(&format!("mkdir -p 'root/a b'; tar -xzf '{}' -C 'root/a b' --strip-components 1", PACKAGES[1]));
    let job = format!("export SPECTRACE_CC=clang-19; {JOB}; spectrace-llvm-ar --version | grep 'LLVM version 19'");
    check_job(&project, "root/a b/bin", &job);
}
