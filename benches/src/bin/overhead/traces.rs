//! How small a stored trace is, and how fast it is read.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::command::{STORE, succeed};

const TRIES: usize = 3;

pub struct Trace {
    pub paths: f64,
    pub branches: f64,
    /// Of the whole store, which also holds the model.
    pub bits: f64,
    pub decode_seconds: f64,
    /// For two traces that have to be walked to their ends.
    pub compare_seconds: f64,
    pub recognize_seconds: f64,
}

#[derive(Deserialize)]
struct Element {
    label: String,
    count: f64,
}

/// `scratch` has the commands file, and a store with one recording of it.
pub fn measure(spectrace: &Path, scratch: &Path) -> Result<Trace> {
    let store = scratch.join(STORE);
    let bits = 8.0 * fs::metadata(store.join("store.sqlite"))?.len() as f64;
    // Some workloads hash with addresses, which `setarch` holds still.
    let run = |folder: &Path, arguments: &str| {
        let mut command = Command::new("setarch");
        command.arg("-R").arg(spectrace).args(arguments.split(' ')).arg("--store").arg(&store).current_dir(folder);
        succeed(&mut command).map(|output| output.stdout)
    };
    // A recording in another folder has another model, as that of another build would.
    for (name, folder) in [("one", "a"), ("same", "a"), ("moved", "b")] {
        fs::create_dir_all(scratch.join(folder))?;
        run(&scratch.join(folder), &format!("record --commands ../commands.txt --as {name}"))?;
    }
    let timed = |arguments: &str| {
        let mut best = (f64::INFINITY, Vec::new());
        for _ in 0..TRIES {
            let start = Instant::now();
            let output = run(scratch, arguments)?;
            best = (best.0.min(start.elapsed().as_secs_f64()), output);
        }
        anyhow::Ok(best)
    };
    let (decode_seconds, paths) = timed("spectra --kind pcs --format csv")?;
    let branches = run(scratch, "spectra --kind bcs --format csv")?;
    let compare = |other: &str| {
        let (seconds, verdicts) = timed(&format!("diff one {other} --format csv"))?;
        ensure!(verdicts.ends_with(b",0,0,0,0,0,0,0\n"), "the traces differ, so only their starts were compared");
        Ok(seconds)
    };
    Ok(Trace {
        paths: total(&paths, |_| true)?,
        branches: total(&branches, |element| element.label != "entry")?,
        bits,
        decode_seconds,
        compare_seconds: compare("moved")?,
        recognize_seconds: compare("same")?,
    })
}

fn total(table: &[u8], is_counted: fn(&Element) -> bool) -> Result<f64> {
    let elements: Vec<Element> = csv::Reader::from_reader(table).deserialize().collect::<Result<_, _>>()?;
    Ok(elements.into_iter().filter(is_counted).map(|element| element.count).sum())
}
