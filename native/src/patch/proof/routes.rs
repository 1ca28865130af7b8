//! For each use of a table, the look-up that leads from its changed rows towards the driver.

use std::sync::Arc;

use super::examiner::Examiner;
use super::links::{Link, Links};
use super::refusal::{Refusal, Result};
use crate::changes::{Columns, table_key};
use crate::patch::own_sql::OwnSql;
use crate::patch::route::{Lead, Route};
use crate::query::{BoundQuery, Use, UseColumn};
use crate::sql::tokens::tokens;
use crate::sqlite::catalog::{Affinity, Table, quote};

/// The driver's route, and then each after its parent's. `sql` is the query as it is
/// run, and `plan` its plan.
pub fn routes(
    examiner: &Examiner<'_>,
    query: &BoundQuery,
    links: &Links<'_>,
    key: &[UseColumn],
    (sql, plan): (&str, &str),
) -> Result<Vec<Route>> {
    let route = |of: usize, columns: Vec<Option<usize>>, lead| Route {
        table: query.uses[of].table.relation.name.clone(),
        table_key: table_key(b"main", query.uses[of].table.relation.name.as_bytes()).collect(),
        relevant: relevant_columns(&query.uses[of], sql, plan),
        unindexed: unindexed(&query.uses[of].table, &columns),
        columns,
        lead,
    };
    let mut routes = vec![route(
        key[0].of,
        key.iter().map(|it| it.at).collect(),
        Lead::Driver,
    )];
    let (mut order, mut reasons) = (vec![key[0].of], vec![None; query.uses.len()]);
    let mut parent = 0;
    while let Some(&parent_use) = order.get(parent) {
        for (child, reason) in reasons.iter_mut().enumerate() {
            let is_theirs = |it: &&Link| it.child.of == child && it.parent.of == parent_use;
            let pairs: Vec<_> = links.equalities.iter().filter(is_theirs).collect();
            let (columns, lead) = if order.contains(&child) {
                continue;
            } else if links.picks.contains(&(child, parent_use)) {
                (routes[parent].columns.clone(), routes[parent].lead.clone())
            } else if pairs.is_empty() {
                continue;
            } else if let Some(sql) = look_up(examiner, query, &pairs, &routes[parent].columns)? {
                (
                    pairs.iter().map(|it| it.child.at).collect(),
                    Lead::Through { sql, parent },
                )
            } else {
                let table = &query.uses[parent_use].table;
                let column = pairs[0].parent.name_in(table).unwrap_or_default();
                let name = &table.relation.name;
                *reason = Some(format!("no index on {name}({column}) can find its rows"));
                continue;
            };
            order.push(child);
            routes.push(route(child, columns, lead));
        }
        parent += 1;
    }
    for (of, reason) in reasons
        .into_iter()
        .enumerate()
        .filter(|it| !order.contains(&it.0))
    {
        let reason = reason.unwrap_or("no equality of columns ties it to the rest".to_owned());
        routes.push(route(of, Vec::new(), Lead::Missing(reason)));
    }
    Ok(routes)
}

/// The name of the first of `columns`, unless one of them starts the table's key or an index.
fn unindexed(table: &Table, columns: &[Option<usize>]) -> Option<String> {
    let key = table
        .record
        .first()
        .copied()
        .filter(|_| !table.relation.has_rowid);
    let starts = |at: &Option<usize>| {
        at.is_none()
            || *at == key
            || table
                .indexes
                .iter()
                .any(|it| it.columns.first() == Some(at))
    };
    let first = columns
        .first()
        .copied()
        .flatten()
        .filter(|_| !columns.iter().any(starts))?;
    Some(table.columns[first].name.clone())
}

/// Gives `wanted` of each parent row that may equal a child row. `None` if that takes a scan.
fn look_up(
    examiner: &Examiner<'_>,
    query: &BoundQuery,
    pairs: &[&Link],
    wanted: &[Option<usize>],
) -> Result<Option<Arc<OwnSql>>> {
    let of = pairs[0].parent.of;
    let table = &query.uses[of].table;
    let declared = |it| query.declared(it);
    let name =
        |it: UseColumn| -> Result<_> { Ok(quote(it.name_in(table).ok_or(Refusal::RowidHidden)?)) };
    let affinity = |it| declared(it).map_or(Affinity::Numeric, |it| it.affinity);
    let (mut terms, mut alternatives) = (Vec::new(), Vec::new());
    for (index, link) in pairs.iter().enumerate() {
        let (name, value) = (name(link.parent)?, examiner.parameter(index));
        let collation = declared(link.left).or(declared(link.parent));
        let collation = quote(collation.map_or("BINARY", |it| &it.collation));
        // Beside a numeric column, any text may spell the number.
        match (affinity(link.parent), affinity(link.child)) {
            (Affinity::Text, Affinity::Numeric | Affinity::Real) => continue,
            (Affinity::None, Affinity::Numeric | Affinity::Real) => {
                alternatives.push(format!("{name} >= '' AND {name} < x''"));
            }
            _ => {}
        }
        terms.push(format!("{name} = {value} COLLATE {collation}"));
    }
    if terms.is_empty() {
        return Ok(None);
    }
    let names = wanted.iter().map(|&at| name(UseColumn { of, at }));
    let names = names.collect::<Result<Vec<_>>>()?.join(", ");
    let mut selects = Vec::new();
    for condition in alternatives.into_iter().chain([terms.join(" AND ")]) {
        let select = format!(
            "SELECT {names} FROM {} WHERE {condition}",
            table.relation.quoted()
        );
        if !examiner.scan(&select)?.loops.iter().all(|it| it.is_search) {
            return Ok(None);
        }
        selects.push(select);
    }
    Ok(Some(Arc::new(OwnSql::new(&selects.join(" UNION ALL ")))))
}

/// The columns that the query may name, and those of the indexes that set its order.
fn relevant_columns(Use { table, label }: &Use, sql: &str, plan: &str) -> Columns {
    let all: Vec<_> = tokens(sql).collect();
    let named = all.iter().enumerate().filter_map(|(at, token)| {
        let is_anothers = at >= 2 && all[at - 1].is(".") && !all[at - 2].names_any(&[label]);
        table
            .column_named(&token.name())
            .filter(|_| !is_anothers)
            .map(Some)
    });
    let is_used = |index: &str| plan.contains(&format!("INDEX {index}"));
    let indexes = table.indexes.iter().filter(|it| is_used(&it.name));
    let indexed = indexes.flat_map(|it| it.columns.iter().copied());
    let keys = (0..table.columns.len()).filter(|&at| table.columns[at].is_primary_key);
    // An automatic index holds only columns that are named.
    let bit = |at: Option<usize>| match at {
        Some(at) if Some(at) == table.rowid_alias => Columns::NONE,
        Some(at) if !table.columns[at].is_virtual => Columns::of(at),
        _ => Columns::SHARED,
    };
    named
        .chain(indexed)
        .chain(keys.map(Some))
        .fold(Columns::PRESENCE, |bits, at| bits | bit(at))
}
