//! Binds expressions. A subquery that is overlooked would hide a use of a table, so the match
//! on the kinds of expression has no wildcard.

use sqlite3_parser::ast::{self, Literal, UnaryOperator};

use super::binder::{Binder, Result, Site, Unbound};
use super::names::Path;
use super::syntax::spelt;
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
        let fields = self.each(written, site)?;
        Ok(Expr::Operation(Operator::Parentheses, fields))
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
                name.meaning = match site.names {
                    Some(names) => names.alias(&name.name).unwrap_or(name.meaning),
                    None => Meaning::Unknown,
                };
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
            let has_nulls_first = it.nulls.map(|it| it == ast::NullsOrder::First);
            Ok(OrderTerm {
                value: self.expression(&it.expr, site)?,
                is_descending,
                has_nulls_first: has_nulls_first.unwrap_or(!is_descending),
            })
        };
        written.iter().map(term).collect()
    }

    pub fn expression(&mut self, written: &ast::Expr<'_>, site: Site<'_>) -> Result<Expr> {
        use ast::Expr as Written;
        let site = site.deeper(1)?;
        let mut bind = |it: &Written<'_>| self.expression(it, site);
        let (operator, operands) = match written {
            Written::Literal(
                it @ (Literal::CurrentDate | Literal::CurrentTime | Literal::CurrentTimestamp),
            ) => return Ok(Expr::Now(spelt(it))),
            Written::Literal(it) => return Ok(Expr::Literal(spelt(it))),
            Written::Unary(UnaryOperator::Negative, Written::Literal(Literal::Numeric(sql))) => {
                return Ok(Expr::Literal(format!("-{sql}")));
            }
            Written::Variable(number) => {
                let index = number.parse().ok().and_then(|it: usize| it.checked_sub(1));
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
            Written::Exists(select) => other([words("EXISTS"), self.subquery(select, site)?]),
            Written::Collate(inner, name) => {
                (Operator::Collate(unquote(name).into()), vec![bind(inner)?])
            }
            Written::IsNull(inner) => (Operator::IsNull, vec![bind(inner)?]),
            Written::NotNull(inner) => (Operator::NotNull, vec![bind(inner)?]),
            Written::Unary(UnaryOperator::Not, inner) => (Operator::Not, vec![bind(inner)?]),
            Written::Unary(sign, inner) => other([Expr::Words(spelt(sign)), bind(inner)?]),
            Written::Cast { expr, type_name } => {
                let end = format!("AS {})", type_name.as_ref().map_or("", |it| it.name));
                other([words("CAST("), bind(expr)?, Expr::Words(end)])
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
                    true => other([value, words("NOT BETWEEN"), low, words("AND"), high]),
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
                let mut name = ast::QualifiedName::single(ast::Name(rhs.name.0));
                name.db_name = rhs.db_name.as_ref().map(|it| ast::Name(it.0));
                let table = match args {
                    Some(_) => ast::SelectTable::TableCall(name, *args, None),
                    None => ast::SelectTable::Table(name, None, None),
                };
                let value = bind(lhs)?;
                let rows = self.all_of(&[(&table, ast::JoinType::INNER, None)], false, site)?;
                membership(value, *not, Expr::Subquery(rows))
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
                other(parts)
            }
            Written::Like {
                lhs,
                not,
                op,
                rhs,
                escape,
            } => {
                let function = spelt(op).to_ascii_lowercase();
                let keywords = format!("{}{function}", if *not { "NOT " } else { "" });
                let mut parts = vec![bind(lhs)?, Expr::Words(keywords), bind(rhs)?];
                if let Some(escape) = escape {
                    parts.extend([words("ESCAPE"), bind(escape)?]);
                }
                self.function(&function)?;
                other(parts)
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
        let (operator, mut rights) = (binary_operator(last), Vec::new());
        let is_run = matches!(operator, Operator::And | Operator::Or | Operator::Other);
        while let ast::Expr::Binary(rest, sign, right) = left
            && (rights.is_empty() || is_run && binary_operator(*sign) == operator)
        {
            rights.push((spelt(sign), *right));
            left = rest;
        }
        let mut operands = vec![self.expression(left, site)?];
        for (sign, right) in rights.into_iter().rev() {
            if sign.starts_with("->") {
                self.function(&sign)?;
            }
            operands.extend((operator == Operator::Other).then_some(Expr::Words(sign)));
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

fn other(parts: impl Into<Vec<Expr>>) -> (Operator, Vec<Expr>) {
    (Operator::Other, parts.into())
}

fn membership(value: Expr, is_negated: bool, members: Expr) -> (Operator, Vec<Expr>) {
    match is_negated {
        false => (Operator::In, vec![value, members]),
        true => other([value, words("NOT IN"), members]),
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
    let meaning = site.names.map(|it| it.find(&path));
    // A stored view may have a string in double quotes, which SQLite would refuse outside it.
    if let ([only], Some(Meaning::Nothing), Some(_)) = (written, meaning, site.home)
        && only.starts_with('"')
    {
        return Expr::Literal(format!("'{}'", column.replace('\'', "''")));
    }
    Expr::Name(Box::new(ColumnName {
        sql: written[usize::from(drops_schema)..].join("."),
        is_qualified: table.is_some(),
        meaning: meaning.unwrap_or(Meaning::Nothing),
        name: column.into_owned(),
    }))
}

fn binary_operator(written: ast::Operator) -> Operator {
    match written {
        ast::Operator::And => Operator::And,
        ast::Operator::Or => Operator::Or,
        ast::Operator::Equals => Operator::Equal,
        ast::Operator::Is => Operator::Is,
        ast::Operator::IsNot => Operator::IsNot,
        ast::Operator::Less => Operator::Less,
        ast::Operator::LessEquals => Operator::LessOrEqual,
        ast::Operator::Greater => Operator::Greater,
        ast::Operator::GreaterEquals => Operator::GreaterOrEqual,
        _ => Operator::Other,
    }
}
