//! Steps a statement, and encodes its rows.

use super::Shape;
use crate::sqlite::{Result, Statement};
use crate::tuning::{KEPT_OUTPUT_BYTES, MAX_INLINE_BYTES};
use crate::wire::buffer::{self, Buffer};
use crate::wire::json;
use crate::wire::reply::Data;
use crate::wire::rows::RowsEncoder;

/// The latest result of a connection.
#[derive(Default)]
pub struct Output {
    encoder: RowsEncoder,
    bytes: Vec<u8>,
}

impl Output {
    /// Encodes up to `limit` rows, and counts them. Stops on the last row taken.
    pub fn rows(
        &mut self,
        statement: &mut Statement,
        shape: &mut Shape,
        limit: u64,
    ) -> Result<u64> {
        let mut has_row = statement.step()?;
        shape.refresh(statement)?;
        buffer::prepare(&mut self.bytes, shape.expected_bytes);
        self.encoder.begin(&mut self.bytes, &shape.header)?;
        let mut count = 0;
        while has_row {
            self.encoder.push(&mut self.bytes, &statement.row()?)?;
            count += 1;
            has_row = count < limit && statement.step()?;
        }
        self.encoder.finish(&mut self.bytes);
        shape.expected_bytes = self.bytes.len();
        Ok(count)
    }

    pub fn json(&mut self, statement: &mut Statement, shape: &mut Shape) -> Result<u64> {
        let mut has_row = statement.step()?;
        shape.refresh(statement)?;
        buffer::prepare(&mut self.bytes, shape.expected_bytes);
        json::begin(&mut self.bytes);
        let (keys, mut count) = (shape.json_keys()?, 0);
        while has_row {
            json::push(&mut self.bytes, keys, &statement.row()?)?;
            count += 1;
            has_row = statement.step()?;
        }
        json::finish(&mut self.bytes);
        shape.expected_bytes = self.bytes.len();
        Ok(count)
    }

    /// Space for a result that was encoded earlier.
    pub fn room(&mut self, length: usize) -> Result<&mut [u8]> {
        buffer::prepare(&mut self.bytes, length);
        self.bytes.clear();
        self.bytes.try_reserve(length)?;
        self.bytes.resize(length, 0);
        Ok(&mut self.bytes)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Forgets the result, and gives back what a large one took.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.encoder.release();
        if self.bytes.capacity() > KEPT_OUTPUT_BYTES {
            buffer::recycle(std::mem::take(&mut self.bytes));
        }
    }

    /// The result, for a reply that is sent at once.
    #[inline]
    pub fn data(&mut self) -> Result<Data<'_>> {
        if self.bytes.len() <= MAX_INLINE_BYTES {
            return Ok(Data::Inline(&self.bytes));
        }
        self.keep().map(Data::Shared)
    }

    pub fn take(&mut self) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.shrink_to_fit();
        bytes
    }

    pub fn keep(&mut self) -> Result<Buffer> {
        Buffer::take(&mut self.bytes)
    }
}
