//! The SELECTs of a statement, with their sources and conditions, from its text alone.

use std::panic::catch_unwind;

use sqlite3_parser::ast::{
    As, Cmd, CompoundOperator, Expr, FromClause, JoinConstraint, JoinOperator, JoinType, Literal,
    OneSelect, QualifiedName, ResultColumn, Select, SelectTable, Stmt,
};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use super::conditions::{ColumnName, Condition, column_name, owned, peel};
use super::contents::Contents;
use super::tokens::Tokens;

const MAX_TOKENS: usize = 200_000;
pub(super) const MAX_NESTING: usize = 100;

/// A query: one SELECT, or a compound of several.
#[derive(Debug, Default)]
pub struct Outline {
    pub(super) common_tables: Vec<CommonTable>,
    pub(super) arms: Vec<Arm>,
    /// Has UNION, INTERSECT or EXCEPT.
    pub(super) merges_arms: bool,
    pub(super) has_limit: bool,
    /// The ORDER BY terms that are plain names.
    pub(super) order: Vec<ColumnName>,
    /// Of the LIMIT, and of a compound's ORDER BY.
    pub(super) tail: Contents,
}

#[derive(Debug)]
pub(super) struct CommonTable {
    pub name: String,
    pub columns: Option<Vec<String>>,
    pub outline: Outline,
}

/// One SELECT or VALUES clause.
#[derive(Debug, Default)]
pub(super) struct Arm {
    pub sources: Vec<Source>,
    /// The WHERE clause.
    pub condition: Option<Condition>,
    /// Empty for VALUES.
    pub results: Vec<Selection>,
    pub is_distinct: bool,
    /// The GROUP BY terms, of which those that are not plain names are `None`.
    pub groups: Vec<Option<ColumnName>>,
    /// Of all clauses but FROM.
    pub contents: Contents,
    /// Has a RIGHT or FULL join, or joins in parentheses.
    pub is_tangled: bool,
    /// Selects nothing but `count(*)`.
    pub only_counts: bool,
}

#[derive(Debug)]
pub(super) enum Selection {
    /// `*`, or `table.*`.
    Star(Option<String>),
    Value {
        alias: Option<String>,
        /// If the value is a name, perhaps with COLLATE.
        column: Option<ColumnName>,
        is_collated: bool,
    },
}

/// An entry of the FROM clause.
#[derive(Debug, Default)]
pub(super) struct Source {
    pub origin: Origin,
    /// What qualifies its columns.
    pub label: Option<String>,
    /// On the right of a LEFT JOIN.
    pub is_optional: bool,
    pub is_natural: bool,
    pub using: Vec<String>,
    pub on: Option<Condition>,
    /// Of its ON clause and its arguments.
    pub contents: Contents,
}

#[derive(Debug, Default)]
pub(super) enum Origin {
    Named {
        schema: Option<String>,
        name: String,
    },
    Subquery(Box<Outline>),
    #[default]
    Function,
}

impl Outline {
    /// `None` for any other kind of statement, and for one too large or unknown to the parser.
    pub fn new(tokens: &Tokens<'_>) -> Option<Self> {
        tokens.is_query().then(|| Self::parse(tokens))?
    }

    /// Also takes the statement that creates a view.
    pub(super) fn parse(tokens: &Tokens<'_>) -> Option<Self> {
        if tokens.0.len() > MAX_TOKENS || tokens.nesting_depth() > MAX_NESTING {
            return None;
        }
        let sql = tokens.with_parameters_numbered()?;
        // A fault in the parser should cost precision, not the stream.
        catch_unwind(|| {
            let arena = Bump::new();
            match Parser::new(&arena, sql.as_bytes()).next() {
                Ok(Some(Cmd::Stmt(Stmt::Select(select) | Stmt::CreateView { select, .. }))) => {
                    Some(Self::of(select))
                }
                _ => None,
            }
        })
        .ok()?
    }

    pub(super) fn of<'a>(select: &'a Select<'a>) -> Self {
        let mut outline = Self::default();
        for table in select.with.iter().flat_map(|with| with.ctes) {
            outline.common_tables.push(CommonTable {
                name: owned(table.tbl_name.0),
                columns: (table.columns)
                    .map(|columns| columns.iter().map(|at| owned(at.col_name.0)).collect()),
                outline: Self::of(table.select),
            });
        }
        outline.arms.push(Arm::of(&select.body.select));
        for compound in select.body.compounds.iter().flatten() {
            outline.merges_arms |= compound.operator != CompoundOperator::UnionAll;
            outline.arms.push(Arm::of(&compound.select));
        }
        let order = select
            .order_by
            .unwrap_or_default()
            .iter()
            .map(|term| &term.expr);
        outline.order.extend(order.clone().filter_map(column_name));
        match &mut outline.arms[..] {
            [only] => only.contents.add(order),
            _ => outline.tail.add(order),
        }
        if let Some(limit) = select.limit {
            outline.has_limit = true;
            outline.tail.add(limit.offset.iter().chain([&limit.expr]));
        }
        outline
    }

    /// The query that `IN table` stands for.
    pub(super) fn of_table<'a>(
        name: &QualifiedName<'a>,
        arguments: Option<&'a [Expr<'a>]>,
    ) -> Self {
        let arm = Arm {
            sources: vec![Source::named(name, arguments)],
            ..Arm::default()
        };
        Self {
            arms: vec![arm],
            ..Self::default()
        }
    }
}

