//! Times `select` and `report` on a large suite, beside running that suite.

mod sql;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use spectrace_benches::duet::{Rounds, together};
use spectrace_benches::folder::Folder;
use spectrace_benches::sources::{Sources, own_file};

/// Times selection on SQLite with generated tests, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "scale")]
struct Options {
    /// The sizes of the suites, separated by commas
    #[arg(long, value_delimiter = ',', default_value = "10000,100000")]
    tests: Vec<u64>,
}

const SELECT_ROUNDS: usize = 5;
/// In `hex()`, which some of the tests call.
const CHANGE: &str = "s/hexdigits\\[(c>>4)&0xf\\]/hexdigits[(c>>4)\\&0x7]/";

fn main() -> Result<()> {
    let options = Options::parse();
    let sources = Sources::locate()?;
    let folder = Folder::new(sources.target_directory.join("scale"))?;
    folder.copy_in([sources.folder("libsqlite3-sys", "sqlite3")?.join("."), own_file("sql.c")])?;
    eprintln!("Compiling SQLite");
    let sources = "-O2 sql.c sqlite3.c -lm -o";
    folder.run(&format!("clang-22 {sources} plain & spectrace cc {sources} before; wait $!"))?;
    folder.run(&format!("sed -i '{CHANGE}' sqlite3.c && spectrace cc {sources} after"))?;

    println!(
        "| Tests | Plain run | `record` | `select` | `select` / plain | Its memory | Chosen | Store | `report` | Its pages |"
    );
    println!("| ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    for count in options.tests {
        let mut tests = String::new();
        for seed in 0..count {
            folder.write(&format!("suite/{seed}.sql"), &sql::script(seed))?;
            tests += &format!("./sql suite/{seed}.sql\n");
        }
        folder.write("tests.txt", &tests)?;
        folder.run("rm -rf .spectrace; cp before sql; sed s/sql/plain/ tests.txt > plain.txt")?;
        let scripts = ["sh -e plain.txt", "spectrace record --commands tests.txt --jobs 1 2>&1"];
        let times = together(scripts.map(|script| folder.command(&format!("{{ {script}; }} > /dev/null"))).into())?;
        let (plain, record) = (times[0], times[1]);
        folder.run("cp after sql")?;
        // It is too short to run beside the suite, so the median of some runs stands in.
        let select = "/usr/bin/time --format %M --output memory.txt spectrace select > chosen.txt 2> /dev/null";
        let select = Rounds::run(SELECT_ROUNDS, || Ok(vec![folder.command(select)]))?.seconds(0);
        // It uses every core, so its time is the clock's.
        let start = Instant::now();
        let report = folder.run("spectrace report --out report").map(|_| start.elapsed().as_secs_f64())?;

        let chosen = folder.read("chosen.txt")?.lines().count();
        ensure!((1..count).contains(&(chosen as u64)), "{chosen} tests were chosen, where only some reach the change");
        let megabytes = |kibibytes: String| kibibytes.trim().parse::<f64>().map(|size| size * 1024.0 / 1e6);
        let (memory, store) =
            (megabytes(folder.read("memory.txt")?)?, megabytes(folder.run("du -sk .spectrace | cut -f1")?)?);
        let pages = megabytes(folder.run("du -sk report | cut -f1")?)?;
        let share = 100.0 * select / plain;
        println!(
            "| {count} | {plain:.1} s | {record:.1} s | {select:.2} s | {share:.1}% | {memory:.0} MB | {chosen} | {store:.0} MB | {report:.1} s | {pages:.0} MB |"
        );
    }
    Ok(())
}
