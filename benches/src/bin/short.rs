//! Times the recording of tests that do next to nothing, where only the cost of each test is left.

use std::num::NonZeroUsize;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use spectrace_benches::folder::Folder;
use spectrace_benches::sources::{Sources, own_file};

/// Times `record` on very short tests beside a plain run of the same processes, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "short")]
struct Options {
    #[arg(long, default_value = "2000")]
    tests: NonZeroUsize,
    /// How often each suite runs. Its best time counts
    #[arg(long, default_value = "7")]
    rounds: NonZeroUsize,
}

/// The larger program has code that no test runs.
const PROGRAMS: [(&str, &str); 2] = [("small", "short.c"), ("large", "short.c sqlite3.c -lm")];

fn main() -> Result<()> {
    let options = Options::parse();
    let sources = Sources::locate()?;
    let folder = Folder::new(sources.target_directory.join("short"))?;
    folder.copy_in([sources.folder("libsqlite3-sys", "sqlite3")?.join("."), own_file("short.c")])?;
    println!("| Program | Plain test | `record` | `record --files off` |\n| --- | ---: | ---: | ---: |");
    for (name, files) in PROGRAMS {
        folder.run(&format!("clang-22 {files} -o {name}-plain; spectrace cc {files} -o {name}"))?;
        let numbers = || (0..options.tests.get()).map(|number| number.to_string());
        folder.write("tests.txt", &numbers().map(|number| format!("./{name} {number}\n")).collect::<String>())?;
        let plain = || {
            numbers().try_for_each(|number| {
                let output = Command::new(folder.path.join(format!("{name}-plain"))).arg(number).output()?;
                ensure!(output.status.success(), "a plain test failed");
                Ok(())
            })
        };
        let record = |files: &str| {
            let summary =
                folder.run(&format!("spectrace record --commands tests.txt --jobs 1 --files {files} 2>&1"))?;
            ensure!(summary.contains(&format!(" {} passed", options.tests)), "{summary}");
            Ok(())
        };
        let variants: [&dyn Fn() -> Result<()>; 3] = [&plain, &|| record("on"), &|| record("off")];
        let mut best = [f64::INFINITY; 3];
        for _ in 0..options.rounds.get() {
            for (variant, best) in variants.iter().zip(&mut best) {
                folder.run("rm -rf .spectrace")?;
                let start = Instant::now();
                variant()?;
                *best = best.min(start.elapsed().as_secs_f64());
            }
        }
        let [plain, watched, unwatched] = best;
        let millis = 1e3 * plain / options.tests.get() as f64;
        println!("| {name} | {millis:.2} ms | {:.2} | {:.2} |", watched / plain, unwatched / plain);
    }
    Ok(())
}
