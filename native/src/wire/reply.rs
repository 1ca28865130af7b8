//! Replies and events, as Dart reads them: frames, back to back, each padded to 8.
//!
//! ```text
//!  0 u32 length of the frame     16 i64 first
//!  4 u32 id                      24 i64 second
//!  8 u8  kind                    32 u64 length of the data
//!  9 u8  flags                   40 the data, or if SHARED:
//! 12 u32 microseconds it ran        u64 address, u64 token
//! ```

use std::sync::Arc;
use std::time::Duration;

use super::buffer::Buffer;
use super::bytes::{Decoder, Encode};
use crate::sqlite::Error;

pub const HEADER_BYTES: usize = 40;
/// Longer data is shared rather than copied into the frame.
pub const MAX_INLINE_BYTES: usize = 16 << 10;

pub const SHARED: u8 = 1;
pub const HAS_SECOND: u8 = 2;
/// Live queries are being run because of this request, so events may follow.
pub const WOKE_STREAMS: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// Success. The data is rows or JSON. For a write, `first` is the rows
    /// affected and `second` the new rowid; for a chunk, `first` is 1 if more follow.
    Done,
    /// `first` is the `ErrorKind` and `second` the extended code; see [`error_data`].
    Failed,
    /// A backup is `first` millionths done.
    Progress,
    /// Precedes a listener's rows: u32 type, index, from, row, for each change.
    Diff,
    /// Id 0. The data is a list of table names.
    Changes,
    /// Id 0. `first` is its id, `second` its cause; then u64 µs queued, µs
    /// running and rows, and the SQL.
    Trace,
}

pub enum Data<'a> {
    Inline(&'a [u8]),
    Shared(Buffer),
}

impl<'a> Data<'a> {
    pub const NONE: Self = Self::Inline(&[]);

    pub fn of(buffer: &'a Buffer) -> Self {
        if buffer.len() <= MAX_INLINE_BYTES {
            Self::Inline(buffer)
        } else {
            Self::Shared(buffer.clone())
        }
    }
}

impl From<Vec<u8>> for Data<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Shared(bytes.into())
    }
}

pub struct Reply<'a> {
    pub kind: Kind,
    pub first: i64,
    pub second: Option<i64>,
    pub running: Duration,
    pub woke_streams: bool,
    pub data: Data<'a>,
}

impl<'a> Reply<'a> {
    pub fn new(kind: Kind, data: Data<'a>) -> Self {
        Self {
            kind,
            first: 0,
            second: None,
            running: Duration::ZERO,
            woke_streams: false,
            data,
        }
    }

    pub fn done() -> Self {
        Self::new(Kind::Done, Data::NONE)
    }

    pub fn failed(error: &Error) -> Self {
        Self {
            first: error.kind as i64,
            second: Some(error.extended_code.into()),
            ..Self::new(Kind::Failed, error_data(error).into())
        }
    }

    /// Appends the frame, and returns the buffer that it points to, if any.
    #[inline]
    pub fn encode(self, id: u32, out: &mut Vec<u8>) -> Option<Buffer> {
        let (length, stored) = match &self.data {
            Data::Inline(bytes) => (bytes.len(), bytes.len().next_multiple_of(8)),
            Data::Shared(buffer) => (buffer.len(), 16),
        };
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        let flags = flag(matches!(self.data, Data::Shared(_)), SHARED)
            | flag(self.second.is_some(), HAS_SECOND)
            | flag(self.woke_streams, WOKE_STREAMS);
        out.put_u32((HEADER_BYTES + stored) as u32);
        out.put_u32(id);
        out.extend_from_slice(&[self.kind as u8, flags, 0, 0]);
        out.put_u32(self.running.as_micros().try_into().unwrap_or(u32::MAX));
        out.put_u64(self.first as u64);
        out.put_u64(self.second.unwrap_or(0) as u64);
        out.put_u64(length as u64);
        match self.data {
            Data::Inline(bytes) => {
                out.extend_from_slice(bytes);
                out.pad();
                None
            }
            Data::Shared(buffer) => {
                out.put_u64(buffer.as_ptr().expose_provenance() as u64);
                out.put_u64(Arc::as_ptr(&buffer.0).expose_provenance() as u64);
                Some(buffer)
            }
        }
    }
}

/// The length of the frame that starts `frames`, and whether its data is shared.
#[inline]
pub fn measure(frames: &[u8]) -> Option<(usize, bool)> {
    Some((
        Decoder::new(frames).u32().ok()? as usize,
        frames.get(9)? & SHARED != 0,
    ))
}

/// `text message, u32 offset + 1 (0 for none), u8 has SQL, text SQL, u32 set (0 for none)`.
/// The offset counts UTF-16 units, as Dart's strings do.
fn error_data(error: &Error) -> Vec<u8> {
    let sql = error.sql.as_deref();
    let offset = error
        .offset
        .and_then(|offset| Some(sql?.get(..offset)?.encode_utf16().count()));
    let mut data = Vec::new();
    data.put_bytes(error.message.as_bytes());
    data.put_u32(offset.map_or(0, |offset| offset as u32 + 1));
    data.push(sql.is_some().into());
    data.put_bytes(sql.unwrap_or_default().as_bytes());
    data.put_u32(error.parameter_set.unwrap_or(0));
    data
}
