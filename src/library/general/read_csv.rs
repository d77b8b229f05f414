//! `read_csv`: a table from a spreadsheet's file.

use std::path::PathBuf;
use std::sync::Arc;

use super::tables::TABLE_TYPE;
use crate::diagnostic::{Diagnostic, Folder, Result};
use crate::ingest::sheet::{Decimal, Row, Sheet, name_and_unit};
use crate::library::{Args, Context, Field, Function, PATH, Table, Text, Type, Value};
use crate::units::{Measure, Quantity};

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
fn quantity(row: &Row, column: usize, column_unit: Option<Measure>) -> Result<Option<Quantity>> {
    // Wording an error costs far more than seeing that a word is no number.
    if row.text(column).starts_with(char::is_alphabetic) {
        return Ok(None);
    }
    Ok(match row.measure(column) {
        Ok(Some((number, ""))) => column_unit.map_or(Some(Quantity::number(number)), |unit| unit.of(number)),
        Ok(Some((number, unit))) => Measure::named(unit).and_then(|unit| unit.of(number)),
        Err(problem) if row.is_ambiguous(column) => return Err(problem),
        _ => None,
    })
}

/// A cell that is no quantity.
fn word(row: &Row, column: usize, folder: &Option<Folder>) -> Value {
    let text = row.text(column);
    if row.is_missing(column) {
        return Value::Nothing;
    } else if ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return (text.len() == "true".len()).into();
    }
    // A saved table guards text that looks like a formula with a `'`.
    let guarded = text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@']));
    Value::Text(Text { text: guarded.unwrap_or(text).into(), folder: folder.clone() })
}

fn run(args: &Args, context: &Context) -> Result<Value> {
    let path: PathBuf = args.get("path")?;
    let decimal = args.get::<Option<String>>("decimal")?.and_then(|mark| Decimal::from_mark(&mark));
    let mut sheet = Sheet::open(&path)?.with_decimal(decimal);
    let heading = |title: &String| {
        let (name, unit) = name_and_unit(title);
        Measure::named(unit).map_or((Arc::from(title.as_str()), None), |unit| (Arc::from(name), Some(unit)))
    };
    let (names, units): (Vec<Arc<str>>, Vec<_>) = sheet.header().iter().map(heading).unzip();
    if names.is_empty() {
        return Err(Diagnostic::unreadable(&path, "it has no header").help("add a first row that names the columns"));
    }
    let mut seen = std::collections::HashSet::new();
    if let Some(twice) = names.iter().find(|name| !seen.insert(*name)) {
        return Err(Diagnostic::unreadable(&path, format!("two columns are called `{twice}`")).help("rename one"));
    }
    let (folder, mut cells) = (path.parent().map(|folder| Arc::new(folder.to_path_buf())), vec![]);
    while let Some(row) = sheet.next_row()? {
        for (column, unit) in units.iter().enumerate() {
            cells.push(quantity(row, column, *unit)?.map_or_else(|| word(row, column, &folder), Value::from));
        }
        context.watch.check()?;
        if cells.len() > MOST_CELLS {
            return Err(Diagnostic::unreadable(&path, "it has more than the limit of 10 million cells"));
        }
    }
    Ok(Table::from_cells(names.into(), cells).into())
}
