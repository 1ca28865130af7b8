//! Every interleaving of a worker and a canceller on the engine's own `Ticket`.

use loom::sync::Arc;
use loom::thread;

use self::subject::Ticket;

#[path = "../../src/client/ticket.rs"]
mod subject;

/// Runs `worker` against `canceller`. Each says whether it answers the request.
fn exactly_one_answers(worker: fn(&Ticket) -> bool, canceller: fn(&Ticket) -> bool) {
    loom::model(move || {
        let ticket = Arc::new(Ticket::default());
        let shared = ticket.clone();
        let canceller = thread::spawn(move || canceller(&shared));
        assert_ne!(worker(&ticket), canceller.join().unwrap());
    });
}

#[test]
fn a_request_is_started_or_cancelled_but_not_both() {
    exactly_one_answers(Ticket::claim, Ticket::cancel);
    exactly_one_answers(Ticket::claim, Ticket::claim);
}

#[test]
fn a_cancel_is_not_lost_while_a_request_goes_back_into_its_queue() {
    exactly_one_answers(|ticket| ticket.claim() && !ticket.release(), Ticket::cancel);
}

#[test]
fn a_request_that_starts_twice_is_answered_once() {
    let worker = |ticket: &Ticket| ticket.claim() && (!ticket.release() || ticket.claim());
    exactly_one_answers(worker, Ticket::cancel);
}
