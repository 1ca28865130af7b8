//! Conditions that every row which matters to a query must meet.

use sqlite3_parser::lexer::sql::TokenType::TK_WITH;

use super::key::{Collation, Probe};
use super::outline::{ColumnName, Comparison, Condition, Operand, Outline};
use super::tokens::Tokens;
use crate::sqlite::catalog::{self, Affinity, Relation, RelationKind, Table};
use crate::sqlite::{Connection, Result};
use crate::wire::parameters::write_value;

/// More filters on one table would cost more to check than they save.
const MAX_FILTERS: usize = 8;

/// The probed value compares in this way with a literal or a parameter.
/// Only the rowid is compared other than by [`Comparison::Equal`].
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub probe: Probe,
    pub affinity: Affinity,
    pub comparison: Comparison,
    /// Encoded as the members of a list.
    pub literals: Vec<u8>,
    pub parameters: Vec<usize>,
}

/// A stored column, or the rowid, of one source.
#[derive(Clone, Copy, PartialEq)]
struct Field {
    source: usize,
    probe: Probe,
    affinity: Affinity,
}

/// An outline whose sources have been looked up.
pub struct Sources<'a> {
    outline: &'a Outline,
    /// `None` for a source that is not an ordinary table.
    tables: Vec<Option<Table>>,
    /// Whether the source is provably the only use of its table.
    is_only_use: Vec<bool>,
}

impl<'a> Sources<'a> {
    pub fn new(connection: &Connection, tokens: &Tokens<'_>, outline: &'a Outline) -> Result<Self> {
        let names = tokens.name_counts();
        let count = |name: &str| names.get(&name.to_ascii_lowercase()).map_or(0, |&n| n);
        let mut tables = Vec::new();
        for source in &outline.sources {
            let relation = match &source.name {
                // A repeated name may be that of a common table expression.
                Some(name) if tokens.kind(0) != TK_WITH || count(name) == 1 => {
                    catalog::find(connection, source.schema.as_deref(), name)?
                }
                _ => None,
            };
            let table = relation
                .filter(Relation::has_records)
                .map(|relation| Table::describe(connection, relation));
            tables.push(table.transpose()?);
        }
        let is_flat = !tokens.has_subquery() && tables.iter().all(Option::is_some);
        let may_use_view = !is_flat
            && catalog::relations(connection)?
                .iter()
                .any(|relation| relation.kind == RelationKind::View && count(&relation.name) > 0);
        let is_only_use = |table: &Table| {
            if is_flat {
                let same = |other: &&Table| other.relation == table.relation;
                tables.iter().flatten().filter(same).count() == 1
            } else {
                !may_use_view && count(&table.relation.name) == 1
            }
        };
        Ok(Self {
            outline,
            is_only_use: tables
                .iter()
                .map(|table| table.as_ref().is_some_and(is_only_use))
                .collect(),
            tables,
        })
    }

    pub fn is_one_table(&self) -> bool {
        matches!(self.tables[..], [Some(_)])
    }

    pub fn is_sorted_by_rowid(&self) -> bool {
        let is_rowid = |name: &ColumnName| {
            let is_alias = name.table.is_none() && self.is_result_alias(&name.name);
            !is_alias && self.field(name).is_some_and(|at| at.probe == Probe::Rowid)
        };
        self.outline.order.iter().any(is_rowid)
    }

    /// The filters of each table that has some.
    pub fn filters(&self, connection: &Connection) -> Vec<(&Relation, Vec<Filter>)> {
        let mut filters = vec![Vec::<Filter>::new(); self.tables.len()];
        let mut add = |source: usize, filter: Filter| {
            let is_new = filters[source].len() < MAX_FILTERS && !filters[source].contains(&filter);
            is_new.then(|| filters[source].push(filter)).is_some()
        };
        let mut links = self.using_links();
        let mut pending = Vec::new();
        for condition in &self.outline.conditions {
            let Some(field) = self.field(&condition.column) else {
                continue;
            };
            if !self.restricts(condition.optional_source, field) {
                continue;
            }
            if let [Operand::Column(other)] = &condition.operands[..] {
                if condition.comparison == Comparison::Equal && condition.collation.is_none() {
                    links.extend(self.field(other).map(|other| (other, field)));
                }
            } else if let Some(filter) = self.filter(connection, field, condition)
                && add(field.source, filter.clone())
            {
                pending.push((field.source, filter));
            }
        }
        // Where `from = to` holds, an equality on `from` holds for `to` as well.
        links.retain(|&(from, to)| compare_alike(from, to));
        while let Some((source, filter)) = pending.pop() {
            for &(from, to) in &links {
                if (from.source, from.probe) == (source, filter.probe)
                    && filter.comparison == Comparison::Equal
                {
                    let derived = Filter {
                        probe: to.probe,
                        ..filter.clone()
                    };
                    if add(to.source, derived.clone()) {
                        pending.push((to.source, derived));
                    }
                }
            }
        }
        filters
            .into_iter()
            .enumerate()
            .filter(|(source, _)| self.is_only_use[*source])
            .filter_map(|(source, filters)| {
                Some((&self.tables[source].as_ref()?.relation, filters))
            })
            .collect()
    }

