//! The look that all pages share. It is part of each page, which loads nothing from the network.

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

/// Renders a whole HTML page.
pub fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string()
}

/// Renders a table. Each heading says whether its column holds numbers.
pub fn table(headings: impl IntoIterator<Item = (impl Render, bool)>, rows: Markup) -> Markup {
    html! { .sheet { table {
        thead { tr { @for (heading, is_number) in headings { th.number[is_number] { (heading) } } } }
        tbody { (rows) }
    } } }
}

/// Renders a table that a script can sort. The headings that start with `#` are those of numbers.
pub(crate) fn sortable_table(id: &str, headings: &[&str], rows: Markup) -> Markup {
    let heading = |heading: &&str| (html! { button { (heading.trim_start_matches('#')) } }, heading.starts_with('#'));
    html! { div id=(id) { (table(headings.iter().map(heading), rows)) } }
}

/// Renders a row of headline numbers, each with what it counts.
pub fn figures(figures: &[(String, &str)]) -> Markup {
    html! { dl.figures { @for (value, label) in figures { div { dt { (label) } dd { (value) } } } } }
}

/// Renders a list of terms, each with what it means.
pub fn terms(terms: &[(&str, &str)]) -> Markup {
    html! { dl.terms { @for (term, meaning) in terms { dt { (term) } dd { (meaning) } } } }
}
