//! Reads lcov's format.

use std::collections::BTreeMap;

/// A file's path, and a line of it.
type Line = (String, u32);

/// The lines, branches and functions of a tracefile.
#[derive(Default)]
pub struct Tracefile {
    pub lines: BTreeMap<Line, u64>,
    pub branches: BTreeMap<Line, Vec<u64>>,
    /// How many branches it says that there are, and how many were taken.
    pub totals: (usize, usize),
    /// Each function that did not run, with its last line if that is given. Those that ran have no name here.
    functions: BTreeMap<Line, Option<(String, Option<u32>)>>,
}

impl Tracefile {
    pub fn parse(text: &str) -> Self {
        let (mut parsed, mut file, mut starts) = (Self::default(), "", BTreeMap::new());
        for (key, value) in text.lines().filter_map(|line| line.split_once(':')) {
            let fields = Vec::from_iter(value.split(','));
            let (line, last) = (|| (file.to_owned(), fields[0].parse().unwrap()), fields[fields.len() - 1]);
            match key {
                "SF" => file = value.trim_start_matches("./"),
                "DA" => _ = parsed.lines.insert(line(), last.parse().unwrap()),
                "BRDA" => parsed.branches.entry(line()).or_default().push(last.parse().unwrap_or(0)),
                "BRF" => parsed.totals.0 += value.parse::<usize>().unwrap(),
                "BRH" => parsed.totals.1 += value.parse::<usize>().unwrap(),
                "FN" => {
                    starts.insert(last, line());
                    parsed.functions.entry(line()).or_insert(Some((last.into(), fields[1].parse().ok())));
                }
                "FNDA" if fields[0] != "0" => _ = parsed.functions.insert(starts[last].clone(), None),
                _ => {}
            }
        }
        parsed
    }

    /// Lists the lines of a file that did not run.
    pub fn unrun(&self, file: &str) -> Vec<u32> {
        self.lines.iter().filter(|((of, _), count)| of == file && **count == 0).map(|((_, line), _)| *line).collect()
    }

    /// Lists what genhtml 2.3 calls inconsistent, by the rules of its `_checkConsistency`. Debian 12 has only genhtml 1.
    pub fn refusals(&self) -> Vec<String> {
        let odd_lines = self.branches.iter().filter(|(line, counts)| {
            self.lines.get(line).is_none_or(|&count| (count > 0) != counts.iter().any(|&count| count > 0))
        });
        let is_lambda = |unrun: &Option<(String, _)>| unrun.as_ref().is_some_and(|(name, _)| name.contains("{lambda("));
        let functions = Vec::from_iter(self.functions.iter().filter(|(_, unrun)| !is_lambda(unrun)));
        let odd_functions = functions.iter().enumerate().filter(|&(index, &(start, unrun))| {
            let next =
                functions.get(index + 1).filter(|next| next.0.0 == start.0).map_or(u32::MAX, |next| next.0.1 - 1);
            let has_run = |end| self.lines.range(start.clone()..=(start.0.clone(), end)).any(|(_, &count)| count > 0);
            unrun.as_ref().is_some_and(|(_, end)| has_run(end.unwrap_or(next)))
        });
        odd_lines.map(|it| format!("{it:?}")).chain(odd_functions.map(|it| format!("{it:?}"))).collect()
    }
}