    /// Whether a row that fails a term is as good as absent. A row on the right of
    /// a LEFT JOIN that fails the WHERE clause still suppresses a row of NULLs.
    fn restricts(&self, optional_source: Option<usize>, field: Field) -> bool {
        optional_source == self.optional(field.source)
    }

    fn optional(&self, source: usize) -> Option<usize> {
        self.outline.sources[source].is_optional.then_some(source)
    }

    /// The equalities that USING clauses stand for, in each direction that restricts.
    fn using_links(&self) -> Vec<(Field, Field)> {
        let mut links = Vec::new();
        for (source, join) in self.outline.sources.iter().enumerate() {
            for name in &join.using {
                let left = self.first_with_column(name).filter(|&left| left < source);
                let left = left.and_then(|left| self.field_of(left, name));
                if let (Some(left), Some(right)) = (left, self.field_of(source, name)) {
                    let both = [(left, right), (right, left)].into_iter();
                    links.extend(both.filter(|&(_, to)| self.restricts(self.optional(source), to)));
                }
            }
        }
        links
    }

    fn filter(&self, connection: &Connection, at: Field, condition: &Condition) -> Option<Filter> {
        let mut filter = Filter {
            probe: match (at.probe, condition.collation) {
                (Probe::Column(column, _), Some(collation)) => Probe::Column(column, collation),
                (probe, _) => probe,
            },
            affinity: at.affinity,
            comparison: match condition.comparison {
                Comparison::Equal | Comparison::Is => Comparison::Equal,
                range => (at.probe == Probe::Rowid).then_some(range)?,
            },
            literals: Vec::new(),
            parameters: Vec::new(),
        };
        for operand in &condition.operands {
            let sql = match operand {
                Operand::Parameter(index) => {
                    filter.parameters.push(*index);
                    continue;
                }
                Operand::Literal(sql) => sql,
                // `IS TRUE` tests for truth, not for 1.
                Operand::Boolean(name)
                    if condition.comparison != Comparison::Is && self.is_unused_name(name) =>
                {
                    name
                }
                _ => return None,
            };
            let evaluated = connection.query(&format!("SELECT {sql}"), &[], |row| {
                write_value(&mut filter.literals, row.get(0));
            });
            evaluated.ok()?;
        }
        Some(filter)
    }

    fn is_result_alias(&self, name: &str) -> bool {
        let mut aliases = self.outline.result_aliases.iter();
        aliases.any(|alias| alias.eq_ignore_ascii_case(name))
    }

    fn is_unused_name(&self, name: &str) -> bool {
        let lacks_it = |table: &Table| table.column_named(name).is_none();
        let mut tables = self.tables.iter();
        !self.is_result_alias(name) && tables.all(|table| table.as_ref().is_some_and(lacks_it))
    }

    /// Resolves a name that SQLite has already found to be unambiguous.
    fn field(&self, column: &ColumnName) -> Option<Field> {
        let Some(qualifier) = &column.table else {
            let only_source = (self.tables.len() == 1).then_some(0);
            let source = only_source.or_else(|| self.first_with_column(&column.name))?;
            return self.field_of(source, &column.name);
        };
        let mut sources = (0..self.tables.len()).filter(|&at| {
            let source = &self.outline.sources[at];
            let label = source.alias.as_ref().or(source.name.as_ref());
            label.is_some_and(|label| label.eq_ignore_ascii_case(qualifier))
        });
        let source = sources.next().filter(|_| sources.next().is_none())?;
        let schema = &self.tables[source].as_ref()?.relation.schema;
        let given_schema = column.schema.as_ref().unwrap_or(schema);
        self.field_of(source, &column.name)
            .filter(|_| given_schema.eq_ignore_ascii_case(schema))
    }

    /// The source that a bare name refers to. Of columns merged by a join, it is the leftmost.
    fn first_with_column(&self, name: &str) -> Option<usize> {
        let has_it = |table: &Table| table.column_named(name).is_some();
        let mut tables = self.tables.iter();
        let source = tables.position(|table| table.as_ref().is_some_and(has_it))?;
        let join = &self.outline.sources[source];
        let may_merge = join.is_natural || !join.using.is_empty();
        let follows_unknown = self.tables[..source].iter().any(Option::is_none);
        (!(may_merge && follows_unknown)).then_some(source)
    }

    fn field_of(&self, source: usize, name: &str) -> Option<Field> {
        let table = self.tables[source].as_ref()?;
        let rowid = Field {
            source,
            probe: Probe::Rowid,
            affinity: Affinity::Numeric,
        };
        let Some(at) = table.column_named(name) else {
            let is_rowid = ["rowid", "oid", "_rowid_"].contains(&&*name.to_ascii_lowercase());
            return (is_rowid && table.relation.has_rowid).then_some(rowid);
        };
        if table.rowid_alias == Some(at) {
            return Some(rowid);
        }
        let column = &table.columns[at];
        (!column.is_virtual).then(|| Field {
            source,
            probe: Probe::Column(at, Collation::named(&column.collation)),
            affinity: column.affinity,
        })
    }
}

/// Whether `=` between two fields converts neither, and means what it means for each.
fn compare_alike(first: Field, second: Field) -> bool {
    let collation = |field: Field| match field.probe {
        Probe::Rowid => Collation::Binary,
        Probe::Column(_, collation) => collation,
    };
    first.affinity == second.affinity && collation(first) == collation(second)
}
