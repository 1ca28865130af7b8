//! Terms that sort a query's rows exactly as SQLite gives them.
//!
//! SQLite's sorts are stable, so rows that tie under ORDER BY keep the order of the scan,
//! which the plan tells. Where the terms stop short, a tie shows when the rows are read.

use super::examiner::{Examiner, Scan};
use crate::patch::label::{Collation, Term};
use crate::patch::refuse;
use crate::patch::syntax::{
    Column, Meaning, Node, Piece, Query, Select, bare, meaning, rewrite, split, text,
};
use crate::sql::tokens::tokens;
use crate::sqlite::Result;
use crate::sqlite::catalog::quote;

/// Adds the outputs that its terms need to `select`.
pub struct Sorting<'a> {
    pub examiner: &'a Examiner<'a>,
    pub query: &'a Query,
    pub select: Select,
}

impl Sorting<'_> {
    /// The terms of the ORDER BY.
    pub fn stated(&mut self) -> Result<Vec<Term>> {
        let query = self.query;
        let stated = |mut nodes: &[Node]| {
            let mut has_nulls_first = None;
            if let [rest @ .., nulls, end] = nodes
                && nulls.is("NULLS")
                && end.is_any(&["FIRST", "LAST"])
            {
                (nodes, has_nulls_first) = (rest, Some(end.is("FIRST")));
            }
            let is_descending = nodes.len() > 1 && nodes[nodes.len() - 1].is("DESC");
            if is_descending || nodes.len() > 1 && nodes[nodes.len() - 1].is("ASC") {
                nodes = &nodes[..nodes.len() - 1];
            }
            Ok(Term {
                is_descending,
                has_high_nulls: has_nulls_first == Some(is_descending),
                ..self.term(nodes, true)?
            })
        };
        split(&query.select.order).map(stated).collect()
    }

    /// The terms of the GROUP BY.
    pub fn groups(&mut self) -> Result<Vec<Term>> {
        let query = self.query;
        split(&query.select.groups)
            .map(|it| self.term(it, false))
            .collect()
    }

    pub fn column_of(&self, term: &Term) -> Option<Column> {
        self.select.column(&self.select.outputs[term.at].0)
    }

    /// Under the column's own collation.
    pub fn by_column(&mut self, column: Column) -> Result<Term> {
        let sql = self.select.reach(column)?;
        let at = self.select.output(&sql)?;
        self.by_output(at)
    }

    pub fn by_output(&self, at: usize) -> Result<Term> {
        Ok(Term::ascending(at, self.collation(at)?))
    }

    fn term(&mut self, whole: &[Node], prefers_alias: bool) -> Result<Term> {
        let (mut nodes, mut collation) = (bare(whole), None);
        while let [rest @ .., keyword, name] = nodes
            && keyword.is("COLLATE")
        {
            (nodes, collation) = (bare(rest), collation.or(name.name()));
        }
        let select = &self.query.select;
        let alias = nodes[0]
            .name()
            .filter(|_| prefers_alias && nodes.len() == 1);
        let alias = alias.filter(|_| !text(nodes).starts_with('\''));
        let position = text(nodes)
            .parse::<usize>()
            .ok()
            .and_then(|it| it.checked_sub(1))
            .filter(|&at| at < select.outputs.len());
        let at = match (
            position.or(alias.and_then(|it| select.output_named(&it))),
            meaning(&[select], nodes),
        ) {
            (Some(at), _) | (_, Some(Meaning::Output(at))) => at,
            (_, Some(_)) => self.select.output(&text(nodes))?,
            _ => {
                let at = self.select.output(&self.without_aliases(whole)?)?;
                return self.by_output(at);
            }
        };
        let collation = collation.map(|it| self.named(&it));
        Ok(Term::ascending(
            at,
            collation.unwrap_or_else(|| self.collation(at))?,
        ))
    }

    /// An output cannot name another, as a term can.
    fn without_aliases(&self, nodes: &[Node]) -> Result<String> {
        let (select, mut varies) = (&self.query.select, false);
        let sql = rewrite(nodes, &mut |piece| {
            let alias = match piece {
                Piece::Name(qualifier, name) => select.meaning(qualifier.as_deref(), &name),
                Piece::Aggregate { .. } => Some(Meaning::Unknown),
                Piece::Select(inner) => {
                    let is_alias =
                        |name: &str| matches!(select.meaning(None, name), Some(Meaning::Output(_)));
                    if tokens(&inner.to_string()).any(|it| is_alias(&it.name())) {
                        return refuse("A subquery of its ORDER BY or GROUP BY names an alias.");
                    }
                    Some(Meaning::Unknown)
                }
            };
            varies |= alias.is_some();
            Ok(match alias {
                Some(Meaning::Output(at)) => Some(format!("({})", text(&select.outputs[at].0))),
                _ => None,
            })
        })?;
        // It could be a position in another spelling.
        if varies {
            Ok(sql)
        } else {
            refuse("It sorts or groups by a constant.")
        }
    }

    fn collation(&self, at: usize) -> Result<Collation> {
        if let Some(column) = self.select.column(&self.select.outputs[at].0) {
            let columns = &self.query.uses[column.of].table.columns;
            return self.named(column.at.map_or("BINARY", |at| &columns[at].collation));
        }
        let unsorted = Select {
            order: Vec::new(),
            limit: Vec::new(),
            ..self.select.clone()
        };
        let sql = unsorted.to_string();
        let mut columns = self.query.uses.iter().flat_map(|it| &it.table.columns);
        if columns.all(|it| it.collation == "BINARY") && !tokens(&sql).any(|it| it.is("COLLATE")) {
            return Ok(Collation::Binary);
        }
        self.named(&self.examiner.collation(&sql, unsorted.outputs.len(), at)?)
    }

    fn named(&self, collation: &str) -> Result<Collation> {
        Collation::named(collation, self.examiner.connection).map_or_else(
            || refuse(format!("It depends on the collation {collation}.")),
            Ok,
        )
    }

    /// Appends the order in which `scan`, the plan of `sql`, visits rows, until
    /// `terms` have all of `enough`, or the order is no longer certain.
    pub fn add_scan_order(
        &mut self,
        terms: &mut Vec<Term>,
        sql: &str,
        scan: &Scan,
        enough: &[Term],
    ) -> Result<()> {
        let (connection, query, mut walks) = (self.examiner.connection, self.query, None);
        let has_list = tokens(&query.select.to_string()).any(|it| it.is_any(&["IN", "OR"]));
        for step in scan.loops.iter().filter(|it| has_list || !it.seeks_rowid) {
            let uses = query.select.uses().into_iter();
            let mut uses =
                uses.filter_map(|(of, _)| Some((of, step.index_for(&query.uses[of].name)?)));
            let (Some((of, index)), None) = (uses.next(), uses.next()) else {
                return Ok(());
            };
            if !scan.reads_once(&query.uses[of].name) {
                return Ok(());
            }
            if terms
                .iter()
                .any(|it| self.column_of(it) == Some(Column { of, at: None }))
            {
                continue;
            }
            let table = &query.uses[of].table;
            let tree = index.unwrap_or(&table.relation.name);
            let walks = match &walks {
                Some(walks) => walks,
                None => walks.insert(self.examiner.walks(sql)?),
            };
            // Seeking by rowid walks no table, so that walk is another use's.
            let is_backward = walks.is_backward(connection, tree)?;
            let Some(is_backward) = is_backward.filter(|&it| !(it && step.seeks_rowid)) else {
                return Ok(());
            };
            let mut fields = connection.query(
                &format!("PRAGMA main.index_xinfo({})", quote(tree)),
                &[],
                |row| {
                    let [column, is_descending, is_key] =
                        [1, 3, 5].map(|at| row.get(at).integer().unwrap_or(0));
                    let collation = self.named(&row.get(4).lossy_text()).ok();
                    (index.is_some() || is_key != 0).then_some((
                        column,
                        is_descending != 0,
                        collation,
                    ))
                },
            )?;
            if index.is_none() && table.relation.has_rowid {
                fields = vec![Some((-1, false, Some(Collation::Binary)))];
            } else if fields.is_empty() {
                return Ok(());
            }
            for (column, is_descending, collation) in fields.into_iter().flatten() {
                let has = |terms: &[Term], term: &Term| {
                    terms
                        .iter()
                        .any(|it| (it.at, it.collation) == (term.at, term.collation))
                };
                let is_enough = !enough.is_empty() && enough.iter().all(|it| has(terms, it));
                // -1 is the rowid, and -2 an expression.
                let Some(collation) = collation.filter(|_| column >= -1 && !is_enough) else {
                    return Ok(());
                };
                let column = usize::try_from(column)
                    .map_or(Column { of, at: None }, |at| Column::new(of, table, at));
                let reached = self.select.reach(column)?;
                let mut term = Term::ascending(self.select.output(&reached)?, collation);
                term.is_descending = is_descending != is_backward;
                if !has(terms, &term) {
                    terms.push(term);
                }
            }
        }
        Ok(())
    }
}
