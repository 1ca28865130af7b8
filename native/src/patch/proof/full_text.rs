//! The ordinary tables whose changes tell which rows of an FTS5 table have changed.
//!
//! The capture sees no write to a virtual table. But FTS5 writes a row's entry in its `_docsize`
//! table whenever it indexes or deletes that row, under the same rowid. The values that it shows
//! come from its `_content` table, or from the app's own if it has external content.

use super::refusal::{Refusal, Result, refuse};
use crate::changes::Columns;
use crate::live::module_options;
use crate::sql::tokens::tokens;
use crate::sqlite::Connection;
use crate::sqlite::catalog::{self, Table};

pub struct FullText {
    pub sizes: String,
    /// A contentless table has none.
    pub content: Option<Content>,
}

pub struct Content {
    pub table: String,
    /// The column that holds the full-text table's rowid. `None` is its own rowid.
    pub key: Option<usize>,
    pub shown: Columns,
}

/// Refuses any virtual table but one of FTS5 whose changes can be followed by row.
pub fn describe(connection: &Connection, table: &Table) -> Result<FullText> {
    let name = &table.relation.name;
    let sql = catalog::definition(connection, "main", name)?;
    let tokens: Vec<_> = tokens(&sql).collect();
    if !(tokens.windows(2)).any(|it| it[0].is("USING") && it[1].name().eq_ignore_ascii_case("fts5"))
    {
        return refuse(Refusal::NotOrdinaryTable(name.clone()));
    }
    let find = |name: &str| catalog::find(connection, Some("main"), name);
    let unfollowed = || Refusal::UnfollowedFullText(name.clone());
    let sizes = find(&format!("{name}_docsize"))?.filter(|it| it.owner().is_some());
    let option = |is_meant: fn(&str) -> bool| {
        module_options(&tokens, is_meant)
            .map(|mut it| it.pop())
            .ok_or_else(unfollowed)
    };
    // FTS5 accepts any abbreviation of an option's name.
    let external = option(|it| "content".starts_with(it))?.filter(|it| !it.is_empty());
    let key = option(|it| it.starts_with("content_") && "content_rowid".starts_with(it))?;
    // A table that has `columnsize = 0` leaves the name free for another.
    let has_sizes = option(|it| it.starts_with("col") && "columnsize".starts_with(it))?;
    let sizes = sizes
        .filter(|_| has_sizes.is_none_or(|it| it != "0"))
        .ok_or_else(unfollowed)?;
    let content = match external {
        None => find(&format!("{name}_content"))?
            .filter(|it| it.has_records())
            .map(|it| Content {
                table: it.name,
                key: None,
                shown: Columns::ALL,
            }),
        Some(external) => {
            let found = find(&external)?.filter(|it| it.has_records());
            let content = Table::describe(connection, found.ok_or_else(unfollowed)?)?;
            let key = content.column_named(key.as_deref().unwrap_or("rowid"));
            let is_virtual = |at: usize| content.columns[at].is_virtual;
            if key.map_or(!content.relation.has_rowid, is_virtual) {
                return refuse(unfollowed());
            }
            let shown = table
                .columns
                .iter()
                .filter_map(|it| content.column_named(&it.name));
            let bit = |at| {
                if is_virtual(at) {
                    Columns::SHARED
                } else {
                    Columns::of(at)
                }
            };
            Some(Content {
                shown: shown
                    .chain(key)
                    .fold(Columns::PRESENCE, |all, at| all | bit(at)),
                key: key.filter(|&at| Some(at) != content.rowid_alias),
                table: content.relation.name,
            })
        }
    };
    Ok(FullText {
        sizes: sizes.name,
        content,
    })
}
