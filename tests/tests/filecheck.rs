//! Runs each `.ll` file under pass/tests as LLVM's `lit` would: its `; RUN:` lines are shell commands that must succeed.
//!
//! | In a command | Stands for |
//! | --- | --- |
//! | `%s` | The file itself |
//! | `%plugin(MODE)` | The path of the plugin, set to that mode |
//! | `%opt(MODE)` | `opt -S` on the file, with the plugin loaded and set to that mode |
//! | `%check-probes` | `FileCheck` on the file, which then also fails on any probe that no check line matches |

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use spectrace_model::{Mode, PassSettings};
use spectrace_toolchain::Sysroot;
use spectrace_toolchain::llvm::PREFERRED;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../pass/tests");
    let files = glob::glob(&format!("{}/**/*.ll", glob::Pattern::escape(&root.to_string_lossy()))).unwrap();
    let trial = |file: PathBuf| {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        Trial::test(name.to_string_lossy(), move || run(&file))
    };
    libtest_mimic::run(&Arguments::from_args(), files.map(Result::unwrap).map(trial).collect()).exit()
}

fn run(file: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(file)?;
    let commands: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("; RUN:")).collect();
    if commands.is_empty() {
        return Err("the file has no `; RUN:` line".into());
    }
    let scratch = tempfile::tempdir()?;
    let tools = Command::new(format!("llvm-config-{PREFERRED}")).arg("--bindir").output()?.stdout;
    for command in commands {
        let mut script = command.to_owned();
        for mode in Mode::ALL {
            let settings = PassSettings { mode, ..PassSettings::default() };
            let plugin = Sysroot::unpack_in(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"), settings)?.plugin();
            script = script.replace(&format!("%opt({mode})"), &format!("opt -S -load-pass-plugin=%plugin({mode}) %s"));
            script = script.replace(&format!("%plugin({mode})"), &shlex::try_quote(&plugin.to_string_lossy())?);
        }
        let script = script.replace("%check-probes", "FileCheck %s --implicit-check-not='@__spectrace_slots, i64'");
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &script.replace("%s", "\"$0\"")])
            .arg(file)
            .current_dir(&scratch)
            .env("PATH", format!("{}:{}", str::from_utf8(&tools)?.trim(), env::var("PATH")?))
            .output()?;
        if !output.status.success() {
            return Err(format!("RUN:{command}\n{}", String::from_utf8_lossy(&output.stderr)).into());
        }
    }
    Ok(())
}
