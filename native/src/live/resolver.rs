//! Looks up the names of an outline, and spells out its views and common tables.
//!
//! Here `None` means that some use of a table may have been missed.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use super::conditions::{ColumnName, Comparison, Condition, Operand, Term};
use super::contents::{Call, Contents};
use super::facts::{Fact, Facts, Field, Test};
use super::outline::{Arm, CommonTable, MAX_NESTING, Origin, Outline, Source};
use super::scope::{Column, Heading, Meaning, Scope};
use super::tokens::Tokens;
use super::uses::{Block, Input, Query, Rows};
use crate::sqlite::Connection;
use crate::sqlite::catalog::{self, Relation, RelationKind, Table};
use crate::wire::parameters::write_value;

/// Views that each use another twice can spell out to any size.
const MAX_SELECTS: usize = 2000;

/// Where the names of tables are looked up.
#[derive(Clone, Copy, Default)]
struct Tables<'a> {
    common: &'a [CommonTable],
    outer: Option<&'a Tables<'a>>,
    /// The schema that a view is confined to.
    home: Option<&'a str>,
}

struct Resolver<'a> {
    connection: &'a Connection,
    described: Vec<Rc<Table>>,
    /// Their names and numbers of arguments, once they are needed.
    aggregates: Option<Vec<(String, Option<usize>)>>,
    /// The common tables that are being spelt out.
    open: Vec<*const CommonTable>,
    depth: usize,
    select_count: usize,
    source_count: usize,
}

pub fn resolve(connection: &Connection, outline: &Outline) -> Option<Query> {
    let mut resolver = Resolver {
        connection,
        described: Vec::new(),
        aggregates: None,
        open: Vec::new(),
        depth: 0,
        select_count: 0,
        source_count: 0,
    };
    Some(resolver.query(outline, Tables::default(), None)?.0)
}

