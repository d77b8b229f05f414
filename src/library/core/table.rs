//! Rows of records that share their columns.

use std::any::Any;
use std::sync::Arc;

use indexmap::IndexSet;

use super::record::{Detail, Names};
use super::{Field, Record, Value};

#[derive(Clone, Default)]
pub struct Table {
    columns: Names,
    rows: Arc<[Record]>,
    detail: Detail,
}

impl Table {
    /// A table of rows made by a `fields!` function, which has its columns even when it has no rows.
    pub fn new(columns: &[Field], rows: impl IntoIterator<Item = Record>) -> Self {
        Self::with_columns(columns.iter().map(|column| column.name.into()).collect(), rows)
    }

    /// Each row must have exactly `columns`, in order.
    pub fn with_columns(columns: Names, rows: impl IntoIterator<Item = Record>) -> Self {
        Self { columns, rows: rows.into_iter().collect(), detail: None }
    }

    /// A table with every column that any row has; a row that lacks one has `none` there.
    pub fn from_rows(rows: impl IntoIterator<Item = Record>) -> Self {
        let rows: Vec<Record> = rows.into_iter().collect();
        let columns: IndexSet<&Arc<str>> = rows.iter().flat_map(|row| row.names().iter()).collect();
        let columns: Names = columns.into_iter().cloned().collect();
        let blank = Record::new(Arc::clone(&columns), columns.iter().map(|_| Value::Nothing));
        let rows = rows.into_iter().map(|row| if *row.names() == columns { row } else { blank.merged(&row) });
        Self::with_columns(Arc::clone(&columns), rows)
    }

    pub fn with_detail(self, detail: Arc<dyn Any + Send + Sync>) -> Self {
        Self { detail: Some(detail), ..self }
    }

    /// This table as one made from `other`, whose origin still says how to draw it.
    pub fn with_detail_of(self, other: &Self) -> Self {
        Self { detail: other.detail.clone(), ..self }
    }

    /// Some of this table's own rows, in any order.
    pub fn with_rows(&self, rows: impl IntoIterator<Item = Record>) -> Self {
        Self { rows: rows.into_iter().collect(), ..self.clone() }
    }

    pub fn detail<T: Any>(&self) -> Option<&T> {
        self.detail.as_deref()?.downcast_ref()
    }

    pub fn columns(&self) -> &Names {
        &self.columns
    }

    pub fn rows(&self) -> &[Record] {
        &self.rows
    }

    pub fn column(&self, name: &str) -> Option<impl Iterator<Item = &Value>> {
        let place = self.columns.iter().position(|column| &**column == name)?;
        Some(self.rows.iter().filter_map(move |row| row.values().get(place)))
    }
}
