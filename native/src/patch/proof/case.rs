//! What the proof of each shape starts from, and what it gives.

use std::sync::Arc;

use super::coverage::Coverage;
use super::examiner::{Examiner, Scan};
use super::links::Links;
use super::refusal::Result;
use super::routes;
use crate::patch::route::Route;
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
    pub coverage: Coverage,
}

/// Finds the shape of a query within a query, from its SQL. The last argument is the encoded names
/// of its columns, if it is to have others than its own.
pub type Derive<'a> = &'a dyn Fn(&Examiner<'_>, &str, Option<&[u8]>) -> Result<Candidate>;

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
            coverage: Coverage::of(routes),
        }
    }

    /// Gives the shape, for one around it, whose `coverage` takes in this one's.
    pub fn into_child(self, coverage: &mut Coverage) -> Arc<dyn Shape> {
        coverage.add(self.coverage);
        self.shape
    }
}
