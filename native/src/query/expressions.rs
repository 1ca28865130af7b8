//! Binds expressions. A subquery that is overlooked would hide a use of a table, so the match
//! on the kinds of expression has no wildcard.

use sqlite3_parser::ast::{self, LikeOperator, Literal, UnaryOperator};

use super::binder::{Binder, Result, Site, Unbound};
use super::names::Path;
use super::tree::{ColumnName, Expr, Meaning, Operator, OrderTerm};
use crate::sql::tokens::unquote;

impl Binder<'_> {
    pub fn optional(
        &mut self,
        written: Option<&ast::Expr<'_>>,
        site: Site<'_>,
    ) -> Result<Option<Expr>> {
        written.map(|it| self.expression(it, site)).transpose()
    }

    pub fn each(&mut self, written: &[ast::Expr<'_>], site: Site<'_>) -> Result<Vec<Expr>> {
        written.iter().map(|it| self.expression(it, site)).collect()
    }

    pub fn list(&mut self, written: &[ast::Expr<'_>], site: Site<'_>) -> Result<Expr> {
        Ok(Expr::Operation(
            Operator::Parentheses,
            self.each(written, site)?,
        ))
    }

    /// Binds the ORDER BY of a query, where an alias comes before a column of the same name.
    pub fn order(
        &mut self,
        written: &[ast::SortedColumn<'_>],
        site: Site<'_>,
    ) -> Result<Vec<OrderTerm>> {
        let mut terms = self.sort_terms(written, site)?;
        for term in &mut terms {
            let mut value = &mut term.value;
            while let Expr::Operation(Operator::Parentheses | Operator::Collate(_), inner) = value {
                value = &mut inner[0];
            }
            if let Expr::Name(name) = value
                && !name.is_qualified
            {
                let alias = site
                    .names
                    .map_or(Some(Meaning::Unknown), |it| it.alias(&name.name));
                name.meaning = alias.unwrap_or(name.meaning);
            }
        }
        Ok(terms)
    }

    pub fn sort_terms(
        &mut self,
        written: &[ast::SortedColumn<'_>],
        site: Site<'_>,
    ) -> Result<Vec<OrderTerm>> {
        let term = |it: &ast::SortedColumn<'_>| {
            let is_descending = it.order == Some(ast::SortOrder::Desc);
            Ok(OrderTerm {
                value: self.expression(&it.expr, site)?,
                is_descending,
                has_nulls_first: it
                    .nulls
                    .map_or(!is_descending, |it| it == ast::NullsOrder::First),
            })
        };
        written.iter().map(term).collect()
    }

    pub fn expression(&mut self, written: &ast::Expr<'_>, site: Site<'_>) -> Result<Expr> {
        use ast::Expr as Written;
        let site = site.deeper(1)?;
        let mut bind = |it: &Written<'_>| self.expression(it, site);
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
                return Ok(name(&[it], site));
            }
            Written::Qualified(table, it) => return Ok(name(&[table.0, it.0], site)),
            Written::DoublyQualified(schema, table, it) => {
                return Ok(name(&[schema.0, table.0, it.0], site));
            }
            Written::Subquery(select) => return self.subquery(select, site),
            Written::Binary(_, operator, _) => return self.binary(written, *operator, site),
            Written::Parenthesized(fields) => return self.list(fields, site),
            Written::FunctionCallStar { name, filter_over } => {
                return self.call(name.0, false, (&[], &[]), filter_over.as_ref(), site);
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
                return self.call(name.0, is_distinct, inside, filter_over.as_ref(), site);
            }
            Written::Raise(..) => return Err(Unbound::Syntax),
            Written::Exists(select) => (
                Operator::Other,
                vec![words("EXISTS"), self.subquery(select, site)?],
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
                membership(bind(lhs)?, *not, self.list(rhs.unwrap_or_default(), site)?)
            }
            Written::InSelect { lhs, not, rhs } => {
                membership(bind(lhs)?, *not, self.subquery(rhs, site)?)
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
                    Expr::Subquery(Box::new(self.all_of(
                        &[(&table, ast::JoinType::INNER, None)],
                        false,
                        site,
                    )?)),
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

    fn subquery(&mut self, written: &ast::Select<'_>, site: Site<'_>) -> Result<Expr> {
        Ok(Expr::Subquery(Box::new(self.select(written, site)?)))
    }

    /// Query builders join thousands of terms, so this does not recurse along the left side.
    fn binary(
        &mut self,
        mut left: &ast::Expr<'_>,
        last: ast::Operator,
        site: Site<'_>,
    ) -> Result<Expr> {
        let (operator, mut rights) = (binary_operator(last).0, Vec::new());
        let is_run = matches!(operator, Operator::And | Operator::Or | Operator::Other);
        while let ast::Expr::Binary(rest, sign, right) = left
            && (rights.is_empty() || is_run && binary_operator(*sign).0 == operator)
        {
            rights.push((binary_operator(*sign).1, *right));
            left = rest;
        }
        let mut operands = vec![self.expression(left, site)?];
        for (sign, right) in rights.into_iter().rev() {
            if sign.starts_with("->") {
                self.function(sign)?;
            }
            operands.extend((operator == Operator::Other).then(|| words(sign)));
            operands.push(match self.expression(right, site)? {
                // `IS NOT DISTINCT FROM NOT a` must not be printed as `IS NOT a`.
                negated @ Expr::Operation(Operator::Not, _) if operator == Operator::Is => {
                    negated.in_parentheses()
                }
                other => other,
            });
        }
        Ok(Expr::Operation(operator, operands))
    }
}

pub fn words(sql: &str) -> Expr {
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
fn name(written: &[&str], site: Site<'_>) -> Expr {
    let mut parts = written.iter().rev().map(|it| unquote(it));
    let (column, table, schema) = (parts.next().unwrap_or_default(), parts.next(), parts.next());
    let path = Path {
        schema: schema.as_deref(),
        table: table.as_deref(),
        column: &column,
    };
    // A view is printed as a subquery, which is in no schema.
    let drops_schema = schema.is_some()
        && (site.names.zip(path.table)).is_some_and(|(names, it)| names.is_view(it));
    Expr::Name(Box::new(ColumnName {
        sql: written[usize::from(drops_schema)..].join("."),
        is_qualified: table.is_some(),
        meaning: site.names.map_or(Meaning::Nothing, |it| it.find(&path)),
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
