//! SQL text, and what can be learnt from it without a connection.

pub mod full_text;
pub mod kind;
pub mod numbering;
pub mod old_schema;
pub mod redact;
pub mod rewrite;
pub mod tokens;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use self::kind::{Kind, Pragma};
use crate::sqlite::{Error, Result};
use crate::tuning::READ_TIME_STEP_MICROS;

/// The text of one statement, as a client defined it.
/// It is aligned so that counting its references does not disturb a worker that reads it.
#[derive(Debug)]
#[repr(align(128))]
pub struct Sql {
    text: Box<str>,
    hash: u64,
    /// The first worker that needs these works them out, off the caller's thread.
    traits: OnceLock<Result<Traits>>,
    /// This is only a hint for scheduling, and is 0 until the statement has run.
    read_micros: AtomicU32,
}

#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub kind: Kind,
    pub reads_connection_state: bool,
}

impl Sql {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            hash: foldhash::fast::FixedState::default().hash_one(text),
            traits: OnceLock::new(),
            read_micros: AtomicU32::new(0),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Fails unless the text is exactly one statement that a call may run.
    #[inline]
    pub fn traits(&self) -> Result<Traits> {
        self.traits.get_or_init(|| analyse(&self.text)).clone()
    }

    /// Whether it is one read, whose answer does not depend on the connection. This
    /// is asked on the caller's thread, so the first word settles it for most other SQL.
    pub fn is_plain_read(&self) -> bool {
        const VERBS: [&str; 5] = ["SELECT", "VALUES", "WITH", "EXPLAIN", "PRAGMA"];
        let may_read = || (tokens::tokens(&self.text).next()).is_some_and(|it| it.is_any(&VERBS));
        (self.traits.get().is_some() || may_read())
            && (self.traits()).is_ok_and(|it| it.kind.only_reads() && !it.reads_connection_state)
    }

    /// About how long it last took to read.
    pub fn read_time(&self) -> Option<Duration> {
        let rounded = self.read_micros.load(Ordering::Relaxed);
        (rounded != 0).then(|| Duration::from_micros(rounded.into()))
    }

    pub fn note_read_time(&self, elapsed: Duration) {
        // The time is rounded, since a store would take the cache line from the caller's core each time.
        let micros = u32::try_from(elapsed.as_micros()).unwrap_or(u32::MAX);
        let rounded = (micros - micros % READ_TIME_STEP_MICROS).max(1);
        if self.read_micros.load(Ordering::Relaxed) != rounded {
            self.read_micros.store(rounded, Ordering::Relaxed);
        }
    }
}

impl PartialEq for Sql {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.text == other.text
    }
}

impl Eq for Sql {}

impl Hash for Sql {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// Each statement of `script`, and where it starts.
pub fn statements(script: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (skipped, statement) = tokens::first_statement(&script[end..])?;
        end += skipped + statement.len();
        Some((end - statement.len(), statement))
    })
}

/// Says on which line of `script` the byte at `offset` stands.
pub fn at_line(error: Error, script: &str, offset: usize) -> Error {
    let before = &script.as_bytes()[..offset];
    let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
    error.within(&format!("line {line}"))
}

/// SQLite would take the script to end there, and silently drop the rest.
pub fn refuse_nul(script: &str) -> Result<()> {
    match script.find('\0') {
        Some(offset) => Err(at_line(nul_error(), script, offset)),
        None => Ok(()),
    }
}

fn nul_error() -> Error {
    Error::argument("SQL cannot contain U+0000. Pass such text as a parameter.")
}

pub fn analyse(text: &str) -> Result<Traits> {
    if text.contains('\0') {
        return Err(nul_error());
    }
    let mut statements = statements(text);
    let Some((_, statement)) = statements.next() else {
        return Err(Error::argument("The SQL holds no statement."));
    };
    if statements.next().is_some() {
        return Err(Error::argument(
            "The SQL holds more than one statement. Run scripts with executeScript.",
        ));
    }
    let kind = kind::classify(statement)?;
    if matches!(kind, Kind::Transaction(_)) {
        return Err(Error::argument(
            "BEGIN, COMMIT, ROLLBACK and savepoints cannot run as single statements. \
             Use transaction, which also nests.",
        ));
    }
    let reads_connection_state =
        kind == Kind::Pragma(Pragma::ReadsSetting) || kind::reads_connection_state(statement);
    Ok(Traits {
        kind,
        reads_connection_state,
    })
}
