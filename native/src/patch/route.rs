//! Leads from changed rows to the keys of the parts that they may have changed.
//!
//! The look-ups see only the newest state. That is enough: where a chain of rows from a
//! change to a part has been broken since, the row that broke it is itself a change.

use std::sync::Arc;

use foldhash::HashSet;

use super::log::Log;
use super::own_sql::OwnSql;
use super::reading::Reading;
use super::setback::Attempt;
use crate::wire::parameters::{List, write_value};

/// What to do when a row changes under one use of a table.
pub struct Route {
    pub table: String,
    /// This has a bit for each column that the query reads.
    pub relevant: u64,
    /// The columns whose values lead on from the row. `None` is the rowid.
    pub columns: Vec<Option<usize>>,
    pub way: Way,
    /// A column by which each patch looks for its rows, though no index starts with that.
    pub unindexed: Option<String>,
}

/// Where the values of a changed row lead.
#[derive(Clone)]
pub enum Way {
    /// The values are the key of a part.
    Driver,
    /// `sql` turns the values into values for the route at `parent`.
    Through { sql: Arc<OwnSql>, parent: usize },
    /// There is no way, for this reason.
    Missing(String),
}

/// The keys that `logs` lead to, each as an encoded list, or `None` if a change has no way.
/// The first route is the driver's, and each other comes after its parent.
pub fn keys(
    reading: &mut Reading<'_>,
    routes: &[Route],
    logs: &[Arc<Log>],
) -> Attempt<Option<HashSet<Vec<u8>>>> {
    let changed = |route| logs.iter().flat_map(|log| log.values(route)).collect();
    let mut sets: Vec<HashSet<Vec<u8>>> = routes.iter().map(changed).collect();
    for route in routes[1..].iter().rev() {
        let changed = sets.pop().unwrap_or_default();
        if changed.is_empty() {
            continue;
        }
        let Way::Through { sql, parent } = &route.way else {
            return Ok(None);
        };
        let runs = changed.iter().map(|values| List(values).members());
        reading.each_row_of_runs(sql, runs, |row| {
            let mut found = Vec::new();
            row.values()
                .for_each(|value| write_value(&mut found, value));
            sets[*parent].insert(found);
            Ok(())
        })?;
    }
    Ok(sets.pop())
}
