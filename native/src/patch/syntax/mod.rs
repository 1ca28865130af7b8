//! A SELECT as clauses of tokens, which can be changed and written out again.
//!
//! Expressions stay the tokens that the app wrote, so their meaning stays SQLite's business.

mod expression;
mod functions;
mod parser;
mod select;

pub use self::expression::{Expression, Node, Piece, bare, conjuncts, nest, rewrite, split, text};
pub use self::functions::names_the_present;
pub use self::parser::{Query, Use, parse};
pub use self::select::{Body, Column, Meaning, Select, Source, meaning};
