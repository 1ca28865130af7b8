//! The statements that keep counts, sums and extremes of a whole table current.

use super::examiner::Examiner;
use super::links::Links;
use super::order::Sorting;
use super::refusal::{Refusal, Result, refuse};
use crate::patch::label::SortTerm;
use crate::patch::own_sql::OwnSql;
use crate::patch::subtotal::Aggregate;
use crate::patch::totals::TotalsShape;
use crate::query::{BoundQuery, Expr, Meaning, Operator, UseColumn};
use crate::sql::tokens::tokens;
use crate::sqlite::catalog::quote;
use crate::tuning::RANGE_ROWS;

/// Makes the shape of a total, and gives the rowid that its ranges are of.
pub fn totals(
    examiner: &Examiner<'_>,
    query: &BoundQuery,
    links: &Links<'_>,
) -> Result<(TotalsShape, Vec<UseColumn>)> {
    let (select, arm) = (&query.select, query.select.arm());
    if arm.having.is_some() || select.limit.is_some() {
        return refuse(Refusal::TotalWithHavingOrLimit);
    }
    let has_rowid = |&(of, is_optional): &(usize, bool)| {
        !is_optional && query.uses[of].table.relation.has_rowid
    };
    let Some(of) = links.best_driver(arm.uses().into_iter().filter(has_rowid).map(|it| it.0))
    else {
        return refuse(Refusal::TotalWithoutRowid);
    };
    // A condition cannot keep the alias of an output that is about to go.
    let names_alias = |part: &Expr| match part {
        Expr::Name(name) => matches!(name.meaning, Meaning::Output(_)),
        Expr::Subquery(inner) => inner.may_name_outer_alias(),
        _ => false,
    };
    let conditions = arm
        .from
        .iter()
        .flat_map(|it| it.clauses())
        .chain(&arm.filter);
    if conditions.flat_map(Expr::parts).any(names_alias) {
        return refuse(Refusal::AliasInCondition);
    }
    // These are the same rows, one by one: the rowid, and the argument of each aggregate.
    let mut rows = select.clone();
    rows.order.clear();
    rows.arm_mut().outputs.clear();
    let mut sorting = Sorting {
        examiner,
        query,
        select: rows,
    };
    let rowid = UseColumn { of, at: None };
    sorting.by_column(rowid)?;
    let (mut aggregates, mut outputs) = (Vec::new(), Vec::new());
    for output in &arm.outputs {
        let value = output.value.rewritten(&mut |part| match part {
            _ if part.call().is_some_and(|it| it.is_aggregate) => {
                aggregates.push(aggregate(&mut sorting, part)?);
                Ok(Some(Expr::Words(examiner.parameter(aggregates.len() - 1))))
            }
            Expr::Name(name) if name.meaning == Meaning::Nothing => Ok(None),
            Expr::Name(_) | Expr::Subquery(_) => refuse(Refusal::TotalBesideColumn),
            _ => Ok(None),
        });
        outputs.push(value?.to_string());
    }
    let mut rows = sorting.select;
    let (whole, _) = examiner.statement(&rows)?;
    let [first, last] = [0, 1].map(|index| examiner.parameter(index));
    let name = rows.arm_mut().reach(rowid).ok_or(Refusal::RowidHidden)?;
    rows.arm_mut()
        .restrict(Expr::Words(format!("{name} BETWEEN {first} AND {last}")));
    rows.arm_mut().set_hint(of, "NOT INDEXED");
    let (range, scan) = examiner.statement(&rows)?;
    if !scan.nests_like(&examiner.scan(&select.to_string())?) {
        return refuse(Refusal::SubqueryPlan);
    }
    let table = &query.uses[of].table;
    let (name, table) = (
        quote(rowid.name_in(table).ok_or(Refusal::RowidHidden)?),
        table.relation.quoted(),
    );
    let rowids =
        format!("SELECT {name} FROM {table} NOT INDEXED WHERE {name} BETWEEN {first} AND {last}");
    let stride = OwnSql::new(&format!("{rowids} ORDER BY 1 LIMIT 1 OFFSET {RANGE_ROWS}"));
    let any_row = OwnSql::new(&format!("{rowids} LIMIT 1"));
    let (result, _) = examiner.statement(format!("SELECT {}", outputs.join(", ")))?;
    Ok((
        TotalsShape {
            whole,
            range,
            stride,
            any_row,
            result,
            aggregates,
            header: Vec::new(),
            routes: Vec::new(),
        },
        vec![rowid],
    ))
}

/// What one call of an aggregate adds up, and the output that holds each row's share of it.
fn aggregate(sorting: &mut Sorting<'_>, part: &Expr) -> Result<(Aggregate, SortTerm)> {
    let call = part.call().ok_or(Refusal::UnknownForm)?;
    let argument = part.operands()[..call.argument_count].first().cloned();
    let value = argument.unwrap_or(Expr::Literal("1".to_owned()));
    let sql = value.to_string();
    let has_modifier = tokens(&sql).any(|it| it.is_any(&["DISTINCT", "COLLATE", "ORDER"]));
    if has_modifier || call.is_distinct || part.clause(&Operator::OrderBy).is_some() {
        return refuse(Refusal::AggregateWithModifier);
    }
    let Some(aggregate) = Aggregate::named(&call.name) else {
        return refuse(Refusal::UnsupportedAggregate(call.name.clone()));
    };
    let mut term = sorting.by_value(value)?;
    if let Some([condition]) = part.clause(&Operator::Filter) {
        let filtered = format!("CASE WHEN {condition} THEN {sql} END");
        term.at = sorting.select.arm_mut().output(Expr::Words(filtered));
    }
    term.is_descending = call.name == "max";
    Ok((aggregate, term))
}
