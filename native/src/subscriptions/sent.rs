//! The large results that a watcher has in Dart, so that its next run sends and hashes only the
//! segments that have changed.

use foldhash::HashMap;

use crate::wire::fingerprint::{Fingerprint, hash};
use crate::wire::segments::{Segments, Shared};

/// These go by the ids of their queries.
pub type SentResults = HashMap<u64, SentResult>;

pub struct SentResult {
    pub rows: Segments,
    /// Each segment has one.
    fingerprints: Vec<Fingerprint>,
}

impl SentResult {
    /// The result that takes the place of the `known` one, and the segments that the two share.
    pub fn following(known: Option<Self>, rows: Segments) -> (Self, Vec<Shared>) {
        let (shared, old) = match known {
            // A cheap query runs again even if it is large, and comparing is quicker than hashing.
            Some(known)
                if known.rows.is_same(&rows) || rows.0.len() == 1 && known.rows.0 == rows.0 =>
            {
                let (previous, current) = (0..rows.0.len(), 0..rows.0.len());
                return (known, vec![Shared { previous, current }]);
            }
            Some(known) => (rows.shared_with(&known.rows), known.fingerprints),
            None => Default::default(),
        };
        let mut fingerprints = Vec::with_capacity(rows.0.len());
        for run in &shared {
            let fresh = &rows.0[fingerprints.len()..run.current.start];
            fingerprints.extend(fresh.iter().map(Fingerprint::of));
            fingerprints.extend_from_slice(&old[run.previous.clone()]);
        }
        fingerprints.extend(rows.0[fingerprints.len()..].iter().map(Fingerprint::of));
        (Self { rows, fingerprints }, shared)
    }

    /// Equal results have equal hashes.
    pub fn hash(&self) -> u64 {
        let rows = (self.fingerprints.iter().copied()).fold(Fingerprint::EMPTY, Fingerprint::then);
        hash((self.rows.0[0].names(), rows))
    }
}
