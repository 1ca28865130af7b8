//! What a WHERE or ON clause demands of single columns, from its text alone.

use sqlite3_parser::ast::{Expr, Literal, OneSelect, Operator, Select, UnaryOperator};

use crate::changes::Collation;
use crate::sql::tokens::unquote;

/// Further fields of a row value seldom decide its order.
const MAX_ORDERED_FIELDS: usize = 3;

/// Holds whenever the clause is true, and perhaps more often.
#[derive(Debug)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Term(Term),
}

/// The comparison holds with at least one of the operands, if it takes any.
#[derive(Debug)]
pub struct Term {
    pub column: ColumnName,
    pub comparison: Comparison,
    pub operands: Vec<Operand>,
    /// From a COLLATE operator.
    pub collation: Option<Collation>,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnName {
    pub schema: Option<String>,
    pub table: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Column(ColumnName),
    /// Counted from 0.
    Parameter(usize),
    /// As SQL.
    Literal(String),
    /// TRUE or FALSE, which is a literal unless something has that name.
    Boolean(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Is,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    NotNull,
    /// The column, taken as a condition, has this value.
    Truth {
        value: bool,
        or_null: bool,
    },
}

impl Comparison {
    fn of(operator: Operator) -> Option<Self> {
        Some(match operator {
            Operator::Equals => Self::Equal,
            Operator::Is => Self::Is,
            Operator::Less => Self::Less,
            Operator::LessEquals => Self::LessOrEqual,
            Operator::Greater => Self::Greater,
            Operator::GreaterEquals => Self::GreaterOrEqual,
            _ => return None,
        })
    }

    fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    /// The order with and without equality.
    fn loose_and_strict(self) -> Option<(Self, Self)> {
        match self {
            Self::Less | Self::LessOrEqual => Some((Self::LessOrEqual, Self::Less)),
            Self::Greater | Self::GreaterOrEqual => Some((Self::GreaterOrEqual, Self::Greater)),
            _ => None,
        }
    }

    fn truth(value: bool, or_null: bool) -> Self {
        Self::Truth { value, or_null }
    }
}

impl Condition {
    const ALWAYS: Self = Self::All(Vec::new());

    pub fn of(clause: &Expr<'_>) -> Self {
        let each = |operator| chain(clause, operator).into_iter().map(Self::of).collect();
        let test = |column, comparison| Self::term(column, comparison, Some(Vec::new()), None);
        match peel(clause).0 {
            Expr::Binary(_, Operator::And, _) => Self::All(each(Operator::And)),
            Expr::Binary(_, Operator::Or, _) => Self::Any(each(Operator::Or)),
            Expr::Binary(left, operator, right) => Self::binary(left, *operator, right),
            Expr::IsNull(column) => {
                Self::pair(column, Comparison::Is, &Expr::Literal(Literal::Null))
            }
            Expr::NotNull(column) => test(column, Comparison::NotNull),
            Expr::Unary(UnaryOperator::Not, column) => {
                test(column, Comparison::truth(false, false))
            }
            Expr::InList {
                lhs,
                not: false,
                rhs,
            } => Self::among(lhs, rhs.unwrap_or_default().iter().map(fields).collect()),
            Expr::InSelect {
                lhs,
                not: false,
                rhs,
            } => listed_rows(rhs).map_or(Self::ALWAYS, |rows| Self::among(lhs, rows)),
            Expr::Between {
                lhs,
                not: false,
                start,
                end,
            } => Self::All(vec![
                Self::rows(fields(lhs), Comparison::GreaterOrEqual, fields(start)),
                Self::rows(fields(lhs), Comparison::LessOrEqual, fields(end)),
            ]),
            other => test(other, Comparison::truth(true, false)),
        }
    }

    fn binary(left: &Expr<'_>, operator: Operator, right: &Expr<'_>) -> Self {
        match (operator, operand(peel(right).0)) {
            (Operator::Is | Operator::IsNot, Some(Operand::Boolean(name))) => {
                let is_negated = operator == Operator::IsNot;
                let value = name.eq_ignore_ascii_case("true") != is_negated;
                let comparison = Comparison::truth(value, is_negated);
                Self::term(left, comparison, Some(vec![Operand::Boolean(name)]), None)
            }
            (Operator::IsNot, Some(Operand::Literal(sql))) if sql == "NULL" => {
                Self::term(left, Comparison::NotNull, Some(Vec::new()), None)
            }
            _ => Comparison::of(operator).map_or(Self::ALWAYS, |comparison| {
                Self::rows(fields(left), comparison, fields(right))
            }),
        }
    }

    /// Compares two row values. A single value is a row of one.
    fn rows(left: &[Expr<'_>], comparison: Comparison, right: &[Expr<'_>]) -> Self {
        if left.len() != right.len() {
            return Self::ALWAYS;
        }
        let pair = |at: usize, comparison| Self::pair(&left[at], comparison, &right[at]);
        let Some((loose, strict)) = comparison.loose_and_strict() else {
            return Self::All((0..left.len()).map(|at| pair(at, comparison)).collect());
        };
        let count = left.len().min(MAX_ORDERED_FIELDS);
        let last = if count < left.len() {
            loose
        } else {
            comparison
        };
        let decided_by = |at: usize| {
            let ties = (0..at).map(|earlier| pair(earlier, Comparison::Equal));
            let decision = pair(at, if at + 1 == count { last } else { strict });
            Self::All(ties.chain([decision]).collect())
        };
        Self::Any((0..count).map(decided_by).collect())
    }

    fn pair(left: &Expr<'_>, comparison: Comparison, right: &Expr<'_>) -> Self {
        let ((left, on_left), (right, on_right)) = (peel(left), peel(right));
        let collation = on_left.or(on_right);
        let single = |expression| operand(expression).map(|operand| vec![operand]);
        Self::All(vec![
            Self::term(left, comparison, single(right), collation),
            Self::term(right, comparison.mirrored(), single(left), collation),
        ])
    }

    /// Each field of `left` is among the same fields of `rows`.
    fn among(left: &Expr<'_>, rows: Vec<&[Expr<'_>]>) -> Self {
        let terms = fields(left).iter().enumerate().map(|(at, column)| {
            let members = rows.iter().map(|row| {
                operand(row.get(at)?).filter(|member| !matches!(member, Operand::Column(_)))
            });
            Self::term(column, Comparison::Equal, members.collect(), peel(column).1)
        });
        Self::All(terms.collect())
    }

    fn term(
        column: &Expr<'_>,
        comparison: Comparison,
        operands: Option<Vec<Operand>>,
        collation: Option<Collation>,
    ) -> Self {
        match (column_name(peel(column).0), operands) {
            (Some(column), Some(operands)) => Self::Term(Term {
                column,
                comparison,
                operands,
                collation,
            }),
            _ => Self::ALWAYS,
        }
    }
}

/// The operands of a run of one operator, which may be too long to recurse along.
fn chain<'a>(clause: &'a Expr<'a>, operator: Operator) -> Vec<&'a Expr<'a>> {
    let (mut operands, mut pending) = (Vec::new(), vec![clause]);
    while let Some(next) = pending.pop() {
        match peel(next).0 {
            Expr::Binary(left, found, right) if *found == operator => {
                pending.extend([*right, *left])
            }
            other => operands.push(other),
        }
    }
    operands
}

