//! `spectrace.toml`. Each key is the name of a flag and is parsed as that flag, so the two cannot drift apart.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::{env, io};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, Parser};
use spectrace_model::{Error, Result};
use toml::{Spanned, Value};

use crate::root::{self, FILE, SUITE_GROUP};

struct Setting {
    /// The table that holds it, if it is for one command only.
    command: Option<String>,
    key: String,
    value: Value,
    line: usize,
}

/// Parses the command line, and takes from the file what that leaves out.
pub fn parse<T: Parser>() -> Result<T> {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    let program = T::command();
    // Help and mistakes on the command line come first, whatever the file holds.
    let matches = program.clone().get_matches_from(&arguments);
    let program = root::enter(program, &matches)?;
    if let Some(outer) = matches.subcommand() {
        let ((name, given), depth) = outer.1.subcommand().map_or((outer, 2), |inner| (inner, 3));
        let flags = flags_for(&program, name, given, &read()?)?;
        arguments.splice(depth..depth, flags.into_iter().map(OsString::from));
    }
    let clash = |error| {
        Error::input(format!("{FILE} and the command line disagree: {}\nDrop one of them.", first_paragraph(&error)))
    };
    program.try_get_matches_from(arguments).and_then(|matches| T::from_arg_matches(&matches)).map_err(clash)
}

fn read() -> Result<Vec<Setting>> {
    let text = match spectrace_exec::runners::read_user_text(FILE.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.map_err(|cause| Error::input(format!("cannot read {FILE}: {cause}\nSave it as UTF-8 text.")))?,
    };
    let line_at = |offset| spectrace_exec::runners::line_at(&text, offset);
    let entries: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        Error::input(format!(
            "{FILE}:{line}: {}\nWrite one setting a line, such as `ctest = \"build\"`.",
            error.message()
        ))
    })?;
    let mut settings = Vec::new();
    for (key, value) in entries {
        let line = line_at(key.span().start);
        let setting = |command, key: String, value| Setting { command, key: key.replace('_', "-"), value, line };
        match value {
            Value::Table(table) => {
                settings.extend(table.into_iter().map(|(inner, value)| setting(Some(key.to_string()), inner, value)));
            }
            value => settings.push(setting(None, key.into_inner(), value)),
        }
    }
    Ok(settings)
}

/// Checks every setting, and gives the flags for the command `name`.
fn flags_for(program: &Command, name: &str, given: &ArgMatches, settings: &[Setting]) -> Result<Vec<String>> {
    let mut taken = Vec::new();
    for setting in settings {
        for (command, flag) in setting.accepting_commands(program)? {
            let words = setting.words(flag)?;
            if command.get_name() == name {
                setting.check(flag, &words)?;
                let is_suite = |group: &clap::ArgGroup| {
                    group.get_id() == SUITE_GROUP && group.get_args().any(|id| id == flag.get_id())
                };
                // Suites are replaced as a whole, and all else flag by flag.
                let id = if command.get_groups().any(is_suite) { SUITE_GROUP } else { flag.get_id().as_str() };
                taken.push((id, setting.command.is_some(), words));
            }
        }
    }
    let is_replaced = |id: &str, is_own: bool| {
        given.value_source(id) == Some(ValueSource::CommandLine)
            || (!is_own && taken.iter().any(|&(other, is_own, _)| other == id && is_own))
    };
    Ok(taken.iter().filter(|(id, is_own, _)| !is_replaced(id, *is_own)).flat_map(|(.., words)| words.clone()).collect())
}

