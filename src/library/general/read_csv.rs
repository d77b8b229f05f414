//! `read_csv`: a table from a spreadsheet's file.

use std::path::PathBuf;
use std::sync::Arc;

use super::tables::TABLE_TYPE;
use crate::diagnostic::{Diagnostic, Result};
use crate::ingest::sheet::{Decimal, Row, Sheet, name_and_unit};
use crate::library::{Args, Context, Field, Function, PATH, Record, Table, Text, Type, Value};
use crate::units::Quantity;

const MOST_CELLS: usize = 10_000_000;

pub static READ_CSV: Function = Function {
    name: "read_csv",
    help: "A table from a CSV file with a header. A column of numbers takes its unit from its cells (`80ms`) or from \
           its title (`time (ms)`); an empty cell is `none`.",
    params: &[&[
        Field::new("path", PATH, "The file."),
        Field::new("decimal", Type::Choice(Decimal::MARKS), "The decimal mark, for a file that leaves it open.")
            .optional(),
    ]],
    result: TABLE_TYPE,
    example: "show read_csv(\"data/cases.csv\")",
    cheap: false,
    check: None,
    run,
};

/// A cell as a quantity; `None` if it is not one.
fn quantity(row: &Row, column: usize, column_unit: &str) -> Result<Option<Quantity>> {
    // Wording an error costs far more than seeing that a word is no number.
    if row.text(column).starts_with(char::is_alphabetic) {
        return Ok(None);
    }
    Ok(match row.measure(column) {
        Ok(Some((number, ""))) if column_unit.is_empty() => Some(Quantity::number(number)),
        Ok(Some((number, unit))) => {
            format!("{number}{}", if unit.is_empty() { column_unit } else { unit }).parse().ok()
        }
        Err(problem) if row.is_ambiguous(column) => return Err(problem),
        _ => None,
    })
}

fn run(args: &Args, context: &Context) -> Result<Value> {
    let path: PathBuf = args.get("path")?;
    let decimal = args.get::<Option<String>>("decimal")?.and_then(|mark| Decimal::from_mark(&mark));
    let mut sheet = Sheet::open(&path)?.with_decimal(decimal);
    let heading = |title: &String| match name_and_unit(title) {
        (name, unit) if format!("1{unit}").parse::<Quantity>().is_ok() => (Arc::from(name), unit.to_owned()),
        _ => (Arc::from(title.as_str()), String::new()),
    };
    let (names, units): (Vec<Arc<str>>, Vec<String>) = sheet.header().iter().map(heading).unzip();
    if names.is_empty() {
        return Err(Diagnostic::unreadable(&path, "it has no header").help("add a first row that names the columns"));
    }
    if let Some(twice) = names.iter().enumerate().find_map(|(at, name)| names[..at].contains(name).then_some(name)) {
        return Err(Diagnostic::unreadable(&path, format!("two columns are called `{twice}`")).help("rename one"));
    }
    let folder: Option<Arc<std::path::Path>> = path.parent().map(Arc::from);
    let (names, mut rows): (Arc<[Arc<str>]>, _) = (names.into(), vec![]);
    while let Some(row) = sheet.next_row()? {
        let cell = |column: usize| {
            let text = row.text(column);
            Ok(match quantity(row, column, &units[column])? {
                Some(number) => number.into(),
                _ if row.is_missing(column) => Value::Nothing,
                _ if ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)) => {
                    (text.len() == "true".len()).into()
                }
                // A saved table guards text that looks like a formula with a `'`.
                _ => {
                    let guarded = text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@']));
                    Value::Text(Text { text: guarded.unwrap_or(text).into(), folder: folder.clone() })
                }
            })
        };
        rows.push(Record::new(Arc::clone(&names), (0..names.len()).map(cell).collect::<Result<Vec<_>>>()?));
        context.watch.check()?;
        if rows.len() * names.len() > MOST_CELLS {
            return Err(Diagnostic::unreadable(&path, "it has more than the limit of 10 million cells"));
        }
    }
    Ok(Table::with_columns(names, rows).into())
}
