//! The statements that keep counts, sums and extremes of a whole table current.

use super::examiner::Examiner;
use super::links::Links;
use super::order::Sorting;
use crate::patch::own_sql::OwnSql;
use crate::patch::refuse;
use crate::patch::subtotal::Aggregate;
use crate::patch::syntax::{Column, Piece, Query, Select, rewrite, text};
use crate::patch::totals::TotalsShape;
use crate::sql::tokens::tokens;
use crate::sqlite::Result;
use crate::tuning::RANGE_ROWS;

/// Also gives the rowid that its ranges are of.
pub fn totals(
    examiner: &Examiner<'_>,
    query: &Query,
    links: &Links<'_>,
) -> Result<(TotalsShape, Vec<Column>)> {
    let select = &query.select;
    if !select.having.is_empty() || !select.limit.is_empty() {
        return refuse("It is a total with a HAVING or a LIMIT.");
    }
    let has_rowid = |&(of, is_optional): &(usize, bool)| {
        !is_optional && query.uses[of].table.relation.has_rowid
    };
    let Some(of) = links.best_driver(select.uses().into_iter().filter(has_rowid).map(|it| it.0))
    else {
        return refuse("It is a total over no table with rowids.");
    };
    // The same rows, one by one: the rowid, and the argument of each aggregate.
    let rows = Select {
        aggregates: false,
        outputs: Vec::new(),
        order: Vec::new(),
        ..select.clone()
    };
    let mut sorting = Sorting {
        examiner,
        query,
        select: rows,
    };
    let rowid = Column { of, at: None };
    sorting.by_column(rowid)?;
    let (mut aggregates, mut outputs) = (Vec::new(), Vec::new());
    for (output, _) in &select.outputs {
        outputs.push(rewrite(output, &mut |piece| match piece {
            Piece::Aggregate {
                name,
                arguments,
                condition,
            } => {
                let value = Some(text(arguments)).filter(|it| !["", "*"].contains(&&**it));
                let value = value.unwrap_or("1".to_owned());
                if tokens(&value).any(|it| it.is_any(&["DISTINCT", "ALL", "COLLATE", "ORDER"])) {
                    return refuse("An aggregate has a DISTINCT, a COLLATE or an ORDER BY.");
                }
                let at = sorting.select.output(&value)?;
                let mut term = sorting.by_output(at)?;
                if let Some(condition) = condition {
                    term.at = sorting
                        .select
                        .output(&format!("CASE WHEN {} THEN {value} END", text(condition)))?;
                }
                term.is_descending = name == "max";
                let Some(aggregate) = Aggregate::named(&name) else {
                    return refuse(format!(
                        "{name}() over a whole table depends on the order of its rows."
                    ));
                };
                aggregates.push((aggregate, term));
                Ok(Some(format!(
                    "({})",
                    examiner.parameter(aggregates.len() - 1)
                )))
            }
            Piece::Name(qualifier, name)
                if select.meaning(qualifier.as_deref(), &name).is_none() =>
            {
                Ok(None)
            }
            _ => refuse("It has a column or a subquery beside its totals."),
        })?);
    }
    let mut rows = sorting.select;
    // A condition could name one of the outputs that have just gone.
    let names_alias =
        |name: &str| rows.meaning(None, name).is_none() && select.output_named(name).is_some();
    let conditions = rows.sources.iter().map(|it| &it.on).chain([&rows.filter]);
    if conditions
        .map(|it| text(it))
        .any(|it| tokens(&it).any(|it| names_alias(&it.name())))
    {
        return refuse("Its WHERE names an alias.");
    }
    let (whole, _) = examiner.statement(&rows)?;
    let [first, last] = [0, 1].map(|index| examiner.parameter(index));
    let name = rows.reach(rowid)?;
    rows.restrict(&format!("{name} BETWEEN {first} AND {last}"))?;
    rows.set_hint(of, "NOT INDEXED");
    let (range, scan) = examiner.statement(&rows)?;
    if !scan.nests_like(&examiner.scan(&select.to_string())?) {
        return refuse("SQLite runs a subquery in another way for some rows than for all.");
    }
    let table = &query.uses[of].table;
    let (name, table) = (rowid.name_in(table)?, table.relation.quoted());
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
