use sqlite3_parser::lexer::sql::TokenType::{TK_OVER, TK_VARIABLE};

use super::bytecode::Program;
use super::columns::Columns;
use super::filters::{Filter, Sources};
use super::interest::{TableKey, table_key};
use super::key::Probe;
use super::outline::Outline;
use super::reads::{TableRead, direct_reads, with_sources};
use super::tokens::Tokens;
use super::virtual_tables::indirect_reads;
use super::watch::{TableWatch, Watch};
use crate::sqlite::{Connection, Result, catalog};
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
    columns: Columns,
    filters: Vec<Filter>,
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
        match Program::explain(connection, &tokens.with_lists_widened()) {
            Ok(program) => Ok(Self {
                tables: plan_tables(connection, &tokens, &program),
            }),
            Err(_) => connection.prepare(sql).map(|_| Self::everything()),
        }
    }

    /// Narrows the plan to the rows that matter with these arguments.
    pub fn watch(&self, connection: &Connection, arguments: &[Argument<'_>]) -> Watch {
        let watch = |plan: &TablePlan| {
            let mut watch = TableWatch::new(plan.columns);
            for filter in &plan.filters {
                watch.restrict(connection, filter, arguments);
            }
            (!watch.is_empty()).then(|| (plan.table.clone(), watch))
        };
        let tables = self.tables.as_ref();
        Watch(tables.map(|tables| tables.iter().filter_map(watch).collect()))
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
    let scope = match &outline {
        Some(outline) => Some(Sources::new(connection, tokens, outline).ok()?),
        None => None,
    };
    let filters = scope
        .as_ref()
        .map_or_else(Vec::new, |scope| scope.filters(connection));
    let ignores_indexes = (outline.as_ref().zip(scope.as_ref()))
        .is_some_and(|(outline, scope)| ignores_scan_order(tokens, outline, scope, program));

    let mut plans = Vec::new();
    for mut read in direct_reads(connection, program)? {
        if ignores_indexes {
            let named = with_sources(&read.table, tokens.named_columns(&read.table));
            read.columns = read.columns & (named | Columns::PRESENCE);
        } else if tokens.has(TK_VARIABLE) {
            read.add_rival_indexes(connection)?;
        }
        let own = filters.iter().find(|(of, _)| **of == read.table.relation);
        let own = own.map_or_else(Vec::new, |(_, filters)| filters.clone());
        plans.push(TablePlan::new(&read, own));
    }
    for read in indirect_reads(connection, program)? {
        let plan = TablePlan::new(&read, Vec::new());
        match plans.iter_mut().find(|known| known.table == plan.table) {
            Some(known) => {
                known.columns |= plan.columns;
                known.filters.clear();
            }
            None => plans.push(plan),
        }
    }
    Some(plans)
}

/// Whether the query names all its columns, and gives one result whichever index it scans.
fn ignores_scan_order(
    tokens: &Tokens<'_>,
    outline: &Outline,
    scope: &Sources<'_>,
    program: &Program,
) -> bool {
    let is_sorted = !program.aggregates && !tokens.has(TK_OVER) && scope.is_sorted_by_rowid();
    scope.is_one_table()
        && !tokens.has_subquery()
        && !outline.has_star
        && !outline.merges_rows
        && (outline.only_counts || is_sorted)
}

impl TablePlan {
    fn new(read: &TableRead, mut filters: Vec<Filter>) -> Self {
        let relation = &read.table.relation;
        let mut columns = read.columns;
        for filter in &filters {
            if let Probe::Column(column, _) = filter.probe {
                columns |= Columns::of(column);
            }
        }
        // Parameters tell the streams of one statement apart, so the index tries them first.
        filters.sort_by_key(|filter| filter.parameters.is_empty());
        Self {
            table: table_key(relation.schema.as_bytes(), relation.name.as_bytes()).collect(),
            columns,
            filters,
        }
    }
}
