//! One SELECT: what its names mean, and how it is written out.

use std::fmt::{self, Display};
use std::rc::Rc;

use super::expression::{nest, piece};
use super::{Expression, Node, Piece, bare, text};
use crate::patch::refuse;
use crate::sqlite::Result;
use crate::sqlite::catalog::{Table, quote};

const ROWID_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];
/// Those of `json_each` and `json_tree`.
const JSON_COLUMNS: [&str; 10] = [
    "key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root",
];

/// Its views and CTEs have become subqueries, and its stars columns.
#[derive(Clone, Debug, Default)]
pub struct Select {
    pub is_distinct: bool,
    pub aggregates: bool,
    pub outputs: Vec<(Expression, Option<String>)>,
    pub sources: Vec<Source>,
    pub filter: Expression,
    pub groups: Expression,
    pub having: Expression,
    pub order: Expression,
    /// With its OFFSET.
    pub limit: Expression,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// The words that join it to those before.
    pub joiner: String,
    pub is_optional: bool,
    pub body: Body,
    pub name: String,
    /// INDEXED BY, or NOT INDEXED.
    pub hint: String,
    pub on: Expression,
    pub using: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Body {
    /// With the number of this use of it.
    Table(usize, Rc<Table>),
    Select(Box<Select>),
    /// A call that reads only its arguments.
    Function(Expression),
}

/// A column of one use of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column {
    pub of: usize,
    /// `None` is the rowid, under any name.
    pub at: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Column(Column),
    /// The output at this position, by its alias.
    Output(usize),
    /// A value that is computed, or may be.
    Unknown,
}

impl Select {
    /// Whether each of its rows is a joined row of its sources, in no promised order.
    pub fn is_plain(&self) -> bool {
        let clauses = [&self.groups, &self.having, &self.order, &self.limit];
        !self.is_distinct && !self.aggregates && clauses.iter().all(|it| it.is_empty())
    }

    /// The uses whose rows make up its own, and whether each may be missing from one.
    pub fn uses(&self) -> Vec<(usize, bool)> {
        self.sources.iter().flat_map(Source::uses).collect()
    }

    /// The name of each output, for a query around this one.
    pub fn names(&self) -> impl Iterator<Item = Option<String>> {
        let name = |(expression, alias): &(Expression, Option<String>)| {
            alias.clone().or(whole_name(expression).map(|it| it.1))
        };
        self.outputs.iter().map(name)
    }

    pub fn output_named(&self, name: &str) -> Option<usize> {
        let mut aliases = self.outputs.iter().map(|it| it.1.as_deref());
        aliases.position(|alias| alias.is_some_and(|it| it.eq_ignore_ascii_case(name)))
    }

    /// `None` if the name is not this one's to give.
    pub fn meaning(&self, qualifier: Option<&str>, name: &str) -> Option<Meaning> {
        let is_meant = |it: &&Source| qualifier.is_none_or(|q| q.eq_ignore_ascii_case(&it.name));
        let sources: Vec<_> = self.sources.iter().filter(is_meant).collect();
        if let Some(meaning) = sources.iter().find_map(|source| source.meaning(name)) {
            return Some(meaning);
        }
        let is_rowid = ROWID_NAMES.iter().any(|it| it.eq_ignore_ascii_case(name));
        match sources[..] {
            [
                Source {
                    body: Body::Table(of, table),
                    ..
                },
            ] if is_rowid && table.relation.has_rowid => {
                Some(Meaning::Column(Column { of: *of, at: None }))
            }
            [_, ..] if is_rowid => Some(Meaning::Unknown),
            _ if qualifier.is_some() => None,
            _ => self.output_named(name).map(Meaning::Output),
        }
    }

    /// The column that `expression` is, if it is no more than that.
    pub fn column(&self, expression: &[Node]) -> Option<Column> {
        match meaning(&[self], expression)? {
            Meaning::Column(column) => Some(column),
            _ => None,
        }
    }

    /// SQL for a column of one of its [`Self::uses`]. Subqueries on the way gain an output.
    pub fn reach(&mut self, column: Column) -> Result<String> {
        let has_it = |it: &&mut Source| it.uses().iter().any(|it| it.0 == column.of);
        let source = self.sources.iter_mut().find(has_it).expect("its own use");
        let name = match &mut source.body {
            Body::Table(_, table) => column.name_in(table)?,
            Body::Select(inner) => {
                let (sql, count) = (inner.reach(column)?, inner.outputs.len());
                let at = inner.output(&sql)?;
                if at == count {
                    inner.outputs[at].1 = Some(format!("livelite {at}"));
                }
                quote(&inner.names().nth(at).flatten().unwrap_or_default())
            }
            Body::Function(_) => unreachable!("a function has no uses"),
        };
        Ok(format!("{}.{name}", quote(&source.name)))
    }

