//! The equalities that tie each use of a table to another.
//!
//! A link says that a row of its child matters only beside a row of its parent that equals it.

use crate::patch::refuse;
use crate::patch::syntax::{
    Body, Column, Meaning, Node, Piece, Query, Select, bare, conjuncts, meaning, rewrite,
};
use crate::sqlite::Result;
use crate::sqlite::catalog::Table;

#[derive(Clone, Copy)]
pub struct Link {
    pub child: Column,
    pub parent: Column,
    /// The one on the left, whose collation counts.
    pub left: Column,
}

pub struct Links<'a> {
    query: &'a Query,
    pub equalities: Vec<Link>,
    /// A use, and another of the same table that picks its row: `id = (SELECT max(id) …)`.
    pub picks: Vec<(usize, usize)>,
}

impl<'a> Links<'a> {
    pub fn of(query: &'a Query) -> Result<Self> {
        let mut links = Self {
            query,
            equalities: Vec::new(),
            picks: Vec::new(),
        };
        links.visit(&query.select, &[])?;
        Ok(links)
    }

    /// Of `candidates`, the first that leads to the most uses, and to most of those by their key.
    pub fn best_driver(&self, candidates: impl DoubleEndedIterator<Item = usize>) -> Option<usize> {
        candidates.rev().max_by_key(|&driver| {
            let (mut reached, mut by_key, mut at) = (vec![driver], 0, 0);
            while let Some(&parent) = reached.get(at) {
                let equal = self.equalities.iter().filter(|it| it.parent.of == parent);
                let picked = self.picks.iter().filter(|it| it.1 == parent);
                let equal = equal.map(|it| (it.child.of, self.is_key(it.child)));
                for (child, is_key) in equal.chain(picked.map(|it| (it.0, true))) {
                    if !reached.contains(&child) {
                        reached.push(child);
                        by_key += usize::from(is_key);
                    }
                }
                at += 1;
            }
            (reached.len(), by_key)
        })
    }

    fn table(&self, column: Column) -> &Table {
        &self.query.uses[column.of].table
    }

    fn is_key(&self, column: Column) -> bool {
        let columns = &self.table(column).columns;
        let is_alone = columns.iter().filter(|it| it.is_primary_key).count() == 1;
        column
            .at
            .is_none_or(|at| is_alone && columns[at].is_primary_key)
    }

    /// A key may be declared under a stricter collation than its column's.
    fn is_surely_unique(&self, column: Column) -> bool {
        let is_binary = |at: usize| self.table(column).columns[at].collation == "BINARY";
        self.is_key(column) && column.at.is_none_or(is_binary)
    }

