//! Requests, as Dart sends them: frames, back to back.
//!
//! ```text
//! frame = bytes(u8 operation, u8 flags, u32 id, u32 scope, body)
//! call  = u32 statement slot, then parameter sets to the end of the frame
//! ```
//!
//! The reply carries `id`. `scope` is the id of the request that began a
//! transaction, snapshot or cursor, or 0; in a `RUN`, it is the number of a session.
//! The router reads each body as it routes the frame.

use std::sync::Arc;

use super::bytes::{Decoder, malformed};
use super::paging::Paging;
use crate::protocol::constants::STATEMENT_SLOTS;
use crate::protocol::{listener_kind, operation};
use crate::sqlite::Result;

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
    pub operation: u8,
    pub flags: u8,
    pub id: u32,
    pub scope: u32,
    pub body: Decoder<'a>,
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

impl Place {
    /// The place that one of the `RUN` operations stands for.
    pub fn of(run: u8) -> Self {
        match run {
            operation::RUN_FIRST => Self::First,
            operation::RUN_NEXT => Self::Next,
            operation::RUN_ONWARD => Self::Onward,
            operation::RUN_SETS => Self::Sets,
            _ => Self::Alone,
        }
    }
}

/// Takes the next frame off `frames`.
#[inline]
pub fn decode<'a>(frames: &mut Decoder<'a>) -> Result<Frame<'a>> {
    let mut body = Decoder::new(frames.bytes()?);
    Ok(Frame {
        operation: body.u8()?,
        flags: body.u8()?,
        id: body.u32()?,
        scope: body.u32()?,
        body,
    })
}

/// A listener of a pager gets diffs, and also says which pager that is.
pub fn listener_kind(body: &mut Decoder<'_>) -> Result<(ListenerKind, Option<Paging>)> {
    match body.u8()? {
        listener_kind::ROWS => Ok((ListenerKind::Rows, None)),
        listener_kind::DIFFS => Ok((ListenerKind::Diffs(body.text()?.into()), None)),
        listener_kind::MAPPED => Ok((ListenerKind::Mapped, None)),
        listener_kind::PAGED => {
            let paging = Paging::decode(body)?;
            Ok((ListenerKind::Diffs(paging.key.clone()), Some(paging)))
        }
        _ => Err(malformed()),
    }
}

#[inline]
pub fn slot(body: &mut Decoder<'_>) -> Result<usize> {
    Some(body.u32()? as usize)
        .filter(|&slot| slot < STATEMENT_SLOTS)
        .ok_or_else(malformed)
}
