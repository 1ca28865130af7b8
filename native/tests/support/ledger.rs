//! A workload of every kind of write, each of which stores one numbered unit
//! of rows, and the checks that hold whatever went wrong during it.

use std::ops::Range;

use livelite::protocol::operation::*;
use livelite::sqlite::sys::SQLITE_BUSY;
use livelite::sqlite::{Error, Result, Value};

use super::client::{Client, Scope};

/// Nothing is unique, so that a write that is applied twice shows.
pub const SCHEMA: &str = "BEGIN;
    CREATE TABLE IF NOT EXISTS entries(unit, parts, padding DEFAULT (randomblob(1500)));
    CREATE INDEX IF NOT EXISTS by_unit ON entries(unit);
    COMMIT";
pub const INSERT: &str = "INSERT INTO entries(unit, parts) VALUES (?, ?)";
pub const UNITS: &str = "SELECT DISTINCT unit FROM entries ORDER BY unit";
pub const PARTIAL_UNITS: &str =
    "SELECT unit FROM entries GROUP BY unit HAVING count(*) != max(parts)";

pub fn row(unit: i64, parts: i64) -> [Value<'static>; 2] {
    [Value::Integer(unit), Value::Integer(parts)]
}

#[derive(Debug, Default)]
pub struct Outcomes {
    pub acknowledged: Vec<i64>,
    pub errors: Vec<Error>,
}

impl Outcomes {
    fn note<T>(&mut self, unit: i64, outcome: Result<T>) {
        match outcome {
            Ok(_) => self.acknowledged.push(unit),
            Err(error) => self.errors.push(error),
        }
    }

    fn write_burst(&mut self, client: &mut Client, units: Range<i64>) {
        let burst: Vec<_> = units
            .map(|unit| (unit, send_single(client, unit)))
            .collect();
        for (unit, id) in burst {
            self.note(unit, client.wait(id));
        }
    }

    /// Writes eight units, numbered from `first`, and goes on after errors.
    pub fn write(&mut self, client: &mut Client, first: i64) {
        self.write_burst(client, first..first + 4);
        self.note(first + 4, batch(client, Scope::PLAIN, first + 4, 4, 4));
        self.note(first + 5, transaction(client, first + 5));
        self.errors.extend(checkpoint(client));
        let insert = format!("INSERT INTO entries(unit, parts) VALUES ({}, 2)", first + 6);
        let script = format!("BEGIN; {insert}; {insert}; COMMIT");
        self.note(first + 6, client.script(&script));
        let id = send_single(client, first + 7);
        self.note(first + 7, client.wait(id));
    }

    /// Expects the acknowledged units and no others.
    pub fn check(&self, client: &mut Client) {
        assert_eq!(whole_units(client), self.acknowledged, "{:?}", self.errors);
    }
}

pub fn send_single(client: &mut Client, unit: i64) -> u32 {
    client.send_sql(Scope::PLAIN, EXECUTE, INSERT, &row(unit, 1))
}

fn batch(client: &mut Client, scope: Scope, unit: i64, rows: usize, parts: i64) -> Result<()> {
    let body = client.call(INSERT, &vec![&row(unit, parts)[..]; rows]);
    client.ask(scope, BATCH, &body).map(drop)
}

/// Tries again while readers are in the way, as Dart does. Returns the last error.
fn checkpoint(client: &mut Client) -> Option<Error> {
    let mut error = None;
    for _ in 0..1000 {
        error = client.ask(Scope::PLAIN, CHECKPOINT, &[]).err();
        if error.as_ref()?.code() != SQLITE_BUSY {
            break;
        }
    }
    error
}

/// Rolls back after an error, as a body that throws does.
fn transaction(client: &mut Client, unit: i64) -> Result<()> {
    let scope = client.begin()?;
    let mut body = || {
        let id = client.send_sql(scope, EXECUTE, INSERT, &row(unit, 4));
        client.wait(id)?;
        client.ask(scope, SAVEPOINT, &[])?;
        batch(client, scope, unit, 2, 4)?;
        client.ask(scope, ROLLBACK_SAVEPOINT, &[])?;
        batch(client, scope, unit, 3, 4)
    };
    let outcome = body();
    let ending = client.ask(scope, if outcome.is_ok() { COMMIT } else { ROLLBACK }, &[]);
    outcome.and(ending.map(drop))
}

/// The stored units, after checking that they and the file are whole.
pub fn whole_units(client: &mut Client) -> Vec<i64> {
    let report = client.select("PRAGMA integrity_check").unwrap();
    assert_eq!(report.texts(), ["ok"]);
    assert_eq!(client.select(PARTIAL_UNITS).unwrap().integers(), [0; 0]);
    client.select(UNITS).unwrap().integers()
}

/// Opens a database with the ledger's tables.
pub fn open(path: Option<&str>, key: Option<&[u8; 32]>) -> Result<Client> {
    let mut client = Client::new(|| {}).opened(path, key)?;
    match client.script(SCHEMA) {
        Ok(_) => Ok(client),
        Err(error) => {
            client.close();
            Err(error)
        }
    }
}

/// Runs the workload on `path` under a live query while some fault is at work.
/// After `mend`, the same handle has to work, with just the acknowledged units.
/// Returns the errors that the fault caused.
pub fn survive(path: &str, key: Option<&[u8; 32]>, mend: impl FnOnce(&Outcomes)) -> Vec<Error> {
    let mut outcomes = Outcomes::default();
    let opened = open(Some(path), key).map(|mut client| {
        let listener = client.listen(UNITS);
        outcomes.write(&mut client, 0);
        // Long enough to be joined into one statement.
        outcomes.write_burst(&mut client, 20..37);
        match client.select_in_chunks(UNITS, 3) {
            Ok(units) => assert_eq!(units, outcomes.acknowledged, "{:?}", outcomes.errors),
            Err(error) => outcomes.errors.push(error),
        }
        (client, listener)
    });
    mend(&outcomes);
    let (mut client, listener) = opened.unwrap_or_else(|error| {
        outcomes.errors.push(error);
        let mut client = open(Some(path), key).unwrap();
        let listener = client.listen(UNITS);
        (client, listener)
    });
    let id = send_single(&mut client, 100);
    client.wait(id).unwrap();
    outcomes.acknowledged.push(100);
    outcomes.check(&mut client);
    client.await_event(listener, &outcomes.acknowledged);
    client.close();
    let mut reopened = open(Some(path), key).unwrap();
    outcomes.check(&mut reopened);
    reopened.close();
    outcomes.errors
}
