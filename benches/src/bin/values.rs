//! Times inference, beside the recording that makes its samples.

use anyhow::{Context, Result};
use spectrace_benches::folder::Folder;
use spectrace_benches::sources::{Sources, own_file};

fn main() -> Result<()> {
    let folder = Folder::new(Sources::locate()?.target_directory.join("values"))?;
    folder.copy_in([own_file("values.c")])?;
    folder.run("SPECTRACE_PROBES=values spectrace cc -O2 values.c -o app")?;
    let measure = |command: &str| -> Result<(f64, f64)> {
        let printed =
            folder.run(&format!("/usr/bin/time -f '%e %M' -o cost spectrace {command} > /dev/null; cat cost"))?;
        let (seconds, kilobytes) = printed.trim().split_once(' ').context("`time` printed something else")?;
        Ok((seconds.parse()?, kilobytes.parse::<f64>()? / 1e3))
    };
    println!(
        "| Function | Million samples | Million a second | Time over `record`'s | Memory |\n| --- | ---: | ---: | ---: | ---: |"
    );
    for (function, millions) in [("narrow", 4), ("narrow", 40), ("wide", 4)] {
        folder.write("tests.txt", &format!("./app {function} {}\n", millions * 500_000))?;
        let (recording, _) = measure("record --commands tests.txt --trace-limit 1G")?;
        let rounds: Vec<(f64, f64)> = (0..3).map(|_| measure("invariants")).collect::<Result<_>>()?;
        let (seconds, memory) =
            rounds.into_iter().min_by(|one, other| one.0.total_cmp(&other.0)).context("no round")?;
        println!(
            "| {function} | {millions} | {:.1} | {:.2} | {memory:.0} MB |",
            f64::from(millions) / seconds,
            seconds / recording
        );
    }
    Ok(())
}
