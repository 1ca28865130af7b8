//! Settings that the app has changed on the writer since `setup`. Every other
//! connection gets them too, so that none answers differently.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Runner;
use crate::platform::sync::Mutex;
use crate::sqlite::Result;

#[derive(Default)]
pub struct Overrides {
    /// Holds what each statement sets, and its SQL, in the order in which they were last set.
    statements: Mutex<Vec<(String, String)>>,
    /// This changes under the lock. A read that follows a change learns of it through
    /// the mailbox's and the scheduler's locks, so it needs no ordering of its own.
    version: AtomicU64,
}

impl Overrides {
    #[inline]
    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Relaxed)
    }

    /// Notes the SQL that sets `subject`, or with `None` that it is as `setup` leaves it.
    /// Returns whether that is a change.
    pub fn set(&self, subject: &str, sql: Option<&str>) -> bool {
        let mut statements = self.statements.lock();
        let place = statements.iter().position(|(known, _)| known == subject);
        // Two subjects may be spellings of one setting, so their order counts.
        let was_last = place.is_none_or(|at| at + 1 == statements.len());
        let previous = place.map(|at| statements.remove(at).1);
        statements.extend(sql.map(|sql| (subject.to_owned(), sql.to_owned())));
        let is_news = previous.as_deref() != sql || !was_last;
        self.version.fetch_add(is_news.into(), Ordering::Relaxed);
        is_news
    }

    /// Brings a new connection into line, and says with which version.
    pub fn apply(&self, runner: &Runner) -> Result<u64> {
        let (statements, version) = {
            let statements = self.statements.lock();
            (statements.clone(), self.version())
        };
        for (_, sql) in &statements {
            match runner.apply_setting(sql) {
                // One for a file that only the writer has attached does not apply.
                Err(error) if error.message.starts_with("unknown database") => {}
                outcome => outcome?,
            }
        }
        Ok(version)
    }
}
