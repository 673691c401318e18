//! The flags that say which invariants count.

use clap::Args;
use spectrace_analyzer::invariants::{Grammar, Property};

use crate::flags::one_of;

#[derive(Args)]
pub struct GrammarFlags {
    /// Only these kinds of invariant, with commas between them [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true, value_parser = one_of::<Property>())]
    properties: Vec<Property>,
    /// Report every least and greatest value, and not only -1, 0 and 1
    #[arg(long)]
    all_bounds: bool,
    /// Drop what chance would give more often than 1 - P. 0 drops nothing
    #[arg(long, value_name = "P", default_value_t = Grammar::default().confidence, value_parser = parse_confidence)]
    confidence: f64,
}

impl GrammarFlags {
    pub fn grammar(&self) -> Grammar {
        let properties =
            if self.properties.is_empty() { Grammar::default().properties } else { self.properties.clone() };
        Grammar { properties, has_all_bounds: self.all_bounds, confidence: self.confidence }
    }
}

fn parse_confidence(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("give a number from 0 to below 1, such as 0.99")
}
