//! Conditions that every row which matters to a query must meet.

use std::sync::Arc;

use super::facts::{Comparison, Fact, Facts, Test};
use super::reads::TableRead;
use crate::changes::{Collation, Probe};
use crate::query::Use;
use crate::sqlite::Value;
use crate::sqlite::catalog::Affinity;
use crate::wire::parameters::{Argument, List};

/// More filters in one alternative would cost more to check than they save.
const MAX_FILTERS: usize = 8;
/// All uses of a table together have at most so many.
const MAX_ALTERNATIVES: usize = 64;
/// A filter's SQL names at most so many members of a list.
const MAX_SPELT_OPERANDS: usize = 16;

/// A row meets a filter if the value that `probe` takes from it passes the test.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub probe: Probe,
    pub affinity: Affinity,
    pub test: Arc<Test>,
}

/// A row matters if it meets all filters of one alternative. Gives `None` if any row may.
pub fn alternatives(
    read: &TableRead,
    uses: &[(&Use, Facts)],
    is_utf8: bool,
) -> Option<Vec<Vec<Filter>>> {
    let is_own = |it: &&(&Use, Facts)| it.0.table.relation == read.table.relation;
    let own = uses.iter().filter(is_own);
    // The program must not open the table for a use that the bound query lacks.
    if own.clone().count() < read.least_uses() {
        return None;
    }
    let mut alternatives = Vec::new();
    for facts in own.flat_map(|it| it.1.cases()) {
        let mut filters: Vec<_> = facts.iter().map(|it| Filter::new(it, is_utf8)).collect();
        // Parameters tell the streams of one statement apart, so the index tries them first.
        filters.sort_by_key(|it| (it.test.parameters.is_empty(), it.is_ordered()));
        filters.truncate(MAX_FILTERS);
        if !alternatives.contains(&filters) {
            alternatives.push(filters);
        }
        if facts.is_empty() || alternatives.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    Some(alternatives)
}

impl Filter {
    fn new(fact: &Fact, is_utf8: bool) -> Self {
        // UTF-16 sorts otherwise than the UTF-8 that a row is read as.
        let collation = match is_utf8 || fact.test.comparison == Comparison::Equal {
            true => fact.collation,
            false => Collation::Unknown,
        };
        Self {
            probe: (fact.field.column).map_or(Probe::Rowid, |at| Probe::Column(at, collation)),
            affinity: fact.field.affinity,
            test: fact.test.clone(),
        }
    }

    /// The values that it compares with.
    pub fn operands<'a>(&'a self, given: &[Argument<'a>]) -> Option<Vec<Value<'a>>> {
        let mut operands: Vec<_> = List(&self.test.literals).members().collect();
        for &parameter in &self.test.parameters {
            match given.get(parameter)? {
                Argument::Value(value) => operands.push(*value),
                Argument::List(list) => operands.extend(list.members()),
            }
        }
        Some(operands)
    }

    /// SQL that finds rows which meet it, though perhaps not all, and the values of its parameters.
    pub fn as_sql<'a>(
        &'a self,
        column: &str,
        given: &[Argument<'a>],
    ) -> Option<(String, Vec<Value<'a>>)> {
        let test = match self.test.comparison {
            Comparison::Equal | Comparison::Is => "IS ?",
            Comparison::Less => "< ?",
            Comparison::LessOrEqual => "<= ?",
            Comparison::Greater => "> ?",
            Comparison::GreaterOrEqual => ">= ?",
            Comparison::NotNull => "NOTNULL",
            Comparison::Truth { value: true, .. } => "IS TRUE",
            Comparison::Truth { value: false, .. } => "IS FALSE",
        };
        let test = format!("{column} {test}");
        if !test.ends_with('?') {
            return Some((test, Vec::new()));
        }
        let mut operands = self.operands(given)?;
        if operands.is_empty() {
            return Some(("0".to_owned(), operands));
        }
        operands.truncate(MAX_SPELT_OPERANDS);
        let any = vec![test; operands.len()].join(" OR ");
        Some((format!("({any})"), operands))
    }

    /// Whether it is checked by rank, and not by key.
    pub fn is_ordered(&self) -> bool {
        self.test.comparison != Comparison::Equal
    }
}
