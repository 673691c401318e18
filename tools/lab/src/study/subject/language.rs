//! SIR's test language, as in `-P[-d] -I[a.gz] -O[test9] -X[tidy.sh]`.
//!
//! Such tests change their inputs and leave files in `outputs`. Each therefore starts from fresh inputs, and ends by
//! printing those files, which makes them part of its result.

use std::path::Path;
use std::str::FromStr;

use spectrace_model::quoted;

use crate::versions::Layer;

const ADVICE: &str = "Write fields such as -P[arguments] -I[input] -O[output], with P, I, O, F, S, X, B, A or C.";

/// The pause puts any later change in a later tick of the file system's clock than the stamp.
const PREPARE: &str = r#"export experiment_root="${PWD%/*/*}"
if [ -n "$(find ../inputs -cnewer ../inputs.stamp 2>&1)" ]; then
  chmod -R u+rwX ../inputs; rm -rf ../inputs; cp -Rp ../inputs.orig ../inputs || mkdir ../inputs
  touch ../inputs.stamp; sleep 0.02
fi
rm -rf ../outputs; mkdir ../outputs"#;

/// A program that died of a signal takes the shell with it.
const REPORT: &str = r#"for file in ../outputs/*; do echo "$file"; cat "$file"; done
[ $status -le 128 ] || [ $status -ge 160 ] || kill -$((status - 128)) $$
exit $status"#;

/// One test in the language.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// Shell commands.
    before: Vec<String>,
    after: Vec<String>,
    arguments: String,
    input: Option<String>,
    output: Option<String>,
}

/// Gives the folders that the scripts expect to find beside `source`.
pub fn layers(subject: &Path) -> impl Iterator<Item = Layer> {
    let folders = [("inputs", "inputs.orig"), ("inputs.alt", "inputs.alt"), ("testplans.alt", "testplans.alt")];
    let present = folders.into_iter().filter(|(from, _)| subject.join(from).is_dir());
    present.map(|(from, to)| Layer::Folder { from: subject.join(from), to: to.into() })
}

/// Says whether a field starts here. Some subjects have a blank before the bracket, as an option of theirs may too, so
/// that form counts only for the language's own letters.
pub fn starts_field(text: &str) -> bool {
    match text.as_bytes() {
        [b'-', letter, b'[', ..] => letter.is_ascii_alphabetic(),
        [b'-', letter, rest @ ..] => b"PIOFSXBAC".contains(letter) && rest.trim_ascii_start().starts_with(b"["),
        _ => false,
    }
}

impl FromStr for Script {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let (mut script, mut rest) = (Self::default(), line.trim());
        while !rest.is_empty() {
            if !starts_field(rest) {
                return Err(format!("`{rest:.30}` is no field of the test language\n{ADVICE}"));
            }
            // Arguments may hold brackets, so a field ends only where the line does or the next one starts.
            let following = |end: usize| rest[end + 1..].trim_start();
            let mut brackets = rest.match_indices(']').map(|(end, _)| end);
            let end = brackets.find(|&end| following(end).is_empty() || starts_field(following(end)));
            let end = end.ok_or_else(|| format!("`{}` has no `]` at its end\n{ADVICE}", &rest[..2]))?;
            script.add(rest.as_bytes()[1].to_ascii_uppercase(), &rest[2..end].trim_start()[1..])?;
            rest = following(end);
        }
        Ok(script)
    }
}

impl Script {
    fn add(&mut self, letter: u8, value: &str) -> Result<(), String> {
        let named_script = || format!("../testplans.alt/testscripts/{}", value.trim());
        match letter {
            b'P' => self.arguments = value.into(),
            b'I' => self.input = Some(value.trim().into()),
            b'O' => self.output = Some(value.trim().into()),
            b'S' => self.before.push(named_script()),
            b'X' => self.after.push(named_script()),
            b'B' => self.before.push(value.into()),
            b'A' => self.after.push(value.into()),
            b'F' => {
                let (file, kept) = value.split_once('|').ok_or("`-F` has no `|`\nWrite -F[file|name in outputs].")?;
                self.after.push(format!("mv {} ../outputs/{}", quoted(&[file.trim()]), quoted(&[kept.trim()])));
            }
            b'C' => {}
            _ => return Err(format!("the field `-{}` is not known\n{ADVICE}", char::from(letter))),
        }
        Ok(())
    }

    /// Gives the shell command that runs the test on `program`.
    pub fn line(&self, program: &str) -> String {
        let quiet = |commands: &[String]| format!("(:\n{}\n) >/dev/null", commands.join("\n"));
        let (before, after, arguments) = (quiet(&self.before), quiet(&self.after), &self.arguments);
        let input = self.input.as_ref().map_or(String::new(), |input| format!("<../inputs/{}", quoted(&[input])));
        let output = quoted(&[self.output.as_deref().unwrap_or("output")]);
        // In a subshell, so that the shell's own word on a crash stays out of the output.
        let run = format!("({program} {arguments} {input} >../outputs/{output} 2>&1)");
        format!("{PREPARE}\n{before}\n{run}\nstatus=$?\n{after}\n{REPORT}")
    }
}
