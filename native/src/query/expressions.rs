//! Binds expressions. A subquery that is overlooked would hide a use of a table, so the match
//! on the kinds of expression has no wildcard.

use sqlite3_parser::ast::{self, FrameBound, LikeOperator, Literal, UnaryOperator};

use super::binder::{Binder, Place, Result, Unbound, owned};
use super::functions::{Function, FunctionList};
use super::names::Path;
use super::tree::{ColumnName, Expr, FunctionCall, Meaning, Operator, OrderTerm};
use crate::sql::tokens::unquote;

impl Binder<'_> {
    pub fn optional(
        &mut self,
        written: Option<&ast::Expr<'_>>,
        place: Place<'_>,
    ) -> Result<Option<Expr>> {
        written.map(|it| self.expression(it, place)).transpose()
    }

    pub fn each(&mut self, written: &[ast::Expr<'_>], place: Place<'_>) -> Result<Vec<Expr>> {
        written
            .iter()
            .map(|it| self.expression(it, place))
            .collect()
    }

    pub fn list(&mut self, written: &[ast::Expr<'_>], place: Place<'_>) -> Result<Expr> {
        Ok(Expr::Operation(
            Operator::Parentheses,
            self.each(written, place)?,
        ))
    }

    /// Binds the ORDER BY of a query, where an alias comes before a column of the same name.
    pub fn order(
        &mut self,
        written: &[ast::SortedColumn<'_>],
        place: Place<'_>,
    ) -> Result<Vec<OrderTerm>> {
        let mut terms = self.sort_terms(written, place)?;
        for term in &mut terms {
            let mut value = &mut term.value;
            while let Expr::Operation(Operator::Parentheses | Operator::Collate(_), inner) = value {
                value = &mut inner[0];
            }
            if let Expr::Name(name) = value
                && !name.is_qualified
            {
                let alias = place
                    .names
                    .map_or(Some(Meaning::Unknown), |it| it.alias(&name.name));
                name.meaning = alias.unwrap_or(name.meaning);
            }
        }
        Ok(terms)
    }

    fn sort_terms(
        &mut self,
        written: &[ast::SortedColumn<'_>],
        place: Place<'_>,
    ) -> Result<Vec<OrderTerm>> {
        let term = |it: &ast::SortedColumn<'_>| {
            let is_descending = it.order == Some(ast::SortOrder::Desc);
            Ok(OrderTerm {
                value: self.expression(&it.expr, place)?,
                is_descending,
                has_nulls_first: it
                    .nulls
                    .map_or(!is_descending, |it| it == ast::NullsOrder::First),
            })
        };
        written.iter().map(term).collect()
    }

    pub fn expression(&mut self, written: &ast::Expr<'_>, place: Place<'_>) -> Result<Expr> {
        use ast::Expr as Written;
        let place = place.deeper(1)?;
        let mut bind = |it: &Written<'_>| self.expression(it, place);
        let (operator, operands) = match written {
            Written::Literal(it) => return Ok(literal(it)),
            Written::Unary(UnaryOperator::Negative, Written::Literal(Literal::Numeric(sql))) => {
                return Ok(Expr::Literal(format!("-{sql}")));
            }
            Written::Variable(number) => {
                let index = number
                    .parse::<usize>()
                    .ok()
                    .and_then(|it| it.checked_sub(1));
                return index.map(Expr::Parameter).ok_or(Unbound::Syntax);
            }
            Written::Id(ast::Id(it)) | Written::Name(ast::Name(it)) => {
                return Ok(name(&[it], place));
            }
            Written::Qualified(table, it) => return Ok(name(&[table.0, it.0], place)),
            Written::DoublyQualified(schema, table, it) => {
                return Ok(name(&[schema.0, table.0, it.0], place));
            }
            Written::Subquery(select) => return self.subquery(select, place),
            Written::Binary(_, operator, _) => return self.binary(written, *operator, place),
            Written::Parenthesized(fields) => return self.list(fields, place),
            Written::FunctionCallStar { name, filter_over } => {
                return self.call(name.0, false, (&[], &[]), filter_over.as_ref(), place);
            }
            Written::FunctionCall {
                name,
                distinctness,
                args,
                order_by,
                filter_over,
            } => {
                let is_distinct = *distinctness == Some(ast::Distinctness::Distinct);
                let order = order_by
                    .as_ref()
                    .map(|ast::FunctionCallOrder::SortList(it)| *it);
                let inside = (args.unwrap_or_default(), order.unwrap_or_default());
                return self.call(name.0, is_distinct, inside, filter_over.as_ref(), place);
            }
            Written::Raise(..) => return Err(Unbound::Syntax),
            Written::Exists(select) => (
                Operator::Other,
                vec![words("EXISTS"), self.subquery(select, place)?],
            ),
            Written::Collate(inner, name) => {
                (Operator::Collate(unquote(name).into()), vec![bind(inner)?])
            }
            Written::IsNull(inner) => (Operator::IsNull, vec![bind(inner)?]),
            Written::NotNull(inner) => (Operator::NotNull, vec![bind(inner)?]),
            Written::Unary(operator, inner) => match operator {
                UnaryOperator::Not => (Operator::Not, vec![bind(inner)?]),
                UnaryOperator::BitwiseNot => (Operator::Other, vec![words("~"), bind(inner)?]),
                UnaryOperator::Negative => (Operator::Other, vec![words("-"), bind(inner)?]),
                UnaryOperator::Positive => (Operator::Other, vec![words("+"), bind(inner)?]),
            },
            Written::Cast { expr, type_name } => {
                let end = format!("AS {})", type_name.as_ref().map_or("", |it| it.name));
                (
                    Operator::Other,
                    vec![words("CAST("), bind(expr)?, Expr::Words(end)],
                )
            }
            Written::Between {
                lhs,
                not,
                start,
                end,
            } => {
                let (value, low, high) = (bind(lhs)?, bind(start)?, bind(end)?);
                match not {
                    false => (Operator::Between, vec![value, low, high]),
                    true => (
                        Operator::Other,
                        vec![value, words("NOT BETWEEN"), low, words("AND"), high],
                    ),
                }
            }
            Written::InList { lhs, not, rhs } => {
                membership(bind(lhs)?, *not, self.list(rhs.unwrap_or_default(), place)?)
            }
            Written::InSelect { lhs, not, rhs } => {
                membership(bind(lhs)?, *not, self.subquery(rhs, place)?)
            }
            Written::InTable {
                lhs,
                not,
                rhs,
                args,
            } => {
                let name = ast::QualifiedName {
                    db_name: rhs.db_name.as_ref().map(|it| ast::Name(it.0)),
                    ..ast::QualifiedName::single(ast::Name(rhs.name.0))
                };
                let table = match args {
                    Some(_) => ast::SelectTable::TableCall(name, *args, None),
                    None => ast::SelectTable::Table(name, None, None),
                };
                membership(
                    bind(lhs)?,
                    *not,
                    Expr::Subquery(Box::new(self.whole_table(&table, place)?)),
                )
            }
            Written::Case {
                base,
                when_then_pairs,
                else_expr,
            } => {
                let mut parts = vec![words("CASE")];
                parts.extend(base.map(&mut bind).transpose()?);
                for (when, then) in *when_then_pairs {
                    parts.extend([words("WHEN"), bind(when)?, words("THEN"), bind(then)?]);
                }
                if let Some(otherwise) = else_expr {
                    parts.extend([words("ELSE"), bind(otherwise)?]);
                }
                parts.push(words("END"));
                (Operator::Other, parts)
            }
            Written::Like {
                lhs,
                not,
                op,
                rhs,
                escape,
            } => {
                let function = match op {
                    LikeOperator::Glob => "glob",
                    LikeOperator::Like => "like",
                    LikeOperator::Match => "match",
                    LikeOperator::Regexp => "regexp",
                };
                let keywords = format!("{}{function}", if *not { "NOT " } else { "" });
                let mut parts = vec![bind(lhs)?, Expr::Words(keywords), bind(rhs)?];
                if let Some(escape) = escape {
                    parts.extend([words("ESCAPE"), bind(escape)?]);
                }
                self.function(function)?;
                (Operator::Other, parts)
            }
        };
        Ok(Expr::Operation(operator, operands))
    }

    fn subquery(&mut self, written: &ast::Select<'_>, place: Place<'_>) -> Result<Expr> {
        Ok(Expr::Subquery(Box::new(self.select(written, place)?)))
    }

    /// Query builders join thousands of terms, so this does not recurse along the left side.
    fn binary(
        &mut self,
        mut left: &ast::Expr<'_>,
        last: ast::Operator,
        place: Place<'_>,
    ) -> Result<Expr> {
        let (operator, mut rights) = (binary_operator(last).0, Vec::new());
        let is_run = matches!(operator, Operator::And | Operator::Or | Operator::Other);
        while let ast::Expr::Binary(rest, sign, right) = left
            && (rights.is_empty() || is_run && binary_operator(*sign).0 == operator)
        {
            rights.push((binary_operator(*sign).1, *right));
            left = rest;
        }
        let mut operands = vec![self.expression(left, place)?];
        for (sign, right) in rights.into_iter().rev() {
            if sign.starts_with("->") {
                self.function(sign)?;
            }
            operands.extend((operator == Operator::Other).then(|| words(sign)));
            operands.push(match self.expression(right, place)? {
                // `IS NOT DISTINCT FROM NOT a` must not be printed as `IS NOT a`.
                negated @ Expr::Operation(Operator::Not, _) if operator == Operator::Is => {
                    negated.in_parentheses()
                }
                other => other,
            });
        }
        Ok(Expr::Operation(operator, operands))
    }

    /// Notes that the query calls `name`, which is in lower case.
    fn function(&mut self, name: &str) -> Result<Function> {
        if let Some((_, known)) = self.query.functions.iter().find(|it| it.0 == name) {
            return Ok(*known);
        }
        let list = match &self.functions {
            Some(list) => list,
            None => self.functions.insert(FunctionList::read(self.connection)?),
        };
        let function = list.describe(self.connection, name);
        self.query.functions.push((name.to_owned(), function));
        Ok(function)
    }

    fn call(
        &mut self,
        sql: &str,
        is_distinct: bool,
        (arguments, order): (&[ast::Expr<'_>], &[ast::SortedColumn<'_>]),
        tail: Option<&ast::FunctionTail<'_>>,
        place: Place<'_>,
    ) -> Result<Expr> {
        let name = unquote(sql).to_ascii_lowercase();
        let function = self.function(&name)?;
        let mut operands = self.each(arguments, place)?;
        operands.extend(self.order_clause(order, place)?);
        let filter = self.optional(tail.and_then(|it| it.filter_clause), place)?;
        operands.extend(filter.map(|it| Expr::Operation(Operator::Filter, vec![it])));
        let over = tail.and_then(|it| it.over_clause);
        operands.extend(over.map(|it| self.window(it, place)).transpose()?);

        let is_aggregate = over.is_none()
            && self
                .functions
                .iter()
                .any(|it| it.is_aggregate(&name, arguments.len()));
        let mut may_aggregate_outside = false;
        if let Some(names) = place.names.filter(|_| is_aggregate) {
            let parts = || operands.iter().flat_map(Expr::parts);
            let is_own = |it: &Expr| it.item_column().is_some_and(|it| names.owns(it));
            let may_be_outer = |it: &Expr| {
                it.subquery().is_some()
                    || it.name().is_some_and(|it| it.meaning != Meaning::Nothing)
            };
            may_aggregate_outside =
                names.outer.is_some() && !parts().any(is_own) && parts().any(may_be_outer);
            std::iter::successors(Some(names), |it| it.outer.filter(|_| may_aggregate_outside))
                .for_each(|it| it.has_aggregate.set(true));
        }
        let call = FunctionCall {
            sql: sql.to_owned(),
            name,
            function,
            argument_count: arguments.len(),
            is_distinct,
            is_aggregate,
            may_aggregate_outside,
        };
        Ok(Expr::Operation(Operator::Call(Box::new(call)), operands))
    }

    fn order_clause(
        &mut self,
        written: &[ast::SortedColumn<'_>],
        place: Place<'_>,
    ) -> Result<Option<Expr>> {
        let terms = self.sort_terms(written, place)?.into_iter().map(|term| {
            let direction = words(term.direction());
            Expr::Operation(Operator::Other, vec![term.value, direction])
        });
        Ok((!written.is_empty()).then(|| Expr::Operation(Operator::OrderBy, terms.collect())))
    }

    fn window(&mut self, written: &ast::Over<'_>, place: Place<'_>) -> Result<Expr> {
        place.names.inspect(|it| it.has_window.set(true));
        // A window takes the clauses that it lacks from one that is defined before it.
        let (mut chain, mut base) = match written {
            ast::Over::Window(window) => (vec![*window], window.base.as_ref()),
            ast::Over::Name(name) => (Vec::new(), Some(name)),
        };
        for defined in place.windows.iter().rev() {
            if base.is_some_and(|it| owned(it).eq_ignore_ascii_case(&owned(&defined.name))) {
                chain.push(&defined.window);
                base = defined.window.base.as_ref();
            }
        }
        let mut clauses = Vec::new();
        if let Some(terms) = chain.iter().find_map(|it| it.partition_by) {
            clauses.push(Expr::Operation(
                Operator::PartitionBy,
                self.each(terms, place)?,
            ));
        }
        let order = chain.iter().find_map(|it| it.order_by);
        clauses.extend(self.order_clause(order.unwrap_or_default(), place)?);
        if let Some(frame) = chain.first().and_then(|it| it.frame_clause.as_ref()) {
            let end = frame.end.as_ref().unwrap_or(&FrameBound::CurrentRow);
            clauses.push(words(match frame.mode {
                ast::FrameMode::Groups => "GROUPS",
                ast::FrameMode::Range => "RANGE",
                ast::FrameMode::Rows => "ROWS",
            }));
            for (before, bound) in [("BETWEEN", &frame.start), ("AND", end)] {
                let (offset, after) = match bound {
                    FrameBound::CurrentRow => (None, "CURRENT ROW"),
                    FrameBound::Following(offset) => (Some(offset), "FOLLOWING"),
                    FrameBound::Preceding(offset) => (Some(offset), "PRECEDING"),
                    FrameBound::UnboundedFollowing => (None, "UNBOUNDED FOLLOWING"),
                    FrameBound::UnboundedPreceding => (None, "UNBOUNDED PRECEDING"),
                };
                clauses.extend(
                    [
                        Some(words(before)),
                        self.optional(offset, place)?,
                        Some(words(after)),
                    ]
                    .into_iter()
                    .flatten(),
                );
            }
            clauses.extend(frame.exclude.as_ref().map(|it| {
                words(match it {
                    ast::FrameExclude::NoOthers => "EXCLUDE NO OTHERS",
                    ast::FrameExclude::CurrentRow => "EXCLUDE CURRENT ROW",
                    ast::FrameExclude::Group => "EXCLUDE GROUP",
                    ast::FrameExclude::Ties => "EXCLUDE TIES",
                })
            }));
        }
        Ok(Expr::Operation(Operator::Over, clauses))
    }
}

fn words(sql: &str) -> Expr {
    Expr::Words(sql.to_owned())
}

fn membership(value: Expr, is_negated: bool, members: Expr) -> (Operator, Vec<Expr>) {
    match is_negated {
        false => (Operator::In, vec![value, members]),
        true => (Operator::Other, vec![value, words("NOT IN"), members]),
    }
}

fn literal(written: &Literal<'_>) -> Expr {
    match written {
        Literal::Numeric(sql) | Literal::String(sql) | Literal::Keyword(sql) => {
            Expr::Literal((*sql).to_owned())
        }
        Literal::Blob(digits) => Expr::Literal(format!("x'{digits}'")),
        Literal::Null => Expr::Literal("NULL".to_owned()),
        Literal::CurrentDate => Expr::Now("CURRENT_DATE"),
        Literal::CurrentTime => Expr::Now("CURRENT_TIME"),
        Literal::CurrentTimestamp => Expr::Now("CURRENT_TIMESTAMP"),
    }
}

/// `written` are the parts of the name, with their quotes.
fn name(written: &[&str], place: Place<'_>) -> Expr {
    let mut parts = written.iter().rev().map(|it| unquote(it));
    let (column, table, schema) = (parts.next().unwrap_or_default(), parts.next(), parts.next());
    let path = Path {
        schema: schema.as_deref(),
        table: table.as_deref(),
        column: &column,
    };
    // A view is printed as a subquery, which is in no schema.
    let drops_schema = schema.is_some()
        && (place.names.zip(path.table)).is_some_and(|(names, it)| names.is_view(it));
    Expr::Name(Box::new(ColumnName {
        sql: written[usize::from(drops_schema)..].join("."),
        is_qualified: table.is_some(),
        meaning: place.names.map_or(Meaning::Nothing, |it| it.find(&path)),
        name: column.into_owned(),
    }))
}

/// Also gives the sign of one that is [`Operator::Other`].
fn binary_operator(written: ast::Operator) -> (Operator, &'static str) {
    use ast::Operator as Written;
    let other = |sign| (Operator::Other, sign);
    match written {
        Written::And => (Operator::And, ""),
        Written::Or => (Operator::Or, ""),
        Written::Equals => (Operator::Equal, ""),
        Written::Is => (Operator::Is, ""),
        Written::IsNot => (Operator::IsNot, ""),
        Written::Less => (Operator::Less, ""),
        Written::LessEquals => (Operator::LessOrEqual, ""),
        Written::Greater => (Operator::Greater, ""),
        Written::GreaterEquals => (Operator::GreaterOrEqual, ""),
        Written::NotEquals => other("<>"),
        Written::Add => other("+"),
        Written::Subtract => other("-"),
        Written::Multiply => other("*"),
        Written::Divide => other("/"),
        Written::Modulus => other("%"),
        Written::Concat => other("||"),
        Written::BitwiseAnd => other("&"),
        Written::BitwiseOr => other("|"),
        Written::LeftShift => other("<<"),
        Written::RightShift => other(">>"),
        Written::ArrowRight => other("->"),
        Written::ArrowRightShift => other("->>"),
    }
}
