//! Works out from the start of a file its separator, its header and its decimal mark.

use rustc_hash::FxHashMap;

use super::number::{self, Decimal, Fault};
use super::records::{Cells, Dialect, Records};

/// In order of preference, since a file with semicolons is often full of commas too.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// Stands in for the separator of a file with one column.
const NO_SEPARATOR: u8 = 0x1f;
const SAMPLE_ROWS: usize = 4000;
/// The rows that decide the separator and what each column holds.
const SHAPE_ROWS: usize = 200;

pub struct Layout {
    pub dialect: Dialect,
    pub header: Vec<String>,
    pub width: usize,
    pub decimal: Option<Decimal>,
    pub sample: Vec<Cells>,
    /// The last line of the titles and header.
    heading_end: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Kind {
    Word,
    /// Mostly digits, and no number: a date, a time or an address.
    Stamp,
    Number,
}

fn kind(cell: &str) -> Option<Kind> {
    let is_number = matches!(number::parse(cell, None), Ok(_) | Err(Fault::Ambiguous));
    let digits = cell.bytes().filter(u8::is_ascii_digit).count();
    let is_stamp = digits >= 3 && digits * 3 >= cell.len() && cell.contains([':', '-', '/', '.', ' ']);
    match (is_number, is_stamp) {
        (true, _) => Some(Kind::Number),
        (_, true) => Some(Kind::Stamp),
        _ => (!number::is_missing(cell)).then_some(Kind::Word),
    }
}

/// The commonest of `items` and its count; the greatest wins a tie.
fn commonest<T: Copy + Ord + std::hash::Hash>(items: impl Iterator<Item = T>) -> Option<(usize, T)> {
    let mut counts = FxHashMap::default();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().map(|(item, count)| (count, item)).max()
}

/// Whether a row is empty, or only a rule such as `---`.
fn is_blank(cells: &Cells) -> bool {
    cells.iter().all(|cell| cell.bytes().all(|byte| matches!(byte, b'-' | b'=' | b'_' | b'*')))
}

fn rows(head: &[u8], dialect: Dialect, most: usize) -> Vec<Cells> {
    let mut records = Records::new(head, dialect);
    let next = || {
        let mut cells = Cells::default();
        records.read(&mut cells).ok()?.then_some(cells)
    };
    let is_directive = |cells: &Cells| cells.line == 1 && cells.get(0).starts_with("sep=");
    std::iter::from_fn(next).filter(|cells| !is_blank(cells) && !is_directive(cells)).take(most).collect()
}

fn dialect(head: &[u8]) -> Dialect {
    let line_end = if head.contains(&b'\n') || !head.contains(&b'\r') { b'\n' } else { b'\r' };
    if let [b's', b'e', b'p', b'=', separator, ..] | [b'"', b's', b'e', b'p', b'=', separator, ..] = *head {
        return Dialect { separator, line_end };
    }
    let fit = |separator: u8| {
        let rows = rows(head, Dialect { separator, line_end }, SHAPE_ROWS);
        let (agreeing, _) = commonest(rows.iter().map(Cells::count).filter(|count| *count > 1))?;
        let split = rows.iter().rev().take(20).filter(|cells| cells.count() > 1).count();
        // Titles may outnumber the rows of a short table, but the table comes last.
        let is_table = split * 2 > rows.len().min(20) || rows.iter().rev().take(2).all(|cells| cells.count() > 1);
        (is_table && !(separator == b',' && is_one_column_of_decimals(&rows))).then_some(agreeing)
    };
    let best = SEPARATORS.into_iter().rev().filter_map(|own| Some((fit(own)?, own))).max_by_key(|(fit, _)| *fit);
    Dialect { separator: best.map_or(NO_SEPARATOR, |(_, separator)| separator), line_end }
}

/// Whether rows split at commas are really one title over numbers such as `1,5`.
fn is_one_column_of_decimals(rows: &[Cells]) -> bool {
    let is_decimal =
        |cells: &Cells| cells.count() <= 2 && cells.iter().all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()));
    rows.split_first().is_some_and(|(title, rest)| title.count() == 1 && rest.iter().all(is_decimal))
}

fn is_unit(cell: &str) -> bool {
    const UNITS: &[&str] = &["%", "s", "ms", "us", "µs", "sec", "seconds", "min", "rps", "count", "cores", "unit", "-"];
    cell.is_empty() || cell.starts_with(['(', '[']) || cell.ends_with("/s") || UNITS.contains(&&*cell.to_lowercase())
}

