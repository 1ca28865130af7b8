//! The ordinary tables behind virtual ones.
//!
//! Here `None` means that a virtual table cannot be seen through.

use sqlite3_parser::lexer::sql::TokenType::{TK_COMMA, TK_EQ, TK_RP, TK_USING};

use super::bytecode::Program;
use super::reads::{TableRead, direct_reads};
use super::tokens::Tokens;
use crate::sqlite::Connection;
use crate::sqlite::catalog::{self, Relation, RelationKind};

/// Table-valued functions whose rows depend on their arguments alone.
const PURE_FUNCTIONS: [&str; 5] = [
    "json_each",
    "json_tree",
    "jsonb_each",
    "jsonb_tree",
    "generate_series",
];

/// Modules that keep all their data in shadow tables, external content aside.
const SHADOWED_MODULES: [&str; 6] = ["fts3", "fts4", "fts5", "rtree", "rtree_i32", "geopoly"];

/// External content can be a virtual table in turn, and can form a cycle.
const MAX_DEPTH: usize = 4;

/// What the virtual tables of `program` read. A table may be listed twice.
pub fn indirect_reads(connection: &Connection, program: &Program) -> Option<Vec<TableRead>> {
    reads_within(connection, program, MAX_DEPTH)
}

fn reads_within(
    connection: &Connection,
    program: &Program,
    depth: usize,
) -> Option<Vec<TableRead>> {
    let mut reads = Vec::new();
    if program.virtual_tables.is_empty() {
        return Some(reads);
    }
    let depth = depth.checked_sub(1)?;
    let relations = catalog::relations(connection).ok()?;
    // The bytecode names a virtual table only by its address, so ask each for its own.
    let mut unknown = program.virtual_tables.clone();
    let mut is_opened = |name: &str| {
        !unknown.is_empty()
            && Program::explain(connection, &format!("SELECT 1 FROM {name}")).is_ok_and(|probe| {
                let address = probe.virtual_tables.first();
                address.is_some_and(|address| unknown.remove(address))
            })
    };
    for function in PURE_FUNCTIONS {
        let hides = |relation: &Relation| relation.name.eq_ignore_ascii_case(function);
        if !relations.iter().any(hides) {
            is_opened(function);
        }
    }
    for table in &relations {
        if table.kind != RelationKind::Virtual || !is_opened(&table.quoted()) {
            continue;
        }
        for source in sources(connection, table, &relations)? {
            let program = Program::explain(connection, &format!("SELECT * FROM {source}")).ok()?;
            reads.extend(direct_reads(connection, &program)?);
            reads.extend(reads_within(connection, &program, depth)?);
        }
    }
    unknown.is_empty().then_some(reads)
}

/// The quoted names of a virtual table's shadow tables and external content.
fn sources(connection: &Connection, table: &Relation, all: &[Relation]) -> Option<Vec<String>> {
    let sql = catalog::definition(connection, &table.schema, &table.name).ok()?;
    let tokens = Tokens::new(&sql)?;
    let module_at = tokens.0.iter().position(|token| token.kind == TK_USING)? + 1;
    let module = tokens.0.get(module_at)?.name().to_ascii_lowercase();
    let mut sources: Vec<String> = all
        .iter()
        .filter(|shadow| {
            let is_owned = |owner: &str| owner.eq_ignore_ascii_case(&table.name);
            shadow.schema == table.schema && shadow.owner().is_some_and(is_owned)
        })
        .map(Relation::quoted)
        .collect();
    if sources.is_empty() || !SHADOWED_MODULES.contains(&module.as_str()) {
        return None;
    }
    for (at, option) in tokens.0.iter().enumerate().skip(module_at + 1) {
        // FTS5 accepts any abbreviation of an option's name.
        if tokens.kind(at + 1) != TK_EQ || !"content".starts_with(&option.text.to_ascii_lowercase())
        {
            continue;
        }
        if !matches!(tokens.kind(at + 3), TK_COMMA | TK_RP) {
            return None;
        }
        let content = tokens.0[at + 2].name();
        if !content.is_empty() {
            let schema = catalog::quote(&table.schema);
            sources.push(format!("{schema}.{}", catalog::quote(&content)));
        }
    }
    Some(sources)
}
