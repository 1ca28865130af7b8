//! What a statement is, read from its text. This has to come before SQLite
//! sees it, because preparing a PRAGMA already applies it.

use super::tokens::{Class, Token, tokens};
use crate::sqlite::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// SELECT, VALUES or EXPLAIN.
    Query,
    Insert,
    /// UPDATE or DELETE.
    Change,
    Pragma(Pragma),
    Transaction(Step),
    /// ANALYZE changes plans, though the schema's version may not.
    Analysis,
    /// ATTACH or DETACH.
    Attachment,
    /// Schema changes, VACUUM, and text that SQLite will refuse.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pragma {
    /// It reports on the file, so any connection can answer.
    ReadsFile,
    /// It reports on the connection.
    ReadsSetting,
    /// It acts on the file, so it need not run on each connection.
    WritesFile,
    ChangesSetting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Begin,
    Commit,
    Rollback,
    Savepoint,
    /// RELEASE or ROLLBACK TO.
    LeaveSavepoint,
}

impl Kind {
    pub fn changes_rows(self) -> bool {
        matches!(self, Self::Insert | Self::Change)
    }

    pub fn only_reads(self) -> bool {
        matches!(
            self,
            Self::Query | Self::Pragma(Pragma::ReadsFile | Pragma::ReadsSetting)
        )
    }
}

/// Classifies one statement. A PRAGMA that would break a guarantee is an error.
pub fn classify(statement: &str) -> Result<Kind> {
    let mut rest = tokens(statement);
    let Some(first) = rest.next() else {
        return Ok(Kind::Other);
    };
    Ok(match first.text.to_ascii_uppercase().as_str() {
        "SELECT" | "VALUES" => Kind::Query,
        "INSERT" | "REPLACE" => Kind::Insert,
        "UPDATE" | "DELETE" => Kind::Change,
        "WITH" => after_common_tables(rest),
        // SQLite applies a PRAGMA even when it only explains it.
        "EXPLAIN" => match rest.find(|token| !token.is_any(&["QUERY", "PLAN"])) {
            Some(token) if token.is("PRAGMA") => Kind::Pragma(pragma(rest)?),
            _ => Kind::Query,
        },
        "PRAGMA" => Kind::Pragma(pragma(rest)?),
        "BEGIN" => Kind::Transaction(Step::Begin),
        "COMMIT" | "END" => Kind::Transaction(Step::Commit),
        "ROLLBACK" if !rest.any(|token| token.is("TO")) => Kind::Transaction(Step::Rollback),
        "SAVEPOINT" => Kind::Transaction(Step::Savepoint),
        "ROLLBACK" | "RELEASE" => Kind::Transaction(Step::LeaveSavepoint),
        "ANALYZE" => Kind::Analysis,
        "ATTACH" | "DETACH" => Kind::Attachment,
        _ => Kind::Other,
    })
}

/// The verb is the word after a top-level `)` that is not the `AS` of a table.
fn after_common_tables<'a>(tokens: impl Iterator<Item = Token<'a>>) -> Kind {
    let (mut depth, mut follows_bracket) = (0, false);
    for token in tokens {
        if follows_bracket && token.class == Class::Word && !token.is("AS") {
            return match token {
                _ if token.is_any(&["INSERT", "REPLACE"]) => Kind::Insert,
                _ if token.is_any(&["UPDATE", "DELETE"]) => Kind::Change,
                _ => Kind::Query,
            };
        }
        depth += i64::from(token.is("(")) - i64::from(token.is(")"));
        follows_bracket = depth == 0 && token.is(")");
    }
    Kind::Other
}

/// The schema that a PRAGMA names, if any, and its own name, which is empty for
/// other statements. Both are in lower case.
pub fn pragma_name(statement: &str) -> (Option<String>, String) {
    let mut rest =
        tokens(statement).skip_while(|token| token.is_any(&[";", "EXPLAIN", "QUERY", "PLAN"]));
    let is_pragma = rest.next().is_some_and(|verb| verb.is("PRAGMA"));
    let (schema, name, _) = pragma_parts(rest.take_while(|_| is_pragma));
    (schema, name)
}

/// The schema, the name and the value, from the tokens after PRAGMA.
fn pragma_parts<'a>(
    tokens: impl Iterator<Item = Token<'a>>,
) -> (Option<String>, String, Option<String>) {
    let words: Vec<String> = tokens
        .take_while(|token| !token.is(";"))
        .take(5)
        .map(|token| token.name().to_ascii_lowercase())
        .collect();
    let (schema, words) = match words.as_slice() {
        [schema, dot, rest @ ..] if dot == "." => (Some(schema.clone()), rest),
        all => (None, all),
    };
    let name = words.first().cloned().unwrap_or_default();
    (schema, name, words.get(2).cloned())
}