    /// The position of an output that is `sql`, which is added if there is none.
    pub fn output(&mut self, sql: &str) -> Result<usize> {
        let wanted = nest(sql)?;
        let column = self.column(&wanted);
        let known = self.outputs.iter().position(|(output, _)| {
            column.is_some() && self.column(output) == column || text(output) == sql
        });
        Ok(known.unwrap_or_else(|| {
            self.outputs.push((wanted, None));
            self.outputs.len() - 1
        }))
    }

    /// Keeps only the rows that also meet `condition`.
    pub fn restrict(&mut self, condition: &str) -> Result<()> {
        let known = std::mem::take(&mut self.filter);
        self.filter = nest(condition)?;
        if !known.is_empty() {
            self.filter.extend(nest(" AND")?);
            self.filter.push(Node::List(known));
        }
        Ok(())
    }

    /// Has one of its [`Self::uses`] read through a certain index, or none.
    pub fn set_hint(&mut self, of: usize, hint: &str) {
        for source in &mut self.sources {
            match &mut source.body {
                Body::Table(id, _) if *id == of => source.hint = hint.to_owned(),
                Body::Select(inner) => inner.set_hint(of, hint),
                _ => {}
            }
        }
    }
}

impl Source {
    pub fn uses(&self) -> Vec<(usize, bool)> {
        let inner = match &self.body {
            Body::Table(id, _) => vec![(*id, false)],
            Body::Select(inner) if inner.is_plain() => inner.uses(),
            _ => Vec::new(),
        };
        let widen = |(id, is_optional)| (id, is_optional || self.is_optional);
        inner.into_iter().map(widen).collect()
    }

    pub fn meaning(&self, name: &str) -> Option<Meaning> {
        match &self.body {
            Body::Table(of, table) => {
                let at = table.column_named(name)?;
                Some(Meaning::Column(Column::new(*of, table, at)))
            }
            Body::Select(inner) => {
                let is_it = |it: Option<String>| it.is_some_and(|it| it.eq_ignore_ascii_case(name));
                let column = inner.column(&inner.outputs[inner.names().position(is_it)?].0);
                let column = column.filter(|_| inner.is_plain());
                Some(column.map_or(Meaning::Unknown, Meaning::Column))
            }
            Body::Function(_) => {
                let is_listed = JSON_COLUMNS.iter().any(|it| it.eq_ignore_ascii_case(name));
                is_listed.then_some(Meaning::Unknown)
            }
        }
    }
}

impl Column {
    pub fn new(of: usize, table: &Table, at: usize) -> Self {
        let at = Some(at).filter(|_| Some(at) != table.rowid_alias);
        Self { of, at }
    }

    /// Quoted.
    pub fn name_in(self, table: &Table) -> Result<String> {
        if let Some(at) = self.at.or(table.rowid_alias) {
            return Ok(quote(&table.columns[at].name));
        }
        match ROWID_NAMES
            .iter()
            .find(|it| table.column_named(it).is_none())
        {
            Some(name) => Ok((*name).to_owned()),
            None => refuse("Columns hide every name of the rowid."),
        }
    }
}

/// What `expression` means, if it is only a name. The innermost of `scopes` is last.
pub fn meaning(scopes: &[&Select], expression: &[Node]) -> Option<Meaning> {
    let (qualifier, name) = whole_name(expression)?;
    let mut inside_out = scopes.iter().rev();
    inside_out.find_map(|select| select.meaning(qualifier.as_deref(), &name))
}

fn whole_name(expression: &[Node]) -> Option<(Option<String>, String)> {
    match piece(bare(expression))? {
        (Piece::Name(qualifier, name), length) if length == bare(expression).len() => {
            Some((qualifier, name))
        }
        _ => None,
    }
}

impl Display for Select {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.is_distinct {
            "SELECT DISTINCT"
        } else {
            "SELECT"
        })?;
        for (at, (expression, alias)) in self.outputs.iter().enumerate() {
            write!(
                out,
                "{} {}",
                if at == 0 { "" } else { "," },
                text(expression)
            )?;
            if let Some(alias) = alias {
                write!(out, " AS {}", quote(alias))?;
            }
        }
        for source in &self.sources {
            write!(out, " {source}")?;
        }
        let clauses = [
            ("WHERE", &self.filter),
            ("GROUP BY", &self.groups),
            ("HAVING", &self.having),
            ("ORDER BY", &self.order),
            ("LIMIT", &self.limit),
        ];
        let mut present = clauses.iter().filter(|it| !it.1.is_empty());
        present.try_for_each(|(keyword, clause)| write!(out, " {keyword} {}", text(clause)))
    }
}

impl Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = match &self.body {
            Body::Table(_, table) => table.relation.quoted(),
            Body::Select(inner) => format!("({inner})"),
            Body::Function(call) => text(call),
        };
        write!(
            out,
            "{} {body} AS {} {}",
            self.joiner,
            quote(&self.name),
            self.hint
        )?;
        if !self.on.is_empty() {
            write!(out, " ON {}", text(&self.on))?;
        }
        if !self.using.is_empty() {
            let names: Vec<_> = self.using.iter().map(|it| quote(it)).collect();
            write!(out, " USING ({})", names.join(", "))?;
        }
        Ok(())
    }
}
