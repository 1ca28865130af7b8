//! What can be learnt from SQL's tokens, without its grammar.

use std::borrow::Cow;

use foldhash::HashMap;
use sqlite3_parser::lexer::Scanner;
use sqlite3_parser::lexer::sql::TokenType::{self, *};
use sqlite3_parser::lexer::sql::Tokenizer;

use crate::changes::Columns;
use crate::sql::numbering::Numbering;
use crate::sql::tokens::unquote;
use crate::sqlite::catalog::Table;

pub(super) struct Token<'a> {
    pub kind: TokenType,
    pub text: &'a str,
}

impl<'a> Token<'a> {
    /// Keywords and strings can be names too, so any token has one.
    pub fn name(&self) -> Cow<'a, str> {
        unquote(self.text)
    }
}

/// The tokens of one statement.
pub struct Tokens<'a>(pub(super) Vec<Token<'a>>);

impl<'a> Tokens<'a> {
    /// `None` if the text has a token that the lexer does not know.
    pub fn new(sql: &'a str) -> Option<Self> {
        let sql = sql.trim_start_matches('\u{feff}');
        let mut scanner = Scanner::new(Tokenizer::new());
        let mut tokens = Vec::new();
        while let (start, Some((_, kind)), end) = scanner.scan(sql.as_bytes()).ok()? {
            if kind != TK_SEMI {
                let text = sql.get(start..end)?;
                tokens.push(Token { kind, text });
            } else if !tokens.is_empty() {
                break;
            }
        }
        Some(Self(tokens))
    }

    pub(super) fn is_query(&self) -> bool {
        matches!(self.kind(0), TK_SELECT | TK_WITH | TK_VALUES)
    }

    pub(super) fn kind(&self, at: usize) -> TokenType {
        self.0.get(at).map_or(TK_EOF, |token| token.kind)
    }

    pub(super) fn has(&self, kind: TokenType) -> bool {
        self.0.iter().any(|token| token.kind == kind)
    }

    /// Whether a table can be read outside the outermost FROM clause.
    pub(super) fn has_subquery(&self) -> bool {
        (1..self.0.len()).any(|at| {
            self.kind(at) == TK_SELECT || self.kind(at) == TK_IN && self.kind(at + 1) != TK_LP
        })
    }

    pub(super) fn nesting_depth(&self) -> usize {
        let depths = self.0.iter().scan(0usize, |depth, token| {
            match token.kind {
                TK_LP | TK_CASE => *depth += 1,
                TK_RP | TK_END => *depth = depth.saturating_sub(1),
                _ => {}
            }
            Some(*depth)
        });
        depths.max().unwrap_or(0)
    }

    /// How often each name occurs, in lower case, other than as a qualifier.
    pub(super) fn name_counts(&self) -> HashMap<String, usize> {
        let mut counts = HashMap::default();
        for (at, token) in self.0.iter().enumerate() {
            if self.kind(at + 1) != TK_DOT {
                *counts.entry(token.name().to_ascii_lowercase()).or_default() += 1;
            }
        }
        counts
    }

    /// At least the columns of `table` that are referred to by name.
    pub(super) fn named_columns(&self, table: &Table) -> Columns {
        let names = self.name_counts();
        (0..table.columns.len())
            .filter(|&at| names.contains_key(&table.columns[at].name.to_ascii_lowercase()))
            .collect()
    }

    /// The statement with two members in each `IN (?)`. SQLite plans a lone member
    /// as `=`, and may then drop an ORDER BY or a join that a list would need.
    pub(super) fn with_lists_widened(&self) -> String {
        let mut sql = String::new();
        for (at, token) in self.0.iter().enumerate() {
            sql.push_str(token.text);
            let is_list = at >= 2
                && [at - 2, at - 1, at, at + 1].map(|at| self.kind(at))
                    == [TK_IN, TK_LP, TK_VARIABLE, TK_RP];
            sql.push_str(if is_list { ", 0" } else { " " });
        }
        sql
    }

    /// The statement with each parameter spelt `?N`, as SQLite numbers them.
    pub(super) fn with_parameters_numbered(&self) -> Option<String> {
        let mut sql = String::new();
        let mut numbering = Numbering::default();
        for token in &self.0 {
            if token.kind == TK_VARIABLE {
                let number = numbering.index_of(token.text).checked_add(1)?;
                sql.push('?');
                sql.push_str(itoa::Buffer::new().format(number));
            } else {
                sql.push_str(token.text);
            }
            sql.push(' ');
        }
        Some(sql)
    }
}
