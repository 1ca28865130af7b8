//! Which writes a shape can follow, in the words that `explainStream` shows.

use crate::changes::{Columns, Interest};
use crate::patch::route::{self, Lead, Route};

/// What a shape needs of writes, and what it cannot do for them.
#[derive(Default)]
pub struct Coverage {
    pub needs: Interest,
    /// Each is a sentence on ordinary writes that run the query in full.
    pub gaps: Vec<String>,
    /// Each is a sentence on a patch that costs more than the change.
    pub caveats: Vec<String>,
}

impl Coverage {
    pub fn of(routes: &[Route]) -> Self {
        let mut coverage = Self {
            needs: route::needs(routes),
            ..Self::default()
        };
        for route in routes {
            let table = &route.table;
            match (&route.lead, &route.memory, &route.unindexed) {
                (Lead::Missing(_), Some(_), _) if route.deciding == Columns::NONE => {}
                (Lead::Missing(reason), Some(_), _) => coverage.gaps.push(format!(
                    "A write to {table} runs it in full if it adds or deletes a row, or changes \
                     what the query filters or sorts by: {reason}"
                )),
                (Lead::Missing(reason), None, _) => coverage
                    .gaps
                    .push(format!("A write to {table} runs it in full: {reason}")),
                _ => {}
            }
            if let Some(column) = &route.unindexed {
                coverage.caveats.push(format!(
                    "A patch may read all of {table}. Create an index on {table}({column})."
                ));
            }
        }
        coverage
    }

    pub fn add_needs(&mut self, needs: &Interest) {
        self.needs = Interest::union([&self.needs, needs].into_iter());
    }

    /// Adds the coverage of a query within this one.
    pub fn add(&mut self, other: Self) {
        self.add_needs(&other.needs);
        self.gaps.extend(other.gaps);
        self.caveats.extend(other.caveats);
    }
}
