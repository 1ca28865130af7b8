//! The files that this process has open, so that each has one engine.
//!
//! A file is *free*, then *claimed* by whoever opens, deletes or replaces it, and others
//! wait. An opener *publishes* its engine, which others join until its last client
//! leaves. The file is free again once its [`Registration`] is dropped.

use std::sync::{Arc, Weak};

use super::Engine;
use crate::driver::Tasks;
use crate::files::Claim;
use crate::files::location::COMPANION_SUFFIXES;
use crate::platform::fs;
use crate::platform::sync::{Condvar, Mutex};
use crate::sqlite::{Error, Result, sys};

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();

struct Entry {
    path: String,
    /// It is `None` until the file exists.
    file: Option<fs::FileId>,
    /// It dangles while the file is being opened, deleted or replaced.
    engine: Weak<Engine>,
}

pub enum Lookup {
    /// The file's engine, which `join` accepted.
    InUse(Arc<Engine>),
    Free(Registration),
}

/// The sole right to a file. Others wait until it is published or dropped.
pub struct Registration {
    path: String,
}

/// Looks a resolved path up. `join` is false for an engine that is shutting
/// down, which is then waited for.
pub fn claim(path: &str, join: impl Fn(&Engine) -> bool) -> Result<Lookup> {
    let mut entries = ENTRIES.lock();
    loop {
        refuse_companion(path, &entries)?;
        let file = fs::get_file_id(path).ok();
        let holder = entries.iter().find(|entry| {
            // A file that is being created may turn out to be this one, spelt
            // in another case.
            entry.path == path
                || match entry.file {
                    Some(_) => entry.file == file,
                    None => entry.path.to_lowercase() == path.to_lowercase(),
                }
        });
        let Some(holder) = holder else {
            entries.push(Entry {
                path: path.to_owned(),
                file,
                engine: Weak::new(),
            });
            return Ok(Lookup::Free(Registration {
                path: path.to_owned(),
            }));
        };
        match holder.engine.upgrade() {
            Some(engine) if holder.file == file && join(&engine) => {
                return Ok(Lookup::InUse(engine));
            }
            Some(engine) if holder.file != file && engine.dispatcher().has_clients() => {
                let message =
                    format!("{path} was deleted or replaced while it was open. Close it first.");
                return Err(Error::sqlite(sys::SQLITE_CANTOPEN, message));
            }
            engine => drop(engine),
        }
        entries = CHANGED.wait(entries);
    }
}

/// Replacing or deleting the WAL of an open database would lose its commits.
fn refuse_companion(path: &str, entries: &[Entry]) -> Result<()> {
    let owner = COMPANION_SUFFIXES
        .iter()
        .find_map(|it| path.strip_suffix(it));
    match entries.iter().find(|entry| Some(&*entry.path) == owner) {
        Some(Entry { path: owner, .. }) => Err(Error::state(format!(
            "{path} is a part of {owner}, which is open. Choose another name."
        ))),
        None => Ok(()),
    }
}

/// Claims a file that must not be open, for `action`.
pub fn claim_unused(path: &str, action: &str) -> Result<Registration> {
    match claim(path, |engine| engine.dispatcher().has_clients())? {
        Lookup::Free(registration) => Ok(registration),
        Lookup::InUse(_) => Err(Error::state(format!(
            "Cannot {action} {path}, because it is open. Close it first."
        ))),
    }
}

impl Registration {
    /// Lets others join `engine`.
    pub fn publish(&self, engine: &Arc<Engine>) {
        self.update(|entry| entry.engine = Arc::downgrade(engine));
    }

    fn update<T>(&self, change: impl FnOnce(&mut Entry) -> T) -> T {
        let mut entries = ENTRIES.lock();
        let entry = entries.iter_mut().find(|entry| entry.path == self.path);
        let entry = entry.expect("a registration has an entry");
        let outcome = change(entry);
        entry.file = fs::get_file_id(&entry.path).ok();
        CHANGED.notify_all();
        outcome
    }
}

impl Claim for Registration {
    fn replace_file(&self, replace: &dyn Fn() -> Result<()>) -> Result<()> {
        self.update(|_| replace())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut entries = ENTRIES.lock();
        entries.retain(|entry| entry.path != self.path);
        if entries.is_empty() {
            crate::wire::buffer::empty_pool();
        }
        CHANGED.notify_all();
    }
}
