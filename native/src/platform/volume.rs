//! Named files on numbered *slots*, which are all that a browser lets a worker use without
//! waiting: files that it has opened beforehand.
//!
//! Slots 0 and 1 each hold the *index* of names. A change writes and flushes the one and then
//! the other, so the first that is whole is current. The other slots hold a file's bytes as
//! they are, or nothing. **This layout is part of the format.**

mod index;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};

use self::index::Entry;
pub use self::index::FileId;

const INDEX: usize = 0;
const SPARE_INDEX: usize = 1;
const FIRST_FILE: usize = 2;
/// A database needs a slot for its WAL even to be read, so new ones leave this many free.
const RESERVED_SLOTS: usize = 4;

pub trait Slots {
    /// How many slots are open. That number only grows.
    fn count(&self) -> usize;
    fn size(&self, slot: usize) -> io::Result<u64>;
    fn read(&self, slot: usize, out: &mut [u8], offset: u64) -> io::Result<usize>;
    fn write(&self, slot: usize, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn truncate(&self, slot: usize, size: u64) -> io::Result<()>;
    fn flush(&self, slot: usize) -> io::Result<()>;
    fn random_number(&self) -> u32;
}

pub struct Volume<S> {
    slots: S,
    entries: Vec<Entry>,
    /// A slot, for each time that it is open.
    retained: Vec<usize>,
    created: u64,
    is_spare_index_current: bool,
}

impl<S: Slots> Volume<S> {
    pub const fn unmounted(slots: S) -> Self {
        Self {
            slots,
            entries: Vec::new(),
            retained: Vec::new(),
            created: 0,
            is_spare_index_current: false,
        }
    }

    /// How many slots [`Self::mount`] needs, or `None` if it needs all. This reads only the index.
    pub fn slots_in_use(&self) -> Option<usize> {
        let (first, spare) = (self.read_index(INDEX), self.read_index(SPARE_INDEX));
        let entries = first.ok()?.or(spare.ok()?)?;
        let ends = entries.iter().map(|it| it.file.slot.saturating_add(1));
        Some(ends.fold(FIRST_FILE, usize::max))
    }

    /// Reads the index. If that fails, nothing has changed, and the volume must not be used.
    pub fn mount(&mut self) -> io::Result<()> {
        let (first, spare) = (self.read_index(INDEX)?, self.read_index(SPARE_INDEX)?);
        self.is_spare_index_current = spare.is_some() && (first.is_none() || first == spare);
        let mut files = FIRST_FILE..self.slots.count();
        match first.or(spare) {
            Some(entries) if entries.iter().all(|it| files.contains(&it.file.slot)) => {
                self.entries = entries;
            }
            None if files.all(|slot| self.slots.size(slot).is_ok_and(|size| size == 0)) => {}
            _ => return Err(ErrorKind::InvalidData.into()),
        }
        // A kill may have come after a file lost its name, and before its slot was emptied.
        (FIRST_FILE..self.slots.count()).for_each(|slot| self.empty_if_free(slot));
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<FileId> {
        self.entry(name).map(|entry| entry.file)
    }

    /// A random number that `name` gets when it is created, and keeps until it is removed. By
    /// that, a tab that comes back can tell its database from a later one of the same name.
    pub fn birth(&self, name: &str) -> Option<u32> {
        self.entry(name).map(|entry| entry.birth)
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    /// How many files can be created, at least.
    pub fn room(&self) -> usize {
        let unnamed = self.retained.iter().filter(|&&slot| !self.is_named(slot));
        let used = FIRST_FILE + self.entries.len() + unnamed.count();
        self.slots.count().saturating_sub(used)
    }

    /// As [`Self::create`], but it leaves the slots that the other databases need to be opened.
    pub fn create_database(&mut self, name: &str) -> io::Result<FileId> {
        if self.room() <= RESERVED_SLOTS {
            return Err(ErrorKind::QuotaExceeded.into());
        }
        self.create(name)
    }

    pub fn create(&mut self, name: &str) -> io::Result<FileId> {
        if self.find(name).is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let slot = (FIRST_FILE..self.slots.count()).find(|&slot| self.is_free(slot));
        let slot = slot.ok_or(ErrorKind::QuotaExceeded)?;
        // Without this, a power cut could bring back the last file's bytes under this name.
        self.slots.truncate(slot, 0)?;
        self.slots.flush(slot)?;
        self.created += 1;
        let serial = self.created;
        self.assign(name, Some(FileId { slot, serial }))?;
        Ok(FileId { slot, serial })
    }

    /// A file that is missing is no error.
    pub fn remove(&mut self, name: &str) -> io::Result<()> {
        self.find(name).map_or(Ok(()), |_| self.assign(name, None))
    }

    /// Replaces any file called `to`, in one step.
    pub fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        self.assign(to, Some(self.find(from).ok_or(ErrorKind::NotFound)?))
    }

    pub fn retain(&mut self, file: FileId) {
        self.retained.push(file.slot);
    }

    pub fn release(&mut self, file: FileId) {
        if let Some(at) = self.retained.iter().rposition(|&it| it == file.slot) {
            self.retained.swap_remove(at);
        }
        self.empty_if_free(file.slot);
    }

    fn is_named(&self, slot: usize) -> bool {
        self.entries.iter().any(|entry| entry.file.slot == slot)
    }

    fn is_free(&self, slot: usize) -> bool {
        !self.retained.contains(&slot) && !self.is_named(slot)
    }

    /// Only gives room back, so a failure does not matter.
    fn empty_if_free(&self, slot: usize) {
        if self.is_free(slot) && self.slots.size(slot).is_ok_and(|size| size > 0) {
            let _ = self.slots.truncate(slot, 0);
        }
    }

    /// Has `name` lead to `file`, which then has no other name.
    fn assign(&mut self, name: &str, file: Option<FileId>) -> io::Result<()> {
        let (mut entries, replaced) = (self.entries.clone(), self.find(name));
        entries.retain(|entry| entry.name != name && Some(entry.file) != file);
        entries.extend(file.map(|file| Entry {
            name: name.to_owned(),
            file,
            birth: (self.birth(name)).unwrap_or_else(|| self.slots.random_number().max(1)),
        }));
        if !self.is_spare_index_current {
            self.write_index(SPARE_INDEX, &self.entries)?;
            self.is_spare_index_current = true;
        }
        if let Err(error) = self.write_index(INDEX, &entries) {
            // It may have been written all the same.
            let _ = self.write_index(INDEX, &self.entries);
            return Err(error);
        }
        self.is_spare_index_current = self.write_index(SPARE_INDEX, &entries).is_ok();
        self.entries = entries;
        replaced.inspect(|file| self.empty_if_free(file.slot));
        Ok(())
    }

    /// It overwrites in place, so that deleting needs no room.
    fn write_index(&self, slot: usize, entries: &[Entry]) -> io::Result<()> {
        self.slots.write(slot, &index::encode(entries), 0)?;
        self.slots.flush(slot)
    }

    fn read_index(&self, slot: usize) -> io::Result<Option<Vec<Entry>>> {
        let mut bytes = vec![0; self.slots.size(slot)? as usize];
        self.slots.read(slot, &mut bytes, 0)?;
        index::decode(&bytes)
    }
}
