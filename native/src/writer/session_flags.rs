//! The PRAGMAs that each session sets for itself alone.
//!
//! They change only what a write does, so no reader needs them. Setting one has SQLite
//! prepare every statement anew, so a session's stay in force until something else could tell.

use std::sync::Arc;

use super::Writer;
use crate::client::{Session, SessionState};
use crate::exec::Read;
use crate::reader::LoneRead;
use crate::sql::kind::pragma_name;

const FLAGS: [&str; 5] = [
    "foreign_keys",
    "ignore_check_constraints",
    "legacy_alter_table",
    "query_only",
    "recursive_triggers",
];

pub struct SessionFlags {
    session: Arc<Session>,
    /// The connection's own values of those that the session has set.
    replaced: Vec<(&'static str, i64)>,
}

/// The flag that a PRAGMA names, if it is one of these.
pub fn flag_in(pragma: &str) -> Option<&'static str> {
    let (_, name) = pragma_name(pragma);
    FLAGS.into_iter().find(|flag| *flag == name)
}

pub fn can_tell_flags(read: &LoneRead) -> bool {
    let sql = match read {
        LoneRead::Rerun(rerun) => &rerun.definition.sql,
        LoneRead::Job(job) => match &job.work {
            Read::Select(call, _) => &call.sql,
            _ => return true,
        },
    };
    sql.traits().is_ok_and(|it| it.reads_connection_state)
}

impl Writer {
    pub(super) fn take_session_flags(&mut self, session: &Arc<Session>, state: &SessionState) {
        if (self.session_flags.as_ref()).is_some_and(|it| Arc::ptr_eq(&it.session, session)) {
            return;
        }
        self.drop_session_flags();
        let replace = |&(flag, value)| (flag, self.replace_flag(flag, value));
        self.session_flags = Some(SessionFlags {
            session: session.clone(),
            replaced: state.flags.iter().map(replace).collect(),
        });
    }

    /// Gives the connection its own back, unless the session is in a transaction.
    pub(super) fn drop_session_flags(&mut self) {
        if let Some(flags) = self.session_flags.take_if(|_| self.transaction.is_none()) {
            for (flag, value) in flags.replaced {
                self.replace_flag(flag, value);
            }
        }
    }

    /// Has what `set` does to `flag` hold for the session alone.
    pub(super) fn setting_session_flag<T>(
        &mut self,
        state: &mut SessionState,
        flag: &'static str,
        set: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let before = self.flag(flag);
        let outcome = set(self);
        match state.flags.iter_mut().find(|(known, _)| *known == flag) {
            Some((_, value)) => *value = self.flag(flag),
            None => {
                state.flags.push((flag, self.flag(flag)));
                let flags = self
                    .session_flags
                    .as_mut()
                    .expect("it is the session's turn");
                flags.replaced.push((flag, before));
            }
        }
        outcome
    }

    /// Returns the value that it had.
    fn replace_flag(&self, flag: &str, value: i64) -> i64 {
        let before = self.flag(flag);
        if before != value {
            self.flag(&format!("{flag} = {value}"));
        }
        before
    }

    /// Only a lack of memory can fail this. The panic then costs the connection, which
    /// must not go on with the flags of another.
    fn flag(&self, pragma: &str) -> i64 {
        self.runner.watchdog.shield().raise();
        let value = (self.runner.connection).query_integer(&format!("PRAGMA {pragma}"));
        value.expect("a flag can be read and set")
    }
}
