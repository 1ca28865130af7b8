//! Statements that run as other text than they were written in.

use super::numbering::Numbering;
use super::tokens::{Class, Token, tokens};
use crate::sqlite::{Error, Result};

const LIST_OPENING: &str = "SELECT +member FROM livelite_list(";

/// Turns `IN (?)` into a subquery, for each parameter in `lists`. The `+`
/// strips the column's affinity, so members compare as literals would.
pub fn expand_lists(sql: &str, names: &[Option<String>], lists: &[usize]) -> Result<String> {
    let all: Vec<Token<'_>> = tokens(sql).collect();
    let (mut expanded, mut copied, mut numbering) = (String::new(), 0, Numbering::default());
    for (at, token) in (all.iter().enumerate()).filter(|it| it.1.class == Class::Parameter) {
        let index = numbering.index_of(token.text);
        if !lists.contains(&index) {
            continue;
        }
        match all.get(at.saturating_sub(2)..at + 2) {
            Some([keyword, open, _, close])
                if keyword.is("IN") && open.is("(") && close.is(")") => {}
            _ => {
                let name = names[index]
                    .clone()
                    .unwrap_or_else(|| (index + 1).to_string());
                let message =
                    format!("Parameter {name} is an InList, which must stand alone in IN (?).");
                return Err(Error::argument(message));
            }
        }
        expanded.extend([&sql[copied..token.start], LIST_OPENING, token.text, ")"]);
        copied = token.end();
    }
    Ok(expanded + &sql[copied..])
}

/// Undoes [`expand_lists`] in the name of a column that has no alias.
pub fn collapse_lists(mut name: String) -> String {
    while let Some(start) = name.find(LIST_OPENING)
        && let Some(close) = name[start..].find(')')
    {
        name.remove(start + close);
        name.replace_range(start..start + LIST_OPENING.len(), "");
    }
    name
}

/// An `INSERT INTO table [(columns)] VALUES (?, …, ?)` and nothing more.
#[derive(Debug, PartialEq, Eq)]
pub struct PlainInsert<'a> {
    pub table: String,
    head: &'a str,
    width: usize,
}

impl<'a> PlainInsert<'a> {
    /// `parameter_count` rules out a name that is used twice.
    pub fn parse(sql: &'a str, parameter_count: usize) -> Option<Self> {
        let all: Vec<Token<'_>> = tokens(sql).take_while(|token| !token.is(";")).collect();
        let values = all.iter().position(|token| token.is("VALUES"))?;
        let (table, columns) = match &all[..values] {
            [insert, into, table, columns @ ..] if insert.is("INSERT") && into.is("INTO") => {
                (table, columns)
            }
            _ => return None,
        };
        let has_plain_columns = columns.first().is_none_or(|open| open.is("("))
            && columns.iter().position(|token| token.is(")")) == columns.len().checked_sub(1);
        let [_, open, row @ .., close] = &all[values..] else {
            return None;
        };
        let is_plain_row = open.is("(")
            && close.is(")")
            && row.len() + 1 == 2 * parameter_count
            && row.iter().skip(1).step_by(2).all(|token| token.is(","))
            && row.iter().step_by(2).all(|token| {
                token.class == Class::Parameter && (token.is("?") || !token.text.starts_with('?'))
            });
        (has_plain_columns && is_plain_row).then(|| Self {
            table: table.name().into_owned(),
            head: &sql[..all[values].end()],
            width: parameter_count,
        })
    }

    pub fn with_rows(&self, count: usize) -> String {
        let row = format!("({})", vec!["?"; self.width].join(","));
        format!("{} {}", self.head, vec![row; count].join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_only_the_lists() {
        let names = [None, Some(":a".to_owned()), None];
        let sql = "SELECT ? IN (:a), '?', x IN (?) OR y IN ( ?3 )";
        let expanded = expand_lists(sql, &names, &[2]).unwrap();
        assert_eq!(expanded.matches(LIST_OPENING).count(), 2);
        assert!(expanded.starts_with("SELECT ? IN (:a), '?', x IN (SELECT"));
        assert_eq!(collapse_lists(expanded), sql);
        assert!(expand_lists(sql, &names, &[0]).is_err());
    }

    #[test]
    fn repeats_only_plain_inserts() {
        let insert = PlainInsert::parse("insert into [t](a, b) values (:a, ?); -- x", 2).unwrap();
        assert_eq!(
            insert.with_rows(2),
            "insert into [t](a, b) values (?,?),(?,?)"
        );
        for (sql, count) in [
            ("insert or replace into t values (?)", 1),
            ("insert into t values (?) returning *", 1),
            (
                "insert into t values (?) on conflict(a) do update set a = (?)",
                2,
            ),
            ("insert into t values (?, 1)", 1),
            ("insert into t values (:a, :a)", 1),
            ("insert into t values (?2, ?1)", 2),
            ("insert into t values (?), (?)", 2),
            ("insert into other.t values (?)", 1),
            ("insert into t(a) select (1) union values (?)", 1),
        ] {
            assert_eq!(PlainInsert::parse(sql, count), None, "{sql}");
        }
    }
}
