//! Named files on numbered *slots*, which are all that a browser lets a worker use without
//! waiting: files that it has opened beforehand.
//!
//! Slots 0 and 1 each hold the *index* of names. A change writes and flushes the one and then
//! the other, so the first that is whole is current. The other slots hold a file's bytes as
//! they are, or nothing. **This layout is part of the format.**
//!
//! ```text
//! index = "livelite", u32 version, u32 length of the entries, entries, u64 FNV-1a of all before
//! entry = u32 slot, u32 length of the name, name in UTF-8            (all little-endian)
//! ```

#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};

const MAGIC: &[u8; 8] = b"livelite";
const VERSION: u32 = 1;
const INDEX: usize = 0;
const SPARE_INDEX: usize = 1;
const FIRST_FILE: usize = 2;

pub trait Slots {
    /// It only grows.
    fn count(&self) -> usize;
    fn size(&self, slot: usize) -> io::Result<u64>;
    fn read(&self, slot: usize, out: &mut [u8], offset: u64) -> io::Result<usize>;
    fn write(&self, slot: usize, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn truncate(&self, slot: usize, size: u64) -> io::Result<()>;
    fn flush(&self, slot: usize) -> io::Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId {
    pub slot: usize,
    /// Tells it from the slot's earlier files.
    serial: u64,
}

type Names = Vec<(String, FileId)>;

pub struct Volume<S> {
    slots: S,
    names: Names,
    /// A slot, for each time that it is open.
    retained: Vec<usize>,
    created: u64,
    is_spare_index_current: bool,
}

impl<S: Slots> Volume<S> {
    pub const fn unmounted(slots: S) -> Self {
        Self {
            slots,
            names: Vec::new(),
            retained: Vec::new(),
            created: 0,
            is_spare_index_current: false,
        }
    }

    /// Reads the index. If that fails, nothing has changed, and the volume must not be used.
    pub fn mount(&mut self) -> io::Result<()> {
        let (first, spare) = (self.read_index(INDEX)?, self.read_index(SPARE_INDEX)?);
        self.is_spare_index_current = spare.is_some() && (first.is_none() || first == spare);
        let mut files = FIRST_FILE..self.slots.count();
        match first.or(spare) {
            Some(names) if names.iter().all(|(_, file)| files.contains(&file.slot)) => {
                self.names = names;
            }
            None if files.all(|slot| self.slots.size(slot).is_ok_and(|size| size == 0)) => {}
            _ => return Err(ErrorKind::InvalidData.into()),
        }
        // What a kill has left between losing its name and its bytes.
        (FIRST_FILE..self.slots.count()).for_each(|slot| self.empty_if_free(slot));
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<FileId> {
        let entry = self.names.iter().find(|(known, _)| known == name);
        entry.map(|&(_, file)| file)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(name, _)| name.as_str())
    }

    /// How many files can be created, at least.
    pub fn room(&self) -> usize {
        let is_unnamed = |slot: &&usize| self.names.iter().all(|(_, it)| it.slot != **slot);
        let used = FIRST_FILE + self.names.len() + self.retained.iter().filter(is_unnamed).count();
        self.slots.count().saturating_sub(used)
    }

    pub fn create(&mut self, name: &str) -> io::Result<FileId> {
        if self.find(name).is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let slot = (FIRST_FILE..self.slots.count()).find(|&slot| self.is_free(slot));
        let slot = slot.ok_or(ErrorKind::QuotaExceeded)?;
        // Or a power cut could bring back the last file's bytes under this name.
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

    fn is_free(&self, slot: usize) -> bool {
        !self.retained.contains(&slot) && self.names.iter().all(|(_, it)| it.slot != slot)
    }

    /// Only gives room back, so a failure does not matter.
    fn empty_if_free(&self, slot: usize) {
        if self.is_free(slot) && self.slots.size(slot).is_ok_and(|size| size > 0) {
            let _ = self.slots.truncate(slot, 0);
        }
    }

    /// Has `name` lead to `file`, which then has no other name.
    fn assign(&mut self, name: &str, file: Option<FileId>) -> io::Result<()> {
        let (mut names, replaced) = (self.names.clone(), self.find(name));
        names.retain(|(known, its_file)| known != name && Some(*its_file) != file);
        names.extend(file.map(|file| (name.to_owned(), file)));
        if !self.is_spare_index_current {
            self.write_index(SPARE_INDEX, &self.names)?;
            self.is_spare_index_current = true;
        }
        if let Err(error) = self.write_index(INDEX, &names) {
            // It may have been written all the same.
            let _ = self.write_index(INDEX, &self.names);
            return Err(error);
        }
        self.is_spare_index_current = self.write_index(SPARE_INDEX, &names).is_ok();
        self.names = names;
        replaced.inspect(|file| self.empty_if_free(file.slot));
        Ok(())
    }

    /// It overwrites in place, so that deleting needs no room.
    fn write_index(&self, slot: usize, names: &Names) -> io::Result<()> {
        let number = |value: usize| (value as u32).to_le_bytes();
        let mut entries = Vec::new();
        for (name, file) in names {
            entries.extend([&number(file.slot), &number(name.len()), name.as_bytes()].concat());
        }
        let (version, length) = (VERSION.to_le_bytes(), number(entries.len()));
        let mut index = [&MAGIC[..], &version, &length, &entries].concat();
        index.extend(checksum(&index));
        self.slots.write(slot, &index, 0)?;
        self.slots.flush(slot)
    }

    /// `None` if it is torn, or was never written.
    fn read_index(&self, slot: usize) -> io::Result<Option<Names>> {
        let mut index = vec![0; self.slots.size(slot)? as usize];
        self.slots.read(slot, &mut index, 0)?;
        match unwrap_index(&index) {
            Some((VERSION, entries)) => Ok(decode_entries(entries)),
            Some(_) => Err(ErrorKind::Unsupported.into()),
            None => Ok(None),
        }
    }
}

/// Its version and entries, if it is whole.
fn unwrap_index(index: &[u8]) -> Option<(u32, &[u8])> {
    let (version, rest) = take_number(index.strip_prefix(MAGIC)?)?;
    let (length, rest) = take_number(rest)?;
    let (entries, rest) = rest.split_at_checked(length as usize)?;
    let is_whole = rest.starts_with(&checksum(&index[..index.len() - rest.len()]));
    is_whole.then_some((version, entries))
}

fn decode_entries(mut entries: &[u8]) -> Option<Names> {
    let mut names = Names::new();
    while !entries.is_empty() {
        let (slot, rest) = take_number(entries)?;
        let (length, rest) = take_number(rest)?;
        let (name, slot) = (rest.get(..length as usize)?, slot as usize);
        names.push((
            str::from_utf8(name).ok()?.into(),
            FileId { slot, serial: 0 },
        ));
        entries = &rest[name.len()..];
    }
    Some(names)
}

fn take_number(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    Some((u32::from_le_bytes(*number), rest))
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mix = |sum: u64, &byte: &u8| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix).to_le_bytes()
}
