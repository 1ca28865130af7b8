//! Builds a [`BoundQuery`] from the syntax tree: the clauses of each SELECT, in the order
//! in which they can see each other's names.

use std::cell::Cell;

use sqlite3_parser::ast::{self, JoinConstraint, JoinOperator, JoinType, OneSelect, SelectTable};

use super::functions::FunctionList;
use super::names::Namespace;
use super::syntax::parse;
use super::tree::{Arm, BoundQuery, Expr, Heading, ResultColumn, Select};
use crate::sql::tokens::unquote;
use crate::sqlite::{Connection, Error};

/// Views that each use another twice can spell out to any size.
const MAX_ARMS: usize = 2000;
/// Binding, printing and every pass recurse as deep as the tree is. An operator counts as
/// one level, and a query as [`SELECT_DEPTH`].
const MAX_DEPTH: usize = 320;
const SELECT_DEPTH: usize = 2;

/// Why SQL has no [`BoundQuery`].
#[derive(Debug)]
pub enum Unbound {
    /// It is no query, or the parser cannot read it.
    Syntax,
    TooLarge,
    Error(Error),
}

pub type Result<T> = std::result::Result<T, Unbound>;

pub struct Binder<'a> {
    pub connection: &'a Connection,
    /// The query's uses, views and functions are added to this as they are met.
    pub query: BoundQuery,
    /// The list is read when the first call is met.
    pub functions: Option<FunctionList>,
    /// The addresses of the CTEs that are being bound, and whether each has read itself.
    pub open_ctes: Vec<(usize, bool)>,
    /// Whether a virtual table is bound as a use too.
    pub uses_virtual_tables: bool,
    arm_count: usize,
    pub item_count: usize,
}

/// What can be named at some point of a statement.
#[derive(Clone, Copy, Default)]
pub struct Site<'a> {
    pub with: Option<&'a With<'a>>,
    /// The schema that a view is confined to.
    pub home: Option<&'a str>,
    pub names: Option<&'a Namespace<'a>>,
    pub windows: &'a [ast::WindowDef<'a>],
    pub depth: usize,
}

/// The CTEs of one query, and those of the queries around it.
pub struct With<'a> {
    pub tables: &'a [ast::CommonTableExpr<'a>],
    pub outer: Option<&'a With<'a>>,
}

/// A table of a FROM clause, with its join and its constraint.
pub type Joined<'a> = (
    &'a SelectTable<'a>,
    JoinType,
    Option<&'a JoinConstraint<'a>>,
);

impl BoundQuery {
    /// `sql` is a statement that SQLite has accepted.
    pub fn new(connection: &Connection, sql: &str) -> Result<Self> {
        Self::bind(connection, sql, false)
    }

    /// As [`Self::new`], but each virtual table is a use, whose columns all count as computed.
    pub fn with_virtual_tables(connection: &Connection, sql: &str) -> Result<Self> {
        Self::bind(connection, sql, true)
    }

    fn bind(connection: &Connection, sql: &str, uses_virtual_tables: bool) -> Result<Self> {
        let mut binder = Binder {
            connection,
            query: Self::default(),
            functions: None,
            open_ctes: Vec::new(),
            uses_virtual_tables,
            arm_count: 0,
            item_count: 0,
        };
        let select = binder.text(sql, Site::default())?;
        Ok(Self {
            select,
            ..binder.query
        })
    }
}

impl From<Error> for Unbound {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl<'a> Site<'a> {
    fn seeing(self, names: Option<&'a Namespace<'a>>) -> Self {
        Self { names, ..self }
    }

    /// The same site, further down the tree. Fails past [`MAX_DEPTH`].
    pub fn deeper(mut self, levels: usize) -> Result<Self> {
        self.depth += levels;
        (self.depth <= MAX_DEPTH)
            .then_some(self)
            .ok_or(Unbound::TooLarge)
    }
}

impl Binder<'_> {
    /// Binds the query in `sql`, which is the app's statement or the definition of a view.
    pub fn text(&mut self, sql: &str, site: Site<'_>) -> Result<Select> {
        parse(sql, |select| self.select(select, site)).ok_or(Unbound::Syntax)?
    }