impl Resolver<'_> {
    /// Also gives the results of its first arm, which name its columns.
    fn query(
        &mut self,
        outline: &Outline,
        tables: Tables<'_>,
        outer: Option<&Scope<'_>>,
    ) -> Option<(Query, Heading)> {
        self.depth += 1;
        self.select_count += outline.arms.len();
        if self.depth > MAX_NESTING || self.select_count > MAX_SELECTS {
            return None;
        }
        let tables = Tables {
            common: &outline.common_tables,
            outer: Some(&tables),
            home: tables.home,
        };
        let mut query = Query::default();
        let mut heading = None;
        for arm in &outline.arms {
            let (mut block, results) = self.block(arm, outline, tables, outer)?;
            block.merges_rows |= outline.merges_arms;
            query.blocks.push(block);
            heading.get_or_insert(results);
        }
        let inputs = query.blocks.iter().flat_map(|block| &block.inputs);
        let is_recursive = inputs
            .into_iter()
            .any(|at| matches!(at.rows, Rows::Recursive));
        query.needs_all_rows = outline.has_limit || is_recursive;
        query.tail = self.subqueries(&outline.tail, tables, None)?;
        self.depth -= 1;
        Some((query, heading?))
    }

    fn block(
        &mut self,
        arm: &Arm,
        outline: &Outline,
        tables: Tables<'_>,
        outer: Option<&Scope<'_>>,
    ) -> Option<(Block, Heading)> {
        let inputs = arm
            .sources
            .iter()
            .map(|source| self.input(source, tables, outer));
        let (mut inputs, headings): (Vec<_>, _) = inputs.collect::<Option<_>>()?;
        let scope = Scope {
            arm,
            headings,
            outer,
            lends_rows: Cell::new(false),
        };
        let mut condition = self.facts(&scope, arm.condition.as_ref());
        let mut subqueries = self.subqueries(&arm.contents, tables, Some(&scope))?;
        for (at, (source, input)) in arm.sources.iter().zip(&mut inputs).enumerate() {
            let mut on = self.facts(&scope, source.on.as_ref());
            for (left, right) in source
                .using
                .iter()
                .filter_map(|name| scope.merged_fields(at, name))
            {
                on = on.and(&Facts::equality(left, right));
            }
            let within = self.subqueries(&source.contents, tables, Some(&scope))?;
            if source.is_optional {
                input.left_join = Some((on, within));
            } else {
                condition = condition.and(&on);
                subqueries.extend(within);
            }
        }
        let field = |name: &ColumnName| scope.find_here(name).field();
        let is_sorted_by_rowid = outline.order.iter().any(|name| {
            let is_alias = name.table.is_none() && arm.has_alias(&name.name);
            !is_alias && field(name).is_some_and(|field| field.column.is_none())
        });
        let mut block = Block {
            inputs,
            condition,
            subqueries,
            merges_rows: arm.is_distinct || !arm.groups.is_empty(),
            is_sorted_by_rowid,
            ..Block::default()
        };
        // No term can reach the outermost query from outside.
        if self.depth == 1 {
            return Some((block, Heading::default()));
        }
        let aggregates = self.aggregates(&scope, &arm.contents)? | scope.lends_rows.get();
        for source in &arm.sources {
            self.aggregates(&scope, &source.contents)?;
        }
        if arm.contents.has_window {
            block.keys = Some(Vec::new());
        } else if aggregates || !arm.groups.is_empty() {
            block.keys = Some(arm.groups.iter().flatten().filter_map(field).collect());
        }
        let names_stars = self
            .connection
            .query_integer("PRAGMA short_column_names")
            .ok()?
            != 0;
        let results = scope.results(names_stars);
        block.results = results.columns.iter().map(|column| column.field).collect();
        Some((block, results))
    }

    fn subqueries(
        &mut self,
        contents: &Contents,
        tables: Tables<'_>,
        scope: Option<&Scope<'_>>,
    ) -> Option<Vec<Query>> {
        let resolve = |outline| Some(self.query(outline, tables, scope)?.0);
        contents.subqueries.iter().map(resolve).collect()
    }

    /// Whether an aggregate is called. One that names only outer columns runs over an outer query.
    fn aggregates(&mut self, scope: &Scope<'_>, contents: &Contents) -> Option<bool> {
        let mut found = false;
        for call in &contents.calls {
            if !self.is_aggregate(call)? {
                continue;
            }
            found = true;
            let names = &contents.names[call.names.clone()];
            let is_own = |name| matches!(scope.find_here(name), Meaning::Column(_));
            if names.iter().any(is_own) || names.is_empty() && !call.has_subquery {
                continue;
            }
            for outer in std::iter::successors(scope.outer, |scope| scope.outer) {
                // Its subquery would run for rows that this SELECT's terms say nothing of.
                if call.has_subquery {
                    return None;
                }
                outer.lends_rows.set(true);
            }
        }
        Some(found)
    }

    fn is_aggregate(&mut self, call: &Call) -> Option<bool> {
        if self.aggregates.is_none() {
            self.aggregates = Some(catalog::aggregates(self.connection).ok()?);
        }
        Some(self.aggregates.iter().flatten().any(|(name, count)| {
            name.eq_ignore_ascii_case(&call.function)
                && count.is_none_or(|count| count == call.argument_count)
        }))
    }

    fn input(
        &mut self,
        source: &Source,
        tables: Tables<'_>,
        outer: Option<&Scope<'_>>,
    ) -> Option<(Input, Heading)> {
        self.source_count += 1;
        let id = self.source_count;
        let (rows, heading) = match &source.origin {
            Origin::Function => (Rows::Virtual, Heading::default()),
            Origin::Subquery(outline) => derived(id, self.query(outline, tables, outer)?, None),
            Origin::Named { schema, name } => {
                match tables.find(name).filter(|_| schema.is_none()) {
                    Some((table, _)) if self.open.contains(&ptr::from_ref(table)) => {
                        (Rows::Recursive, Heading::default())
                    }
                    Some((table, tables)) => {
                        self.open.push(table);
                        let resolved = self.query(&table.outline, tables, outer)?;
                        self.open.pop();
                        derived(id, resolved, table.columns.as_deref())
                    }
                    None => {
                        let schema = tables.home.or(schema.as_deref());
                        match catalog::find(self.connection, schema, name).ok()? {
                            Some(relation) => self.relation(id, relation, outer)?,
                            None => (Rows::Virtual, Heading::default()),
                        }
                    }
                }
            }
        };
        let left_join = None;
        Some((
            Input {
                id,
                rows,
                left_join,
            },
            heading,
        ))
    }

    fn relation(
        &mut self,
        id: usize,
        relation: Relation,
        outer: Option<&Scope<'_>>,
    ) -> Option<(Rows, Heading)> {
        Some(match relation.kind {
            RelationKind::Virtual => (Rows::Virtual, Heading::default()),
            RelationKind::View => {
                let sql = catalog::definition(self.connection, &relation.schema, &relation.name);
                let outline = Outline::parse(&Tokens::new(&sql.ok()?)?)?;
                let names = catalog::column_names(self.connection, &relation).ok()?;
                let tables = Tables {
                    home: (relation.schema != "temp").then_some(&relation.schema),
                    ..Tables::default()
                };
                derived(id, self.query(&outline, tables, outer)?, Some(&names))
            }
            RelationKind::Table | RelationKind::Shadow => {
                let known = self.described.iter().position(|at| at.relation == relation);
                let at = known.unwrap_or(self.described.len());
                if known.is_none() {
                    let table = Table::describe(self.connection, relation).ok()?;
                    self.described.push(Rc::new(table));
                }
                let table = &self.described[at];
                (Rows::Table(table.clone()), Heading::of_table(table, id))
            }
        })
    }

    fn facts(&self, scope: &Scope<'_>, condition: Option<&Condition>) -> Facts {
        let facts = |part| self.facts(scope, Some(part));
        match condition {
            None => Facts::default(),
            Some(Condition::All(parts)) => {
                (parts.iter().map(facts)).fold(Facts::default(), |all, part| all.and(&part))
            }
            Some(Condition::Any(parts)) => Facts::any(parts.iter().map(facts)),
            Some(Condition::Term(term)) => self.term(scope, term).unwrap_or_default(),
        }
    }

    fn term(&self, scope: &Scope<'_>, term: &Term) -> Option<Facts> {
        let field = scope.find(&term.column).field()?;
        if let [Operand::Column(other)] = &term.operands[..] {
            let is_plain = term.comparison == Comparison::Equal && term.collation.is_none();
            let other = scope.find(other).field().filter(|_| is_plain)?;
            return Some(Facts::equality(field, other));
        }
        let mut test = Test {
            comparison: match term.comparison {
                Comparison::Is => Comparison::Equal,
                other => other,
            },
            literals: Vec::new(),
            parameters: Vec::new(),
        };
        for operand in &term.operands {
            let sql = match operand {
                Operand::Parameter(index) => {
                    test.parameters.push(*index);
                    continue;
                }
                Operand::Literal(sql) => sql,
                Operand::Boolean(name)
                    if scope.find(&ColumnName::bare(name)) == Meaning::Nothing =>
                {
                    name
                }
                _ => return None,
            };
            let evaluated = self.connection.query(&format!("SELECT {sql}"), &[], |row| {
                write_value(&mut test.literals, row.get(0));
            });
            evaluated.ok()?;
        }
        Some(Facts::of(Fact {
            field,
            collation: term.collation.unwrap_or(field.collation),
            test: Arc::new(test),
        }))
    }
}

