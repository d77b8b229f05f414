//! Values laid out for a terminal.

mod grid;

use indexmap::IndexSet;

use self::grid::grid;
use super::cell::{cell, is_blank, printable, remarks};
use crate::library::{Finding, FindingKind, FromValue, Record, Table, Thing, Value};

/// A table inside a record is printed if it has no more rows than this.
const MOST_NESTED_ROWS: usize = 16;
/// A model whose declaration is longer, such as one fitted to a log, is shown by its facts alone.
const LONGEST_DECLARATION: usize = 2000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub color: bool,
    /// `None` when the output is not a terminal.
    pub width: Option<usize>,
}

impl Style {
    pub fn paint(self, style: anstyle::Style, text: &str) -> String {
        if self.color { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn bold(self, text: &str) -> String {
        self.paint(anstyle::Style::new().bold(), text)
    }
}

/// A shown value under its expression, or the verdict of an expectation.
pub fn finding(finding: &Finding, style: Style) -> String {
    let text = printable(&finding.text);
    match &finding.kind {
        FindingKind::Shown(Value::Text(own)) if text.starts_with(['"', '`']) => value(&Value::Text(own.clone()), style),
        FindingKind::Shown(shown) => match value(shown, style) {
            body if body.lines().count() == 1 && !matches!(shown, Value::Record(_)) => {
                format!("{} = {body}", style.bold(&text))
            }
            body => format!("{}\n{}", style.bold(&text), indented(&body)),
        },
        FindingKind::Expectation { passed, .. } => {
            let (color, word) =
                if *passed { (anstyle::AnsiColor::Green, "ok") } else { (anstyle::AnsiColor::Red, "FAILED") };
            format!("{}  {text}\n", style.paint(color.on_default().bold(), word))
        }
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") }).collect()
}

/// Lines of text, each with its line end.
pub fn value(value: &Value, style: Style) -> String {
    // Room for the indentation of nested parts.
    let style = Style { width: style.width.map(|width| width.saturating_sub(2).max(20)), ..style };
    match value {
        Value::Nothing => "none\n".to_owned(),
        Value::Text(text) => {
            text.text.split('\n').map(|line| format!("{}\n", printable(line))).collect::<String>().trim_end().to_owned()
                + "\n"
        }
        Value::Record(fields) => record(fields, style),
        Value::Table(rows) => table(rows, style),
        Value::Thing(model) => thing(model, style),
        Value::List(items) => match Vec::<Record>::from_value(value).filter(|rows| !rows.is_empty()) {
            Some(rows) => table(&Table::from_rows(rows), style),
            None => format!("[{}]\n", printable(&items.iter().map(item).collect::<Vec<_>>().join(", "))),
        },
        _ => format!("{}\n", printable(&cell(value))),
    }
}

fn item(value: &Value) -> String {
    if matches!(value, Value::List(_)) { format!("[{}]", cell(value)) } else { cell(value) }
}

fn thing(thing: &Thing, style: Style) -> String {
    let declaration = thing.declared_name().map_or_else(|| thing.call_text(), |name| thing.declaration(name));
    let declaration = if declaration.len() > LONGEST_DECLARATION { thing.kind().to_owned() } else { declaration };
    let facts = thing.facts();
    let facts = if facts.values().iter().all(is_blank) { String::new() } else { record(&facts, style) };
    value(&declaration.into(), style) + &facts
}

/// The records in a row of fields, such as `throughput` and `response` by class, as the columns of one table.
pub fn side_by_side(fields: &[(&str, &Record)]) -> Table {
    let keys: IndexSet<&str> = fields.iter().flat_map(|(_, record)| record.iter().map(|(key, _)| key)).collect();
    Table::from_rows(keys.into_iter().map(|key| {
        let cells = fields.iter().map(|(name, record)| (*name, record.get(key).cloned().unwrap_or(Value::Nothing)));
        [("", Value::from(key))].into_iter().chain(cells).collect()
    }))
}

/// A record's fields, sorted by how they are best laid out.
#[derive(Default)]
pub struct Sections<'a> {
    pub lines: Vec<(&'a str, String)>,
    /// Tables and longer texts, each under its name, which may be empty.
    pub blocks: Vec<(&'a str, Value)>,
}

pub fn sections(record: &Record) -> Sections<'_> {
    let mut sections = Sections::default();
    let mut groups: Vec<Vec<(&str, &Record)>> = vec![];
    for (name, value) in record.iter().filter(|(_, value)| !is_blank(value)) {
        match (value, remarks(value)) {
            (_, Some(remarks)) => sections.lines.extend(remarks.into_iter().map(|remark| (name, remark))),
            (Value::Record(inner), _)
                if inner.values().iter().all(|own| matches!(own, Value::Quantity(_) | Value::Nothing)) =>
            {
                let shares_keys =
                    |group: &&mut Vec<(&str, &Record)>| inner.iter().all(|(key, _)| group[0].1.get(key).is_some());
                match groups.iter_mut().find(shares_keys) {
                    Some(group) => group.push((name, inner)),
                    None => groups.push(vec![(name, inner)]),
                }
            }
            (Value::Table(table), _)
                if table.rows().len() > MOST_NESTED_ROWS || ["timeline", "decisions"].contains(&name) =>
            {
                sections.lines.push((name, format!("{} in .{name}", cell(value))));
            }
            (Value::Record(_) | Value::Table(_), _) => sections.blocks.push((name, value.clone())),
            (Value::Text(text), _) if text.text.contains('\n') => sections.blocks.push((name, value.clone())),
            _ => sections.lines.push((name, cell(value))),
        }
    }
    let (lone, paired): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(|group| group.len() == 1 && group[0].1.values().len() <= 4);
    sections.lines.extend(lone.iter().map(|group| (group[0].0, cell(&group[0].1.clone().into()))));
    sections.blocks.splice(..0, paired.iter().map(|group| ("", side_by_side(group).into())));
    sections
}

fn record(record: &Record, style: Style) -> String {
    let Sections { lines, blocks } = sections(record);
    let mut parts = vec![grid::pairs(&lines, style)];
    parts.extend(blocks.iter().map(|(name, block)| match *name {
        "" => value(block, style),
        _ => format!("{}\n{}", printable(name), indented(&value(block, style))),
    }));
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() { "{}\n".to_owned() } else { parts.join("\n") }
}

/// A table's columns that are worth printing, as text, and the remarks that belong under it.
pub struct Layout {
    pub columns: Vec<Column>,
    pub notes: Vec<String>,
}

pub struct Column {
    pub name: String,
    pub cells: Vec<String>,
    pub numeric: bool,
}

pub fn layout(table: &Table) -> Layout {
    let (mut columns, mut notes) = (vec![], indexmap::IndexMap::<String, Vec<usize>>::new());
    for name in table.columns().iter() {
        let values: Vec<&Value> = table.column(name).into_iter().flatten().collect();
        let filled = || values.iter().enumerate().filter(|(_, value)| !is_blank(value));
        if filled().all(|(_, value)| matches!(value, Value::Table(_)) || remarks(value).is_some()) && !values.is_empty()
        {
            for (row, value) in filled() {
                remarks(value).into_iter().flatten().for_each(|remark| notes.entry(remark).or_default().push(row));
            }
        } else {
            let numeric = filled().all(|(_, value)| matches!(value, Value::Quantity(_)));
            columns.push(Column { name: name.to_string(), cells: values.into_iter().map(cell).collect(), numeric });
        }
    }
    let note = |(remark, rows): (String, Vec<usize>)| match columns.first() {
        Some(key) if rows.len() < key.cells.len() => {
            let keys: IndexSet<&str> = rows.iter().map(|row| key.cells[*row].as_str()).collect();
            format!("{} {}: {remark}", key.name, keys.into_iter().collect::<Vec<_>>().join(", "))
        }
        _ => remark,
    };
    Layout { notes: notes.into_iter().map(note).collect(), columns }
}

fn table(table: &Table, style: Style) -> String {
    if table.rows().is_empty() {
        return "no rows\n".to_owned();
    }
    let Layout { columns, notes } = layout(table);
    let notes: Vec<(&str, String)> = notes.into_iter().map(|note| ("!", note)).collect();
    grid(&columns, style) + &grid::pairs(&notes, style)
}
