//! One engine per database in the process: its connections, queues and live queries.
//!
//! Locks nest in this order only: sorter, settings, registration, registry, membership,
//! streams, board, mailbox.

mod backlog;
mod board;
mod client;
mod crowding;
mod files;
mod hatch;
mod intake;
mod job;
mod mailbox;
mod multi_row;
mod output;
mod overrides;
mod own_pragmas;
mod private;
mod read;
mod runner;
mod sorter;
mod spin;
mod sql;
mod statements;
mod streams;
mod ticket;
mod trace;
mod worker;
mod writer;

use std::sync::{Arc, Weak};
use std::time::Duration;

use self::board::{Board, Chore};
use self::client::Client;
use self::files::connect::Settings;
use self::files::registry::Registration;
pub use self::intake::Intake;
use self::job::Origin;
pub use self::mailbox::{Mailbox, Waker};
use self::overrides::Overrides;
use self::private::Private;
use self::read::Item;
pub use self::spin::is_possible as can_spin;
pub use self::sql::analyse;
use self::streams::{Delivery, Rerun, Streams};
use self::writer::{Seat, Writer};
use crate::platform::sync::Mutex;
use crate::wire::reply::Reply;

/// Re-runs queued under one hold of the board's lock, for which a caller may be waiting.
const RERUNS_AT_ONCE: usize = 256;

struct Engine {
    this: Weak<Engine>,
    board: Board,
    streams: Streams,
    private: Private,
    overrides: Overrides,
    settings: Mutex<Arc<Settings>>,
    /// `None` for an in-memory database, and once the files are closed.
    registration: Mutex<Option<Registration>>,
}

impl Engine {
    /// Starts with one client, and counts on the calling thread to become a worker.
    fn start(
        settings: Settings,
        writer: Writer,
        registration: Option<Registration>,
        readers: usize,
    ) -> Arc<Self> {
        let engine = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            board: Board::new(Seat::new(writer), readers),
            streams: Streams::default(),
            private: Private::default(),
            overrides: Overrides::default(),
            settings: Mutex::new(Arc::new(settings)),
            registration: Mutex::new(registration),
        });
        if let Some(registration) = &*engine.registration.lock() {
            registration.publish(&engine);
        }
        engine
    }

    fn current_settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }

    /// Wakes nobody: for a worker that looks for a task next.
    fn queue_reruns(&self, reruns: impl IntoIterator<Item = Rerun>) {
        let mut reruns = reruns.into_iter().map(Item::Rerun).peekable();
        while reruns.peek().is_some() {
            let some = reruns.by_ref().take(RERUNS_AT_ONCE);
            self.board
                .with(|queues| some.for_each(|item| queues.readers.push(item)));
        }
    }

    /// As [`Self::queue_reruns`].
    fn queue_delivery(&self, delivery: Delivery) {
        let chore = Chore::Deliver(Box::new(delivery));
        self.board.with(|queues| queues.push_chore(chore));
    }

    /// The answer to `Open`. `first` is the same for all handles on one file.
    fn opened(&self) -> Reply<'static> {
        Reply {
            first: std::ptr::from_ref(self).addr() as i64,
            ..Reply::done()
        }
    }

    /// Takes back all that a client holds, without waiting for anything. The
    /// last client's `origin` is answered once the files are closed.
    fn leave(&self, client: &Arc<Client>, origin: Option<Origin>) {
        client.gone.raise();
        self.streams.set_table_listener(client, false);
        let unanswered = self.sign_off(|queues, is_last| {
            queues.forget(client);
            if is_last {
                queues.close(origin);
                return None;
            }
            origin
        });
        unanswered
            .into_iter()
            .for_each(|origin| origin.answer(Reply::done()));
    }

    /// Closes all readers, and starts no read until the pause is dropped.
    /// `None` if some were still in use after `patience`.
    fn pause_readers(&self, patience: Duration) -> Option<Pause<'_>> {
        let (pause, mut idle) = (Pause(self), None);
        let is_drained = self.board.wait_for(patience, |queues| {
            idle = queues.readers.try_drain();
            idle.is_some()
        });
        drop(idle);
        is_drained.then_some(pause)
    }
}

struct Pause<'a>(&'a Engine);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.submit(|queues| queues.readers.is_paused = false);
    }
}
