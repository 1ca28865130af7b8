//! Which column a name means, by SQLite's rules, in a statement that SQLite has accepted.

use std::cell::Cell;

use super::conditions::{ColumnName, is_boolean};
use super::facts::Field;
use super::outline::{Arm, Selection, Source};
use crate::changes::Collation;
use crate::sqlite::catalog::{Affinity, Table};

/// The columns of a source, or of a result.
#[derive(Default)]
pub struct Heading {
    pub columns: Vec<Column>,
    /// False if more columns may follow.
    pub is_complete: bool,
    /// Only a table has these.
    schema: Option<String>,
    rowid: Option<Field>,
}

#[derive(Clone)]
pub struct Column {
    /// `None` if SQLite makes one up, which is never a plain word.
    pub name: Option<String>,
    /// `None` if its values are computed.
    pub field: Option<Field>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Column(Option<Field>),
    Unknown,
    Nothing,
}

/// The names that one SELECT can see.
pub struct Scope<'a> {
    pub arm: &'a Arm,
    /// One for each source.
    pub headings: Vec<Heading>,
    pub outer: Option<&'a Scope<'a>>,
    /// Whether a subquery may call an aggregate over this SELECT's rows.
    pub lends_rows: Cell<bool>,
}

impl Heading {
    pub fn of_table(table: &Table, source: usize) -> Self {
        let rowid = Field {
            source,
            column: None,
            affinity: Affinity::Numeric,
            collation: Collation::Binary,
        };
        let columns = table.columns.iter().enumerate().map(|(at, column)| Column {
            name: Some(column.name.clone()),
            field: if table.rowid_alias == Some(at) {
                Some(rowid)
            } else {
                (!column.is_virtual).then(|| Field {
                    source,
                    column: Some(at),
                    affinity: column.affinity,
                    collation: Collation::named(&column.collation),
                })
            },
        });
        Self {
            columns: columns.collect(),
            is_complete: true,
            schema: Some(table.relation.schema.clone()),
            rowid: table.relation.has_rowid.then_some(rowid),
        }
    }

    /// Of a subquery, whose names SQLite makes unique.
    pub fn of_query(columns: impl IntoIterator<Item = Column>, is_complete: bool) -> Self {
        let mut heading = Self::default();
        for mut column in columns {
            if column.name.as_deref().is_some_and(is_boolean) {
                return heading;
            }
            let is_taken =
                |name: &str| heading.columns.iter().any(|earlier| earlier.is_named(name));
            column
                .name
                .take_if(|name| name.contains(':') || is_taken(name));
            heading.columns.push(column);
        }
        heading.is_complete = is_complete;
        heading
    }

    fn find(&self, name: &str) -> Meaning {
        for column in &self.columns {
            if column.is_named(name) {
                return Meaning::Column(column.field);
            } else if column.name.is_none() && !is_plain_word(name) {
                return Meaning::Unknown;
            }
        }
        if self.is_complete {
            Meaning::Nothing
        } else {
            Meaning::Unknown
        }
    }
}

impl Column {
    fn is_named(&self, name: &str) -> bool {
        is_same(&self.name, name)
    }
}

impl Meaning {
    pub fn field(self) -> Option<Field> {
        match self {
            Self::Column(field) => field,
            _ => None,
        }
    }
}