    pub fn select(&mut self, written: &ast::Select<'_>, site: Site<'_>) -> Result<Select> {
        let with = With {
            tables: written.with.as_ref().map_or(&[], |it| it.ctes),
            outer: site.with,
        };
        let site = Site {
            with: Some(&with),
            ..site.deeper(SELECT_DEPTH)?
        };
        let order = written.order_by.unwrap_or_default();
        let compounds = written.body.compounds.as_deref().unwrap_or_default();
        let own_order = if compounds.is_empty() { order } else { &[] };
        let mut select = self.arm(&written.body.select, own_order, site)?;
        for next in compounds {
            let mut arms = self.arm(&next.select, &[], site)?.arms;
            arms[0].operator = Some(next.operator);
            select.arms.append(&mut arms);
        }
        // Neither a LIMIT nor the ORDER BY of a compound sees any columns.
        let apart = site.seeing(None);
        if !compounds.is_empty() {
            select.order = self.order(order, apart)?;
        }
        select.limit = self.optional(written.limit.map(|it| &it.expr), apart)?;
        select.offset = self.optional(written.limit.and_then(|it| it.offset.as_ref()), apart)?;
        Ok(select)
    }

    /// Binds `SELECT * FROM tables`, which is what `IN table` and joins in parentheses stand for.
    pub fn all_of(
        &mut self,
        tables: &[Joined<'_>],
        is_within_joins: bool,
        site: Site<'_>,
    ) -> Result<Box<Select>> {
        let (star, site) = ([ast::ResultColumn::Star], site.deeper(SELECT_DEPTH)?);
        let select = self.arm_over(tables, &star, is_within_joins, site, |_, _, _| Ok(()));
        select.map(Box::new)
    }

    /// Binds one arm as a query of its own, which is sorted by `order`.
    fn arm(
        &mut self,
        written: &OneSelect<'_>,
        order: &[ast::SortedColumn<'_>],
        site: Site<'_>,
    ) -> Result<Select> {
        match written {
            OneSelect::Values(rows) => {
                self.arm_over(&[], &[], false, site, |binder, select, site| {
                    for row in rows.iter() {
                        select.arms[0].values.push(binder.list(row, site)?);
                    }
                    Ok(())
                })
            }
            OneSelect::Select {
                distinctness,
                columns,
                from,
                where_clause,
                group_by,
                having,
                window_clause,
            } => {
                let tables = from.as_ref().map_or_else(Vec::new, joined_tables);
                let windows = window_clause.unwrap_or_default();
                let site = Site { windows, ..site };
                self.arm_over(&tables, columns, false, site, |binder, select, site| {
                    let arm = &mut select.arms[0];
                    arm.is_distinct = *distinctness == Some(ast::Distinctness::Distinct);
                    arm.filter = binder.optional(*where_clause, site)?;
                    arm.groups = binder.each(group_by.unwrap_or_default(), site)?;
                    arm.having = binder.optional(*having, site)?;
                    select.order = binder.order(order, site)?;
                    Ok(())
                })
            }
        }
    }

    /// Binds the FROM clause and the outputs of a query with one arm. Then `rest` fills in
    /// the clauses that can see those.
    fn arm_over(
        &mut self,
        tables: &[Joined<'_>],
        columns: &[ast::ResultColumn<'_>],
        is_within_joins: bool,
        site: Site<'_>,
        rest: impl FnOnce(&mut Self, &mut Select, Site<'_>) -> Result<()>,
    ) -> Result<Select> {
        self.arm_count += 1;
        if self.arm_count > MAX_ARMS {
            return Err(Unbound::TooLarge);
        }
        let mut from = Vec::new();
        for (table, join, constraint) in tables {
            let mut item = self.item(table, *join, site)?;
            if let Some(JoinConstraint::Using(columns)) = constraint {
                let merged = |it| (owned(it), item.merged(&from, &owned(it)));
                item.using = columns.iter().map(merged).collect();
            }
            from.push(item);
        }
        let (has_aggregate, has_window) = (Cell::new(false), Cell::new(false));
        let names = Namespace {
            from: &from,
            outputs: &[],
            outer: site.names,
            is_within_joins,
            has_aggregate: &has_aggregate,
            has_window: &has_window,
        };
        let (outputs, heading) = self.outputs(columns, &names, site)?;
        let names = Namespace {
            outputs: &outputs,
            ..names
        };
        let site = site.seeing(Some(&names));
        let mut select = Select::default();
        select.arms.push(Arm::default());
        rest(self, &mut select, site)?;
        let mut clauses = Vec::new();
        for (table, _, constraint) in tables {
            let (mut arguments, mut on) = (None, None);
            if let SelectTable::TableCall(_, given, _) = table {
                arguments = Some(self.list(given.unwrap_or_default(), site)?);
            }
            if let Some(JoinConstraint::On(condition)) = constraint {
                on = Some(self.expression(condition, site)?);
            }
            clauses.push((arguments, on));
        }
        let hides_names = names.hides_names();
        for (item, clauses) in from.iter_mut().zip(clauses) {
            (item.arguments, item.on) = clauses;
            if hides_names {
                item.using.iter_mut().for_each(|it| it.1 = None);
            }
        }
        let arm = &mut select.arms[0];
        (arm.outputs, arm.from, arm.heading) = (outputs, from, heading);
        (arm.has_aggregate, arm.has_window) = (has_aggregate.get(), has_window.get());
        Ok(select)
    }

    fn outputs(
        &mut self,
        columns: &[ast::ResultColumn<'_>],
        names: &Namespace<'_>,
        site: Site<'_>,
    ) -> Result<(Vec<ResultColumn>, Heading)> {
        let (mut outputs, mut heading) = (Vec::new(), Heading::default());
        heading.is_complete = !columns.is_empty();
        for column in columns {
            let label = match column {
                ast::ResultColumn::Star => None,
                ast::ResultColumn::TableStar(label) => Some(owned(label)),
                ast::ResultColumn::Expr(value, alias) => {
                    let value = self.expression(value, site.seeing(Some(names)))?;
                    let alias = alias_name(alias);
                    let own_name = || Some(value.peel().0.name()?.name.clone());
                    let column = value.item_column().filter(|&it| names.owns(it));
                    if heading.is_complete {
                        let name = alias.clone().or_else(own_name);
                        heading.columns.push((name, column));
                    }
                    outputs.push(ResultColumn { value, alias });
                    continue;
                }
            };
            // These settings give the columns of a star longer names, which a subquery shows.
            let is_set = |name| self.connection.query_integer(name).map(|it| it != 0);
            let star = match site.depth > SELECT_DEPTH
                && is_set("PRAGMA full_column_names")?
                && !is_set("PRAGMA short_column_names")?
            {
                true => Heading::default(),
                false => names.star(label.as_deref()),
            };
            let (value, alias) = (Expr::Star(label), None);
            let as_written = vec![ResultColumn { value, alias }];
            outputs.extend(names.spell_out(&star).unwrap_or(as_written));
            if heading.is_complete {
                heading.columns.extend(star.columns);
                heading.is_complete = star.is_complete;
            }
        }
        Ok((outputs, heading))
    }
}

pub fn joined_tables<'a>(from: &'a ast::FromClause<'a>) -> Vec<Joined<'a>> {
    let joins = from.joins.iter().flatten().map(|it| {
        let join = match it.operator {
            JoinOperator::TypedJoin(Some(join)) => join,
            _ => JoinType::INNER,
        };
        (&it.table, join, it.constraint.as_ref())
    });
    let first = from.select.map(|it| (it, JoinType::INNER, None));
    first.into_iter().chain(joins).collect()
}

pub fn owned(name: &ast::Name<'_>) -> String {
    unquote(name.0).into_owned()
}

pub fn alias_name(alias: &Option<ast::As<'_>>) -> Option<String> {
    let (ast::As::As(name) | ast::As::Elided(name)) = alias.as_ref()?;
    Some(owned(name))
}
