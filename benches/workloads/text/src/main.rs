//! Takes the lines of a file through JSON and back, and compares them with an edited copy.

use std::error::Error;
use std::{env, fs};

use serde_json::{Value, json};
use similar::{Algorithm, capture_diff_slices};

fn main() -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(env::args().nth(1).ok_or("name a text file")?)?;
    let lines: Vec<&str> = text.lines().take(100_000).collect();
    let record = |(number, line): (usize, &&str)| {
        let words: Vec<&str> = line.split_whitespace().collect();
        json!({ "number": number, "share": number as f64 / 7.0, "text": line, "words": words })
    };
    let document = serde_json::to_string_pretty(&Value::from_iter(lines.iter().enumerate().map(record)))?;
    let parsed: Vec<Value> = serde_json::from_str(&document)?;

    let is_kept = |record: &&Value| record["number"].as_u64().is_some_and(|number| number % 17 != 0);
    let edited: Vec<&str> = parsed.iter().filter(is_kept).filter_map(|record| record["text"].as_str()).collect();
    println!("{} {}", document.len(), capture_diff_slices(Algorithm::Myers, &lines, &edited).len());
    Ok(())
}
