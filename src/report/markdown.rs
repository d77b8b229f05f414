//! Values as Markdown, for a pull request.

use super::cell::{cell, printable};
use super::diagnostic::sides;
use super::terminal::{self, Layout, Sections, Style, layout, sections};
use crate::diagnostic::counted;
use crate::library::{Finding, FindingKind, FromValue, Record, Table, Value};

/// Text that stays text: no markup, HTML, link, mention or table border.
fn escaped(text: &str) -> String {
    let text = printable(text);
    let mut out = String::new();
    for character in text.chars() {
        if "\\`*_[]<>|#~&$!".contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    // GitHub links these whatever is escaped, but not across a word joiner.
    out.replace('@', "@&#8288;").replace("://", ":&#8288;//").replace("www.", "www&#8288;.")
}

/// A run of backticks longer than any in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", printable(text))
}

fn line(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
}

fn table(table: &Table) -> String {
    let Layout { columns, notes } = layout(table);
    let mut text = line(columns.iter().map(|column| escaped(&column.name)));
    text += &line(columns.iter().map(|column| if column.numeric { "--:" } else { "---" }.to_owned()));
    text.extend((0..table.rows().len()).map(|row| line(columns.iter().map(|column| escaped(&column.cells[row])))));
    text.extend(notes.iter().map(|note| format!("\n> {}\n", escaped(note))));
    text
}

fn record(record: &Record) -> String {
    let Sections { lines, blocks } = sections(record);
    let lines: String =
        lines.iter().map(|(name, text)| format!("- {}: **{}**\n", escaped(name), escaped(text.trim()))).collect();
    let blocks = blocks.iter().map(|(name, block)| match *name {
        "" => value(block),
        _ => format!("{}:\n\n{}", escaped(name), value(block)),
    });
    [lines].into_iter().chain(blocks).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn value(value: &Value) -> String {
    match (value, Vec::<Record>::from_value(value).filter(|rows| !rows.is_empty())) {
        (Value::Table(rows), _) => table(rows),
        (Value::Record(fields), _) => record(fields),
        (_, Some(rows)) => table(&Table::from_rows(rows)),
        _ => match terminal::value(value, Style::default()) {
            text if text.lines().count() > 1 => format!("{0}text\n{text}{0}\n", fence(&text, 3)),
            _ => format!("**{}**\n", escaped(cell(value).trim())),
        },
    }
}

/// The expectations, then each shown value.
pub fn findings(findings: &[Finding]) -> String {
    let (mut verdicts, mut failed, mut parts) = (vec![], 0, vec![]);
    for finding in findings {
        match &finding.kind {
            FindingKind::Shown(shown) => parts.push(format!("### {}\n\n{}", code(&finding.text), value(shown))),
            FindingKind::Expectation { passed: true, .. } => verdicts.push(format!("- ✅ {}\n", code(&finding.text))),
            FindingKind::Expectation { sides: values, .. } => {
                let telling = sides(values).into_iter().filter(|(span, text)| span.text() != text);
                let reasons: String =
                    telling.map(|(span, text)| format!("; {} is {}", code(span.text()), escaped(&text))).collect();
                verdicts.push(format!("- ❌ {} **failed**{reasons}\n", code(&finding.text)));
                failed += 1;
            }
        }
    }
    if !verdicts.is_empty() {
        let total = counted(verdicts.len(), "expectation");
        parts.insert(0, format!("### {} of {total} met\n\n{}", verdicts.len() - failed, verdicts.concat()));
    }
    parts.join("\n")
}
