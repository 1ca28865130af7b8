//! Builds a [`BoundQuery`] from the syntax tree, and writes its views and CTEs into it.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use sqlite3_parser::ast::{self, JoinConstraint, JoinOperator, JoinType, OneSelect, SelectTable};

use super::functions::FunctionList;
use super::names::Namespace;
use super::syntax::parse;
use super::tree::{
    Arm, Body, BoundQuery, Expr, FromItem, Heading, ItemColumn, OrderTerm, ResultColumn, Select,
    Use,
};
use crate::sql::tokens::unquote;
use crate::sqlite::catalog::{self, Affinity, Relation, RelationKind, Table, quote};
use crate::sqlite::{Connection, Error};

/// Views that each use another twice can spell out to any size.
const MAX_ARMS: usize = 2000;
/// Binding, printing and every pass recurse as deep as the tree is. An operator counts as
/// one level, and a query as [`SELECT_DEPTH`].
const MAX_DEPTH: usize = 600;
const SELECT_DEPTH: usize = 4;
/// The columns of `json_each` and `json_tree`.
const JSON_COLUMNS: [&str; 10] = [
    "key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root",
];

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
    /// All but its `select` are filled in on the way.
    pub query: BoundQuery,
    /// It is read when the first call is met.
    pub functions: Option<FunctionList>,
    /// The addresses of the CTEs that are being bound, and whether each has read itself.
    open: Vec<(usize, bool)>,
    arm_count: usize,
    item_count: usize,
}

/// What can be named at some place in a statement.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    with: Option<&'a With<'a>>,
    /// The schema that a view is confined to.
    home: Option<&'a str>,
    pub names: Option<&'a Namespace<'a>>,
    pub windows: &'a [ast::WindowDef<'a>],
    depth: usize,
}

struct With<'a> {
    tables: &'a [ast::CommonTableExpr<'a>],
    outer: Option<&'a With<'a>>,
}

/// A table of a FROM clause, with its join and its constraint.
type Joined<'a> = (
    &'a SelectTable<'a>,
    JoinType,
    Option<&'a JoinConstraint<'a>>,
);

impl BoundQuery {
    /// `sql` is a statement that SQLite has accepted.
    pub fn new(connection: &Connection, sql: &str) -> Result<Self> {
        let mut binder = Binder {
            connection,
            query: Self::default(),
            functions: None,
            open: Vec::new(),
            arm_count: 0,
            item_count: 0,
        };
        let select = binder.text(sql, Place::default())?;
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

impl Place<'_> {
    pub fn deeper(mut self, levels: usize) -> Result<Self> {
        self.depth += levels;
        (self.depth <= MAX_DEPTH)
            .then_some(self)
            .ok_or(Unbound::TooLarge)
    }
}

impl Binder<'_> {
    fn text(&mut self, sql: &str, place: Place<'_>) -> Result<Select> {
        parse(sql, |select| self.select(select, place)).ok_or(Unbound::Syntax)?
    }

    pub fn select(&mut self, written: &ast::Select<'_>, place: Place<'_>) -> Result<Select> {
        let with = With {
            tables: written.with.as_ref().map_or(&[], |it| it.ctes),
            outer: place.with,
        };
        let place = Place {
            with: Some(&with),
            ..place.deeper(SELECT_DEPTH)?
        };
        let (order, mut select) = (written.order_by.unwrap_or_default(), Select::default());
        // Neither a LIMIT nor the ORDER BY of a compound sees any columns.
        let apart = Place {
            names: None,
            ..place
        };
        if let Some(compounds) = &written.body.compounds {
            select
                .arms
                .push(self.arm(&written.body.select, &[], place)?.0);
            for next in compounds {
                let (arm, operator) = (self.arm(&next.select, &[], place)?.0, Some(next.operator));
                select.arms.push(Arm { operator, ..arm });
            }
            select.order = self.order(order, apart)?;
        } else {
            let (arm, order) = self.arm(&written.body.select, order, place)?;
            (select.arms, select.order) = (vec![arm], order);
        }
        select.limit = self.optional(written.limit.map(|it| &it.expr), apart)?;
        select.offset = self.optional(written.limit.and_then(|it| it.offset.as_ref()), apart)?;
        Ok(select)
    }

    /// Binds `SELECT * FROM table`, which is what `IN table` stands for.
    pub fn whole_table(&mut self, table: &SelectTable<'_>, place: Place<'_>) -> Result<Select> {
        self.all_of(&[(table, JoinType::INNER, None)], false, place)
    }

