use std::collections::BTreeMap;

use sqlite3_parser::lexer::sql::TokenType::{TK_OVER, TK_VARIABLE};

use super::bytecode::Program;
use super::filters::{Filter, alternatives};
use super::outline::{Outline, Selection};
use super::reads::{direct_reads, with_sources};
use super::region::{Region, TableRegion};
use super::resolver::resolve;
use super::tokens::Tokens;
use super::uses::{Query, Rows};
use super::virtual_tables::indirect_reads;
use crate::changes::{Columns, Probe, TableKey, public_name, table_key};
use crate::sql::kind::reads_connection_state;
use crate::sqlite::catalog::{self, Table};
use crate::sqlite::{Connection, Result};
use crate::wire::parameters::Argument;

/// What a statement reads, whatever its arguments, until the schema changes.
#[derive(Debug)]
pub struct Plan {
    /// `None` if any commit may change the result.
    tables: Option<Vec<TablePlan>>,
}

#[derive(Debug)]
struct TablePlan {
    table: TableKey,
    public_name: Option<String>,
    /// A region on all of these tells no changes apart.
    whole: Columns,
    /// These matter in any row.
    wide_columns: Columns,
    /// These matter in a row that meets all filters of an alternative.
    columns: Columns,
    alternatives: Vec<Vec<Filter>>,
}

/// Which changes to a table re-run a query, from the fewest to the most, as in Dart's enum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tracking {
    /// Those to certain rows.
    Rows,
    /// Those to certain columns of any row, and every insert and delete.
    Columns,
    Table,
}

impl Plan {
    pub fn everything() -> Self {
        Self { tables: None }
    }

    /// Plans a read-only statement. Fails if it is a query that SQLite cannot prepare.
    pub fn new(connection: &Connection, sql: &str) -> Result<Self> {
        // Merely preparing a PRAGMA can run it.
        let Some(tokens) = Tokens::new(sql).filter(Tokens::is_query) else {
            return Ok(Self::everything());
        };
        // What `changes()` and its kin return moves with a write to any table.
        if reads_connection_state(sql) {
            return connection.prepare(sql).map(|_| Self::everything());
        }
        match Program::explain(connection, &tokens.with_lists_widened()) {
            Ok(program) => Ok(Self {
                tables: plan_tables(connection, &tokens, &program),
            }),
            Err(_) => connection.prepare(sql).map(|_| Self::everything()),
        }
    }

    /// Narrows the plan to the rows that matter with these arguments.
    pub fn region(&self, connection: &Connection, arguments: &[Argument<'_>]) -> Region {
        let region = |plan: &TablePlan| {
            let region = plan.region(connection, arguments);
            (!region.is_empty()).then(|| (plan.table.clone(), region))
        };
        let tables = self.tables.as_ref();
        Region(tables.map(|tables| tables.iter().filter_map(region).collect()))
    }

    /// How [`Self::region`] tracks each table, under the name that `changes` gives it.
    /// `None` if the query runs on every commit.
    pub fn tracking(
        &self,
        connection: &Connection,
        arguments: &[Argument<'_>],
    ) -> Option<BTreeMap<String, Tracking>> {
        let mut tables = BTreeMap::new();
        for plan in self.tables.as_ref()? {
            let tracking = match plan.region(connection, arguments).wide_columns {
                Columns::NONE => Tracking::Rows,
                wide if wide.contains(plan.whole) => Tracking::Table,
                _ => Tracking::Columns,
            };
            // Several tables may share a name, and then the widest counts.
            if let Some(name) = &plan.public_name {
                let known = tables.entry(name.clone()).or_insert(tracking);
                *known = tracking.max(*known);
            }
        }
        Some(tables)
    }
}

fn plan_tables(
    connection: &Connection,
    tokens: &Tokens<'_>,
    program: &Program,
) -> Option<Vec<TablePlan>> {
    // A write under one of a file's names would not be seen under the other.
    if catalog::has_aliased_file(connection).ok()? {
        return None;
    }
    let outline = Outline::new(tokens);
    let query = outline
        .as_ref()
        .and_then(|outline| resolve(connection, outline));
    let uses = query.as_ref().map_or_else(Vec::new, Query::uses);
    let ignores_indexes = (outline.as_ref().zip(query.as_ref()))
        .is_some_and(|(outline, query)| ignores_scan_order(tokens, outline, query, program));
    let is_utf8 = connection.query_texts("PRAGMA encoding").ok()? == ["UTF-8"];

    let mut plans = Vec::new();
    for mut read in direct_reads(connection, program)? {
        if ignores_indexes {
            let named = with_sources(&read.table, tokens.named_columns(&read.table));
            read.columns = read.columns & (named | Columns::PRESENCE);
        } else if tokens.has(TK_VARIABLE) {
            read.add_rival_indexes(connection)?;
        }
        let mut plan = TablePlan::new(&read.table);
        match alternatives(&read, &uses, is_utf8) {
            Some(alternatives) => {
                let probes = alternatives.iter().flatten().map(|filter| filter.probe);
                plan.columns = read.columns | probes.filter_map(Probe::column).collect();
                plan.alternatives = alternatives;
            }
            None => plan.wide_columns = read.columns,
        }
        plans.push(plan);
    }
    for read in indirect_reads(connection, program)? {
        let mut plan = TablePlan::new(&read.table);
        plan.wide_columns = read.columns;
        match plans.iter_mut().find(|known| known.table == plan.table) {
            Some(known) => known.wide_columns |= read.columns,
            None => plans.push(plan),
        }
    }
    Some(plans)
}

/// Whether the query names all its columns, and gives one result whichever index it scans.
fn ignores_scan_order(
    tokens: &Tokens<'_>,
    outline: &Outline,
    query: &Query,
    program: &Program,
) -> bool {
    let ([arm], [block]) = (&outline.arms[..], &query.blocks[..]) else {
        return false;
    };
    let is_sorted = !program.aggregates && !tokens.has(TK_OVER) && block.is_sorted_by_rowid;
    matches!(&block.inputs[..], [only] if matches!(only.rows, Rows::Table(_)))
        && !tokens.has_subquery()
        && !arm
            .results
            .iter()
            .any(|at| matches!(at, Selection::Star(_)))
        && !block.merges_rows
        && (arm.only_counts || is_sorted)
}

impl TablePlan {
    /// One that reads nothing yet.
    fn new(table: &Table) -> Self {
        let relation = &table.relation;
        let stored = table.record.iter().copied();
        Self {
            table: table_key(relation.schema.as_bytes(), relation.name.as_bytes()).collect(),
            public_name: public_name(relation),
            whole: stored.filter(|&at| Some(at) != table.rowid_alias).collect(),
            wide_columns: Columns::NONE,
            columns: Columns::NONE,
            alternatives: Vec::new(),
        }
    }

    fn region(&self, connection: &Connection, arguments: &[Argument<'_>]) -> TableRegion {
        let wide = TableRegion::wide(self.wide_columns);
        wide.with_rows(connection, self.columns, &self.alternatives, arguments)
    }
}
