//! The one model of a query. Narrowing (`live`) and patching (`patch`) are passes over it.
//!
//! Take a chat's messages, with the names of their senders:
//!
//! ```sql
//! CREATE VIEW signed AS SELECT m.*, u.name FROM messages m JOIN users u ON u.id = m.sender;
//! SELECT body, name FROM signed WHERE chat = :chat ORDER BY at;
//! ```
//!
//! [`BoundQuery::new`] parses the SELECT, puts the view's own query in its place, spells out
//! `m.*`, and looks up every name. The result has two [`Use`]s of tables, `m` and `u`. In it,
//! `chat` is known as a column of `signed` that only passes on `messages.chat`, and `:chat`
//! as the first parameter. Printed, it is SQL that needs no view and gives the same rows:
//!
//! ```sql
//! SELECT body, name FROM (SELECT "m"."id" AS "id", …, u.name FROM "main"."messages" AS "m"
//!   JOIN "main"."users" AS "u" ON u.id = m.sender) AS "signed" WHERE chat = ?1 ORDER BY at
//! ```
//!
//! When a message is written, narrowing knows from `chat = ?1` whether this stream can have
//! changed. If so, patching runs a copy of the query to which [`Arm::reach`] and
//! [`Arm::restrict`] have added a condition on that message's rowid.
//!
//! SQLite has accepted the statement before it comes here, so nothing is validated. A name
//! whose meaning is in any doubt is [`Meaning::Unknown`], and each pass must assume the worst.

mod binder;
mod calls;
mod expressions;
mod from;
mod functions;
mod names;
mod print;
mod rewrite;
mod syntax;
mod tree;
mod walk;

#[cfg(test)]
mod tests;

pub use self::binder::Unbound;
pub use self::syntax::parse;
pub use self::tree::{
    Arm, Body, BoundQuery, ColumnName, Expr, FromItem, FunctionCall, ItemColumn, Meaning, Operator,
    OrderTerm, ResultColumn, Select, Use, UseColumn,
};
