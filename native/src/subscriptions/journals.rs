//! For each patched query, the logs of the commits that it has yet to catch up with, and of
//! those that it may have to go back over, for a watch whose snapshot is older than its parts.
//!
//! A commit is visible before it is published, and another process's is visible before anyone
//! here knows of it. So commits have the WAL's numbers, and a patch starts only once every
//! commit that its snapshot shows has been published.

use std::sync::Arc;

use foldhash::HashMap;

use super::news::News;
use crate::changes::{Interest, Log};
use crate::patch::CommitRange;
use crate::sqlite::CommitNumber;
use crate::tuning::{MAX_JOURNAL_BYTES, MAX_JOURNAL_LOGS};

pub struct Journal {
    pub needs: Arc<Interest>,
    /// Each comes with the number of its rows that matter.
    logs: Vec<(Arc<Log>, usize)>,
    bytes: usize,
    /// The latest commit that may concern the query, of those that `logs` lack.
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
                if !self
                    .logs
                    .last()
                    .is_some_and(|last| Arc::ptr_eq(&last.0, log))
                {
                    self.bytes += log.bytes();
                    self.logs.push((log.clone(), rows));
                }
            }
            None => {
                self.gap = news.commits.map(|(_, latest)| latest);
                (self.logs, self.bytes) = (Vec::new(), 0);
            }
        }
    }

    /// Whether logs that its parts are past may stay, without crowding out those to come.
    pub fn has_room_to_spare(&self) -> bool {
        self.logs.len() < MAX_JOURNAL_LOGS / 2 && self.bytes < MAX_JOURNAL_BYTES / 2
    }

    /// Drops the logs of the commits up to this one.
    pub fn trim(&mut self, commit: CommitNumber) {
        let is_spent = |(log, _): &&(Arc<Log>, usize)| !log.commits.1.is_after(commit);
        let spent = self.logs.iter().take_while(is_spent).count();
        for (log, _) in self.logs.drain(..spent) {
            (self.gap, self.bytes) = (Some(log.commits.1), self.bytes - log.bytes());
        }
    }

    /// What leads from any of these commits to any other. `published` is the last that the
    /// journals have heard of.
    pub fn backlog(&self, commits: CommitRange, published: Option<CommitNumber>) -> Backlog {
        let Some(later) = self.after(commits.first) else {
            return match commits.first == commits.last {
                true => Backlog::Logs(Vec::new(), 0),
                false => Backlog::Lost,
            };
        };
        if !commits.is_known_by(published) {
            return Backlog::Unpublished;
        }
        let due = later.filter(|(log, _)| commits.last.is_after(log.commits.0));
        let rows = due.clone().map(|(_, rows)| rows).sum();
        Backlog::Logs(due.map(|(log, _)| log.clone()).collect(), rows)
    }

    /// How many rows a patch from this commit has to look at, or `None` if only a full run will do.
    pub fn rows_after(&self, commit: CommitNumber) -> Option<usize> {
        Some(self.after(commit)?.map(|(_, rows)| rows).sum())
    }

    /// The logs of the commits after this one, unless any is missing.
    fn after(
        &self,
        commit: CommitNumber,
    ) -> Option<impl Iterator<Item = &(Arc<Log>, usize)> + Clone> {
        let later = (self.logs.iter()).filter(move |(log, _)| log.commits.1.is_after(commit));
        (self.gap.is_none_or(|gap| !gap.is_after(commit))).then_some(later)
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

    /// Starts a journal, for a query that no commit has concerned after `gap`.
    pub fn open(&mut self, needs: &Arc<Interest>, gap: Option<CommitNumber>) -> Box<Journal> {
        let count = self.counts.entry(needs.clone()).or_default();
        *count += 1;
        self.union = self.union.take().filter(|_| *count > 1);
        Box::new(Journal {
            needs: needs.clone(),
            logs: Vec::new(),
            bytes: 0,
            gap,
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
        let mut journal = Demand::default().open(&proof.needs, None);
        let taken = (0..2 * MAX_JOURNAL_LOGS).position(|_| {
            journal.hear(&news, &mut None);
            journal.gap.is_some()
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
