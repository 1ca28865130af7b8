//! Requests, as Dart sends them: frames, back to back.
//!
//! ```text
//! frame = bytes(u8 operation, u8 flags, u32 id, u32 scope, body)
//! call  = u32 statement slot, then parameter sets to the end of the frame
//! ```
//!
//! The reply carries `id`. `scope` is the id of the request that began a
//! transaction, snapshot or cursor, or 0; in a `Run`, it is the number of a session.
//! [`decode`] gives each body.

use std::sync::Arc;

use super::bytes::{Decoder, malformed};
use super::options::{OpenOptions, key, open_options};
use super::transfer::{self, BlobAddress, ByteRange, Copying, StageRequest};
use crate::protocol::constants::STATEMENT_SLOTS;
use crate::protocol::{listener_kind, operation};
use crate::sqlite::{Key, Result};

/// What a listener gets before its rows.
#[derive(Clone)]
pub enum ListenerKind {
    /// It gets nothing but the rows.
    Rows,
    /// It gets the changes, with rows matched by this column.
    Diffs(Arc<str>),
    /// It learns where its last rows are now.
    Mapped,
}

pub struct Frame<'a> {
    pub flags: u8,
    pub id: u32,
    pub scope: u32,
    pub request: Request<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct EncodedCall<'a> {
    pub slot: usize,
    pub parameters: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Rows,
    /// Rows, of which the first are sent ahead of the answer as they are found.
    Segments,
    FirstRow,
    Json,
}

/// A step of a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Begin,
    /// Turns foreign keys off until the transaction ends.
    BeginMigration,
    Commit,
    Rollback,
    Savepoint,
    Release,
    RollbackSavepoint,
}

/// A call's place in a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Alone,
    First,
    /// It is skipped after any error of its series.
    Next,
    /// It is skipped only after an error that has rolled a transaction back.
    Onward,
    /// As `Next`, with many sets of parameters and no result.
    Sets,
}

