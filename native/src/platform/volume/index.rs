//! The bytes of a volume's index. **This layout is part of the format.**
//!
//! ```text
//! index  = "livelite", u32 version, u32 length of the entries, entries, checksum, [births]
//! entry  = u32 slot, u32 length of the name, name in UTF-8
//! births = a u32 for each entry, checksum
//! ```
//!
//! Numbers are little-endian, and a checksum is the u64 FNV-1a of all before it. Anything may
//! follow, since an index is overwritten in place. Births that are missing or torn are all 0.

use std::io::{self, ErrorKind};

const MAGIC: &[u8; 8] = b"livelite";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId {
    pub slot: usize,
    /// This tells the file from the slot's earlier files.
    pub(super) serial: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub file: FileId,
    /// See `Volume::birth`.
    pub birth: u32,
}

pub fn encode(entries: &[Entry]) -> Vec<u8> {
    let number = |value: usize| (value as u32).to_le_bytes();
    let mut list = Vec::new();
    for Entry { name, file, .. } in entries {
        list.extend([&number(file.slot), &number(name.len()), name.as_bytes()].concat());
    }
    let (version, length) = (VERSION.to_le_bytes(), number(list.len()));
    let mut index = [&MAGIC[..], &version, &length, &list].concat();
    index.extend(checksum(&index));
    // An index that has no births must not grow by them, or a full quota could refuse a deletion.
    if entries.iter().any(|entry| entry.birth != 0) {
        index.extend(entries.iter().flat_map(|entry| entry.birth.to_le_bytes()));
        index.extend(checksum(&index));
    }
    index
}

/// `None` if it is torn, or was never written.
pub fn decode(index: &[u8]) -> io::Result<Option<Vec<Entry>>> {
    let (list, after) = match unwrap(index) {
        Some((VERSION, list, after)) => (list, after),
        Some(_) => return Err(ErrorKind::Unsupported.into()),
        None => return Ok(None),
    };
    let mut entries = decode_entries(list);
    if let Some(entries) = &mut entries
        && let Some((births, rest)) = after.split_at_checked(4 * entries.len())
        && skip_checksum(index, rest).is_some()
    {
        for (entry, birth) in entries.iter_mut().zip(births.as_chunks().0) {
            entry.birth = u32::from_le_bytes(*birth);
        }
    }
    Ok(entries)
}

/// Its version, its entries and what follows their checksum, if it is whole.
fn unwrap(index: &[u8]) -> Option<(u32, &[u8], &[u8])> {
    let (version, rest) = take_number(index.strip_prefix(MAGIC)?)?;
    let (length, rest) = take_number(rest)?;
    let (list, rest) = rest.split_at_checked(length as usize)?;
    Some((version, list, skip_checksum(index, rest)?))
}

/// `rest` is the end of `index`. Gives what follows the checksum at its start, if that is right.
fn skip_checksum<'a>(index: &[u8], rest: &'a [u8]) -> Option<&'a [u8]> {
    rest.strip_prefix(&checksum(&index[..index.len() - rest.len()]))
}

fn decode_entries(mut list: &[u8]) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    while !list.is_empty() {
        let (slot, rest) = take_number(list)?;
        let (length, rest) = take_number(rest)?;
        let (name, slot) = (rest.get(..length as usize)?, slot as usize);
        entries.push(Entry {
            name: str::from_utf8(name).ok()?.into(),
            file: FileId { slot, serial: 0 },
            birth: 0,
        });
        list = &rest[name.len()..];
    }
    Some(entries)
}

fn take_number(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    Some((u32::from_le_bytes(*number), rest))
}

pub fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mix = |sum: u64, &byte: &u8| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix).to_le_bytes()
}