fn fields<'a>(expression: &'a Expr<'a>) -> &'a [Expr<'a>] {
    match expression {
        Expr::Parenthesized(fields) if fields.len() > 1 => fields,
        single => std::slice::from_ref(single),
    }
}

/// The rows of a lone VALUES clause.
fn listed_rows<'a>(select: &'a Select<'a>) -> Option<Vec<&'a [Expr<'a>]>> {
    match (&select.body.select, &select.body.compounds) {
        (OneSelect::Values(rows), None) => Some(rows.iter().map(|row| &row[..]).collect()),
        _ => None,
    }
}

/// Removes parentheses and COLLATE operators, of which the outermost counts.
pub fn peel<'a>(mut expression: &'a Expr<'a>) -> (&'a Expr<'a>, Option<Collation>) {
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

pub fn owned(name: &str) -> String {
    unquote(name).into_owned()
}

pub fn is_boolean(name: &str) -> bool {
    name.eq_ignore_ascii_case("true") || name.eq_ignore_ascii_case("false")
}

impl ColumnName {
    pub fn bare(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

pub fn column_name(expression: &Expr<'_>) -> Option<ColumnName> {
    let (schema, table, name) = match expression {
        Expr::Id(name) => (None, None, name.0),
        Expr::Name(name) => (None, None, name.0),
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
