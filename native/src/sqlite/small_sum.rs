//! `livelite_small_sum(x)`: an aggregate that is as quick as `sum`, and says when the order of
//! adding could matter. `sqlite-sys/src/small_sum.c` has the details.

use super::{Connection, Result, Value, sys};

impl Connection {
    pub fn register_small_sum(&self) -> Result<()> {
        // SAFETY: the connection is open.
        self.check(unsafe { sys::llsql_register_small_sum(self.raw()) })
    }
}

impl Value<'_> {
    /// The count and the sum in a result of `livelite_small_sum`. It has none if a value was
    /// neither NULL nor an integer of 32 bits.
    pub fn small_sum(self) -> Option<[i64; 2]> {
        match self {
            Self::Blob(bytes) if let ([count, sum], []) = bytes.as_chunks() => {
                Some([*count, *sum].map(i64::from_le_bytes))
            }
            _ => None,
        }
    }
}