impl Scope<'_> {
    /// Looks here first, and then in the enclosing queries.
    pub fn find(&self, column: &ColumnName) -> Meaning {
        match (self.find_here(column), self.outer) {
            (Meaning::Nothing, Some(outer)) => outer.find(column),
            (meaning, _) => meaning,
        }
    }

    pub fn find_here(&self, column: &ColumnName) -> Meaning {
        // SQLite labels a subquery that has no alias "(subquery-1)".
        if self.is_opaque() || column.table.as_ref().is_some_and(|at| at.starts_with('(')) {
            return Meaning::Unknown;
        }
        let mut candidates = Vec::new();
        let mut follows_unknown = false;
        for (source, heading) in self.labelled(&column.table) {
            match (&column.schema, &heading.schema) {
                (Some(given), own) if !is_same(own, given) => return Meaning::Unknown,
                _ => candidates.push(heading),
            }
            match heading.find(&column.name) {
                // Of columns merged by a join, it is the leftmost. Others would be ambiguous.
                Meaning::Column(_) if follows_unknown && merges(source) => return Meaning::Unknown,
                Meaning::Unknown => follows_unknown = true,
                Meaning::Nothing => {}
                found => return found,
            }
        }
        let is_rowid = ["rowid", "oid", "_rowid_"].contains(&&*column.name.to_ascii_lowercase());
        match candidates[..] {
            [only] if is_rowid && only.rowid.is_some() => Meaning::Column(only.rowid),
            [_, ..] if is_rowid || follows_unknown => Meaning::Unknown,
            _ if column.table.is_none() && self.arm.has_alias(&column.name) => Meaning::Unknown,
            _ => Meaning::Nothing,
        }
    }

    /// The two columns that a name in the USING clause of a source makes equal.
    pub fn merged_fields(&self, source: usize, name: &str) -> Option<(Field, Field)> {
        let mut earlier = self.headings[..source]
            .iter()
            .map(|heading| heading.find(name));
        let left = earlier.find(|&meaning| meaning != Meaning::Nothing)?;
        let both = left.field().zip(self.headings[source].find(name).field());
        both.filter(|_| !self.is_opaque())
    }

    /// The result's columns, as far as they can be told. `names_stars` is false
    /// under the setting by which SQLite gives the columns of `*` longer names.
    pub fn results(&self, names_stars: bool) -> Heading {
        let mut heading = Heading::default();
        for result in &self.arm.results {
            match result {
                Selection::Value {
                    alias,
                    column,
                    is_collated,
                } => heading.columns.push(Column {
                    name: alias.clone().or(column.as_ref().map(|at| at.name.clone())),
                    field: (column.as_ref().filter(|_| !is_collated))
                        .and_then(|column| self.find_here(column).field()),
                }),
                Selection::Star(label) => {
                    if !names_stars || !self.expand(label, &mut heading.columns) {
                        return heading;
                    }
                }
            }
        }
        heading.is_complete = !self.arm.results.is_empty();
        heading
    }

    /// False if more columns may follow those that were added.
    fn expand(&self, label: &Option<String>, columns: &mut Vec<Column>) -> bool {
        let mut sources = self.labelled(label).peekable();
        !self.is_opaque()
            && sources.peek().is_some()
            && sources.all(|(source, heading)| {
                let merged = if label.is_none() {
                    &source.using[..]
                } else {
                    &[]
                };
                if source.is_natural || !merged.iter().all(|name| is_plain_word(name)) {
                    return false;
                }
                let is_shown = |column: &&Column| !merged.iter().any(|name| column.is_named(name));
                columns.extend(heading.columns.iter().filter(is_shown).cloned());
                heading.is_complete
            })
    }

    fn labelled(&self, label: &Option<String>) -> impl Iterator<Item = (&Source, &Heading)> {
        let sources = self.arm.sources.iter().zip(&self.headings);
        sources
            .filter(move |(source, _)| label.as_ref().is_none_or(|at| is_same(&source.label, at)))
    }

    /// Whether none of its names is to be trusted.
    fn is_opaque(&self) -> bool {
        let sources = &self.arm.sources;
        let repeats_label = |at: usize| {
            let is_used = |label: &String| sources[..at].iter().any(|it| is_same(&it.label, label));
            sources[at].label.as_ref().is_some_and(is_used)
        };
        self.arm.is_tangled || (0..sources.len()).any(repeats_label)
    }
}

fn merges(source: &Source) -> bool {
    source.is_natural || !source.using.is_empty()
}

fn is_same(known: &Option<String>, name: &str) -> bool {
    known
        .as_ref()
        .is_some_and(|known| known.eq_ignore_ascii_case(name))
}

/// Whether it cannot be the text of an expression, other than a name.
fn is_plain_word(name: &str) -> bool {
    let values = ["null", "current_date", "current_time", "current_timestamp"];
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name
            .chars()
            .all(|next| next.is_alphanumeric() || next == '_')
        && !values.contains(&&*name.to_ascii_lowercase())
}
