//! Aligned columns that fit the terminal.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, presets};
use unicode_width::UnicodeWidthStr;

use super::{Column, Style};
use crate::report::cell::printable;

const GAP: usize = 2;
/// Longer text may wrap, down to this width.
const NARROWEST_TEXT: usize = 28;

fn least_width(column: &Column) -> usize {
    let widest = column.cells.iter().chain([&column.name]).map(|cell| cell.width()).max().unwrap_or(0);
    GAP + if column.numeric { widest } else { widest.min(NARROWEST_TEXT) }
}

fn draw(columns: &[&Column], with_header: bool, style: Style) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    if let Some(width) = style.width {
        table
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(u16::try_from(width + GAP).unwrap_or(u16::MAX));
    }
    if with_header {
        table.add_row(columns.iter().map(|column| printable(&column.name)));
    }
    for row in 0..columns.first().map_or(0, |column| column.cells.len()) {
        table.add_row(columns.iter().map(|column| printable(&column.cells[row])));
    }
    for (drawn, column) in table.column_iter_mut().zip(columns) {
        drawn.set_padding((0, GAP as u16));
        if column.numeric {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
        if column.numeric || least_width(column) < NARROWEST_TEXT + GAP {
            drawn.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    let line = |(place, line): (usize, String)| {
        let heading = anstyle::Style::new().dimmed();
        (if place == 0 && with_header { style.paint(heading, line.trim_end()) } else { line.trim_end().to_owned() })
            + "\n"
    };
    if table.is_empty() { String::new() } else { table.lines().enumerate().map(line).collect() }
}

/// A table. One too wide for the terminal goes on below itself, with its first column repeated.
pub fn grid(columns: &[Column], style: Style) -> String {
    let Some((key, rest)) = columns.split_first() else { return String::new() };
    let room = style.width.map_or(usize::MAX, |width| width + GAP);
    let mut parts = vec![(vec![key], least_width(key))];
    for column in rest {
        let width = least_width(column);
        match parts.last_mut() {
            Some((part, used)) if part.len() == 1 || *used + width <= room => {
                part.push(column);
                *used += width;
            }
            _ => parts.push((vec![key, column], least_width(key) + width)),
        }
    }
    parts.iter().map(|(part, _)| draw(part, true, style)).collect::<Vec<_>>().join("\n")
}

/// Names beside their values.
pub fn pairs(lines: &[(&str, String)], style: Style) -> String {
    let column = |cells| Column { name: String::new(), cells, numeric: false };
    let (names, values) = lines.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).unzip();
    draw(&[&column(names), &column(values)], false, style)
}
