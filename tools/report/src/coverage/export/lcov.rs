//! A tracefile, as geninfo(1) describes it.

use std::io::{self, Write};

use rustc_hash::FxHashSet;
use spectrace_engine::coverage::ByFile;

use super::output::{FileWriter, one_line};

pub fn write(files: &ByFile, out: &mut FileWriter) -> io::Result<()> {
    for (path, file) in files {
        writeln!(out, "TN:\nSF:{}", one_line(path))?;
        let mut taken = FxHashSet::default();
        for (&(line, ref name), calls) in &file.functions {
            // Readers know a function by its name alone, and end that at a comma.
            let suffix = if taken.insert(name) { String::new() } else { format!("@{line}") };
            let name = one_line(name).replace(',', ";") + &suffix;
            writeln!(out, "FN:{line},{name}\nFNDA:{calls},{name}")?;
        }
        let (functions, branches, lines) = (file.function_share(), file.branch_share(), file.line_share());
        writeln!(out, "FNF:{}\nFNH:{}", functions.all, functions.covered)?;
        for (line, decisions) in &file.decisions {
            for (block, outcomes) in decisions.iter().enumerate() {
                let is_reached = outcomes.iter().any(|&count| count > 0);
                for (outcome, count) in outcomes.iter().enumerate() {
                    writeln!(
                        out,
                        "BRDA:{line},{block},{outcome},{}",
                        if is_reached { count.to_string() } else { "-".into() }
                    )?;
                }
            }
        }
        writeln!(out, "BRF:{}\nBRH:{}", branches.all, branches.covered)?;
        file.lines.iter().try_for_each(|(line, (_, count))| writeln!(out, "DA:{line},{count}"))?;
        writeln!(out, "LF:{}\nLH:{}\nend_of_record", lines.all, lines.covered)?;
    }
    Ok(())
}
