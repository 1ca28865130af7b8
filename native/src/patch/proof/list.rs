//! The statements that keep a list of rows, or of groups, current.

use super::examiner::{Examiner, Scan};
use super::groups::order_guard;
use super::links::Links;
use super::order::Sorting;
use crate::patch::label::Term;
use crate::patch::list::{ListShape, Window};
use crate::patch::syntax::{Column, Node, Query, Select, nest, text};
use crate::patch::{for_these_arguments, refuse};
use crate::sqlite::Result;
use crate::sqlite::catalog::quote;
use crate::wire::parameters::Argument;

/// Also gives the columns of its key. `scan` is the plan of `sql`, the app's own.
pub fn list(
    examiner: &Examiner<'_>,
    query: &Query,
    links: &Links<'_>,
    (sql, scan): (&str, &Scan),
) -> Result<(ListShape, Vec<Column>)> {
    let window = window(&query.select.limit, examiner.arguments).map_err(for_these_arguments)?;
    let mut sorting = Sorting {
        examiner,
        query,
        select: query.select.clone(),
    };
    let (stated, groups) = (sorting.stated()?, sorting.groups()?);
    let grouped = grouped_columns(&mut sorting, &groups)?;
    let columns = key_columns(query, links, &grouped)?;
    let key = columns
        .iter()
        .map(|&it| sorting.by_column(it))
        .collect::<Result<Vec<_>>>()?;
    let guard = order_guard(query, &sorting.select, &grouped)?;

    let mut order = stated.clone();
    if scan.sorts_groups {
        // SQLite copies the directions of an ORDER BY that has as many terms.
        let is_descending = |at: usize| stated.len() == groups.len() && stated[at].is_descending;
        let terms = groups.iter().enumerate();
        order.extend(terms.map(|(at, &term)| Term {
            is_descending: is_descending(at),
            ..term
        }));
    } else {
        sorting.add_scan_order(&mut order, sql, scan, &groups)?;
    }

    let mut select = sorting.select;
    let is_grouped = !groups.is_empty();
    let mut one_part = part(examiner, &select, &columns)?;
    let (mut part_sql, mut part_scan) = examiner.statement(&one_part)?;
    let (driver, mut guard_at) = (&query.uses[columns[0].of].name, None);
    // A part of one row of the driver comes in one order, however that row is found.
    let skipped = (columns[0].at.is_none() && scan.reads_once(driver)).then_some(&**driver);
    let visits_alike = |part: &Select, part_scan: &Scan| -> Result<bool> {
        Ok(paths(scan, skipped) == paths(part_scan, skipped)
            && examiner.walks(sql)?.backward == examiner.walks(&part.to_string())?.backward)
    };
    if is_grouped && !visits_alike(&one_part, &part_scan)? {
        let index = scan
            .loops
            .iter()
            .find_map(|it| it.index_for(driver).flatten());
        match (guard, index) {
            (Some(guard), _) => {
                guard_at = Some(select.output(&format!("({guard})"))?);
                one_part = part(examiner, &select, &columns)?;
                // A group that fails the guard has to show, whatever its HAVING makes of it.
                if !one_part.having.is_empty() {
                    one_part.having =
                        nest(&format!("({}) OR NOT ({guard})", text(&one_part.having)))?;
                }
            }
            (None, Some(index)) => {
                one_part.set_hint(columns[0].of, &format!("INDEXED BY {}", quote(index)))
            }
            (None, None) => {}
        }
        (part_sql, part_scan) = examiner.statement(&one_part)?;
    }
    if let Some(window) = &window {
        select.limit = nest(&window.fetched().to_string())?;
    }
    let (whole_sql, whole_scan) = examiner.statement(&select)?;

    let is_alike = paths(scan, None) == paths(&whole_scan, None)
        && scan.sorts_groups == whole_scan.sorts_groups;
    if !part_scan
        .loops
        .iter()
        .any(|it| it.is_search && it.index_for(driver).is_some())
    {
        let table = &query.uses[columns[0].of].table;
        let (name, column) = (
            &table.relation.name,
            columns[0].name_in(table)?.replace('"', ""),
        );
        return refuse(format!(
            "No index on {name}({column}) can find the rows of one change."
        ));
    }
    if is_grouped && guard_at.is_none() && !(is_alike && visits_alike(&one_part, &part_scan)?) {
        return refuse(
            "Its groups depend on the order of their rows, which one group alone is not read in.",
        );
    }
    if !(part_scan.nests_like(scan) && whole_scan.nests_like(scan)) {
        return refuse("SQLite runs a subquery in another way for one row than for all.");
    }
    if !is_alike {
        order = stated;
    }
    if order.is_empty() {
        return refuse("The order of its rows cannot be told from its plan. Add an ORDER BY.");
    }
    let width = query.select.outputs.len();
    let shape = ListShape {
        whole: whole_sql,
        part: part_sql,
        width,
        header: Vec::new(),
        routes: Vec::new(),
        key,
        order,
        guard: guard_at,
        window,
    };
    Ok((shape, columns))
}

