//! The subqueries, calls and names within expressions.
//!
//! A subquery that is overlooked would hide a use of a table, so no match here has a wildcard.

use std::ops::Range;

use sqlite3_parser::ast::{Expr, FrameBound, FunctionCallOrder, FunctionTail, Over, Window};

use super::conditions::{ColumnName, column_name, owned};
use super::outline::Outline;

#[derive(Debug, Default)]
pub struct Contents {
    pub subqueries: Vec<Outline>,
    /// Those outside the subqueries, as are the names.
    pub calls: Vec<Call>,
    pub names: Vec<ColumnName>,
    pub has_window: bool,
}

/// A call without OVER, which may be that of an aggregate.
#[derive(Debug)]
pub struct Call {
    pub function: String,
    pub argument_count: usize,
    /// The part of [`Contents::names`] that is within it.
    pub names: Range<usize>,
    pub has_subquery: bool,
}

impl Contents {
    pub fn add<'a>(&mut self, expressions: impl IntoIterator<Item = &'a Expr<'a>>) {
        let mut pending = Vec::from_iter(expressions);
        while let Some(expression) = pending.pop() {
            match expression {
                Expr::Between {
                    lhs, start, end, ..
                } => pending.extend([*lhs, *start, *end]),
                Expr::Binary(left, _, right) => pending.extend([*left, *right]),
                Expr::Case {
                    base,
                    when_then_pairs,
                    else_expr,
                } => {
                    pending.extend(base.iter().chain(else_expr).copied());
                    pending.extend(when_then_pairs.iter().flat_map(|(when, then)| [when, then]));
                }
                Expr::Cast { expr: inner, .. }
                | Expr::Collate(inner, _)
                | Expr::IsNull(inner)
                | Expr::NotNull(inner)
                | Expr::Unary(_, inner) => pending.push(inner),
                Expr::Exists(select) | Expr::Subquery(select) => {
                    self.subqueries.push(Outline::of(select));
                }
                Expr::FunctionCall {
                    name,
                    args,
                    order_by,
                    filter_over,
                    ..
                } => self.add_call(name.0, args.unwrap_or_default(), order_by, filter_over),
                Expr::FunctionCallStar { name, filter_over } => {
                    self.add_call(name.0, &[], &None, filter_over);
                }
                Expr::InList { lhs, rhs, .. } => {
                    pending.push(lhs);
                    pending.extend(rhs.unwrap_or_default());
                }
                Expr::InSelect { lhs, rhs, .. } => {
                    pending.push(lhs);
                    self.subqueries.push(Outline::of(rhs));
                }
                Expr::InTable { lhs, rhs, args, .. } => {
                    pending.push(lhs);
                    self.subqueries.push(Outline::of_table(rhs, *args));
                }
                Expr::Like {
                    lhs, rhs, escape, ..
                } => {
                    pending.extend([*lhs, *rhs].into_iter().chain(*escape));
                }
                Expr::Parenthesized(fields) => pending.extend(fields),
                Expr::Raise(_, message) => pending.extend(*message),
                Expr::Id(_) | Expr::Name(_) | Expr::Qualified(..) | Expr::DoublyQualified(..) => {
                    self.names.extend(column_name(expression));
                }
                Expr::Literal(_) | Expr::Variable(_) => {}
            }
        }
    }

    fn add_call<'a>(
        &mut self,
        function: &str,
        arguments: &'a [Expr<'a>],
        order: &'a Option<FunctionCallOrder<'a>>,
        tail: &'a Option<FunctionTail<'a>>,
    ) {
        let (names, subqueries) = (self.names.len(), self.subqueries.len());
        self.add(arguments);
        match order {
            Some(FunctionCallOrder::SortList(terms)) => {
                self.add(terms.iter().map(|term| &term.expr))
            }
            None => {}
        }
        self.add(tail.as_ref().and_then(|tail| tail.filter_clause));
        match tail.as_ref().and_then(|tail| tail.over_clause) {
            Some(Over::Window(window)) => self.add_window(window),
            Some(Over::Name(_)) => self.has_window = true,
            None => self.calls.push(Call {
                function: owned(function),
                argument_count: arguments.len(),
                names: names..self.names.len(),
                has_subquery: subqueries < self.subqueries.len(),
            }),
        }
    }

    pub fn add_window<'a>(&mut self, window: &'a Window<'a>) {
        self.has_window = true;
        self.add(window.partition_by.unwrap_or_default());
        self.add(
            window
                .order_by
                .unwrap_or_default()
                .iter()
                .map(|term| &term.expr),
        );
        let frame = window.frame_clause.iter();
        for bound in frame.flat_map(|frame| frame.end.iter().chain([&frame.start])) {
            match bound {
                FrameBound::Following(offset) | FrameBound::Preceding(offset) => self.add([offset]),
                FrameBound::CurrentRow
                | FrameBound::UnboundedFollowing
                | FrameBound::UnboundedPreceding => {}
            }
        }
    }
}
