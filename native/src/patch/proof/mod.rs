//! Works out whether a query can be patched, and with which statements. Every doubt is a refusal.
//!
//! ```sql
//! SELECT m.body, u.name FROM messages m JOIN users u ON u.id = m.sender
//! WHERE m.chat = ?1 ORDER BY m.at
//! ```
//!
//! `form` and `subtypes` find nothing in this bound query that patching cannot repeat. `links`
//! notes that `u.id = m.sender` ties the two uses together. Since a message leads to its user by
//! a key, `list` makes `m` the driver. The `examiner` asks SQLite for its plan, from which `order`
//! learns that messages with the same `at` come by rowid, and adds both as hidden outputs. A copy
//! of the query with `m.rowid = ?2` added reads one part. `routes` turns the link into a look-up
//! of a user's messages, after checking that an index on `messages(sender)` serves it.
//!
//! So a new message costs one run of that copy, and a renamed user costs the look-up and one run
//! for each message found. Without the index, the [`Proof`] has a caveat: a write to `users` runs
//! the query in full.

mod axis;
mod case;
mod choose;
mod examiner;
mod form;
mod groups;
mod links;
mod list;
mod order;
mod owners;
mod refusal;
mod routes;
mod subtypes;
mod tally;
mod totals;

use std::cell::Cell;
use std::sync::Arc;

use self::case::{Candidate, Case};
use self::examiner::Examiner;
use self::form::names_the_present;
use self::links::Links;
use self::refusal::{Failure, Refusal, Result, refuse};
use super::reading::Reading;
use super::setback::{Attempt, Setback};
use super::shape::{Parts, Shape};
use crate::changes::Interest;
use crate::exec::Prepared;
use crate::query::{BoundQuery, Expr};
use crate::sql::Sql;
use crate::sql::kind::Kind;
use crate::sqlite::{self, Value};
use crate::wire::encoder::encode_header;
use crate::wire::parameters::Argument;

/// A query's proof, or the reason why it has none.
pub type Verdict = std::result::Result<Arc<Proof>, Refusal>;

/// How one query is patched, until the schema changes.
pub struct Proof {
    schema_version: i64,
    pub shape: Arc<dyn Shape>,
    /// For each table that makes a patch cost more than the change, a sentence that says why.
    pub caveats: Vec<String>,
    pub needs: Arc<Interest>,
    /// This is `None` if the proof holds only for the very arguments that it was made for.
    assumptions: Option<Assumptions>,
}

struct Assumptions {
    lists: Vec<bool>,
    /// The values of its LIMIT and OFFSET.
    numbers: Vec<(usize, Option<i64>)>,
    is_about_time: bool,
}

impl Proof {
    pub fn attempt(reading: &Reading<'_>, sql: &Sql) -> sqlite::Result<Verdict> {
        match Self::examine(reading, sql) {
            Ok(proof) => Ok(Ok(Arc::new(proof))),
            Err(Failure::Refused(refusal)) => Ok(Err(refusal)),
            Err(Failure::Error(error)) => Err(error),
        }
    }

    /// Runs the query in full.
    pub fn read(&self, reading: &mut Reading<'_>) -> Attempt<Box<dyn Parts>> {
        // The shape's statements have the views of that time written into them.
        if self.schema_version != reading.schema_version {
            return Err(Setback::SchemaChanged);
        }
        self.shape.clone().read(reading)
    }

    fn examine(reading: &Reading<'_>, sql: &Sql) -> Result<Self> {
        let (connection, arguments) = (&reading.runner.connection, reading.arguments);
        if reading.commit.is_none() {
            return refuse(Refusal::NoWal);
        }
        if sql.traits()?.kind != Kind::Query {
            return refuse(Refusal::NotSelect);
        }
        connection.look_at_files()?;
        let (sql, setting) = (sql.text(), |name| {
            connection.query_integer(&format!("PRAGMA {name}"))
        });
        let query = BoundQuery::new(connection, sql)?;
        form::require_known(&query, sql)?;
        let (arm, is_about_time) = (query.select.arm(), form::is_about_time(&query));
        if is_about_time && mentions_the_present(arguments) {
            return refuse(Refusal::ArgumentReadsClock);
        }
        if connection.query_texts("PRAGMA encoding")? != ["UTF-8"] {
            return refuse(Refusal::Utf16);
        }
        if setting("reverse_unordered_selects")? != 0 || setting("threads")? != 0 {
            return refuse(Refusal::UnorderedScans);
        }
        subtypes::require_direct(connection, &query)?;
        let examiner = Examiner {
            connection,
            arguments,
            has_peeked: Cell::new(false),
        };
        let (links, scan) = (Links::of(&query), examiner.scan(sql)?);
        // Our statements tell whether the plan depends on arguments other than the LIMIT.
        examiner.has_peeked.set(false);
        let columns = Prepared::new(connection, sql)?.statement.column_names()?;
        let Candidate {
            shape,
            needs,
            caveats,
        } = choose::choose(&Case {
            examiner: &examiner,
            query: &query,
            links: &links,
            sql,
            scan: &scan,
            header: encode_header(&columns),
        })?;
        if columns.len() != arm.outputs.len() {
            return refuse(Refusal::UnknownForm);
        }
        let limits = query.select.limit.iter().chain(&query.select.offset);
        let numbers = limits.filter_map(|it| match it.bare() {
            Expr::Parameter(index) => Some(*index),
            _ => None,
        });
        Ok(Self {
            schema_version: reading.schema_version,
            shape,
            caveats,
            needs: Arc::new(needs),
            assumptions: (!examiner.has_peeked.get()).then(|| Assumptions {
                lists: lists(arguments).collect(),
                numbers: numbers.map(|at| (at, arguments[at].integer())).collect(),
                is_about_time,
            }),
        })
    }

    /// Whether it holds for the same SQL with other arguments.
    pub fn suits(&self, arguments: &[Argument<'_>]) -> bool {
        self.assumptions.as_ref().is_some_and(|it| {
            lists(arguments).eq(it.lists.iter().copied())
                && it
                    .numbers
                    .iter()
                    .all(|&(at, number)| arguments[at].integer() == number)
                && !(it.is_about_time && mentions_the_present(arguments))
        })
    }
}

fn lists(arguments: &[Argument<'_>]) -> impl Iterator<Item = bool> {
    arguments.iter().map(|it| matches!(it, Argument::List(_)))
}

fn mentions_the_present(arguments: &[Argument<'_>]) -> bool {
    let is_it = |it: &Argument<'_>| matches!(it, Argument::Value(Value::Text(text)) if names_the_present(text));
    arguments.iter().any(is_it)
}
