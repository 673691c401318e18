//! The table of files, as a tree of folders.

use std::collections::BTreeMap;

use maud::{Markup, html};
use spectrace_analyzer::coverage::CoveredCount;

use super::data::{PAGES, PageData};
use crate::page::sortable_table;

/// The lines, the branches and the functions of a file or of all in a folder.
type Shares = [CoveredCount; 3];

#[derive(Default)]
struct TreeNode<'a> {
    shares: Shares,
    /// By name. A file has none.
    children: BTreeMap<&'a str, TreeNode<'a>>,
}

pub fn render(data: &PageData) -> Markup {
    let mut root = TreeNode::default();
    for (path, file) in &data.files {
        let (mut node, shares) = (&mut root, [file.line_share(), file.branch_share(), file.function_share()]);
        for name in path.split_inclusive('/') {
            node = node.children.entry(name).or_default();
            node.shares = std::array::from_fn(|kind| [node.shares[kind], shares[kind]].into_iter().sum());
        }
    }
    html! {
        input #file-search type="search" placeholder="Search the files" aria-label="Search the files";
        (sortable_table("files", &["file", "#lines", "#not run", "#branches", "#functions"], rows(data, &root, "", 0)))
        p #no-file hidden { "No file has that in its path." }
    }
}

fn rows(data: &PageData, folder: &TreeNode, parent: &str, depth: usize) -> Markup {
    let share = |share: CoveredCount| {
        html! {
            td.number data-key=(share.rate()) { (share.percent()) " " small { (share.covered) "/" (share.all) } }
        }
    };
    let mut children = Vec::from_iter(&folder.children);
    children.sort_by_key(|(_, node)| node.children.is_empty());
    html! { @for (name, node) in children {
        @let (name, node) = joined(name, node);
        @let (path, [lines, branches, functions]) = (format!("{parent}{name}"), node.shares);
        tr data-path=(path) data-parent=(parent) {
            td style={ "padding-left: " (0.7 + depth as f64) "rem" } { @match data.page_of(&path, 1) {
                Some(page) => a href={ (PAGES) "/" (page) } { (name) },
                None => button.folder aria-expanded="true" { (name) },
            } }
            td.number data-key=(lines.rate()) {
                progress value=(lines.rate()) aria-hidden="true" {} " " (lines.percent()) " " small { (lines.covered) "/" (lines.all) }
            }
            td.number data-key=(lines.all - lines.covered) { (lines.all - lines.covered) }
            (share(branches)) (share(functions))
        }
        (rows(data, node, &path, depth + 1))
    } }
}

/// Makes one row of a folder that holds only another.
fn joined<'a>(name: &str, mut node: &'a TreeNode<'a>) -> (String, &'a TreeNode<'a>) {
    let mut name = name.to_owned();
    while let Some((inner, only)) =
        node.children.first_key_value().filter(|it| node.children.len() == 1 && it.0.ends_with('/'))
    {
        (name, node) = (name + inner, only);
    }
    (name, node)
}
