//! The statements that keep a list of rows, or of groups, current.

use super::examiner::{Examiner, Scan};
use super::groups::order_guard;
use super::links::Links;
use super::order::Sorting;
use super::refusal::{Refusal, Result, refuse};
use crate::patch::label::SortTerm;
use crate::patch::list::{ListShape, Window};
use crate::query::{BoundQuery, Expr, Select, UseColumn};
use crate::sqlite::catalog::quote;
use crate::wire::parameters::Argument;

/// Makes the shape of a list, and gives the columns of its key.
/// `sql` is the app's own statement, and `scan` its plan.
pub fn list(
    examiner: &Examiner<'_>,
    query: &BoundQuery,
    links: &Links<'_>,
    (sql, scan): (&str, &Scan),
) -> Result<(ListShape, Vec<UseColumn>)> {
    let window = window(&query.select, examiner.arguments)?;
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
    let guard = order_guard(query, sorting.select.arm(), &grouped);

    let mut order = stated.clone();
    sorting.add_tie_order(&mut order, sql, scan, &groups)?;

    let mut select = sorting.select;
    let is_grouped = !groups.is_empty();
    let mut one_part = part(examiner, &select, &columns)?;
    let (mut part_sql, mut part_scan) = examiner.statement(&one_part)?;
    let (driver, mut guard_at) = (&query.uses[columns[0].of].label, None);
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
                guard_at = Some(select.arm_mut().output(Expr::Words(format!("({guard})"))));
                one_part = part(examiner, &select, &columns)?;
                // A group that fails the guard has to show, whatever its HAVING makes of it.
                if let Some(having) = &mut one_part.arm_mut().having {
                    *having = Expr::Words(format!("({having}) OR NOT ({guard})"));
                }
            }
            (None, Some(index)) => one_part
                .arm_mut()
                .set_hint(columns[0].of, &format!("INDEXED BY {}", quote(index))),
            (None, None) => {}
        }
        (part_sql, part_scan) = examiner.statement(&one_part)?;
    }
    if let Some(window) = &window {
        (select.limit, select.offset) = (Some(Expr::Literal(window.fetched().to_string())), None);
    }
    let (whole_sql, whole_scan) = examiner.statement(&select)?;

    let is_alike = paths(scan, None) == paths(&whole_scan, None)
        && scan.sorts_groups == whole_scan.sorts_groups;
    if !part_scan
        .loops
        .iter()
        .any(|it| it.is_search && it.index_for(driver).is_some())
    {
        let table = query.table(columns[0].of);
        return refuse(Refusal::NoIndex {
            table: table.relation.name.clone(),
            column: columns[0].name_in(table).unwrap_or_default().to_owned(),
        });
    }
    if is_grouped && guard_at.is_none() && !(is_alike && visits_alike(&one_part, &part_scan)?) {
        return refuse(Refusal::GroupOrder);
    }
    if !(part_scan.nests_like(scan) && whole_scan.nests_like(scan)) {
        return refuse(Refusal::SubqueryPlan);
    }
    if !is_alike {
        order = stated;
    }
    if order.is_empty() {
        return refuse(Refusal::UnknownOrder);
    }
    let width = query.select.arm().outputs.len();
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
fn grouped_columns(sorting: &mut Sorting<'_>, groups: &[SortTerm]) -> Result<Vec<UseColumn>> {
    let (uses, mut columns) = (sorting.query.select.arm().uses(), Vec::new());
    for term in groups {
        if let Some(column) = sorting.column_at(term.at)
            && uses.contains(&(column.of, false))
            && sorting.query.is_stored(column)
            && sorting.by_column(column)?.collation == term.collation
        {
            columns.push(column);
        }
    }
    if columns.is_empty() && !groups.is_empty() {
        return refuse(Refusal::NoPlainGroupColumn);
    }
    Ok(columns)
}

/// The columns that name a part. All are the driver's.
fn key_columns(
    query: &BoundQuery,
    links: &Links<'_>,
    grouped: &[UseColumn],
) -> Result<Vec<UseColumn>> {
    let is_grouped_by = |of| grouped.is_empty() || grouped.iter().any(|it| it.of == of);
    let uses = query.select.arm().uses().into_iter();
    let candidates = uses.filter(|&(of, is_optional)| !is_optional && is_grouped_by(of));
    let Some(of) = links.best_driver(candidates.map(|it| it.0)) else {
        return refuse(Refusal::NoDriver);
    };
    let (table, rowid) = (&query.uses[of].table, UseColumn { of, at: None });
    Ok(match grouped {
        _ if grouped.contains(&rowid) => vec![rowid],
        [] if table.relation.has_rowid => vec![rowid],
        [] => {
            let keys = (0..table.columns.len()).filter(|&at| table.columns[at].is_primary_key);
            keys.map(|at| UseColumn::new(of, table, at)).collect()
        }
        _ => grouped.iter().copied().filter(|it| it.of == of).collect(),
    })
}

/// A copy of `select` that reads the rows for one value of `key`, in any order.
fn part(examiner: &Examiner<'_>, select: &Select, key: &[UseColumn]) -> Result<Select> {
    let mut part = Select {
        arms: select.arms.clone(),
        ..Select::default()
    };
    for (index, &column) in key.iter().enumerate() {
        let name = part.arm_mut().reach(column).ok_or(Refusal::RowidHidden)?;
        let sign = if column.at.is_none() { "=" } else { "IS" };
        let condition = format!("{name} {sign} {}", examiner.parameter(index));
        part.arm_mut().restrict(Expr::Words(condition));
    }
    Ok(part)
}

fn paths<'a>(scan: &'a Scan, skipped: Option<&str>) -> Vec<&'a str> {
    let loops = scan.loops.iter();
    let kept = loops.filter(|it| skipped.is_none_or(|name| it.index_for(name).is_none()));
    kept.map(|it| &*it.path).collect()
}

pub fn window(select: &Select, arguments: &[Argument<'_>]) -> Result<Option<Window>> {
    let number = |clause: &Option<Expr>, default| match clause.as_ref().map(Expr::bare) {
        None => Some(default),
        Some(Expr::Parameter(index)) => arguments[*index].integer(),
        Some(other) => other.to_string().replace(' ', "").parse().ok(),
    };
    let numbers = number(&select.limit, -1).zip(number(&select.offset, 0));
    let (limit, offset) = numbers.ok_or(Refusal::LimitNotInteger)?;
    match Window::new(limit, offset) {
        None if limit >= 0 || offset > 0 => refuse(Refusal::FarOffset),
        window => Ok(window),
    }
}
