//! Parsers for the values that flags of several commands take.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spectrace_report::Format;

pub fn parse_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number, 1 or more")
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0, such as 30 or 0.5")
}

pub fn parse_words(text: &str) -> Result<Vec<String>, &'static str> {
    shlex::split(text).ok_or("close the quote")
}

/// Takes the name of a variant, and lists them all in the help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// Takes the format of a result that is not a table.
pub fn text_or_json() -> impl TypedValueParser<Value = Format> {
    let parse = |name: String| if name.eq_ignore_ascii_case("json") { Format::Json } else { Format::Text };
    PossibleValuesParser::new(["text", "json"]).map(parse)
}
