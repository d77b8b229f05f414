//! The plan language: parse, check, evaluate and format.

mod blocks;
mod evaluate;
mod expectation;
mod format;
mod load;
mod locate;
mod order;
mod parse;
mod plan;
#[cfg(test)]
mod properties;
mod settings;
mod split;
mod syntax;
mod syntax_error;
mod tokens;

pub use format::format;
pub use load::read_plan;
pub use parse::{Dialect, parse};
pub use plan::Plan;
pub use settings::Setting;
pub use syntax::{Action, Argument, Expr, ExprKind, Parsed, Statement};
pub use tokens::{STATEMENT_WORDS, Token, TokenKind, is_keyword, tokens};
