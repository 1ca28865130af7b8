//! The model of a disk: what is synced stays, and the rest is at the mercy of a power cut.
//!
//! A sync of a file covers its bytes and size, and a sync of the folder covers the
//! names. Nothing else orders two operations. A rename is atomic, and a write
//! harms no byte outside its range, which SQLite assumes too.

use std::collections::BTreeMap;

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

const SECTOR: usize = 512;

/// A folder's files, by name.
pub type Image = BTreeMap<String, Vec<u8>>;

/// Files are known by number, since their names change.
#[derive(Debug)]
pub enum Operation {
    Edit(usize, Edit),
    Sync(usize),
    Name(Naming),
    SyncFolder,
}

#[derive(Debug)]
pub enum Edit {
    Write(usize, Vec<u8>),
    Truncate(usize),
}

#[derive(Debug)]
pub enum Naming {
    Create(String, usize),
    Unlink(String),
    Rename {
        file: usize,
        from: String,
        to: String,
    },
}

#[derive(Default)]
pub struct Disk<'a> {
    files: BTreeMap<usize, File<'a>>,
    names: BTreeMap<&'a str, usize>,
    unsynced: Vec<&'a Naming>,
}

#[derive(Default)]
struct File<'a> {
    bytes: Vec<u8>,
    unsynced: Vec<&'a Edit>,
}

impl<'a> Disk<'a> {
    pub fn perform(&mut self, operation: &'a Operation) {
        match operation {
            Operation::Edit(file, edit) => self.files.entry(*file).or_default().unsynced.push(edit),
            Operation::Sync(file) => {
                let file = self.files.entry(*file).or_default();
                file.unsynced
                    .drain(..)
                    .for_each(|edit| edit.apply(&mut file.bytes));
            }
            Operation::Name(naming) => self.unsynced.push(naming),
            Operation::SyncFolder => {
                self.unsynced
                    .drain(..)
                    .for_each(|naming| naming.apply(&mut self.names));
            }
        }
    }

    /// What is left if nothing unsynced has reached the disk.
    pub fn synced(&self) -> Image {
        self.image(&[], |file| file.bytes.clone())
    }

    /// What is left if everything has.
    pub fn intact(&self) -> Image {
        self.image(&self.unsynced, |file| file.with(&file.unsynced))
    }

    /// One of the other things that may be left.
    pub fn cut(&self, random: &mut TestRng) -> Image {
        let mut namings = self.unsynced.clone();
        namings.retain(|_| random.random());
        self.image(&namings, |file| file.cut(random))
    }

    fn image(&self, namings: &[&'a Naming], mut read: impl FnMut(&File<'a>) -> Vec<u8>) -> Image {
        let mut names = self.names.clone();
        namings.iter().for_each(|naming| naming.apply(&mut names));
        let mut bytes = |file| self.files.get(&file).map(&mut read).unwrap_or_default();
        names
            .into_iter()
            .map(|(name, file)| (name.into(), bytes(file)))
            .collect()
    }
}

impl File<'_> {
    fn with(&self, edits: &[&Edit]) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        edits.iter().for_each(|edit| edit.apply(&mut bytes));
        bytes
    }

    fn cut(&self, random: &mut TestRng) -> Vec<u8> {
        let mut edits = self.unsynced.clone();
        // Recovery stops at a WAL's first flaw, so most cuts have to make few.
        let few = 1.0 / (1 + edits.len()) as f64;
        let harm = match random.random_range(0..6) {
            0 => return self.with(&edits),
            1 => return self.with(&edits[..random.random_range(0..=edits.len())]),
            2 => 0.6,
            _ => few,
        };
        for index in 0..edits.len() {
            if random.random_bool(harm / 2.0) {
                let other = random.random_range(0..edits.len());
                edits.swap(index, other);
            }
        }
        let mut bytes = self.bytes.clone();
        for edit in edits {
            match (edit, random.random_bool(harm)) {
                (_, false) => edit.apply(&mut bytes),
                (Edit::Write(at, data), true) if random.random() => {
                    tear(&mut bytes, *at, data, random)
                }
                (_, true) => {}
            }
        }
        bytes
    }
}

/// Stores some of the write's sectors. Where the file grows, the others hold noise.
fn tear(bytes: &mut Vec<u8>, at: usize, data: &[u8], random: &mut TestRng) {
    let end = at + data.len();
    let (old_size, noise) = (bytes.len(), random.random_range(1..=u8::MAX));
    bytes.resize(old_size.max(end), noise);
    for sector in at / SECTOR..end.div_ceil(SECTOR) {
        let (from, to) = (at.max(sector * SECTOR), end.min((sector + 1) * SECTOR));
        if random.random() {
            bytes[from..to].copy_from_slice(&data[from - at..to - at]);
        }
    }
}

impl Edit {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(at, data) => {
                bytes.resize(bytes.len().max(at + data.len()), 0);
                bytes[*at..][..data.len()].copy_from_slice(data);
            }
            Self::Truncate(size) => bytes.resize(*size, 0),
        }
    }
}

impl Naming {
    fn apply<'a>(&'a self, names: &mut BTreeMap<&'a str, usize>) {
        match self {
            Self::Create(name, file) => names.insert(name, *file),
            Self::Unlink(name) => names.remove(name.as_str()),
            Self::Rename { file, from, to } => {
                names.remove(from.as_str());
                names.insert(to, *file)
            }
        };
    }
}
