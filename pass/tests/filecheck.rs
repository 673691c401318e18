//! Runs each `.ll` file in this folder as LLVM's `lit` would: its `; RUN:` lines are shell commands that must succeed.
//!
//! | In a command | Stands for |
//! | --- | --- |
//! | `%s` | The file itself |
//! | `%opt(MODE)` | `opt -S` on the file, with the plugin loaded and set to that mode |
//! | `%check-probes` | `FileCheck` on the file, which then also fails on any probe that no check line matches |

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use spectrace_model::{Mode, PassSettings};

const PLUGIN: &str = "libspectrace_pass.so";

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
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
    // The plugin reads the settings that lie beside it, so each mode has a folder.
    let scratch = tempfile::tempdir()?;
    for mode in Mode::ALL {
        let folder = scratch.path().join(mode.name());
        fs::create_dir(&folder)?;
        std::os::unix::fs::symlink(env::current_exe()?.with_file_name(PLUGIN), folder.join(PLUGIN))?;
        fs::write(
            folder.join(PassSettings::FILE_NAME),
            serde_json::to_vec(&PassSettings { mode, ..PassSettings::default() })?,
        )?;
    }
    for command in commands {
        let script = Mode::ALL.iter().fold(command.to_owned(), |script, mode| {
            script.replace(&format!("%opt({mode})"), &format!("opt -S -load-pass-plugin=./{mode}/{PLUGIN} %s"))
        });
        let script = script.replace("%check-probes", "FileCheck %s --implicit-check-not='@__spectrace_slots, i64'");
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &script.replace("%s", "\"$0\"")])
            .arg(file)
            .current_dir(&scratch)
            .env("PATH", format!("{}:{}", env!("LLVM_BINDIR"), env::var("PATH")?))
            .output()?;
        if !output.status.success() {
            return Err(format!("RUN:{command}\n{}", String::from_utf8_lossy(&output.stderr)).into());
        }
    }
    Ok(())
}
