//! A block is a run of a result's rows. Each row has a label of two byte strings: its *order*
//! says where it sorts, and its *key* says which part it belongs to.

use std::hash::BuildHasher;
use std::ptr;

use foldhash::fast::FixedState;

use crate::changes::Bloom;
use crate::sqlite::{Result, Value};
use crate::tuning::{BLOCK_ROWS, ROW_WEIGHT_BYTES};
use crate::wire::bytes::try_copy;
use crate::wire::encoder::RowsEncoder;
use crate::wire::rows::Rows;

pub struct Block {
    pub rows: Rows,
    /// This holds each row's order and key, each after its length.
    labels: Box<[u8]>,
    keys: Bloom,
    /// The count and size of `rows` are repeated here, so that a walk over all blocks stays in the cache.
    count: u32,
    size: u32,
}

#[derive(Clone, Copy)]
pub struct LabelledRow<'a> {
    pub order: &'a [u8],
    pub key: &'a [u8],
    rows: &'a Rows,
    at: usize,
}

/// Makes blocks, one after another.
pub struct BlockBuilder<'a> {
    header: &'a [u8],
    encoder: RowsEncoder,
    bytes: Vec<u8>,
    labels: Vec<u8>,
    hashes: Vec<u64>,
}

pub fn key_hash(key: &[u8]) -> u64 {
    FixedState::default().hash_one(key)
}

/// How full a block is. A large row counts as several, so that no edit copies much.
pub fn weight(rows: usize, bytes: usize) -> usize {
    rows.max(bytes / ROW_WEIGHT_BYTES)
}

impl Block {
    pub fn len(&self) -> usize {
        self.count as usize
    }

    pub fn row_bytes(&self) -> usize {
        self.size as usize
    }

    pub fn bytes(&self) -> usize {
        self.rows.0.len() + self.labels.len() + self.keys.bytes()
    }

    pub fn entries(&self) -> impl Iterator<Item = LabelledRow<'_>> {
        let (mut rest, rows) = (&self.labels[..], &self.rows);
        (0..self.len()).map(move |at| LabelledRow {
            order: take_label(&mut rest),
            key: take_label(&mut rest),
            rows,
            at,
        })
    }

    /// The order of the first row. The block must not be empty.
    pub fn first_order(&self) -> &[u8] {
        take_label(&mut &self.labels[..])
    }

    pub fn has_part(&self, key: &[u8], hash: u64) -> bool {
        self.keys.may_have(hash) && self.entries().any(|entry| entry.key == key)
    }
}

impl LabelledRow<'_> {
    pub fn bytes(&self) -> usize {
        self.rows.row_bytes(self.at)
    }
}

impl<'a> BlockBuilder<'a> {
    pub fn new(header: &'a [u8]) -> Result<Self> {
        let (mut encoder, mut bytes) = (RowsEncoder::default(), Vec::new());
        encoder.begin(&mut bytes, header)?;
        Ok(Self {
            header,
            encoder,
            bytes,
            labels: Vec::new(),
            hashes: Vec::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    pub fn is_full(&self) -> bool {
        weight(self.hashes.len(), self.bytes.len()) >= BLOCK_ROWS
    }

    #[inline]
    pub fn push<'v>(
        &mut self,
        order: &[u8],
        key: &[u8],
        values: impl Iterator<Item = Value<'v>>,
    ) -> Result<()> {
        self.label(order, key);
        self.encoder.push_values(&mut self.bytes, values)
    }

    pub fn copy(&mut self, entries: &[LabelledRow<'_>]) -> Result<()> {
        for entry in entries {
            self.label(entry.order, entry.key);
        }
        let follows =
            |a: &LabelledRow<'_>, b: &LabelledRow<'_>| ptr::eq(a.rows, b.rows) && a.at + 1 == b.at;
        entries.chunk_by(follows).try_for_each(|run| {
            let LabelledRow { rows, at, .. } = run[0];
            self.encoder.copy(&mut self.bytes, rows, at..at + run.len())
        })
    }

    #[inline]
    fn label(&mut self, order: &[u8], key: &[u8]) {
        self.hashes.push(key_hash(key));
        for label in [order, key] {
            let mut length = label.len();
            while length >= 0x80 {
                self.labels.push(length as u8 | 0x80);
                length >>= 7;
            }
            self.labels.push(length as u8);
            self.labels.extend_from_slice(label);
        }
    }

    /// Ends the current block, and begins the next.
    pub fn cut(&mut self) -> Result<Block> {
        self.encoder.finish(&mut self.bytes);
        let block = Block {
            rows: Rows(try_copy(&self.bytes)?.into()),
            labels: try_copy(&self.labels)?.into(),
            keys: Bloom::of(&self.hashes),
            count: self.hashes.len() as u32,
            size: self.bytes.len() as u32,
        };
        self.labels.clear();
        self.hashes.clear();
        self.encoder.begin(&mut self.bytes, self.header)?;
        Ok(block)
    }
}

/// Takes one order or key off `rest`. Its length uses 7 bits of each byte, the lowest first.
#[inline]
fn take_label<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let (mut length, mut digits) = (usize::from(rest[0] & 0x7f), 1);
    while rest[digits - 1] >= 0x80 {
        length |= usize::from(rest[digits] & 0x7f) << (7 * digits);
        digits += 1;
    }
    let (label, after) = rest[digits..].split_at(length);
    *rest = after;
    label
}
