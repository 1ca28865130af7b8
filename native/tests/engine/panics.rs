//! Panics on the workers. A traced statement reports to its client before it is
//! answered, so a waker that panics does so in the middle of the job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};

use livelite::protocol::operation::*;
use livelite::sqlite::sys::SQLITE_INTERNAL;

use crate::support::client::{Client, Scope};
use crate::support::ledger::{self, INSERT, Outcomes, UNITS, row};
use crate::temp_path;

struct Saboteur {
    client: Client,
    is_armed: Arc<AtomicBool>,
    panics: Receiver<()>,
}

impl Saboteur {
    fn open(path: Option<&str>) -> Self {
        let (is_armed, (panicking, panics)) = (Arc::new(AtomicBool::new(false)), channel());
        let trigger = is_armed.clone();
        let client = Client::new(move || {
            if trigger.swap(false, Ordering::SeqCst) {
                panicking.send(()).unwrap();
                // Unlike `panic!`, this spends no time on a backtrace.
                std::panic::resume_unwind(Box::new("deliberate"));
            }
        });
        let mut client = client.opened(path, None).unwrap();
        client.script(ledger::SCHEMA).unwrap();
        client.tell(SET_FEEDS, 0, &[0, 1]);
        Self {
            client,
            is_armed,
            panics,
        }
    }

    /// Submits what `send` gathers, and waits until the first message has caused a panic.
    fn strike(&mut self, send: impl FnOnce(&mut Client) -> u32) -> u32 {
        let id = send(&mut self.client);
        self.client.sleep();
        self.is_armed.store(true, Ordering::SeqCst);
        self.client.flush();
        self.panics.recv().unwrap();
        id
    }

    fn expect_internal_error(&mut self, id: u32) {
        let error = self.client.wait(id).unwrap_err();
        assert_eq!(error.code(), SQLITE_INTERNAL, "{error:?}");
    }

    /// Nothing was stored, and everything works.
    fn expect_recovery(mut self) {
        let listener = self.client.listen(UNITS);
        let mut outcomes = Outcomes::default();
        outcomes.write(&mut self.client, 0);
        assert_eq!(outcomes.errors, []);
        outcomes.check(&mut self.client);
        self.client.await_event(listener, &outcomes.acknowledged);
        self.client.close();
    }
}

fn on_file_and_in_memory(test: impl Fn(&mut Saboteur)) {
    let (_folder, path) = temp_path();
    for path in [Some(&*path), None] {
        let mut saboteur = Saboteur::open(path);
        test(&mut saboteur);
        saboteur.expect_recovery();
    }
}

#[test]
fn a_panic_in_a_group_fails_all_its_writes() {
    on_file_and_in_memory(|saboteur| {
        let last = saboteur.strike(|client| {
            ledger::send_single(client, 50);
            ledger::send_single(client, 51)
        });
        saboteur.expect_internal_error(last - 1);
        saboteur.expect_internal_error(last);
    });
}

#[test]
fn a_panic_in_a_transaction_rolls_it_back_and_fails_the_rest() {
    on_file_and_in_memory(|saboteur| {
        let scope = saboteur.client.begin().unwrap();
        let insert = |client: &mut Client| client.send_sql(scope, EXECUTE, INSERT, &row(50, 1));
        let id = saboteur.strike(insert);
        saboteur.expect_internal_error(id);
        let later = insert(&mut saboteur.client);
        assert!(saboteur.client.wait(later).is_err());
        assert!(saboteur.client.ask(scope, COMMIT, &[]).is_err());
    });
}

#[test]
fn a_panic_on_a_reader_fails_its_read() {
    on_file_and_in_memory(|saboteur| {
        // More than there are readers, so that none may be lost.
        for _ in 0..3 {
            let id = saboteur.strike(|client| client.send_sql(Scope::PLAIN, SELECT, UNITS, &[]));
            saboteur.expect_internal_error(id);
            let id = saboteur.strike(|client| client.open_cursor(UNITS, 1));
            saboteur.expect_internal_error(id);
        }
    });
}

#[test]
fn a_panic_in_a_snapshot_ends_it() {
    on_file_and_in_memory(|saboteur| {
        let scope = saboteur.client.begin_snapshot().unwrap();
        let id = saboteur.strike(|client| client.send_sql(scope, SELECT, UNITS, &[]));
        saboteur.expect_internal_error(id);
        assert!(saboteur.client.run(scope, SELECT, UNITS).is_err());
        saboteur.client.ask(scope, END_SNAPSHOT, &[]).unwrap();
    });
}

#[test]
fn a_live_query_outlives_a_panic_in_its_delivery() {
    on_file_and_in_memory(|saboteur| {
        saboteur.client.tell(SET_FEEDS, 0, &[0, 0]);
        let listener = saboteur.strike(|client| client.listen(UNITS));
        saboteur.client.await_event(listener, &[]);
        let id = ledger::send_single(&mut saboteur.client, 50);
        saboteur.client.wait(id).unwrap();
        saboteur.client.await_event(listener, &[50]);
        saboteur.client.execute("DELETE FROM entries").unwrap();
    });
}