    fn all_of(
        &mut self,
        tables: &[Joined<'_>],
        is_within_joins: bool,
        place: Place<'_>,
    ) -> Result<Select> {
        let (star, place) = ([ast::ResultColumn::Star], place.deeper(SELECT_DEPTH)?);
        let arm = self
            .arm_over(tables, &star, is_within_joins, place, |_, _| Ok(()))?
            .0;
        Ok(Select {
            arms: vec![arm],
            ..Select::default()
        })
    }

    fn arm(
        &mut self,
        written: &OneSelect<'_>,
        order: &[ast::SortedColumn<'_>],
        place: Place<'_>,
    ) -> Result<(Arm, Vec<OrderTerm>)> {
        match written {
            OneSelect::Values(rows) => {
                let (arm, values) = self.arm_over(&[], &[], false, place, |binder, place| {
                    rows.iter().map(|row| binder.list(row, place)).collect()
                })?;
                Ok((Arm { values, ..arm }, Vec::new()))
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
                let place = Place { windows, ..place };
                let (mut arm, clauses) =
                    self.arm_over(&tables, columns, false, place, |binder, place| {
                        let filter = binder.optional(*where_clause, place)?;
                        let groups = binder.each(group_by.unwrap_or_default(), place)?;
                        let having = binder.optional(*having, place)?;
                        Ok(((filter, groups, having), binder.order(order, place)?))
                    })?;
                (arm.filter, arm.groups, arm.having) = clauses.0;
                arm.is_distinct = *distinctness == Some(ast::Distinctness::Distinct);
                Ok((arm, clauses.1))
            }
        }
    }

    /// Binds the FROM clause and the outputs of an arm, and lets `rest` bind what can see those.
    fn arm_over<T>(
        &mut self,
        tables: &[Joined<'_>],
        columns: &[ast::ResultColumn<'_>],
        is_within_joins: bool,
        place: Place<'_>,
        rest: impl FnOnce(&mut Self, Place<'_>) -> Result<T>,
    ) -> Result<(Arm, T)> {
        self.arm_count += 1;
        if self.arm_count > MAX_ARMS {
            return Err(Unbound::TooLarge);
        }
        let mut from = Vec::new();
        for (table, join, constraint) in tables {
            let mut item = self.item(table, *join, place)?;
            if let Some(JoinConstraint::Using(columns)) = constraint {
                let merged = |it| (owned(it), item.merged(&from, &owned(it)));
                item.using = columns.iter().map(merged).collect();
            }
            from.push(item);
        }
        let (has_aggregate, has_window) = Default::default();
        let names = Namespace {
            from: &from,
            outputs: &[],
            outer: place.names,
            is_within_joins,
            has_aggregate: &has_aggregate,
            has_window: &has_window,
        };
        let (outputs, heading) = self.outputs(columns, &names, place)?;
        let names = Namespace {
            outputs: &outputs,
            ..names
        };
        let place = Place {
            names: Some(&names),
            ..place
        };
        let rest = rest(self, place)?;
        let mut clauses = Vec::new();
        for (table, _, constraint) in tables {
            let (mut arguments, mut on) = (None, None);
            if let SelectTable::TableCall(_, given, _) = table {
                arguments = Some(self.list(given.unwrap_or_default(), place)?);
            }
            if let Some(JoinConstraint::On(condition)) = constraint {
                on = Some(self.expression(condition, place)?);
            }
            clauses.push((arguments, on));
        }
        let hides_names = names.hides_names();
        for (item, clauses) in from.iter_mut().zip(clauses) {
            (item.arguments, item.on) = clauses;
            item.using
                .iter_mut()
                .for_each(|it| _ = it.1.take_if(|_| hides_names));
        }
        let arm = Arm {
            outputs,
            from,
            heading,
            has_aggregate: Cell::get(&has_aggregate),
            has_window: Cell::get(&has_window),
            ..Arm::default()
        };
        Ok((arm, rest))
    }

    fn outputs(
        &mut self,
        columns: &[ast::ResultColumn<'_>],
        names: &Namespace<'_>,
        place: Place<'_>,
    ) -> Result<(Vec<ResultColumn>, Heading)> {
        let (mut outputs, mut heading) = (Vec::new(), Heading::default());
        heading.is_complete = !columns.is_empty();
        for column in columns {
            let label = match column {
                ast::ResultColumn::Star => None,
                ast::ResultColumn::TableStar(label) => Some(owned(label)),
                ast::ResultColumn::Expr(value, alias) => {
                    let value = self.expression(
                        value,
                        Place {
                            names: Some(names),
                            ..place
                        },
                    )?;
                    let alias = alias_name(alias);
                    let name = alias
                        .clone()
                        .or_else(|| Some(value.peel().0.name()?.name.clone()));
                    let column = value.item_column().filter(|&it| names.owns(it));
                    heading
                        .columns
                        .extend(heading.is_complete.then_some((name, column)));
                    outputs.push(ResultColumn { value, alias });
                    continue;
                }
            };
            // These settings give the columns of a star longer names, which a subquery shows.
            let is_set = |name| self.connection.query_integer(name).map(|it| it != 0);
            let star = match place.depth > SELECT_DEPTH
                && is_set("PRAGMA full_column_names")?
                && !is_set("PRAGMA short_column_names")?
            {
                true => Heading::default(),
                false => names.star(label.as_deref()),
            };
            let (value, alias) = (Expr::Star(label), None);
            outputs.extend(
                names
                    .spell_out(&star)
                    .unwrap_or(vec![ResultColumn { value, alias }]),
            );
            if heading.is_complete {
                heading.columns.extend(star.columns);
                heading.is_complete = star.is_complete;
            }
        }
        Ok((outputs, heading))
    }

    /// Leaves out the item's expressions, which can see the items after it.
    fn item(
        &mut self,
        table: &SelectTable<'_>,
        join: JoinType,
        place: Place<'_>,
    ) -> Result<FromItem> {
        self.item_count += 1;
        let (id, mut schema) = (self.item_count, None);
        let (label, body) = match table {
            SelectTable::Table(name, alias, _) | SelectTable::TableCall(name, _, alias) => {
                let label = alias_name(alias).unwrap_or_else(|| owned(&name.name));
                let body;
                (schema, body) = self.named(name, table, &label, place)?;
                (label, body)
            }
            SelectTable::Select(select, alias) => {
                let (select, declaration) = (Box::new(self.select(select, place)?), None);
                let label = alias_name(alias).unwrap_or_else(|| format!("livelite {id}"));
                (
                    label,
                    Body::Query {
                        select,
                        declaration,
                    },
                )
            }
            SelectTable::Sub(from, alias) => {
                let select = self.all_of(&joined_tables(from), true, place)?;
                (
                    alias_name(alias).unwrap_or_default(),
                    Body::Joins(Box::new(select)),
                )
            }
        };
        Ok(FromItem {
            id,
            label,
            schema,
            heading: self.heading(id, &body),
            body,
            join,
            on: None,
            using: Vec::new(),
            arguments: None,
        })
    }

    /// What a name in a FROM clause stands for, and in which schema.
    fn named(
        &mut self,
        written: &ast::QualifiedName<'_>,
        table: &SelectTable<'_>,
        label: &str,
        place: Place<'_>,
    ) -> Result<(Option<String>, Body)> {
        let (schema, name) = (written.db_name.as_ref().map(owned), owned(&written.name));
        let withs = std::iter::successors(place.with, |it| it.outer).filter(|_| schema.is_none());
        for with in withs {
            let is_meant =
                |it: &&ast::CommonTableExpr<'_>| owned(&it.tbl_name).eq_ignore_ascii_case(&name);
            if let Some(cte) = with.tables.iter().find(is_meant) {
                let with = Some(with);
                return Ok((None, self.cte(cte, name, Place { with, ..place })?));
            }
        }
        let is_json = ["json_each", "json_tree"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(&name));
        let found = catalog::find(self.connection, place.home.or(schema.as_deref()), &name)?;
        let schema = found.as_ref().map(|it| it.schema.clone()).or(schema);
        let body = match (found, table) {
            (Some(view), _) if view.kind == RelationKind::View => self.view(view, place)?,
            (Some(relation), SelectTable::Table(_, _, hint)) if relation.has_records() => {
                let uses = &mut self.query.uses;
                let table = match uses.iter().find(|it| it.table.relation == relation) {
                    Some(known) => known.table.clone(),
                    None => Rc::new(Table::describe(self.connection, relation)?),
                };
                let hint = match hint {
                    Some(ast::Indexed::IndexedBy(index)) => {
                        format!("INDEXED BY {}", quote(&owned(index)))
                    }
                    Some(ast::Indexed::NotIndexed) => "NOT INDEXED".to_owned(),
                    None => String::new(),
                };
                let (of, label) = (uses.len(), label.to_owned());
                uses.push(Use {
                    table: table.clone(),
                    label,
                });
                Body::Table { of, table, hint }
            }
            (None, SelectTable::TableCall(..)) if is_json => Body::Json(name),
            _ => Body::Opaque(name),
        };
        Ok((schema, body))
    }

    fn cte(
        &mut self,
        cte: &ast::CommonTableExpr<'_>,
        name: String,
        place: Place<'_>,
    ) -> Result<Body> {
        let address = ptr::from_ref(cte).addr();
        if let Some((_, is_recursive)) = self.open.iter_mut().find(|it| it.0 == address) {
            *is_recursive = true;
            return Ok(Body::Opaque(name));
        }
        self.open.push((address, false));
        let mut select = Box::new(self.select(cte.select, place)?);
        select.is_recursive = self.open.pop().is_some_and(|it| it.1);
        let columns = cte
            .columns
            .unwrap_or_default()
            .iter()
            .map(|it| owned(&it.col_name));
        let declaration =
            (select.is_recursive || cte.columns.is_some()).then(|| (name, columns.collect()));
        Ok(Body::Query {
            select,
            declaration,
        })
    }

    fn view(&mut self, view: Relation, place: Place<'_>) -> Result<Body> {
        let sql = catalog::definition(self.connection, &view.schema, &view.name)?;
        let columns = catalog::column_names(self.connection, &view)?;
        let home = (view.schema != "temp").then_some(&*view.schema);
        let select = Box::new(self.text(
            &sql,
            Place {
                with: None,
                home,
                ..place
            },
        )?);
        let own = select.arm().heading.columns.iter().map(|it| it.0.as_ref());
        let declaration = (!own.eq(columns.iter().map(Some))).then(|| (view.name.clone(), columns));
        self.query.views.push(view);
        Ok(Body::Query {
            select,
            declaration,
        })
    }

    /// The columns of the item numbered `item`.
    fn heading(&self, item: usize, body: &Body) -> Heading {
        let column = |at, origin, is_direct| ItemColumn {
            item,
            at: Some(at),
            origin,
            is_direct,
        };
        let (select, declared) = match body {
            Body::Table { of, table, .. } => return Heading::of_table(item, *of, table),
            Body::Json(_) => {
                let names = JSON_COLUMNS.iter().enumerate();
                let columns = names.map(|(at, &name)| (Some(name.into()), column(at, None, false)));
                return Heading::of_query(columns, true);
            }
            Body::Joins(_) | Body::Opaque(_) => return Heading::default(),
            Body::Query {
                select,
                declaration,
            } => (select, declaration.as_ref().map_or(&[][..], |it| &it.1)),
        };
        let first = &select.arm().heading;
        let names: Vec<_> = match declared {
            [] => first.columns.iter().map(|it| it.0.clone()).collect(),
            _ => declared.iter().cloned().map(Some).collect(),
        };
        let rules = |column: Option<ItemColumn>| {
            let declared = self.query.declared(column?.origin?);
            Some(
                declared.map_or((Affinity::Numeric, "BINARY".to_owned(), false), |it| {
                    (
                        it.affinity,
                        it.collation.to_ascii_uppercase(),
                        it.is_virtual,
                    )
                }),
            )
        };
        let columns = names.into_iter().enumerate().map(|(at, name)| {
            let inner = |arm: &Arm| arm.heading.columns.get(at)?.1;
            // Where the arms of a compound differ, it converts and compares by rules of its own.
            let is_alike = |first: &ItemColumn| {
                select.arms[1..]
                    .iter()
                    .all(|it| rules(inner(it)) == rules(Some(*first)))
            };
            let inner = inner(select.arm()).filter(is_alike);
            let is_direct = select.is_plain() && inner.is_some_and(|it| it.is_direct);
            (name, column(at, inner.and_then(|it| it.origin), is_direct))
        });
        Heading::of_query(columns, first.is_complete || !declared.is_empty())
    }
}

fn joined_tables<'a>(from: &'a ast::FromClause<'a>) -> Vec<Joined<'a>> {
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

fn alias_name(alias: &Option<ast::As<'_>>) -> Option<String> {
    alias
        .as_ref()
        .map(|(ast::As::As(name) | ast::As::Elided(name))| owned(name))
}
