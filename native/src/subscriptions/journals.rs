//! For each patched query, the logs of the commits that it has yet to catch up with.
//!
//! A commit is visible before it is published, and another process's is visible before anyone
//! here knows of it. So commits have the WAL's numbers, and a patch starts only once every
//! commit that its snapshot shows has been published.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::news::News;
use crate::changes::{Interest, Log};
use crate::sqlite::CommitNumber;
use crate::tuning::{MAX_JOURNAL_BYTES, MAX_JOURNAL_LOGS, PATCH_TIME_PER_ROW};

pub struct Journal {
    pub needs: Arc<Interest>,
    logs: Vec<Arc<Log>>,
    rows: usize,
    bytes: usize,
    /// The latest commit that `logs` should have had, and lack.
    gap: Option<CommitNumber>,
}

/// What all journals together ask of the writer.
#[derive(Default)]
pub struct Demand {
    counts: HashMap<Arc<Interest>, usize>,
    /// The latest interest of narrowing, and its union with all needs.
    union: Option<(Arc<Interest>, Arc<Interest>)>,
}

/// What leads from a kept result to a snapshot.
pub enum Backlog {
    /// The logs to apply, and how many rows they hold.
    Logs(Vec<Arc<Log>>, usize),
    /// The snapshot's commit has not been published yet.
    Unpublished,
    /// The journal lacks a commit, so only a full run will do.
    Lost,
}

impl Journal {
    /// Takes the log of `news`. All journals share one copy of it, which the first leaves in `shared`.
    pub fn hear(&mut self, news: &News<'_>, shared: &mut Option<Arc<Log>>) {
        let has_room = self.logs.len() < MAX_JOURNAL_LOGS && self.bytes < MAX_JOURNAL_BYTES;
        let known = (news.changes.zip(news.commits)).filter(|_| has_room && !news.is_incomplete);
        let log = known.map(|(changes, commits)| {
            &*shared.get_or_insert_with(|| Arc::new(Log::of(changes, commits)))
        });
        match log.and_then(|log| Some((log, log.weight(&self.needs)?))) {
            Some((log, rows)) => {
                // The index may report a query once for each of its tables.
                if !self.logs.last().is_some_and(|last| Arc::ptr_eq(last, log)) {
                    (self.rows, self.bytes) = (self.rows + rows, self.bytes + log.bytes());
                    self.logs.push(log.clone());
                }
            }
            None => {
                self.gap = news.commits.map(|(_, latest)| latest);
                (self.logs, self.rows, self.bytes) = (Vec::new(), 0, 0);
            }
        }
    }

    /// Drops what a result that shows `commit` has no more use for.
    pub fn trim(&mut self, commit: CommitNumber) {
        self.logs.retain(|log| log.commits.1.is_after(commit));
        self.gap = self.gap.filter(|gap| gap.is_after(commit));
        self.rows = self
            .logs
            .iter()
            .filter_map(|log| log.weight(&self.needs))
            .sum();
        self.bytes = self.logs.iter().map(|log| log.bytes()).sum();
    }

    /// What leads from a result that shows the commit `from` to one that shows `to`.
    /// `published` is the last commit that the journals have heard of.
    pub fn backlog(
        &self,
        from: CommitNumber,
        to: CommitNumber,
        published: Option<CommitNumber>,
    ) -> Backlog {
        if from.is_after(to) || self.gap.is_some_and(|gap| gap.is_after(from)) {
            return Backlog::Lost;
        }
        if from != to && published.is_none_or(|it| to.is_after(it)) {
            return Backlog::Unpublished;
        }
        let is_due = |log: &&Arc<Log>| to.is_after(log.commits.0) && log.commits.1.is_after(from);
        Backlog::Logs(
            self.logs.iter().filter(is_due).cloned().collect(),
            self.rows,
        )
    }

    /// The least time that a patch will take, or `None` if there will be a full run instead.
    pub fn cost(&self) -> Option<Duration> {
        self.gap
            .is_none()
            .then(|| PATCH_TIME_PER_ROW * self.rows as u32)
    }
}

impl Demand {
    /// Adds what patches need to the interest of narrowing.
    pub fn added_to(&mut self, narrowing: Arc<Interest>) -> Arc<Interest> {
        if self.counts.is_empty() {
            return narrowing;
        }
        self.union
            .take_if(|(known, _)| !Arc::ptr_eq(known, &narrowing));
        let (_, union) = self.union.get_or_insert_with(|| {
            let union = Interest::union(self.counts.keys().chain([&narrowing]).map(|it| &**it));
            (narrowing, Arc::new(union))
        });
        union.clone()
    }

    /// Ends a journal, if there is one.
    pub fn close(&mut self, journal: Option<Box<Journal>>) {
        if let Some(journal) = journal
            && let Some(count) = self.counts.get_mut(&journal.needs)
        {
            *count -= 1;
            if *count == 0 {
                self.counts.remove(&journal.needs);
                self.union = None;
            }
        }
    }

    pub fn open(&mut self, needs: &Arc<Interest>) -> Box<Journal> {
        let count = self.counts.entry(needs.clone()).or_default();
        *count += 1;
        self.union = self.union.take().filter(|_| *count > 1);
        Box::new(Journal {
            needs: needs.clone(),
            logs: Vec::new(),
            rows: 0,
            bytes: 0,
            gap: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::tests::Rig;

    /// How many commits of a row with such a key a journal takes before it asks for a full run.
    fn capacity(key_bytes: usize) -> usize {
        let mut rig = Rig::new("CREATE TABLE t(k); CREATE INDEX by_k ON t(k)");
        let proof = rig.proof("SELECT k, count(*) FROM t GROUP BY k").unwrap();
        let insert = format!("INSERT INTO t VALUES (zeroblob({key_bytes}))");
        rig.write(&proof.needs, &insert);
        let capture = rig.hooks.observer();
        let news = News {
            changes: Some(&capture.changes),
            commits: Some(Default::default()),
            is_commit: true,
            is_bulk: false,
            is_incomplete: false,
            has_new_schema: false,
            cause: 0,
        };
        let mut journal = Demand::default().open(&proof.needs);
        let taken = (0..2 * MAX_JOURNAL_LOGS).position(|_| {
            journal.hear(&news, &mut None);
            journal.cost().is_none()
        });
        assert!(journal.logs.is_empty(), "it kept logs that it cannot use");
        taken.unwrap()
    }

    #[test]
    fn gives_up_after_too_many_commits() {
        assert_eq!(capacity(1), MAX_JOURNAL_LOGS);
    }

    #[test]
    fn gives_up_after_too_many_bytes() {
        // A row's rowid and changed columns take a few bytes beside its key.
        let expected = MAX_JOURNAL_BYTES / 1050..=MAX_JOURNAL_BYTES / 1000;
        assert!(expected.contains(&capacity(1000)));
    }
}