fn pragma<'a>(tokens: impl Iterator<Item = Token<'a>>) -> Result<Pragma> {
    let (schema, name, value) = pragma_parts(tokens);
    let is_main = schema.is_none_or(|schema| schema == "main");
    let refuse = |reason: &str| Err(Error::argument(format!("PRAGMA {name} {reason}")));
    Ok(match (&*name, value.as_deref()) {
        ("key" | "hexkey" | "rekey" | "hexrekey" | "memory_security", _) => {
            return refuse("is not available. Pass `encryption` to Database.open, or call rekey.");
        }
        ("journal_mode", Some(mode)) if is_main && mode != "wal" => {
            return refuse("must stay WAL, which lets reads run beside writes.");
        }
        ("locking_mode", Some("exclusive")) if is_main => {
            return refuse("must stay NORMAL, or it would lock the readers out.");
        }
        (
            "table_info" | "table_xinfo" | "index_list" | "index_info" | "index_xinfo"
            | "foreign_key_list" | "foreign_key_check" | "integrity_check" | "quick_check"
            | "table_list",
            _,
        )
        | (
            "user_version" | "application_id" | "schema_version" | "page_count" | "freelist_count"
            | "encoding" | "database_list" | "compile_options" | "journal_mode",
            None,
        ) => Pragma::ReadsFile,
        ("wal_checkpoint" | "optimize" | "incremental_vacuum", _)
        | (
            "user_version" | "application_id" | "schema_version" | "auto_vacuum" | "page_size"
            | "journal_mode",
            Some(_),
        ) => Pragma::WritesFile,
        ("shrink_memory", _) | (_, Some(_)) => Pragma::ChangesSetting,
        (_, None) => Pragma::ReadsSetting,
    })
}

/// Whether the statement calls `last_insert_rowid()` or its kin, or reads a
/// PRAGMA as a table: only the writer has the answer that users expect.
pub fn reads_connection_state(statement: &str) -> bool {
    let mut follows_counter = false;
    tokens(statement).any(|token| {
        let is_call = follows_counter && token.is("(");
        follows_counter = token.names_any(&["last_insert_rowid", "changes", "total_changes"]);
        let name = token.name().to_ascii_lowercase();
        let setting = name
            .strip_prefix("pragma_")
            .map(|name| pragma(tokens(name)));
        is_call || setting == Some(Ok(Pragma::ReadsSetting))
    })
}

/// A table, with its schema if the statement names one.
pub type TableName = (Option<String>, String);

/// The tables that CREATE, DROP or ALTER TABLE names.
pub fn defined_tables(statement: &str) -> Vec<TableName> {
    let preamble = ["CREATE", "DROP", "ALTER", "TEMP", "TEMPORARY", "VIRTUAL"];
    let mut words = tokens(statement)
        .skip_while(|it| it.is_any(&preamble))
        .peekable();
    let mut skip = |word: &str| words.next_if(|it| it.is(word)).is_some();
    if !skip("TABLE") {
        return Vec::new();
    }
    if skip("IF") {
        skip("NOT");
        skip("EXISTS");
    }
    let words: Vec<_> = words.take(6).collect();
    let (schema, rest) = match &words[..] {
        [schema, dot, rest @ ..] if dot.is(".") => (Some(schema.name().into_owned()), rest),
        all => (None, all),
    };
    let named = |name: &Token<'_>| (schema.clone(), name.name().into_owned());
    match rest {
        [old, rename, to, new, ..] if rename.is("RENAME") && to.is("TO") => {
            vec![named(old), named(new)]
        }
        _ => rest.iter().take(1).map(named).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_verb_after_common_tables() {
        for (sql, kind) in [
            (
                "with replace(a) as (select (1)) select * from replace",
                Kind::Query,
            ),
            (
                "WITH a AS (SELECT 1), b AS (VALUES (2)) REPLACE INTO t SELECT 1",
                Kind::Insert,
            ),
            (
                "with a as not materialized (select ')') delete from t",
                Kind::Change,
            ),
        ] {
            assert_eq!(classify(sql), Ok(kind), "{sql}");
        }
    }

    #[test]
    fn tells_pragmas_apart() {
        for (sql, pragma) in [
            ("PRAGMA main.table_info(t)", Pragma::ReadsFile),
            ("pragma foreign_keys;", Pragma::ReadsSetting),
            ("pragma \"Foreign_Keys\" = off", Pragma::ChangesSetting),
            ("explain pragma cache_size(-5)", Pragma::ChangesSetting),
            ("pragma user_version = 3", Pragma::WritesFile),
            ("pragma journal_mode = 'WAL'", Pragma::WritesFile),
        ] {
            assert_eq!(classify(sql), Ok(Kind::Pragma(pragma)), "{sql}");
        }
        for sql in [
            "pragma journal_mode=off",
            "pragma main.key('x')",
            "pragma locking_mode=exclusive",
        ] {
            assert!(classify(sql).is_err(), "{sql}");
        }
    }

    #[test]
    fn names_defined_tables() {
        let named = |schema: Option<&str>, name: &str| (schema.map(str::to_owned), name.to_owned());
        assert_eq!(
            defined_tables("create temp table if not exists [a b](x)"),
            [named(None, "a b")]
        );
        assert_eq!(
            defined_tables("alter table x.a rename to \"b\"\"\""),
            [named(Some("x"), "a"), named(Some("x"), "b\"")]
        );
        assert_eq!(defined_tables("create index i on t(v)"), []);
    }
}
