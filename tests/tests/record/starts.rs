//! Binaries with probes that start, are only opened, or are read.

use spectrace_model::inputs::Unwatched;
use spectrace_model::run::{Doubt, Verdict};

use crate::recorded::{Recorded, with_app};

const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

/// With `load`, it opens the libraries that follow. With `read`, it reads its own file.
const HOST: &str = r#"#include <dlfcn.h>
#include <fcntl.h>
int linked(void);
int main(int count, char **words) {
    if (count > 1 && *words[1] == 'r') open("/proc/self/exe", O_RDONLY);
    for (int at = 2; at < count; at++) {
        void *library = dlopen(words[at], RTLD_NOW);
        if (library) dlclose(library);
    }
    return linked();
}"#;

#[test]
fn a_binary_that_starts_and_does_not_check_in_is_a_doubt() {
    let project = with_app();
    // This stand-in for a program with probes gives up without its arena handle.
    let lose = "prlimit --locks=unlimited";
    project.run("mkdir first; cp app first/app; chmod -x first/app");
    let tests = [
        format!("./app; {lose} ./app"),
        format!("{lose} ./app"),
        format!("./app; {lose} {LOADER} ./app"),
        "./app; ./app; exec ./app".into(),
        "PATH=absent:first:. /usr/bin/env app".into(),
    ];
    project.record(&tests.each_ref().map(String::as_str), &[]);
    let lost = Some(Doubt::NeverCheckedIn("app".into()));
    let doubts = Vec::from_iter(project.runs().into_iter().map(|run| run.doubt));
    assert_eq!(doubts, [lost.clone(), lost.clone(), lost, None, None]);
}

#[test]
fn a_binary_that_only_runs_is_compared_by_its_model_and_any_other_by_its_bytes() {
    let project = with_app();
    project.write("host.c", HOST);
    project.run(
        "library() { echo \"$2\" >$1.c; \"$SPECTRACE\" cc -w -shared -fPIC $1.c -o lib$1.so; }
         library linked 'int linked(void) { return 0; }'
         library plugin 'int plugin(void) { return 0; }'
         library broken 'int absent(void); int broken(void) { return absent(); }'
         ln -s liblinked.so alias.so
         \"$SPECTRACE\" cc host.c -L. -llinked -Wl,-rpath,'$ORIGIN' -o host",
    );
    let tests = [
        ("./host", "-"),
        (&format!("{LOADER} ./host"), "-"),
        ("./host load ./libplugin.so ./libplugin.so ./alias.so", "-"),
        ("./host load ./libbroken.so", "it used libbroken.so, which changed"),
        ("./host read", "it used host, which changed"),
        ("./host; nm liblinked.so", "it used liblinked.so, which changed"),
        (&format!("./app; {LOADER} --list ./host"), "it used host, which changed"),
    ];
    project.record(&tests.map(|(test, _)| test), &[]);
    assert_eq!(project.reasons(""), ["-"; 7]);
    project.run("for file in host lib*.so; do echo >>$file; done");
    assert_eq!(project.reasons(""), tests.map(|(_, reason)| reason));
}

#[test]
fn a_setuid_program_keeps_its_privilege() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: only root can make a program that another user runs as root");
    }
    let project = with_app();
    project.write("tests.txt", "./app; test $(./id -u) != 0");
    project.run(
        "cp \"$SPECTRACE\" spectrace; chown -R 65534 .; cp /usr/bin/id id; chmod u+s id
         TMPDIR=/tmp setpriv --reuid=65534 --regid=65534 --clear-groups ./spectrace record --commands tests.txt",
    );
    let run = project.runs().remove(0);
    assert_eq!((run.verdict, run.inputs.unwatched), (Verdict::Failed, Some(Unwatched::Privileged("id".into()))));
}