/// The plain, stored columns among `groups`, of tables that every row has.
fn grouped_columns(sorting: &mut Sorting<'_>, groups: &[Term]) -> Result<Vec<Column>> {
    let (uses, mut columns) = (sorting.query.select.uses(), Vec::new());
    for term in groups {
        if let Some(column) = sorting.column_of(term)
            && uses.contains(&(column.of, false))
            && column
                .at
                .is_none_or(|at| !sorting.query.uses[column.of].table.columns[at].is_virtual)
            && sorting.by_column(column)?.collation == term.collation
        {
            columns.push(column);
        }
    }
    if columns.is_empty() && !groups.is_empty() {
        return refuse(
            "Its GROUP BY has no plain column, other than from the right of a LEFT JOIN.",
        );
    }
    Ok(columns)
}

/// The columns that name a part. All are the driver's.
fn key_columns(query: &Query, links: &Links<'_>, grouped: &[Column]) -> Result<Vec<Column>> {
    let is_grouped_by = |of| grouped.is_empty() || grouped.iter().any(|it| it.of == of);
    let uses = query.select.uses().into_iter();
    let candidates = uses.filter(|&(of, is_optional)| !is_optional && is_grouped_by(of));
    let Some(of) = links.best_driver(candidates.map(|it| it.0)) else {
        return refuse(
            "Its FROM has no table, other than in subqueries that group, sort or limit.",
        );
    };
    let (table, rowid) = (&query.uses[of].table, Column { of, at: None });
    Ok(match grouped {
        _ if grouped.contains(&rowid) => vec![rowid],
        [] if table.relation.has_rowid => vec![rowid],
        [] => {
            let keys = (0..table.columns.len()).filter(|&at| table.columns[at].is_primary_key);
            keys.map(|at| Column::new(of, table, at)).collect()
        }
        _ => grouped.iter().copied().filter(|it| it.of == of).collect(),
    })
}

/// `select` for one value of `key`, in any order.
fn part(examiner: &Examiner<'_>, select: &Select, key: &[Column]) -> Result<Select> {
    let mut part = Select {
        order: Vec::new(),
        limit: Vec::new(),
        ..select.clone()
    };
    for (index, &column) in key.iter().enumerate() {
        let (name, value) = (part.reach(column)?, examiner.parameter(index));
        part.restrict(&format!(
            "{name} {} {value}",
            if column.at.is_none() { "=" } else { "IS" }
        ))?;
    }
    Ok(part)
}

fn paths<'a>(scan: &'a Scan, skipped: Option<&str>) -> Vec<&'a str> {
    let loops = scan.loops.iter();
    let kept = loops.filter(|it| skipped.is_none_or(|name| it.index_for(name).is_none()));
    kept.map(|it| &*it.path).collect()
}

fn window(clause: &[Node], arguments: &[Argument<'_>]) -> Result<Option<Window>> {
    let number = |nodes: &[Node]| {
        let number = match nodes.iter().map(Node::parameter).collect::<Vec<_>>()[..] {
            [Some(index)] => arguments[index].integer(),
            _ => text(nodes).parse().ok(),
        };
        number.map_or_else(|| refuse("Its LIMIT or OFFSET is not a plain integer."), Ok)
    };
    let (limit, offset) = match clause.iter().position(|it| it.is_any(&[",", "OFFSET"])) {
        _ if clause.is_empty() => return Ok(None),
        Some(at) if clause[at].is(",") => (number(&clause[at + 1..])?, number(&clause[..at])?),
        Some(at) => (number(&clause[..at])?, number(&clause[at + 1..])?),
        None => (number(clause)?, 0),
    };
    match Window::new(limit, offset) {
        None if limit >= 0 || offset > 0 => {
            refuse("Its OFFSET is far beyond its LIMIT. Page by key.")
        }
        window => Ok(window),
    }
}