impl Setting {
    /// The commands that it is for, each with its flag.
    fn accepting_commands<'a>(&self, program: &'a Command) -> Result<Vec<(&'a Command, &'a Arg)>> {
        let is_meant = |command: &&Command| self.command.as_ref().is_none_or(|name| name == command.get_name());
        // A table such as `[suite]` is for each of that command's own.
        let leaves =
            |command: &'a Command| command.get_subcommands().chain([command]).filter(|one| !one.has_subcommands());
        let commands: Vec<&Command> = program.get_subcommands().filter(is_meant).flat_map(leaves).collect();
        if let Some(name) = self.command.as_ref().filter(|_| commands.is_empty()) {
            return Err(
                self.error(&format!("there is no command `{name}`\nName a table after a command, or use none."))
            );
        }
        // Outside a command's table, `inputs` means the files that tests depend on, and not a generator's seeds.
        let is_named =
            |flag: &&Arg| flag.get_long() == Some(&self.key) && (self.command.is_some() || flag.get_id() != "seeds");
        let flag = |command: &'a Command| command.get_arguments().find(is_named);
        let accepting_commands: Vec<_> =
            commands.into_iter().filter_map(|command| Some((command, flag(command)?))).collect();
        if accepting_commands.is_empty() {
            let (key, command) = (&self.key, self.command.as_deref().unwrap_or("COMMAND"));
            let advice = format!("The keys are the flags that `spectrace {command} --help` lists, without `--`.");
            return Err(self.error(&format!("there is no setting `{key}`\n{advice}")));
        }
        Ok(accepting_commands)
    }

    fn words(&self, flag: &Arg) -> Result<Vec<String>> {
        let key = &self.key;
        let may_stand_alone =
            !flag.get_action().takes_values() || flag.get_num_args().is_some_and(|count| count.min_values() == 0);
        let word = |value: &Value| match value {
            Value::Boolean(is_set) if may_stand_alone => Ok(is_set.then(|| format!("--{key}"))),
            Value::String(text) => Ok(Some(format!("--{key}={text}"))),
            Value::Boolean(_) | Value::Integer(_) | Value::Float(_) => Ok(Some(format!("--{key}={value}"))),
            _ => Err(self.error(&format!("`{key}` cannot be {value}\nGive text in quotes, a number, true or false."))),
        };
        match &self.value {
            // That no file is an input says more than to leave the setting out.
            Value::Array(values) if values.is_empty() && key == "inputs" => Ok(vec!["--inputs=".into()]),
            // A list holds several commands, or else the words of one.
            Value::Array(values)
                if key == "command" && values.iter().any(|it| it.as_str().is_some_and(|it| !it.contains(' '))) =>
            {
                let words = values.iter().map(|it| it.as_str().map_or_else(|| it.to_string(), String::from));
                Ok(vec![format!("--command={}", spectrace_model::quoted(&Vec::from_iter(words)))])
            }
            Value::Array(values) => values.iter().map(word).filter_map(Result::transpose).collect(),
            value => Ok(Vec::from_iter(word(value)?)),
        }
    }

    /// Parses the flag by itself, so that an error can name its line.
    fn check(&self, flag: &Arg, words: &[String]) -> Result<()> {
        let alone = Arg::new("value").long("value").action(flag.get_action().clone());
        let alone = alone.ignore_case(flag.is_ignore_case_set());
        let alone = match flag.get_action().takes_values() {
            true => alone.value_parser(flag.get_value_parser().clone()).num_args(0..=1),
            false => alone,
        };
        let words = words.iter().map(|word| word.replacen(&self.key, "value", 1));
        let Err(error) = Command::new(FILE).no_binary_name(true).arg(alone).try_get_matches_from(words) else {
            return Ok(());
        };
        let Self { key, value, .. } = self;
        let why = match error.kind() {
            ErrorKind::ArgumentConflict => "give one value, and not a list".into(),
            ErrorKind::TooManyValues => "give true or false".into(),
            _ => std::error::Error::source(&error).map_or("see the flag's help".into(), ToString::to_string),
        };
        Err(self.error(&format!("`{key}` cannot be {value}: {why}\nIt takes what --{key} does.")))
    }

    fn error(&self, message: &str) -> Error {
        Error::input(format!("{FILE}:{}: {message}", self.line))
    }
}

fn first_paragraph(error: &clap::Error) -> String {
    let text = error.render().to_string();
    text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").into()
}
