//! What `wal.rs` remembers of each file, to notice that it was written over.

use std::ffi::{CStr, CString};
use std::fmt;

use crate::platform::sync::Mutex;

/// What each file looked like when it last had every commit. All connections to a database
/// share these, since one that is opened later would take a new file for the right one.
#[derive(Default)]
pub struct Stamps(Mutex<Vec<Stamp>>);

impl fmt::Debug for Stamps {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Stamps")
    }
}

#[derive(Default)]
pub(super) struct Stamp {
    path: CString,
    /// The WAL's count of commits, and a hash of the file's first bytes at that count.
    pub seen: Option<(u32, u32)>,
    /// The hash of those bytes when the WAL was last found to be the file's own.
    pub owner: Option<u32>,
    pub is_overwritten: bool,
}

impl Stamps {
    /// Call when files are opened anew, since their counts of commits then start over.
    pub fn keep_only(&self, path: Option<&str>) {
        let is_kept = |stamp: &Stamp| Some(stamp.path.as_bytes()) == path.map(str::as_bytes);
        self.0.lock().retain(is_kept);
    }

    pub(super) fn update<T>(&self, path: &CStr, change: impl FnOnce(&mut Stamp) -> T) -> T {
        let mut stamps = self.0.lock();
        let known = stamps.iter().position(|stamp| *stamp.path == *path);
        let at = known.unwrap_or_else(|| {
            stamps.push(Stamp {
                path: path.to_owned(),
                ..Stamp::default()
            });
            stamps.len() - 1
        });
        change(&mut stamps[at])
    }
}
