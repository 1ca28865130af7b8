//! The tables and conditions of a statement's outermost SELECT, from its text alone.

use std::panic::catch_unwind;

use sqlite3_parser::ast::{
    As, Cmd, Expr, FromClause, JoinConstraint, JoinOperator, JoinType, Literal, OneSelect,
    Operator, ResultColumn, Select, SelectTable, Stmt, UnaryOperator,
};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use super::key::Collation;
use super::tokens::Tokens;
use crate::sql::tokens::unquote;

const MAX_TOKENS: usize = 200_000;
const MAX_NESTING: usize = 100;

/// A single SELECT without RIGHT or FULL joins.
#[derive(Debug, Default)]
pub struct Outline {
    pub(super) sources: Vec<Source>,
    pub(super) conditions: Vec<Condition>,
    /// The ORDER BY terms that are plain names.
    pub(super) order: Vec<ColumnName>,
    pub(super) result_aliases: Vec<String>,
    pub(super) has_star: bool,
    /// Has DISTINCT or GROUP BY.
    pub(super) merges_rows: bool,
    /// Selects nothing but `count(*)`.
    pub(super) only_counts: bool,
}

/// An entry of the FROM clause.
#[derive(Debug, Default)]
pub(super) struct Source {
    pub schema: Option<String>,
    /// `None` for a subquery or a table-valued function.
    pub name: Option<String>,
    pub alias: Option<String>,
    /// On the right of a LEFT JOIN.
    pub is_optional: bool,
    pub is_natural: bool,
    pub using: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct ColumnName {
    pub schema: Option<String>,
    pub table: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Column(ColumnName),
    /// Counted from 0.
    Parameter(usize),
    /// As SQL.
    Literal(String),
    /// TRUE or FALSE, which is a literal unless something has that name.
    Boolean(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    Is,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

/// A term under AND: the comparison holds with at least one of the operands.
#[derive(Debug)]
pub(super) struct Condition {
    pub column: ColumnName,
    pub comparison: Comparison,
    pub operands: Vec<Operand>,
    /// From a COLLATE operator.
    pub collation: Option<Collation>,
    /// The optional source whose ON clause holds the term.
    pub optional_source: Option<usize>,
}

impl Outline {
    /// `None` for any other kind of statement, and for one too large or unknown to the parser.
    pub fn new(tokens: &Tokens<'_>) -> Option<Self> {
        if !tokens.is_query() || tokens.0.len() > MAX_TOKENS || tokens.nesting_depth() > MAX_NESTING
        {
            return None;
        }
        let sql = tokens.with_parameters_numbered()?;
        // A fault in the parser should cost precision, not the stream.
        catch_unwind(|| {
            let arena = Bump::new();
            match Parser::new(&arena, sql.as_bytes()).next() {
                Ok(Some(Cmd::Stmt(Stmt::Select(select)))) => Self::of_select(select),
                _ => None,
            }
        })
        .ok()?
    }

    fn of_select(select: &Select<'_>) -> Option<Self> {
        let OneSelect::Select {
            distinctness,
            columns,
            from: Some(from),
            where_clause,
            group_by,
            having,
            ..
        } = &select.body.select
        else {
            return None;
        };
        if select.body.compounds.is_some() {
            return None;
        }
        let mut outline = Self {
            merges_rows: distinctness.is_some() || group_by.is_some(),
            only_counts: having.is_none() && columns.iter().all(is_row_count),
            ..Self::default()
        };
        for column in *columns {
            match column {
                ResultColumn::Expr(_, alias) => outline.result_aliases.extend(alias_name(alias)),
                _ => outline.has_star = true,
            }
        }
        for term in select.order_by.unwrap_or_default() {
            outline.order.extend(column_name(&term.expr));
        }
        outline.add_sources(from)?;
        if let Some(condition) = where_clause {
            outline.add_conditions(condition, None);
        }
        Some(outline)
    }

    fn add_sources(&mut self, from: &FromClause<'_>) -> Option<()> {
        self.sources.push(source(from.select?)?);
        for join in from.joins.iter().flatten() {
            let kind = match join.operator {
                JoinOperator::TypedJoin(Some(kind)) => kind,
                _ => JoinType::INNER,
            };
            if kind.contains(JoinType::RIGHT) {
                return None;
            }
            let mut source = source(&join.table)?;
            source.is_optional = kind.intersects(JoinType::LEFT | JoinType::OUTER);
            source.is_natural = kind.contains(JoinType::NATURAL);
            match &join.constraint {
                Some(JoinConstraint::On(condition)) => {
                    self.add_conditions(condition, source.is_optional.then_some(self.sources.len()))
                }
                Some(JoinConstraint::Using(names)) => {
                    source.using = names.iter().map(|name| owned(name.0)).collect();
                }
                None => {}
            }
            self.sources.push(source);
        }
        Some(())
    }

    fn add_conditions(&mut self, clause: &Expr<'_>, optional_source: Option<usize>) {
        let mut add = |column, comparison, operands: Option<Vec<Operand>>, collation| {
            if let (Some(column), Some(operands)) = (column_name(column), operands) {
                self.conditions.push(Condition {
                    column,
                    comparison,
                    operands,
                    collation,
                    optional_source,
                });
            }
        };
        let single = |expression| operand(expression).map(|operand| vec![operand]);
        let mut pending = vec![clause];
        while let Some(term) = pending.pop() {
            match peel(term).0 {
                Expr::Binary(left, Operator::And, right) => pending.extend([*right, *left]),
                Expr::Binary(left, operator, right) => {
                    let Some(comparison) = comparison(*operator) else {
                        continue;
                    };
                    let ((left, on_left), (right, on_right)) = (peel(left), peel(right));
                    let collation = on_left.or(on_right);
                    add(left, comparison, single(right), collation);
                    add(right, comparison.mirrored(), single(left), collation);
                }
                Expr::IsNull(column) => {
                    let null = vec![Operand::Literal("NULL".into())];
                    add(peel(column).0, Comparison::Is, Some(null), None);
                }
                Expr::InList {
                    lhs,
                    not: false,
                    rhs,
                } => {
                    let (column, collation) = peel(lhs);
                    let members = rhs.unwrap_or_default().iter().map(|member| {
                        operand(member).filter(|member| !matches!(member, Operand::Column(_)))
                    });
                    add(column, Comparison::Equal, members.collect(), collation);
                }
                Expr::Between {
                    lhs,
                    not: false,
                    start,
                    end,
                } => {
                    add(peel(lhs).0, Comparison::GreaterOrEqual, single(start), None);
                    add(peel(lhs).0, Comparison::LessOrEqual, single(end), None);
                }
                _ => {}
            }
        }
    }
}

fn owned(name: &str) -> String {
    unquote(name).into_owned()
}

fn alias_name(alias: &Option<As<'_>>) -> Option<String> {
    alias
        .as_ref()
        .map(|(As::As(name) | As::Elided(name))| owned(name.0))
}

fn is_row_count(column: &ResultColumn<'_>) -> bool {
    matches!(column, ResultColumn::Expr(Expr::FunctionCallStar { name, filter_over: None }, _)
        if name.0.eq_ignore_ascii_case("count"))
}

fn source(table: &SelectTable<'_>) -> Option<Source> {
    let (name, alias) = match table {
        SelectTable::Table(name, alias, _) => (Some(name), alias),
        SelectTable::TableCall(_, _, alias) | SelectTable::Select(_, alias) => (None, alias),
        SelectTable::Sub(..) => return None,
    };
    Some(Source {
        schema: name.and_then(|name| name.db_name.as_ref().map(|schema| owned(schema.0))),
        name: name.map(|name| owned(name.name.0)),
        alias: alias_name(alias),
        ..Source::default()
    })
}

fn comparison(operator: Operator) -> Option<Comparison> {
    Some(match operator {
        Operator::Equals => Comparison::Equal,
        Operator::Is => Comparison::Is,
        Operator::Less => Comparison::Less,
        Operator::LessEquals => Comparison::LessOrEqual,
        Operator::Greater => Comparison::Greater,
        Operator::GreaterEquals => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

/// Removes parentheses and COLLATE operators, of which the outermost counts.
fn peel<'a>(mut expression: &'a Expr<'a>) -> (&'a Expr<'a>, Option<Collation>) {
    let mut collation = None;
    loop {
        expression = match expression {
            Expr::Parenthesized(inner) if inner.len() == 1 => &inner[0],
            Expr::Collate(inner, name) => {
                collation = collation.or(Some(Collation::named(&unquote(name))));
                inner
            }
            _ => return (expression, collation),
        };
    }
}

fn column_name(expression: &Expr<'_>) -> Option<ColumnName> {
    let (schema, table, name) = match expression {
        Expr::Id(name) => (None, None, name.0),
        Expr::Qualified(table, name) => (None, Some(table.0), name.0),
        Expr::DoublyQualified(schema, table, name) => (Some(schema.0), Some(table.0), name.0),
        _ => return None,
    };
    Some(ColumnName {
        schema: schema.map(owned),
        table: table.map(owned),
        name: owned(name),
    })
}

fn operand(expression: &Expr<'_>) -> Option<Operand> {
    let is_boolean = |name: &str| ["true", "false"].contains(&&*name.to_ascii_lowercase());
    Some(match expression {
        Expr::Variable(number) => Operand::Parameter(number.parse::<usize>().ok()?.checked_sub(1)?),
        Expr::Literal(Literal::Numeric(sql) | Literal::String(sql)) => {
            Operand::Literal((*sql).into())
        }
        Expr::Literal(Literal::Blob(digits)) => Operand::Literal(format!("x'{digits}'")),
        Expr::Literal(Literal::Null) => Operand::Literal("NULL".into()),
        Expr::Unary(UnaryOperator::Negative, Expr::Literal(Literal::Numeric(sql))) => {
            Operand::Literal(format!("-{sql}"))
        }
        Expr::Id(name) if is_boolean(name.0) => Operand::Boolean(name.0.into()),
        _ => Operand::Column(column_name(expression)?),
    })
}
