//! The bodies of the requests that move files and blobs, by way of a *stage*.

use super::bytes::{Decoder, malformed};
use super::options::{OpenOptions, key, open_options, optional_text};
use crate::protocol::operation::*;
use crate::sqlite::{Key, Result};

/// One value of a table. A name that no table has may be `schema.table`.
#[derive(Clone, Debug, Hash)]
pub struct BlobAddress {
    pub table: String,
    pub column: String,
    pub rowid: i64,
}

/// A start and an end, where `None` stands for the value's end.
pub type ByteRange = (u64, Option<u64>);

/// A request about a stage that needs no engine.
pub enum StageRequest<'a> {
    /// The answer is the stage's number. `beside` is the path that a seed is for.
    New {
        is_for_write: bool,
        beside: Option<&'a str>,
    },
    Append(u32, &'a [u8]),
    /// The answer is the chunk at this offset, and whether more follow.
    Read(u32, u64),
    Drop(u32),
    IsMissing(&'a str),
    PrepareSeed(u32, Box<OpenOptions>),
    PlaceSeed(u32, &'a str),
}

/// A copy that takes long, and has connections of its own.
pub enum Copying {
    Backup(String),
    /// Copies the database into a stage, under this key.
    Export(u32, Option<Key>),
    /// Checks a stage that has this key, and converts it for a restore.
    PrepareRestore(u32, Option<Key>),
}

pub fn address(body: &mut Decoder<'_>) -> Result<BlobAddress> {
    Ok(BlobAddress {
        table: body.text()?.to_owned(),
        column: body.text()?.to_owned(),
        rowid: body.u64()? as i64,
    })
}

pub fn byte_range(body: &mut Decoder<'_>) -> Result<ByteRange> {
    Ok((body.u64()?, body.flag()?.then(|| body.u64()).transpose()?))
}

pub fn stage_request<'a>(operation: u8, body: &mut Decoder<'a>) -> Result<StageRequest<'a>> {
    Ok(match operation {
        NEW_STAGE => StageRequest::New {
            is_for_write: body.flag()?,
            beside: optional_text(body)?,
        },
        APPEND_TO_STAGE => StageRequest::Append(body.u32()?, body.rest()),
        READ_STAGE => StageRequest::Read(body.u32()?, body.u64()?),
        DROP_STAGE => StageRequest::Drop(body.u32()?),
        IS_MISSING => StageRequest::IsMissing(body.text()?),
        PREPARE_SEED => StageRequest::PrepareSeed(body.u32()?, Box::new(open_options(body)?)),
        PLACE_SEED => StageRequest::PlaceSeed(body.u32()?, body.text()?),
        _ => return Err(malformed()),
    })
}

pub fn copying(operation: u8, body: &mut Decoder<'_>) -> Result<Copying> {
    Ok(match operation {
        BACKUP => Copying::Backup(body.text()?.to_owned()),
        EXPORT => Copying::Export(body.u32()?, key(body)?),
        PREPARE_RESTORE => Copying::PrepareRestore(body.u32()?, key(body)?),
        _ => return Err(malformed()),
    })
}
