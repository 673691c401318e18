//! Times what it costs for each test to stand behind its runner.

use std::num::NonZeroUsize;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use spectrace_benches::folder::Folder;
use spectrace_benches::sources::{Sources, own_file};

/// Times very short tests under CTest, with spectrace and without, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "launcher")]
struct Options {
    #[arg(long, default_value = "1000")]
    tests: NonZeroUsize,
    /// How often each suite runs. Its best time counts
    #[arg(long, default_value = "7")]
    rounds: NonZeroUsize,
}

fn main() -> Result<()> {
    let Options { tests, rounds } = Options::parse();
    let folder = Folder::new(Sources::locate()?.target_directory.join("launcher"))?;
    folder.copy_in([own_file("short.c")])?;
    folder.run("clang-22 short.c -o plain; clang-22 -static short.c -o static; spectrace cc short.c -o probed")?;
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((0..tests.get()).map(line));
    folder.write("tests.txt", &lines(&|number| format!("./probed {number}\n")))?;
    for program in ["plain", "static", "probed"] {
        folder.run(&format!("mkdir {program}-tests"))?;
        let list = lines(&|number| format!("add_test(t{number} ../{program} {number})\n"));
        folder.write(&format!("{program}-tests/CTestTestfile.cmake"), &list)?;
    }
    let shell = |script: &str, expected: String| {
        let output = folder.run(&format!("{script} > log 2>&1; tail -n 9 log"))?;
        ensure!(output.contains(&expected), "{output}");
        Ok(())
    };
    let spawn =
        |number: usize| Ok(Command::new(folder.path.join("plain")).arg(number.to_string()).output().map(drop)?);
    let all = || format!(" {tests} passed");
    let variants: [&dyn Fn() -> Result<()>; 6] = [
        &|| (0..tests.get()).try_for_each(spawn),
        &|| shell("spectrace record --commands tests.txt --jobs 1", all()),
        &|| shell("ctest --test-dir plain-tests", "100% tests passed".into()),
        &|| shell("spectrace record -- ctest --test-dir probed-tests", all()),
        &|| shell("ctest --test-dir static-tests", "100% tests passed".into()),
        &|| shell("spectrace test", format!("ran 0 of {tests}")),
    ];
    let mut best = [f64::INFINITY; 6];
    for _ in 0..rounds.get() {
        folder.run("rm -rf .spectrace")?;
        for (variant, best) in variants.iter().zip(&mut best) {
            let start = Instant::now();
            variant()?;
            *best = best.min(1e3 * start.elapsed().as_secs_f64() / tests.get() as f64);
        }
    }
    println!("| For each test | Peer | spectrace | Ratio | Added |\n| --- | ---: | ---: | ---: | ---: |");
    let names = ["Recorded, without a runner", "Recorded, under CTest", "Not chosen, under CTest"];
    for (name, &[peer, own]) in names.iter().zip(best.as_chunks().0) {
        println!("| {name} | {peer:.2} ms | {own:.2} ms | {:.2} | {:.2} ms |", own / peer, own - peer);
    }
    Ok(())
}
