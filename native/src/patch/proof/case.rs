//! What the proof of each shape starts from, and what it gives.

use std::sync::Arc;

use super::examiner::{Examiner, Scan};
use super::links::Links;
use super::refusal::Result;
use super::routes;
use crate::changes::Interest;
use crate::patch::route::{self, Lead, Route};
use crate::patch::shape::Shape;
use crate::query::{BoundQuery, UseColumn};

/// A query that has one arm, with what is known of it.
pub struct Case<'a> {
    pub examiner: &'a Examiner<'a>,
    pub query: &'a BoundQuery,
    pub links: &'a Links<'a>,
    /// The app's own statement, and its plan.
    pub sql: &'a str,
    pub scan: &'a Scan,
    /// The encoded names of its columns.
    pub header: Vec<u8>,
}

/// A shape that the query can have.
pub struct Candidate {
    pub shape: Arc<dyn Shape>,
    pub needs: Interest,
    pub caveats: Vec<String>,
}

impl Case<'_> {
    /// The routes from every use to the driver's columns `key`.
    pub fn routes(&self, key: &[UseColumn]) -> Result<Vec<Route>> {
        self.routes_by_plan(key, self.scan)
    }

    /// As [`Self::routes`], for statements that have another plan than the app's.
    pub fn routes_by_plan(&self, key: &[UseColumn], scan: &Scan) -> Result<Vec<Route>> {
        let texts = (&*self.query.select.to_string(), &*scan.text);
        routes::routes(self.examiner, self.query, self.links, key, texts)
    }
}

impl Candidate {
    pub fn new(shape: Arc<dyn Shape>, routes: &[Route]) -> Self {
        Self {
            shape,
            needs: route::needs(routes),
            caveats: caveats(routes),
        }
    }

    pub fn add_needs(&mut self, needs: &Interest) {
        self.needs = Interest::union([&self.needs, needs].into_iter());
    }
}

fn caveats(routes: &[Route]) -> Vec<String> {
    let caveat = |route: &Route| match (&route.table, &route.lead, &route.unindexed) {
        (table, Lead::Missing(reason), _) => {
            Some(format!("A write to {table} runs it in full: {reason}."))
        }
        (table, Lead::Through { .. }, Some(column)) => Some(format!(
            "A patch may read all of {table}: no index starts with {table}({column})."
        )),
        _ => None,
    };
    let mut caveats: Vec<_> = routes.iter().filter_map(caveat).collect();
    caveats.dedup();
    caveats
}
