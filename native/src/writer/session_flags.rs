//! The PRAGMAs that each session sets for itself alone.
//!
//! They change only what a write does, so no reader needs them. Setting one has SQLite
//! prepare every statement anew, so a session's stay in force until something else could tell.

use std::sync::Arc;

use super::transaction::WriteConnection;
use crate::client::{Session, SessionState};
use crate::sql::kind::pragma_name;

const FLAGS: [&str; 5] = [
    "foreign_keys",
    "ignore_check_constraints",
    "legacy_alter_table",
    "query_only",
    "recursive_triggers",
];

/// The flags of the session that ran last, until something else needs the connection's own.
#[derive(Default)]
pub struct SessionFlags {
    session: Option<Arc<Session>>,
    /// The connection's own values of those that the session has set.
    replaced: Vec<(&'static str, i64)>,
}

/// The flag that a PRAGMA names, if it is one of these.
pub fn flag_in(pragma: &str) -> Option<&'static str> {
    let (_, name) = pragma_name(pragma);
    FLAGS.into_iter().find(|flag| *flag == name)
}

impl SessionFlags {
    pub fn are_in_force(&self) -> bool {
        self.session.is_some()
    }

    pub fn apply(&mut self, db: &WriteConnection, session: &Arc<Session>, state: &SessionState) {
        if !(self.session.as_ref()).is_some_and(|it| Arc::ptr_eq(it, session)) {
            self.lift(db);
            let replace = |&(flag, value)| (flag, replace_flag(db, flag, value));
            self.replaced = state.flags.iter().map(replace).collect();
            self.session = Some(session.clone());
        }
    }

    /// Gives the connection its own flags back, unless the session is in a transaction.
    pub fn lift(&mut self, db: &WriteConnection) {
        if self.session.take_if(|_| db.holder().is_none()).is_some() {
            for (flag, value) in self.replaced.drain(..) {
                replace_flag(db, flag, value);
            }
        }
    }

    /// Has what `set` does to `flag` hold for the session alone.
    pub fn setting<T>(
        &mut self,
        db: &mut WriteConnection,
        state: &mut SessionState,
        flag: &'static str,
        set: impl FnOnce(&mut WriteConnection) -> T,
    ) -> T {
        let before = run_pragma(db, flag);
        let outcome = set(db);
        match state.flags.iter_mut().find(|(known, _)| *known == flag) {
            Some((_, value)) => *value = run_pragma(db, flag),
            None => {
                state.flags.push((flag, run_pragma(db, flag)));
                self.replaced.push((flag, before));
            }
        }
        outcome
    }
}

/// Returns the value that the flag had.
fn replace_flag(db: &WriteConnection, flag: &str, value: i64) -> i64 {
    let before = run_pragma(db, flag);
    if before != value {
        run_pragma(db, &format!("{flag} = {value}"));
    }
    before
}

/// Only a lack of memory can fail this. The panic then costs the connection, which
/// must not go on with the flags of another.
fn run_pragma(db: &WriteConnection, pragma: &str) -> i64 {
    let value = db.shielded().query_integer(&format!("PRAGMA {pragma}"));
    value.expect("a flag can be read and set")
}
