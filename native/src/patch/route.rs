//! Leads from changed rows to the keys of the parts that they may have changed.
//!
//! The look-ups see only the newest state. That is enough: where a chain of rows from a
//! change to a part has been broken since, the row that broke it is itself a change.

use std::sync::Arc;

use foldhash::HashSet;

use super::own_sql::OwnSql;
use super::reading::Reading;
use super::setback::Attempt;
use crate::changes::{Columns, Interest, Log, TableInterest, TableKey};
use crate::wire::parameters::{List, write_value};

/// What to do when a row changes under one use of a table.
pub struct Route {
    pub table: String,
    pub table_key: TableKey,
    /// The columns that the query reads.
    pub relevant: Columns,
    /// The columns whose values lead on from the row. `None` is the rowid.
    pub columns: Vec<Option<usize>>,
    pub lead: Lead,
    /// A column by which each patch looks for its rows, though no index starts with that.
    pub unindexed: Option<String>,
}

/// Where the values of a changed row lead.
#[derive(Clone)]
pub enum Lead {
    /// The values are the key of a part.
    Driver,
    /// `sql` turns the values into values for the route at `parent`.
    Through { sql: Arc<OwnSql>, parent: usize },
    /// The values lead nowhere, for this reason.
    Missing(String),
}

/// What the capture has to keep of changed rows, for `routes` to be followed.
pub fn needs(routes: &[Route]) -> Interest {
    let mut needs = Interest::default();
    for route in routes {
        let wanted = TableInterest {
            columns: route.relevant | route.columns.iter().flatten().copied().collect(),
            // Asking for the rowid has rows kept even for a route that takes no value.
            copied: [&route.columns[..], &[None]].concat(),
            ..TableInterest::default()
        };
        needs.add(route.table_key.clone(), &wanted);
    }
    needs
}

/// The keys that `logs` lead to, each as an encoded list, or `None` if a change leads nowhere.
/// The first route is the driver's, and each other comes after its parent.
pub fn keys(
    reading: &mut Reading<'_>,
    routes: &[Route],
    logs: &[Arc<Log>],
) -> Attempt<Option<HashSet<Vec<u8>>>> {
    let changed = |route: &Route| {
        let mut rows = HashSet::default();
        for log in logs {
            let add = |values| _ = rows.insert(values);
            log.each_row(&route.table_key, route.relevant, &route.columns, add);
        }
        rows
    };
    let mut sets: Vec<HashSet<Vec<u8>>> = routes.iter().map(changed).collect();
    for route in routes[1..].iter().rev() {
        let changed = sets.pop().unwrap_or_default();
        if changed.is_empty() {
            continue;
        }
        let Lead::Through { sql, parent } = &route.lead else {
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
