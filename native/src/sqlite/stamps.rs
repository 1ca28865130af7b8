//! What `wal.rs` remembers of each file, to notice that it was written over.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use crate::platform::sync::Mutex;

/// What each file looked like when it last had every commit. All connections to a database
/// share these, since one that is opened later would take a new file for the right one.
#[derive(Debug, Default)]
pub struct Stamps(Mutex<BTreeMap<CString, Stamp>>);

#[derive(Debug, Default)]
pub(super) struct Stamp {
    /// The WAL's count of commits, and a hash of the file's first bytes at that count.
    pub seen: Option<(u32, u32)>,
    /// The hash of those bytes when the WAL was last found to be the file's own.
    pub owner: Option<u32>,
    pub is_overwritten: bool,
}

impl Stamps {
    /// Call when files are opened anew, since their counts of commits then start over.
    pub fn keep_only(&self, path: Option<&str>) {
        (self.0.lock()).retain(|known, _| Some(known.as_bytes()) == path.map(str::as_bytes));
    }

    pub(super) fn update<T>(&self, path: &CStr, change: impl FnOnce(&mut Stamp) -> T) -> T {
        let mut stamps = self.0.lock();
        match stamps.get_mut(path) {
            Some(stamp) => change(stamp),
            None => change(stamps.entry(path.to_owned()).or_default()),
        }
    }
}
