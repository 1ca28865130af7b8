//! For each use of a table, what a row must meet to matter to the result.
//!
//! Facts move along equalities, down into subqueries, and up out of those in FROM.
//! A fact about the right side of a LEFT JOIN does not hold for the NULLs that stand
//! in for a missing row. It can move all the same, since no equality holds for NULL.

use std::rc::Rc;

use super::facts::{Fact, Facts, Field};
use crate::sqlite::catalog::Table;

#[derive(Default)]
pub struct Query {
    /// The arms of a compound.
    pub blocks: Vec<Block>,
    /// Subqueries that see none of its columns.
    pub tail: Vec<Query>,
    /// Under LIMIT or recursion, a row that is not wanted can decide on one that is.
    pub needs_all_rows: bool,
}

/// One SELECT.
#[derive(Default)]
pub struct Block {
    pub inputs: Vec<Input>,
    /// From WHERE, and the ON clauses of inner joins.
    pub condition: Facts,
    /// Those in any clause but the ON of a LEFT JOIN.
    pub subqueries: Vec<Query>,
    /// The leading columns of its result; `None` is a computed one.
    pub results: Vec<Option<Field>>,
    /// If a row of the result is made from many, the fields in which those all agree.
    pub keys: Option<Vec<Field>>,
    /// Whether one row stands in for those that equal it.
    pub merges_rows: bool,
    pub is_sorted_by_rowid: bool,
}

pub struct Input {
    /// The source of its fields.
    pub id: usize,
    pub rows: Rows,
    /// Its ON clause, and the subqueries in that.
    pub left_join: Option<(Facts, Vec<Query>)>,
}

pub enum Rows {
    Table(Rc<Table>),
    /// With what is known of its result.
    Query(Query, Facts),
    /// A common table within its own query.
    Recursive,
    Virtual,
}

pub struct Use<'a> {
    pub table: &'a Table,
    /// About the table's own columns.
    pub facts: Facts,
}

impl Query {
    pub fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = Vec::new();
        self.add_uses(&Facts::default(), &Facts::default(), &mut uses);
        uses
    }

    /// What holds for every row of the result, whose columns are `fields`.
    pub fn results(&self, fields: &[Option<Field>]) -> Facts {
        Facts::any(self.blocks.iter().map(|block| {
            block.known(&Facts::default(), |_, _| {}).map(|fact| {
                let columns = block.results.iter().zip(fields);
                let showing = columns.filter(|(inner, _)| **inner == Some(fact.field));
                Vec::from_iter(showing.filter_map(|(_, outer)| Some(fact.about((*outer)?))))
            })
        }))
    }

    /// The result matters only where `outer` holds for the enclosing queries'
    /// rows, and of its own rows only those for which `wanted` holds.
    fn add_uses<'a>(&'a self, outer: &Facts, wanted: &Facts, uses: &mut Vec<Use<'a>>) {
        for block in &self.blocks {
            let wanted = wanted.map(|fact| block.admit(fact).filter(|_| !self.needs_all_rows));
            let known = block.known(&wanted.and(outer), |input, matched| {
                input.add_uses(outer, matched, uses);
                add_subqueries(input.left_join.iter().flat_map(|on| &on.1), matched, uses);
            });
            for input in block.inputs.iter().filter(|at| at.left_join.is_none()) {
                input.add_uses(outer, &known, uses);
            }
            add_subqueries(&block.subqueries, &known, uses);
        }
        add_subqueries(&self.tail, &Facts::default(), uses);
    }
}

fn add_subqueries<'a>(
    subqueries: impl IntoIterator<Item = &'a Query>,
    known: &Facts,
    uses: &mut Vec<Use<'a>>,
) {
    for subquery in subqueries {
        subquery.add_uses(&known.without_equalities(), &Facts::default(), uses);
    }
}

impl Block {
    /// What a fact about the result says of the rows that it is made from.
    fn admit(&self, fact: &Fact) -> Option<Fact> {
        let field = (*self.results.get(fact.field.column?)?)?;
        let is_key = self.keys.as_ref().is_none_or(|keys| keys.contains(&field));
        (is_key && (!self.merges_rows || fact.holds_for_equals())).then(|| fact.about(field))
    }

    /// What holds for each joined row that matters. On the way, `visit` gets
    /// the right side of each LEFT JOIN, and what holds where that matches.
    fn known<'a>(&'a self, given: &Facts, mut visit: impl FnMut(&'a Input, &Facts)) -> Facts {
        let inner = self.inputs.iter().filter(|input| input.left_join.is_none());
        let known = self.condition.clone().and(given);
        let mut known = inner
            .fold(known, |known, input| input.add_results(known))
            .closed();
        for input in &self.inputs {
            let Some((on, _)) = &input.left_join else {
                continue;
            };
            // A row that fails the WHERE clause still suppresses a row of NULLs.
            known.forget(input.id);
            let matched = input
                .add_results(on.clone().and(&known.without_equalities()))
                .closed();
            visit(input, &matched);
            known = known.and(&matched.about(input.id)).closed();
        }
        known
    }
}

impl Input {
    fn add_results(&self, known: Facts) -> Facts {
        match &self.rows {
            Rows::Query(_, results) => known.and(results),
            _ => known,
        }
    }

    fn add_uses<'a>(&'a self, outer: &Facts, known: &Facts, uses: &mut Vec<Use<'a>>) {
        let facts = known.about(self.id);
        match &self.rows {
            Rows::Table(table) => uses.push(Use { table, facts }),
            Rows::Query(query, _) => query.add_uses(outer, &facts, uses),
            Rows::Recursive | Rows::Virtual => {}
        }
    }
}
