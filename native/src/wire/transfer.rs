//! The bodies of the requests that move files and blobs, by way of a *stage*.

use super::bytes::{Decoder, malformed};
use super::options::key;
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

pub fn copying(operation: u8, body: &mut Decoder<'_>) -> Result<Copying> {
    Ok(match operation {
        BACKUP => Copying::Backup(body.text()?.to_owned()),
        EXPORT => Copying::Export(body.u32()?, key(body)?),
        PREPARE_RESTORE => Copying::PrepareRestore(body.u32()?, key(body)?),
        _ => return Err(malformed()),
    })
}
