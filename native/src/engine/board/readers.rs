//! The pool of readers, and the reads that wait for one.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::engine::backlog::shrink_if_drained;
use crate::engine::client::Client;
use crate::engine::job::{Job, Read, SessionKey};
use crate::engine::read::{Item, Reader};
use crate::engine::streams::Rerun;

const DEFAULT_LIMIT: usize = 4;
/// One-off reads go first, but every so many turns are a re-run's.
const RERUN_TURN: u32 = 4;

pub struct Readers {
    /// How many reads may run at once. Connections are opened as needed.
    limit: usize,
    /// The latest last: its cache is the warmest.
    #[expect(clippy::vec_box, reason = "readers move between threads by pointer")]
    idle: Vec<Box<Reader>>,
    /// Connections of snapshots and cursors. They count only while they run.
    pins: HashMap<SessionKey, Pin>,
    reads: VecDeque<Waiting>,
    reruns: VecDeque<Rerun>,
    running: usize,
    running_reruns: usize,
    turn: u32,
    /// Backups under way. They have connections of their own, which a rekey waits for.
    pub backups: usize,
    /// Connections that have left the pool, and are not closed yet.
    pub closing: usize,
    /// Set while the file is being replaced.
    pub is_paused: bool,
}

enum Waiting {
    Item(Item),
    /// A pin that has its reader, and jobs.
    Pin(SessionKey),
}

pub struct Pin {
    client: Arc<Client>,
    /// `None` while a worker has it.
    reader: Option<Box<Reader>>,
    pub jobs: VecDeque<Job<Read>>,
}

pub struct ReaderTask {
    /// `None` if the worker has to open one.
    pub reader: Option<Box<Reader>>,
    pub item: Item,
}

impl Readers {
    /// 0 stands for the default.
    pub fn new(limit: usize) -> Self {
        Self {
            limit: if limit == 0 { DEFAULT_LIMIT } else { limit },
            idle: Vec::new(),
            pins: HashMap::new(),
            reads: VecDeque::new(),
            reruns: VecDeque::new(),
            running: 0,
            running_reruns: 0,
            turn: 0,
            backups: 0,
            closing: 0,
            is_paused: false,
        }
    }

    pub fn allow(&mut self, limit: usize) {
        self.limit = self.limit.max(limit);
    }

    pub fn push(&mut self, item: Item) {
        match item {
            Item::Rerun(rerun) => self.reruns.push_back(rerun),
            job => self.reads.push_back(Waiting::Item(job)),
        }
    }

    /// Queues a job of a snapshot or cursor. Returns it if that has ended.
    pub fn push_pinned(&mut self, job: Job<Read>) -> Option<Job<Read>> {
        let key = job.origin.session_key();
        let Some(pin) = self.pins.get_mut(&key) else {
            return Some(job);
        };
        if pin.reader.is_some() && pin.jobs.is_empty() {
            self.reads.push_back(Waiting::Pin(key));
        }
        pin.jobs.push_back(job);
        None
    }

    pub fn has_task(&self) -> bool {
        !self.is_paused && self.running < self.limit && (!self.reads.is_empty() || self.can_rerun())
    }

    /// Slow live queries leave one reader free.
    fn can_rerun(&self) -> bool {
        !self.reruns.is_empty() && self.running_reruns < (self.limit - 1).max(1)
    }

    fn is_rerun_next(&self) -> bool {
        self.can_rerun() && (self.reads.is_empty() || self.turn % RERUN_TURN == RERUN_TURN - 1)
    }

    fn pop(&mut self) -> Option<Waiting> {
        let is_rerun_next = self.is_rerun_next();
        self.turn = self.turn.wrapping_add(1);
        if is_rerun_next {
            self.reruns.pop_front().map(Item::Rerun).map(Waiting::Item)
        } else {
            let next = self.reads.pop_front();
            shrink_if_drained(&mut self.reads);
            next
        }
    }

    /// The next read, if it is one that may borrow the writer.
    pub fn take_quick(&mut self) -> Option<Item> {
        let is_quick = match self.reads.front() {
            _ if self.is_rerun_next() => self.reruns.front().is_some_and(Rerun::is_quick),
            Some(Waiting::Item(item)) => item.is_quick(),
            _ => false,
        };
        match is_quick.then(|| self.pop())?? {
            Waiting::Item(item) => Some(item),
            Waiting::Pin(_) => unreachable!("a pin is never quick"),
        }
    }

    pub fn take_task(&mut self) -> Option<ReaderTask> {
        let task = match self.pop()? {
            Waiting::Item(item) => ReaderTask {
                reader: self.idle.pop(),
                item,
            },
            Waiting::Pin(key) => {
                let pin = self.pins.get_mut(&key)?;
                ReaderTask {
                    item: Item::Job(pin.jobs.pop_front()?),
                    reader: pin.reader.take(),
                }
            }
        };
        self.running += 1;
        self.running_reruns += usize::from(matches!(task.item, Item::Rerun(_)));
        Some(task)
    }

    /// Lets a session's jobs queue up, before its client learns that it has begun.
    pub fn pin(&mut self, key: SessionKey, client: Arc<Client>) {
        // The session needs reads to go on, or it could never end.
        self.is_paused = false;
        self.pins.insert(
            key,
            Pin {
                client,
                reader: None,
                jobs: VecDeque::new(),
            },
        );
    }

    pub fn unpin(&mut self, key: SessionKey) -> Option<Pin> {
        self.pins.remove(&key)
    }

    /// Takes the idle readers of a client's sessions. The others are caught on their return.
    pub fn unpin_all(&mut self, client: &Arc<Client>) -> impl Iterator<Item = Box<Reader>> + use<> {
        self.reads
            .retain(|waiting| !matches!(waiting, Waiting::Pin(key) if key.0 == client.id()));
        let pins = self
            .pins
            .extract_if(|_, pin| Arc::ptr_eq(&pin.client, client));
        pins.filter_map(|(_, pin)| pin.reader)
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// Ends a reader's task. `pinned` names the session that still needs it.
    /// Returns the reader if it has to be closed.
    pub fn hand_back(
        &mut self,
        reader: Option<Box<Reader>>,
        pinned: Option<SessionKey>,
        was_rerun: bool,
    ) -> Option<Box<Reader>> {
        self.running -= 1;
        self.running_reruns -= usize::from(was_rerun);
        let Some(key) = pinned else {
            let has_room = self.idle.len() < self.limit;
            return if has_room {
                self.idle.extend(reader);
                None
            } else {
                reader
            };
        };
        match self.pins.get_mut(&key) {
            Some(pin) if !pin.client.gone.is_raised() => {
                pin.reader = reader;
                if !pin.jobs.is_empty() {
                    self.reads.push_back(Waiting::Pin(key));
                }
                None
            }
            _ => {
                self.pins.remove(&key);
                reader
            }
        }
    }

    /// Stops new reads as soon as no session needs more. Once none runs
    /// either, gives up the idle readers.
    pub fn try_drain(&mut self) -> Option<impl Sized + use<>> {
        self.is_paused = self.pins.is_empty() && self.backups == 0;
        (self.is_paused && self.running + self.closing == 0).then(|| std::mem::take(&mut self.idle))
    }

    pub fn page_cache_bytes(&self) -> usize {
        let pinned = self.pins.values().filter_map(|pin| pin.reader.as_ref());
        self.idle
            .iter()
            .chain(pinned)
            .map(|reader| reader.page_cache_bytes())
            .sum()
    }

    pub fn has_pins(&self) -> bool {
        !self.pins.is_empty() || self.backups > 0
    }
}
