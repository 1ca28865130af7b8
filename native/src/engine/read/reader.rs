//! A connection that only reads.

use std::time::Duration;

use super::{Cursors, Served, Unfinished, answer, serve};
use crate::engine::Engine;
use crate::engine::job::{Job, Origin, Read};
use crate::engine::runner::Runner;
use crate::engine::sql::Sql;
use crate::engine::streams::{self, Rerun};
use crate::sqlite::{Error, Limits, Result, sys};

pub struct Reader {
    cursors: Cursors,
    runner: Runner,
    is_in_snapshot: bool,
    /// The engine's schema epoch when this connection last caught up.
    epoch: u64,
    /// The version of the overrides that it was opened with.
    overrides: u64,
}

impl Reader {
    pub fn open(engine: &Engine, limits: &Limits) -> Result<Self> {
        let epoch = engine.streams.schema_epoch();
        let runner = engine.current_settings().connect_reader(limits)?;
        let overrides = engine.overrides.apply(&runner)?;
        Ok(Self {
            cursors: Cursors::default(),
            runner,
            is_in_snapshot: false,
            epoch,
            overrides,
        })
    }

    /// Whether it has to be replaced, because the app has changed a setting.
    pub fn is_outdated(&self, engine: &Engine) -> bool {
        self.overrides != engine.overrides.version() && !self.is_pinned()
    }

    /// Whether a snapshot or a cursor needs this connection again.
    pub fn is_pinned(&self) -> bool {
        self.is_in_snapshot || !self.cursors.is_empty()
    }

    pub fn page_cache_bytes(&self) -> usize {
        self.runner.connection.page_cache_bytes()
    }

    pub fn rerun(
        &mut self,
        engine: &Engine,
        rerun: Rerun,
        time_limit: Option<Duration>,
    ) -> Option<Unfinished> {
        let (epoch, overrides) = (&mut self.epoch, self.overrides);
        let prepare = |runner: &mut Runner, sql: &Sql| {
            catch_up(engine, runner, epoch)?;
            // A setting that has only just changed may not mark this run as dirty any more.
            Ok(!engine.private.needs_writer(sql) && overrides == engine.overrides.version())
        };
        streams::run(engine, &mut self.runner, rerun, time_limit, prepare)
    }

    /// Runs a started job. `answer` sends its outcome, once the connection's
    /// place on the board is settled.
    pub fn serve(&mut self, engine: &Engine, origin: &Origin, work: &Read) -> Result<Served> {
        self.runner.watchdog.arm(origin.limits());
        if !self.is_pinned() {
            catch_up(engine, &mut self.runner, &mut self.epoch)?;
        }
        match work {
            Read::BeginSnapshot => self.begin_snapshot().map(|()| Served::default()),
            Read::EndSnapshot => self.end_snapshot().map(|()| Served::default()),
            Read::Select(call, _) | Read::OpenCursor { call, .. } if self.is_in_snapshot => {
                self.serve_in_snapshot(engine, origin, work, &call.sql)
            }
            _ => serve(&mut self.runner, &mut self.cursors, origin, work),
        }
    }

    pub fn answer(&mut self, origin: Origin, outcome: Result<Served>) {
        answer(&mut self.runner, origin, outcome);
    }

    fn begin_snapshot(&mut self) -> Result<()> {
        self.runner.connection.execute("BEGIN")?;
        self.is_in_snapshot = true;
        self.runner.look_at_files().or_else(|error| {
            let was_cancelled = self.runner.watchdog.stopped().is_some();
            self.end_snapshot()?;
            Err(if was_cancelled {
                Error::cancelled()
            } else {
                error
            })
        })
    }

    fn end_snapshot(&mut self) -> Result<()> {
        self.cursors.clear();
        self.is_in_snapshot = false;
        self.runner.watchdog.shield().raise();
        if self.runner.connection.in_transaction() {
            self.runner.connection.execute("ROLLBACK")?;
        }
        Ok(())
    }

    /// Whether it is left in a transaction that nobody will end.
    pub fn is_stuck(&self) -> bool {
        !self.is_in_snapshot && self.runner.connection.in_transaction()
    }

    fn serve_in_snapshot(
        &mut self,
        engine: &Engine,
        origin: &Origin,
        work: &Read,
        sql: &Sql,
    ) -> Result<Served> {
        let unseen = || {
            Error::state(
                "readTransaction cannot see TEMP tables, or files attached through execute. \
                 Use transaction, or attach them in `setup`.",
            )
        };
        if !self.runner.connection.in_transaction() {
            return Err(Error::sqlite(
                sys::SQLITE_ABORT,
                "An earlier error ended the snapshot.",
            ));
        }
        if engine.private.is_misread(sql) {
            return Err(unseen());
        }
        serve(&mut self.runner, &mut self.cursors, origin, work).map_err(|error| {
            let is_unseen =
                error.message.starts_with("no such table") && engine.private.needs_writer(sql);
            if is_unseen { unseen() } else { error }
        })
    }
}

impl Job<Read> {
    /// Whether no reader can run this job, which belongs to no session.
    pub fn needs_writer(&self, engine: &Engine) -> bool {
        match &self.work {
            Read::Select(call, _) | Read::OpenCursor { call, .. } => {
                engine.private.needs_writer(&call.sql)
            }
            _ => false,
        }
    }
}

/// SQLite notices most schema changes by itself, but neither new statistics nor
/// a redefined view that reads no table.
fn catch_up(engine: &Engine, runner: &mut Runner, epoch: &mut u64) -> Result<()> {
    let current = engine.streams.schema_epoch();
    if *epoch != current {
        runner.forget_schema()?;
        *epoch = current;
    }
    Ok(())
}
