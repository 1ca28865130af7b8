//! The statement that runs a query within a query again as a whole.

use std::sync::Arc;

use super::case::Candidate;
use super::coverage::Coverage;
use super::examiner::Examiner;
use super::list::shown_rows;
use super::order::Sorting;
use super::refusal::Result;
use super::routes;
use crate::patch::route;
use crate::patch::whole::WholeShape;
use crate::query::{BoundQuery, Expr};

/// `is_order_known` says that SQLite reads the query's rows in the order that it does within the
/// app's statement. `gap` is what to tell the app if running it is costly.
pub fn whole(
    examiner: &Examiner<'_>,
    query: &BoundQuery,
    (header, width): (&[u8], usize),
    is_order_known: bool,
    gap: String,
) -> Result<Candidate> {
    let mut sorting = Sorting {
        examiner,
        query,
        select: query.select.clone(),
    };
    let (mut order, mut shown) = (None, 0..usize::MAX);
    if !is_order_known {
        (order, shown) = (
            Some(sorting.stated()?),
            shown_rows(&query.select, examiner.arguments)?,
        );
        // The row after the last shows whether that ties with another.
        let limit = shown
            .end
            .checked_add(1)
            .map(|it| Expr::Literal(it.to_string()));
        (sorting.select.limit, sorting.select.offset) = (limit, None);
    }
    let (sql, scan) = examiner.statement(&sorting.select)?;
    let routes = routes::dead_ends(examiner, query, (&query.select.to_string(), &scan.text))?;
    let coverage = Coverage {
        needs: route::needs(&routes),
        ..Coverage::default()
    };
    let shape = Arc::new(WholeShape {
        sql,
        width,
        header: header.to_vec(),
        routes,
        order,
        shown,
        gap,
    });
    Ok(Candidate { shape, coverage })
}
