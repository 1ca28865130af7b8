//! Works out whether a query can be patched, and with which statements. Every doubt is a refusal.

mod examiner;
mod groups;
mod links;
mod list;
mod order;
pub mod refusal;
mod routes;
mod subtypes;
mod totals;

use std::cell::Cell;
use std::sync::Arc;

use self::examiner::Examiner;
use self::links::Links;
use self::refusal::{UNKNOWN_FORM, for_these_arguments, refuse};
use super::reading::Reading;
use super::route::{self, Route, Way};
use super::setback::{Attempt, Setback};
use super::shape::{Parts, Shape};
use super::syntax::{Node, names_the_present, parse};
use crate::changes::Interest;
use crate::exec::Prepared;
use crate::sql::Sql;
use crate::sql::kind::Kind;
use crate::sqlite::{Result, Value, sys};
use crate::wire::parameters::Argument;
use crate::wire::rows::encode_header;

/// How one query is patched, until the schema changes.
pub struct Proof {
    schema_version: i64,
    pub shape: Arc<dyn Shape>,
    /// For each table that makes a patch cost more than the change, a sentence that says why.
    pub caveats: Vec<String>,
    pub needs: Arc<Interest>,
    /// What it assumes of the arguments. `None` if it holds only for those that it was made for.
    assumptions: Option<Assumptions>,
}

struct Assumptions {
    lists: Vec<bool>,
    /// The values of its LIMIT and OFFSET.
    numbers: Vec<(usize, Option<i64>)>,
    is_about_time: bool,
}

impl Proof {
    /// A refusal says why there is none.
    pub fn new(reading: &Reading<'_>, sql: &Sql) -> Result<Self> {
        if reading.commit.is_none() {
            return refuse("The file is not in WAL mode.");
        }
        match Self::examine(reading, sql) {
            // SQLite has accepted the app's statement, but not what we have made of it.
            Err(error) if error.code() == sys::SQLITE_ERROR => refuse(UNKNOWN_FORM),
            outcome => outcome,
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
        if sql.traits()?.kind != Kind::Query {
            return refuse("It is not a SELECT.");
        }
        connection.look_at_files()?;
        let (sql, setting) = (sql.text(), |name| {
            connection.query_integer(&format!("PRAGMA {name}"))
        });
        let query = parse(connection, sql)?;
        if query.select.is_distinct {
            return refuse("It has a DISTINCT.");
        }
        if query.is_about_time && mentions_the_present(arguments) {
            return refuse("It reads the clock or the time zone.").map_err(for_these_arguments);
        }
        if connection.query_texts("PRAGMA encoding")? != ["UTF-8"] {
            return refuse("The file's text is UTF-16.");
        }
        if setting("reverse_unordered_selects")? != 0 || setting("threads")? != 0 {
            return refuse("PRAGMA reverse_unordered_selects or threads is set.");
        }
        subtypes::require_direct(connection, &query)?;
        let examiner = Examiner {
            connection,
            arguments,
            has_peeked: Cell::new(false),
        };
        let (links, scan) = (Links::of(&query)?, examiner.scan(sql)?);
        // Our statements tell whether the plan depends on arguments other than the LIMIT.
        examiner.has_peeked.set(false);
        let columns = Prepared::new(connection, sql)?.statement.column_names()?;
        let (header, texts) = (
            encode_header(&columns),
            (&*query.select.to_string(), &*scan.text),
        );
        let routes = |key: Vec<_>| -> Result<_> {
            let routes = routes::routes(&examiner, &query, &links, &key, texts)?;
            Ok((route::needs(&routes), caveats(&routes), routes))
        };
        let (needs, caveats);
        let shape: Arc<dyn Shape> = if query.select.aggregates && query.select.groups.is_empty() {
            let (mut shape, key) = totals::totals(&examiner, &query, &links)?;
            (shape.header, (needs, caveats, shape.routes)) = (header, routes(key)?);
            Arc::new(shape)
        } else {
            let (mut shape, key) = list::list(&examiner, &query, &links, (sql, &scan))?;
            (shape.header, (needs, caveats, shape.routes)) = (header, routes(key)?);
            Arc::new(shape)
        };
        if columns.len() != query.select.outputs.len() {
            return refuse(UNKNOWN_FORM);
        }
        let numbers = query.select.limit.iter().filter_map(Node::parameter);
        Ok(Self {
            schema_version: reading.schema_version,
            shape,
            caveats,
            needs: Arc::new(needs),
            assumptions: (!examiner.has_peeked.get()).then(|| Assumptions {
                lists: lists(arguments).collect(),
                numbers: numbers.map(|at| (at, arguments[at].integer())).collect(),
                is_about_time: query.is_about_time,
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

fn caveats(routes: &[Route]) -> Vec<String> {
    let caveat = |Route {
                      table,
                      way,
                      unindexed,
                      ..
                  }: &Route| match (way, unindexed) {
        (Way::Missing(reason), _) => Some(format!("A write to {table} runs it in full: {reason}.")),
        (Way::Through { .. }, Some(column)) => Some(format!(
            "A patch may read all of {table}: no index starts with {table}({column})."
        )),
        _ => None,
    };
    let mut caveats: Vec<_> = routes.iter().filter_map(caveat).collect();
    caveats.dedup();
    caveats
}

fn lists(arguments: &[Argument<'_>]) -> impl Iterator<Item = bool> {
    arguments.iter().map(|it| matches!(it, Argument::List(_)))
}

fn mentions_the_present(arguments: &[Argument<'_>]) -> bool {
    let is_it = |it: &Argument<'_>| matches!(it, Argument::Value(Value::Text(text)) if names_the_present(text));
    arguments.iter().any(is_it)
}