/// The titles, and the index of the first row after them.
fn heading(rows: &[Cells]) -> (Vec<String>, usize) {
    let shape = &rows[..rows.len().min(SHAPE_ROWS)];
    let body = &shape[shape.len() / 2..];
    let width = commonest(body.iter().map(Cells::width)).map_or(0, |(_, width)| width);
    let usual = |column| commonest(body.iter().filter_map(|cells| kind(cells.get(column)))).map(|(_, kind)| kind);
    let typed: Vec<(usize, Kind)> =
        (0..width).filter_map(|column| Some((column, usual(column).filter(|kind| *kind != Kind::Word)?))).collect();
    let matching = |cells: &Cells| typed.iter().filter(|(column, own)| kind(cells.get(*column)) == Some(*own)).count();
    // A data frame's index column has no title.
    let is_full = |cells: &Cells| cells.width() >= width && cells.iter().filter(|c| !c.is_empty()).count() * 2 >= width;
    let has_title = |cells: &Cells| typed.iter().any(|(column, _)| kind(cells.get(*column)).is_some());
    let found = if typed.is_empty() {
        shape.iter().position(is_full)
    } else {
        let data = shape.iter().position(|cells| matching(cells) * 2 > typed.len()).unwrap_or(shape.len());
        let is_titles = |cells: &Cells| is_full(cells) && has_title(cells) && matching(cells) * 2 < typed.len();
        let before = || shape[..data].iter();
        let named = before().rposition(|cells| is_titles(cells) && !cells.iter().all(is_unit));
        let short = || before().rposition(|cells| cells.width() > 1 && has_title(cells) && matching(cells) == 0);
        let Some(found) = named.or_else(|| before().rposition(is_titles)).or_else(short) else {
            return (vec![], before().position(|cells| matching(cells) > 0).unwrap_or(data));
        };
        Some(found)
    };
    let Some(found) = found else { return (vec![], 0) };
    let units = rows.get(found + 1).filter(|cells| !typed.is_empty() && cells.iter().all(is_unit));
    let title = |column: usize| {
        let unit = units.map_or("", |units| units.get(column)).trim_matches(['(', ')', '[', ']', '-']);
        let name = rows[found].get(column);
        if unit.is_empty() { name.to_owned() } else { format!("{name} ({unit})") }
    };
    ((0..rows[found].width()).map(title).collect(), found + 1 + usize::from(units.is_some()))
}

fn decimal(sample: &[Cells], separator: u8) -> Option<Decimal> {
    let mut seen = sample.iter().flat_map(Cells::iter).filter_map(number::evidence);
    match seen.next() {
        Some(first) => seen.all(|other| other == first).then_some(first),
        None => {
            // Programs write `1.234` for a fraction, but locales that separate by semicolons write it for a thousand.
            let has_comma = |cell: &str| cell.contains(',') && number::parse(cell, None) == Err(Fault::Ambiguous);
            (separator != b';' && !sample.iter().flat_map(Cells::iter).any(has_comma)).then_some(Decimal::Point)
        }
    }
}

impl Layout {
    /// `head` is the start of the text, or all of it if `is_whole`.
    pub fn of(head: &[u8], is_whole: bool) -> Self {
        let cut = memchr::memrchr2(b'\n', b'\r', head).filter(|_| !is_whole);
        let head = &head[..cut.unwrap_or(head.len())];
        let dialect = dialect(head);
        let mut sample = rows(head, dialect, SAMPLE_ROWS);
        let (header, first) = heading(&sample);
        let heading_end = sample[..first].last().map_or(u64::from(head.starts_with(b"sep=")), |cells| cells.line);
        let mut layout = Self { dialect, width: header.len(), header, decimal: None, sample: vec![], heading_end };
        sample.retain(|cells| layout.is_data(cells));
        if layout.header.is_empty() {
            layout.width = sample.iter().map(Cells::width).max().unwrap_or(0);
        }
        Self { decimal: decimal(&sample, dialect.separator), sample, ..layout }
    }

    pub fn is_data(&self, cells: &Cells) -> bool {
        let first = cells.get(0);
        if first.starts_with(|c: char| c.is_ascii_digit()) {
            return cells.line > self.heading_end;
        }
        let is_total = ["total", "totals", "grand total", "sum"].iter().any(|word| word.eq_ignore_ascii_case(first));
        let is_header =
            || !self.header.is_empty() && self.header.iter().zip(cells.iter()).all(|(own, cell)| own == cell);
        let is_comment = first == "#" || first.starts_with("# ");
        cells.line > self.heading_end && !is_total && !is_comment && !is_blank(cells) && !is_header()
    }

    /// Whether a row has cells under no title, so that its others may have shifted.
    pub fn overflows(&self, cells: &Cells) -> bool {
        !self.header.is_empty() && cells.count() > self.width && cells.width() > self.width
    }
}