impl<'a> Tables<'a> {
    /// A common table, and the tables that its own query sees.
    fn find(self, name: &str) -> Option<(&'a CommonTable, Self)> {
        let found = self
            .common
            .iter()
            .find(|at| at.name.eq_ignore_ascii_case(name));
        found
            .map(|table| (table, self))
            .or_else(|| self.outer?.find(name))
    }
}

/// A query as the source numbered `id`, perhaps with a list that names its columns.
fn derived(
    id: usize,
    (query, first): (Query, Heading),
    names: Option<&[String]>,
) -> (Rows, Heading) {
    // Where the arms of a compound differ, it converts and compares by rules of its own.
    let field = |at: usize| {
        let mut arms = query.blocks.iter().map(|block| *block.results.get(at)?);
        let inner = arms.next()??;
        let is_alike = arms.all(|other| other.is_some_and(|other| other.compares_like(inner)));
        is_alike.then_some(Field {
            source: id,
            column: Some(at),
            ..inner
        })
    };
    let is_complete = first.is_complete || names.is_some();
    let names: Vec<_> = match names {
        Some(names) => names.iter().cloned().map(Some).collect(),
        None => first
            .columns
            .into_iter()
            .map(|column| column.name)
            .collect(),
    };
    let fields: Vec<_> = (0..names.len()).map(field).collect();
    let columns = names.into_iter().zip(&fields);
    let heading = Heading::of_query(
        columns.map(|(name, &field)| Column { name, field }),
        is_complete,
    );
    let results = query.results(&fields);
    (Rows::Query(query, results), heading)
}
