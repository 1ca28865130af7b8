//! The ordinary tables behind virtual ones.
//!
//! Here `None` means that a virtual table cannot be seen through.

use foldhash::HashMap;

use super::bytecode::{Program, VirtualUse};
use super::reads::{TableRead, direct_reads};
use crate::sql::tokens::{Token, tokens};
use crate::sqlite::Connection;
use crate::sqlite::catalog::{self, Relation, RelationKind, quote};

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

/// FTS5's `idxNum` has this bit if it sorts by a function, which may read any column.
const FTS5_SORTS_BY_RANK: i64 = 0x20;

/// What the virtual tables of `program` read. A table may be listed twice.
/// `depth` counts the virtual tables whose content has led to this program.
pub fn indirect_reads(
    connection: &Connection,
    program: &Program,
    depth: usize,
) -> Option<Vec<TableRead>> {
    let mut reads = Vec::new();
    if program.virtual_tables.is_empty() {
        return Some(reads);
    }
    let depth = (depth < MAX_DEPTH).then_some(depth + 1)?;
    let relations = catalog::relations(connection).ok()?;
    // The bytecode names a virtual table only by its address, so ask each for its own.
    let mut unknown: HashMap<_, _> = program.virtual_tables.iter().collect();
    let mut use_of = |name: &str| {
        if unknown.is_empty() {
            return None;
        }
        let probe = Program::explain(connection, &format!("SELECT 1 FROM {name}")).ok()?;
        unknown.remove(probe.virtual_tables.keys().next()?)
    };
    for function in PURE_FUNCTIONS {
        let hides = |relation: &Relation| relation.name.eq_ignore_ascii_case(function);
        if !relations.iter().any(hides) {
            use_of(function);
        }
    }
    let is_virtual = |it: &&Relation| it.kind == RelationKind::Virtual;
    for table in relations.iter().filter(is_virtual) {
        let Some(used) = use_of(&table.quoted()) else {
            continue;
        };
        for program in sources(connection, table, used, &relations)? {
            reads.extend(direct_reads(connection, &program, &[])?);
            reads.extend(indirect_reads(connection, &program, depth)?);
        }
    }
    unknown.is_empty().then_some(reads)
}

/// Programs that read as much as a virtual table does of its shadow tables and external content.
fn sources(
    connection: &Connection,
    table: &Relation,
    used: &VirtualUse,
    all: &[Relation],
) -> Option<Vec<Program>> {
    let read_all = |name: &str| Program::explain(connection, &format!("SELECT * FROM {name}")).ok();
    let sql = catalog::definition(connection, &table.schema, &table.name).ok()?;
    let tokens: Vec<_> = tokens(&sql).collect();
    let module_at = tokens.iter().position(|token| token.is("USING"))? + 1;
    let module = tokens.get(module_at)?.name().to_ascii_lowercase();
    let is_owner = |owner: &str| owner.eq_ignore_ascii_case(&table.name);
    let is_shadow = |it: &&Relation| it.schema == table.schema && it.owner().is_some_and(is_owner);
    let shadows = all
        .iter()
        .filter(is_shadow)
        .map(|it| read_all(&it.quoted()));
    let mut sources: Vec<_> = shadows.collect::<Option<_>>()?;
    if sources.is_empty() || !SHADOWED_MODULES.contains(&module.as_str()) {
        return None;
    }
    // FTS5 accepts any abbreviation of an option's name.
    for content in module_options(&tokens, |name| "content".starts_with(name))? {
        if content.is_empty() {
            continue;
        }
        let content = format!("{}.{}", quote(&table.schema), quote(&content));
        let look_up = content_look_up(connection, table, &module, &tokens, used, &content);
        let program = look_up.and_then(|sql| Program::explain(connection, &sql).ok());
        sources.push(program.or_else(|| read_all(&content))?);
    }
    Some(sources)
}

/// The values of a definition's options that have certain names, in lower case.
pub fn module_options(
    tokens: &[Token<'_>],
    is_wanted: impl Fn(&str) -> bool,
) -> Option<Vec<String>> {
    let is_option =
        |&at: &usize| tokens[at + 1].is("=") && is_wanted(&tokens[at].text.to_ascii_lowercase());
    let value = |at: usize| {
        let is_single = tokens.get(at + 3)?.is_any(&[",", ")"]);
        is_single.then(|| tokens[at + 2].name().into_owned())
    };
    (0..tokens.len() - 1).filter(is_option).map(value).collect()
}

/// A query for what a full-text table can search or return of a row of its content.
fn content_look_up(
    connection: &Connection,
    table: &Relation,
    module: &str,
    definition: &[Token<'_>],
    used: &VirtualUse,
    content: &str,
) -> Option<String> {
    let is_key = |name: &str| name.starts_with("content_") && "content_rowid".starts_with(name);
    let key = module_options(definition, is_key)?
        .pop()
        .unwrap_or("rowid".into());
    let declared = catalog::column_names(connection, table).ok()?;
    // The hidden columns come last, and stand for functions such as `snippet` and `rank`.
    let calls_function = used.plan_bits & FTS5_SORTS_BY_RANK != 0
        || used.columns.iter().any(|&at| at >= declared.len());
    // FTS5 searches its index alone. FTS4 looks for a common word in the content.
    let unindexed = module_options(definition, |name| name == "notindexed")?;
    let is_searched =
        |name: &str| module != "fts5" && !unindexed.iter().any(|it| it.eq_ignore_ascii_case(name));
    let mut columns = module_options(definition, |name| name == "languageid")?;
    for (at, name) in declared.into_iter().enumerate() {
        if calls_function || used.columns.contains(&at) || is_searched(&name) {
            columns.push(name);
        }
    }
    let qualified = |name: &String| format!("c.{}", quote(name));
    let columns: Vec<_> = columns.iter().chain([&key]).map(qualified).collect();
    let (columns, key) = (columns.join(", "), qualified(&key));
    Some(format!("SELECT {columns} FROM {content} c WHERE {key} = ?"))
}
