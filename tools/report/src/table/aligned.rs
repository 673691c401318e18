//! Lines up the columns of a table for a terminal.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, ColumnConstraint, Width};

/// Renders rows as aligned text. Each column has a heading and its least width, which is negative if it is aligned to
/// the left. `gap` blanks follow it.
pub fn aligned(columns: &[(&str, i16)], gap: u16, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(NOTHING).set_header(columns.iter().map(|column| column.0)).add_rows(rows);
    for (column, &(_, width)) in table.column_iter_mut().zip(columns) {
        column
            .set_padding((0, gap))
            .set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(width.unsigned_abs() + gap)));
        column.set_cell_alignment(if width < 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

#[test]
fn a_column_has_its_least_width_and_grows_for_a_long_value() {
    let rows = [["1-2", "a"], ["10000-20000", "b c"]].map(|row| row.map(String::from).into());
    assert_eq!(aligned(&[("rank", 5), ("", -1)], 2, rows), "       rank\n        1-2  a\n10000-20000  b c");
    assert_eq!(aligned(&[("by", -4), ("size", 6)], 0, []), "by    size");
}
