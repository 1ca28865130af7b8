//! `livelite_small_sum(x)`: an aggregate that is as quick as `sum`, and says when the order of
//! adding could matter. `sqlite-sys/src/small_sum.c` has the details.

use super::{Connection, Result, Value, sys};

pub struct SmallSum {
    pub count: i64,
    /// The sum of the integers, each of which had at most 32 bits.
    pub integers: i64,
    /// If there were reals, these two add up to exactly their sum.
    pub reals: Option<[f64; 2]>,
}

impl Connection {
    pub fn register_small_sum(&self) -> Result<()> {
        // SAFETY: the connection is open.
        self.check(unsafe { sys::llsql_register_small_sum(self.raw()) })
    }
}

impl SmallSum {
    /// Reads a result of `livelite_small_sum`. There is none if the order of adding could matter.
    pub fn of(result: Value<'_>) -> Option<Self> {
        let Value::Blob(bytes) = result else {
            return None;
        };
        let &[count, integers, has_reals, high, low] = bytes.as_chunks().0 else {
            return None;
        };
        Some(Self {
            count: i64::from_le_bytes(count),
            integers: i64::from_le_bytes(integers),
            reals: (has_reals != [0; 8]).then(|| [high, low].map(f64::from_le_bytes)),
        })
    }
}
