//! Named values in a fixed order.

use std::any::Any;
use std::sync::Arc;

use super::Value;

pub type Names = Arc<[Arc<str>]>;

/// The engine's own result behind a record or table, for pictures to draw from.
pub type Detail = Option<Arc<dyn Any + Send + Sync>>;

#[derive(Clone, Default)]
pub struct Record {
    names: Names,
    values: Arc<[Value]>,
    detail: Detail,
}

impl Record {
    /// `names` and `values` pair up in order; rows of one table share their names.
    pub fn new(names: Names, values: impl IntoIterator<Item = Value>) -> Self {
        Self { names, values: values.into_iter().collect(), detail: None }
    }

    pub fn with_detail(self, detail: Arc<dyn Any + Send + Sync>) -> Self {
        Self { detail: Some(detail), ..self }
    }

    pub fn detail<T: Any>(&self) -> Option<&T> {
        self.detail.as_deref()?.downcast_ref()
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(self.names.iter().position(|own| &**own == name)?)
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.names.iter().map(|name| &**name).zip(self.values.iter())
    }

    pub fn map(&self, change: impl FnMut(&Value) -> Value) -> Self {
        Self::new(Arc::clone(&self.names), self.values.iter().map(change))
    }

    /// These fields, then those of `other`, whose values win where both have a name.
    pub fn merged(&self, other: &Self) -> Self {
        let own = self.iter().map(|(name, value)| (name, other.get(name).unwrap_or(value).clone()));
        let new = other.iter().filter(|(name, _)| self.get(name).is_none()).map(|(name, value)| (name, value.clone()));
        Self { detail: other.detail.clone().or_else(|| self.detail.clone()), ..own.chain(new).collect() }
    }
}

impl<N: AsRef<str>, V: Into<Value>> FromIterator<(N, V)> for Record {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        let (names, values): (Vec<Arc<str>>, Vec<Value>) =
            fields.into_iter().map(|(name, value)| (name.as_ref().into(), value.into())).unzip();
        Self::new(names.into(), values)
    }
}

/// Declares a result's fields once: a constant for its type, and a function that builds the record.
/// Each value is anything that converts to a [`Value`], with numbers in base units.
///
/// ```text
/// fields! {
///     pub const SUMMARY, fn summary(times: &Distribution) {
///         mean: TIME => times.mean(), "The mean time.";
///     }
/// }
/// ```
macro_rules! fields {
    ($visibility:vis const $fields:ident, fn $build:ident($($input:ident: $input_type:ty),*) {
        $($name:ident: $kind:expr => $value:expr, $help:literal;)*
    }) => {
        $visibility const $fields: &[$crate::library::Field] =
            &[$($crate::library::Field::new(stringify!($name), $kind, $help)),*];

        $visibility fn $build($($input: $input_type),*) -> $crate::library::Record {
            use std::sync::{Arc, LazyLock};
            static NAMES: LazyLock<Arc<[Arc<str>]>> =
                LazyLock::new(|| $fields.iter().map(|field| field.name.into()).collect());
            let values = [$($crate::library::Value::from($value).typed(const { $kind })),*];
            $crate::library::Record::new(Arc::clone(&NAMES), values)
        }
    };
}

pub(crate) use fields;