    fn visit(&mut self, select: &'a Select, outer: &[&'a Select]) -> Result<()> {
        let scopes = [outer, &[select]].concat();
        let own = select.uses();
        self.add_condition(&select.filter, &own, &scopes);
        for (at, source) in select.sources.iter().enumerate() {
            // A row on the left of a LEFT JOIN stays, whatever its ON says.
            let bound = if source.is_optional {
                &source.uses()
            } else {
                &own
            };
            self.add_condition(&source.on, bound, &scopes);
            for name in &source.using {
                let left = select.sources[..at].iter().find_map(|it| it.meaning(name));
                self.add_equality(left, source.meaning(name), bound);
            }
            match &source.body {
                Body::Select(inner) => self.visit(inner, outer)?,
                Body::Function(call) => self.visit_subqueries(call, &scopes)?,
                Body::Table(..) => {}
            }
            self.visit_subqueries(&source.on, &scopes)?;
        }
        let outputs = select.outputs.iter().map(|it| &it.0);
        let clauses = [
            &select.filter,
            &select.groups,
            &select.having,
            &select.order,
            &select.limit,
        ];
        outputs
            .chain(clauses)
            .try_for_each(|it| self.visit_subqueries(it, &scopes))
    }

    fn visit_subqueries(&mut self, nodes: &'a [Node], scopes: &[&'a Select]) -> Result<()> {
        let visited = rewrite(nodes, &mut |piece| {
            match piece {
                Piece::Select(inner) => self.visit(inner, scopes)?,
                Piece::Aggregate {
                    arguments,
                    condition,
                    ..
                } if scopes.len() > 1 => {
                    require_own_aggregate(&[arguments, condition.unwrap_or_default()], scopes)?;
                }
                _ => {}
            }
            Ok(None)
        });
        visited.map(drop)
    }

    /// `bound` are the uses whose rows matter only where `condition` holds.
    fn add_condition(&mut self, condition: &[Node], bound: &[(usize, bool)], scopes: &[&Select]) {
        for term in conjuncts(condition) {
            let Some(at) = term.iter().position(|it| it.is_any(&["=", "IN"])) else {
                continue;
            };
            let is_doubled = term.get(at + 1).is_some_and(|it| it.is("="));
            let (left, right) = (&term[..at], &term[at + 1 + usize::from(is_doubled)..]);
            match (bare(left), bare(right)) {
                (_, [Node::Select(inner)]) if term[at].is("IN") => {
                    if let [(output, _)] = &inner.outputs[..]
                        && inner.is_plain()
                    {
                        let member = meaning(&[inner], output);
                        self.add_equality(meaning(scopes, left), member, &inner.uses());
                    }
                }
                _ if term[at].is("IN") => {}
                (column, [Node::Select(inner)]) | ([Node::Select(inner)], column) => {
                    self.add_pick(meaning(scopes, column), inner, bound);
                }
                _ => self.add_equality(meaning(scopes, left), meaning(scopes, right), bound),
            }
        }
    }

    fn add_equality(
        &mut self,
        left: Option<Meaning>,
        right: Option<Meaning>,
        bound: &[(usize, bool)],
    ) {
        let (Some(Meaning::Column(left)), Some(Meaning::Column(right))) = (left, right) else {
            return;
        };
        // The writer cannot see the value of a virtual column.
        let is_stored = |it: Column| {
            it.at
                .is_none_or(|at| !self.table(it).columns[at].is_virtual)
        };
        if left.of != right.of && is_stored(left) && is_stored(right) {
            let both = [(left, right), (right, left)].into_iter();
            let links = both.filter(|(child, _)| bound.iter().any(|it| it.0 == child.of));
            self.equalities.extend(links.map(|(child, parent)| Link {
                child,
                parent,
                left,
            }));
        }
    }

    fn add_pick(&mut self, key: Option<Meaning>, inner: &Select, bound: &[(usize, bool)]) {
        let (Some(Meaning::Column(key)), [(output, _)]) = (key, &inner.outputs[..]) else {
            return;
        };
        let picked = match &output[..] {
            [call, Node::List(argument)] if call.is_any(&["min", "max"]) => inner.column(argument),
            _ => inner.column(output),
        };
        if let Some(picked) = picked
            && picked.at == key.at
            && self.table(picked).relation == self.table(key).relation
            && self.is_surely_unique(key)
            && bound.iter().any(|it| it.0 == key.of)
        {
            self.picks.push((key.of, picked.of));
        }
    }
}

/// An aggregate that names only an outer query's columns sums up that query's rows.
fn require_own_aggregate(parts: &[&[Node]], scopes: &[&Select]) -> Result<()> {
    let (own, outer) = scopes.split_last().expect("it is in a query");
    let (mut is_own, mut is_outer) = (false, false);
    for part in parts {
        rewrite(part, &mut |piece| {
            match piece {
                Piece::Name(qualifier, name) => {
                    let meaning = |it: &Select| it.meaning(qualifier.as_deref(), &name);
                    is_own |= matches!(meaning(own), Some(Meaning::Column(_) | Meaning::Unknown));
                    is_outer |= outer.iter().any(|it| meaning(it).is_some());
                }
                _ => is_outer = true,
            }
            Ok(None)
        })?;
    }
    if is_outer && !is_own {
        return refuse("A subquery aggregates the rows of the query around it.");
    }
    Ok(())
}
