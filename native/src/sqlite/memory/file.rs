//! The bytes and locks of one in-memory file.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::storage::Storage;
use crate::platform::sync::Mutex;

/// The eight locks of the WAL index, then that on the file itself, and that on its rollback journal.
pub const LOCK_COUNT: usize = 10;
pub const FILE_LOCK: Range<usize> = 8..9;
pub const RESERVED_LOCK: Range<usize> = 9..10;

#[derive(Default)]
pub struct File {
    pub bytes: Storage,
    /// The WAL index. Atomic words are aligned, and SQLite may write to them.
    regions: Mutex<Vec<Vec<AtomicU64>>>,
    locks: Mutex<[Holders; LOCK_COUNT]>,
}

#[derive(Clone, Copy, Default)]
struct Holders {
    count: u32,
    is_exclusive: bool,
}

/// The locks that one handle holds, a bit each.
#[derive(Default)]
pub struct Held(u16);

impl File {
    pub fn new(bytes: Storage) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    /// The address of a region of the WAL index, which never moves.
    pub fn region(&self, index: usize, size: usize, may_create: bool) -> Option<*mut u8> {
        let mut regions = self.regions.lock();
        while may_create && regions.len() <= index {
            regions.push((0..size.div_ceil(8)).map(|_| AtomicU64::new(0)).collect());
        }
        regions
            .get(index)
            .map(|region| region.as_ptr().cast_mut().cast())
    }

    /// Takes, upgrades or downgrades all of `slots`, or none of them.
    pub fn lock(&self, held: &mut Held, slots: Range<usize>, is_exclusive: bool) -> bool {
        let mut locks = self.locks.lock();
        let is_contended = slots.clone().any(|slot| {
            let others = locks[slot].count - u32::from(held.0 >> slot & 1);
            others > 0 && (is_exclusive || locks[slot].is_exclusive)
        });
        if !is_contended {
            for slot in slots {
                locks[slot].count += u32::from(!held.0 >> slot & 1);
                locks[slot].is_exclusive = is_exclusive;
                held.0 |= 1 << slot;
            }
        }
        !is_contended
    }

    pub fn is_reserved(&self) -> bool {
        self.locks.lock()[RESERVED_LOCK.start].count > 0
    }

    pub fn unlock(&self, held: &mut Held, slots: Range<usize>) {
        let mut locks = self.locks.lock();
        for slot in slots {
            locks[slot].count -= u32::from(held.0 >> slot & 1);
            held.0 &= !(1 << slot);
        }
    }
}
