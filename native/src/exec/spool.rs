//! The chunks of a result, kept in a temporary file until they are asked for.

use super::Output;
use crate::sqlite::{MemoryDatabase, Result};

/// Each chunk is a u64 length, then its bytes.
pub struct Spool {
    file: MemoryDatabase,
    read: u64,
}

impl Spool {
    pub fn new() -> Result<Self> {
        MemoryDatabase::create_spilled().map(|file| Self { file, read: 0 })
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        self.file.append(&(chunk.len() as u64).to_le_bytes())?;
        self.file.append(chunk)
    }

    /// Moves the next chunk into `output`; true if more follow.
    pub fn pop(&mut self, output: &mut Output) -> Result<bool> {
        let mut length = [0; 8];
        self.file.read(&mut length, self.read)?;
        let length = u64::from_le_bytes(length);
        self.file
            .read(output.room(length as usize)?, self.read + 8)?;
        self.read += 8 + length;
        Ok(self.read < self.file.size())
    }
}