pub enum Request<'a> {
    /// Puts SQL text in a slot. No reply.
    Define {
        slot: usize,
        sql: &'a str,
    },
    Select(EncodedCall<'a>, Format),
    /// Asks how a query would be kept live.
    Explain(EncodedCall<'a>),
    Execute(EncodedCall<'a>),
    /// A whole batch is all-or-nothing; a slice relies on its scope for that.
    Batch {
        call: EncodedCall<'a>,
        is_whole: bool,
    },
    Script(&'a [u8]),
    Control(Control),
    BeginSnapshot,
    EndSnapshot,
    OpenCursor {
        call: EncodedCall<'a>,
        rows_per_chunk: u32,
    },
    NextChunk {
        cursor: u32,
    },
    CloseCursor {
        cursor: u32,
    },
    /// Starts a listener named `id`.
    Listen {
        call: EncodedCall<'a>,
        kind: ListenerKind,
    },
    /// Listener `id` wants its next event, and either took the last or dropped it.
    Acknowledge {
        was_delivered: bool,
    },
    Unlisten,
    SetFeeds {
        changes: bool,
        traces: bool,
    },
    /// Cancels request `id`, which then answers.
    Cancel,
    Refresh,
    Checkpoint,
    Diagnostics,
    Copy(Copying),
    Rekey(Option<Key>),
    SetLocale(&'a str),
    /// The database in a stage, if one is named, whatever the path and the key.
    Open(Box<OpenOptions>, Option<u32>),
    Close,
    Delete {
        path: &'a str,
    },
    /// Begins a snapshot. `watcher` gets an empty frame once what it reads may have
    /// changed, and lasts until it unlistens.
    BeginWatchRun {
        watcher: u32,
    },
    /// Ends that snapshot, and is answered with a digest of its results.
    EndWatchRun {
        has_thrown: bool,
    },
    /// Adds watcher `id`. Each reply asks it for a run, and it acknowledges that as a listener would.
    Watch,
    /// `id` gets the listeners that are behind, and then each as it catches up, until it unlistens.
    Settle {
        skips_writer_only: bool,
    },
    /// Any SQL, in the order of its session. A session begins with its first call.
    Run(EncodedCall<'a>, Place),
    /// Session `id` has no more calls. No reply.
    EndSession,
    ReleaseMemory,
    /// Opens a cursor whose chunks are bytes.
    OpenBlob(BlobAddress, ByteRange),
    /// The value is in a stage, or else it is the rest of the frame.
    WriteBlob(BlobAddress, Option<u32>, &'a [u8]),
    Stage(StageRequest<'a>),
    /// Restores the database from a stage that has been prepared.
    Restore(u32),
}

impl Request<'_> {
    pub fn may_hold_key(&self) -> bool {
        matches!(
            self,
            Self::Open(..)
                | Self::Rekey(_)
                | Self::Copy(Copying::Export(..) | Copying::PrepareRestore(..))
                | Self::Stage(StageRequest::PrepareSeed(..))
        )
    }
}

/// Takes the next frame off `frames`.
#[inline]
pub fn decode<'a>(frames: &mut Decoder<'a>) -> Result<Frame<'a>> {
    use operation::*;
    let body = &mut Decoder::new(frames.bytes()?);
    let (operation, flags, id, scope) = (body.u8()?, body.u8()?, body.u32()?, body.u32()?);
    let request = match operation {
        DEFINE => Request::Define {
            slot: slot(body)?,
            sql: body.text()?,
        },
        SELECT => Request::Select(call(body)?, Format::Rows),
        SELECT_SEGMENTS => Request::Select(call(body)?, Format::Segments),
        SELECT_FIRST => Request::Select(call(body)?, Format::FirstRow),
        SELECT_JSON => Request::Select(call(body)?, Format::Json),
        EXPLAIN => Request::Explain(call(body)?),
        EXECUTE => Request::Execute(call(body)?),
        BATCH | BATCH_SLICE => Request::Batch {
            call: call(body)?,
            is_whole: operation == BATCH,
        },
        SCRIPT => Request::Script(body.bytes()?),
        BEGIN => Request::Control(Control::Begin),
        BEGIN_MIGRATION => Request::Control(Control::BeginMigration),
        COMMIT => Request::Control(Control::Commit),
        ROLLBACK => Request::Control(Control::Rollback),
        SAVEPOINT => Request::Control(Control::Savepoint),
        RELEASE => Request::Control(Control::Release),
        ROLLBACK_SAVEPOINT => Request::Control(Control::RollbackSavepoint),
        BEGIN_SNAPSHOT => Request::BeginSnapshot,
        END_SNAPSHOT => Request::EndSnapshot,
        OPEN_CURSOR => Request::OpenCursor {
            rows_per_chunk: body.u32()?.max(1),
            call: call(body)?,
        },
        NEXT_CHUNK => Request::NextChunk {
            cursor: body.u32()?,
        },
        CLOSE_CURSOR => Request::CloseCursor {
            cursor: body.u32()?,
        },
        LISTEN => Request::Listen {
            kind: match body.u8()? {
                listener_kind::ROWS => ListenerKind::Rows,
                listener_kind::DIFFS => ListenerKind::Diffs(body.text()?.into()),
                listener_kind::MAPPED => ListenerKind::Mapped,
                _ => return Err(malformed()),
            },
            call: call(body)?,
        },
        ACKNOWLEDGE => Request::Acknowledge {
            was_delivered: body.flag()?,
        },
        UNLISTEN => Request::Unlisten,
        SET_FEEDS => Request::SetFeeds {
            changes: body.flag()?,
            traces: body.flag()?,
        },
        CANCEL => Request::Cancel,
        REFRESH => Request::Refresh,
        CHECKPOINT => Request::Checkpoint,
        DIAGNOSTICS => Request::Diagnostics,
        BACKUP | EXPORT | PREPARE_RESTORE => Request::Copy(transfer::copying(operation, body)?),
        SET_LOCALE => Request::SetLocale(body.text()?),
        REKEY => Request::Rekey(key(body)?),
        OPEN => Request::Open(Box::new(open_options(body)?), None),
        OPEN_STAGE => Request::Open(Box::new(open_options(body)?), Some(body.u32()?)),
        CLOSE => Request::Close,
        DELETE => Request::Delete { path: body.text()? },
        BEGIN_WATCH_RUN => Request::BeginWatchRun {
            watcher: body.u32()?,
        },
        END_WATCH_RUN => Request::EndWatchRun {
            has_thrown: body.flag()?,
        },
        WATCH => Request::Watch,
        SETTLE => Request::Settle {
            skips_writer_only: body.flag()?,
        },
        RUN => Request::Run(call(body)?, Place::Alone),
        RUN_FIRST => Request::Run(call(body)?, Place::First),
        RUN_NEXT => Request::Run(call(body)?, Place::Next),
        RUN_ONWARD => Request::Run(call(body)?, Place::Onward),
        RUN_SETS => Request::Run(call(body)?, Place::Sets),
        END_SESSION => Request::EndSession,
        RELEASE_MEMORY => Request::ReleaseMemory,
        OPEN_BLOB => Request::OpenBlob(transfer::address(body)?, transfer::byte_range(body)?),
        WRITE_BLOB => Request::WriteBlob(
            transfer::address(body)?,
            Some(body.u32()?).filter(|&stage| stage != 0),
            body.rest(),
        ),
        RESTORE => Request::Restore(body.u32()?),
        _ => Request::Stage(transfer::stage_request(operation, body)?),
    };
    Ok(Frame {
        flags,
        id,
        scope,
        request,
    })
}

#[inline]
fn slot(body: &mut Decoder<'_>) -> Result<usize> {
    Some(body.u32()? as usize)
        .filter(|&slot| slot < STATEMENT_SLOTS)
        .ok_or_else(malformed)
}

#[inline]
fn call<'a>(body: &mut Decoder<'a>) -> Result<EncodedCall<'a>> {
    Ok(EncodedCall {
        slot: slot(body)?,
        parameters: body.rest(),
    })
}
