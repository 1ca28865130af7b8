//! What Dart and the core tell each other about a pager.
//!
//! ```text
//! paging   = text key, u32 pager, u32 page size, u32 most rows, bytes(bookmark, or nothing for the start)
//! move     = u32 listener, u32 number, u8 kind
//! bookmark = u32 moves, u8 has before, u8 has after, u8 is read, u8 is from the end,
//!            u8 went forward, u32 length, bytes first, bytes last, bytes held, u8 holds in commits
//! ```
//!
//! Dart reads only the first three fields of a bookmark. It keeps the latest, and gives that
//! back with each listener, so a window keeps its place without listeners and on a new engine.

use std::sync::Arc;

use super::bytes::{Decoder, Encode, malformed};
use super::parameters::List;
use crate::protocol::move_kind;
use crate::sqlite::{Result, Value};

/// The values that one row is sorted by, or the leading ones of them, encoded as the members of
/// a list. No values at all stand for whichever end of the result is meant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SortValues(pub Vec<u8>);

impl SortValues {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        List(&self.0).members()
    }
}

/// What a listener of a pager says of it.
pub struct Paging {
    pub key: Arc<str>,
    /// All listeners of one pager give the same number.
    pub pager: u32,
    pub page_size: usize,
    pub max_rows: usize,
    pub bookmark: Bookmark,
}

/// A call of the app.
#[derive(Clone)]
pub enum Move {
    LoadAfter,
    LoadBefore,
    Jump(SortValues),
    JumpToEnd,
    /// It has a row's key and whether commits must keep that row too, or no values to let go.
    Hold(SortValues),
}

/// Where a window is, without its rows.
#[derive(Clone, Default)]
pub struct Bookmark {
    /// The number of the latest move that has been made.
    pub moves: u32,
    pub has_before: bool,
    pub has_after: bool,
    /// If this is false, the window has yet to jump: to the end, or else to `first`.
    pub is_read: bool,
    /// Whether the latest jump was to the end.
    pub is_from_end: bool,
    /// Whether the latest move that changed the window added rows after it.
    pub went_forward: bool,
    pub length: usize,
    pub first: SortValues,
    pub last: SortValues,
    /// The first row on a list's screen, if one is held. A load does not drop it.
    pub held: SortValues,
    /// Whether a commit that takes the window past its most rows does not drop it either.
    pub holds_in_commits: bool,
}

impl Paging {
    pub fn decode(body: &mut Decoder<'_>) -> Result<Self> {
        let key = body.text()?.into();
        let (pager, page_size, max_rows) = (body.u32()?, body.u32()?.max(1), body.u32()?);
        Ok(Self {
            key,
            pager,
            page_size: page_size as usize,
            max_rows: max_rows.max(page_size) as usize,
            bookmark: match body.bytes()? {
                [] => Bookmark::default(),
                bytes => Bookmark::decode(&mut Decoder::new(bytes))?,
            },
        })
    }
}

impl Move {
    /// `parameters` is a set that has the values of a jump or a hold.
    pub fn decode(kind: u8, parameters: &[u8]) -> Result<Self> {
        let mut set = Decoder::new(parameters);
        let (_is_named, _count) = (set.flag()?, set.u32()?);
        Ok(match kind {
            move_kind::LOAD_AFTER => Self::LoadAfter,
            move_kind::LOAD_BEFORE => Self::LoadBefore,
            move_kind::JUMP => Self::Jump(SortValues(set.rest().to_vec())),
            move_kind::JUMP_TO_END => Self::JumpToEnd,
            move_kind::HOLD => Self::Hold(SortValues(set.rest().to_vec())),
            _ => return Err(malformed()),
        })
    }
}

impl Bookmark {
    /// The bookmark of a window that has yet to make `step`, if that is a jump.
    pub fn before_jump(step: &Move) -> Option<Self> {
        let mut bookmark = Self::default();
        match step {
            Move::Jump(values) => bookmark.first = values.clone(),
            Move::JumpToEnd => bookmark.is_from_end = true,
            Move::LoadAfter | Move::LoadBefore | Move::Hold(_) => return None,
        }
        Some(bookmark)
    }

    fn decode(bytes: &mut Decoder<'_>) -> Result<Self> {
        Ok(Self {
            moves: bytes.u32()?,
            has_before: bytes.flag()?,
            has_after: bytes.flag()?,
            is_read: bytes.flag()?,
            is_from_end: bytes.flag()?,
            went_forward: bytes.flag()?,
            length: bytes.u32()? as usize,
            first: SortValues(bytes.bytes()?.to_vec()),
            last: SortValues(bytes.bytes()?.to_vec()),
            held: SortValues(bytes.bytes()?.to_vec()),
            holds_in_commits: bytes.flag()?,
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(24 + self.first.0.len() + self.last.0.len());
        out.put_u32(self.moves);
        out.extend([self.has_before, self.has_after, self.is_read].map(u8::from));
        out.extend([self.is_from_end, self.went_forward].map(u8::from));
        out.put_u32(self.length as u32);
        out.put_bytes(&self.first.0);
        out.put_bytes(&self.last.0);
        out.put_bytes(&self.held.0);
        out.push(self.holds_in_commits.into());
        out
    }
}