impl Arm {
    fn of<'a>(select: &'a OneSelect<'a>) -> Self {
        let mut arm = Self::default();
        match select {
            OneSelect::Values(rows) => arm.contents.add(rows.iter().flatten()),
            OneSelect::Select {
                distinctness,
                columns,
                from,
                where_clause,
                group_by,
                having,
                window_clause,
            } => {
                arm.is_distinct = distinctness.is_some();
                arm.only_counts = having.is_none() && columns.iter().all(is_row_count);
                arm.condition = where_clause.map(Condition::of);
                columns.iter().for_each(|column| arm.add_result(column));
                from.iter().for_each(|from| arm.add_sources(from));
                let groups = group_by.unwrap_or_default();
                arm.groups = groups.iter().map(|term| group(term, columns)).collect();
                arm.contents
                    .add(groups.iter().chain(*where_clause).chain(*having));
                for definition in window_clause.unwrap_or_default() {
                    arm.contents.add_window(&definition.window);
                }
            }
        }
        arm
    }

    fn add_result<'a>(&mut self, column: &'a ResultColumn<'a>) {
        self.results.push(match column {
            ResultColumn::Star => Selection::Star(None),
            ResultColumn::TableStar(table) => Selection::Star(Some(owned(table.0))),
            ResultColumn::Expr(value, alias) => {
                self.contents.add([value]);
                let (value, collation) = peel(value);
                Selection::Value {
                    alias: alias_name(alias),
                    column: column_name(value),
                    is_collated: collation.is_some(),
                }
            }
        });
    }

    fn add_sources<'a>(&mut self, from: &'a FromClause<'a>) {
        if let Some(first) = from.select {
            let first = self.source(first);
            self.sources.push(first);
        }
        for join in from.joins.iter().flatten() {
            let kind = match join.operator {
                JoinOperator::TypedJoin(Some(kind)) => kind,
                _ => JoinType::INNER,
            };
            self.is_tangled |= kind.contains(JoinType::RIGHT);
            let mut source = self.source(&join.table);
            source.is_optional = kind.intersects(JoinType::LEFT | JoinType::OUTER);
            source.is_natural = kind.contains(JoinType::NATURAL);
            match &join.constraint {
                Some(JoinConstraint::On(condition)) => {
                    source.on = Some(Condition::of(condition));
                    source.contents.add([condition]);
                }
                Some(JoinConstraint::Using(names)) => {
                    source.using = names.iter().map(|name| owned(name.0)).collect();
                }
                None => {}
            }
            self.sources.push(source);
        }
    }

    /// Joins in parentheses add their own sources, and leave one of which nothing is known.
    fn source<'a>(&mut self, table: &'a SelectTable<'a>) -> Source {
        let (mut source, alias) = match table {
            SelectTable::Table(name, alias, _) => (Source::named(name, None), alias),
            SelectTable::TableCall(name, arguments, alias) => {
                (Source::named(name, *arguments), alias)
            }
            SelectTable::Select(select, alias) => {
                let source = Source {
                    origin: Origin::Subquery(Box::new(Outline::of(select))),
                    ..Source::default()
                };
                (source, alias)
            }
            SelectTable::Sub(from, alias) => {
                self.is_tangled = true;
                self.add_sources(from);
                (Source::default(), alias)
            }
        };
        source.label = alias_name(alias).or(source.label);
        source
    }

    pub fn has_alias(&self, name: &str) -> bool {
        self.results.iter().any(|result| {
            matches!(result, Selection::Value { alias: Some(alias), .. }
                if alias.eq_ignore_ascii_case(name))
        })
    }
}

impl Source {
    fn named<'a>(name: &QualifiedName<'a>, arguments: Option<&'a [Expr<'a>]>) -> Self {
        let mut source = Self {
            label: Some(owned(name.name.0)),
            ..Self::default()
        };
        match arguments {
            Some(arguments) => source.contents.add(arguments),
            None => {
                source.origin = Origin::Named {
                    schema: name.db_name.as_ref().map(|schema| owned(schema.0)),
                    name: owned(name.name.0),
                };
            }
        }
        source
    }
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

/// The column that a GROUP BY term names, itself or by its number among the results.
fn group(term: &Expr<'_>, results: &[ResultColumn<'_>]) -> Option<ColumnName> {
    let Expr::Literal(Literal::Numeric(number)) = term else {
        return column_name(term);
    };
    let leading = results
        .get(..number.parse().ok()?)?
        .iter()
        .map(|result| match result {
            ResultColumn::Expr(value, _) => Some(value),
            _ => None,
        });
    column_name(leading.collect::<Option<Vec<_>>>()?.last()?)
}
