//! Calls that wait for the writer behind an idle transaction.

use std::sync::Arc;

use super::sessions::{READ, WRITE, run};
use super::*;
use crate::client::Client;
use crate::wire::options::ClientOptions;

const TIMEOUT: Duration = Duration::from_secs(5);

fn client_with(busy_timeout: Duration) -> Arc<Client> {
    let client = new_client();
    client.set_options(ClientOptions {
        busy_timeout,
        ..ClientOptions::default()
    });
    client
}

/// A rig whose next jobs are of another handle than the one that holds transaction 1.
fn behind_transaction() -> (Rig, Arc<Client>) {
    let mut rig = Rig::new(2);
    rig.client = client_with(TIMEOUT);
    rig.begin(1);
    rig.answered();
    let holder = std::mem::replace(&mut rig.client, client_with(TIMEOUT));
    (rig, holder)
}

/// The calls that fail as `time` passes, if the scheduler is woken only by its alarm.
fn failing_within(rig: &mut Rig, time: Duration) -> Vec<u32> {
    let end = now() + time;
    while let Some(alarm) = rig.scheduler.alarm().filter(|&alarm| alarm <= end) {
        advance(alarm.saturating_duration_since(now()));
        rig.scheduler.wake();
    }
    advance(end - now());
    rig.answered()
}

fn push_as(rig: &mut Rig, client: &Arc<Client>, id: u32, scope: u32, write: Write) {
    let own = std::mem::replace(&mut rig.client, client.clone());
    rig.push_write(id, scope, write);
    rig.client = own;
}

#[test]
fn each_call_fails_once_it_has_waited_for_its_own_timeout() {
    let (mut rig, _) = behind_transaction();
    advance(3 * TIMEOUT);
    rig.execute([2]);
    assert_eq!(failing_within(&mut rig, millis(1000)), []);
    rig.push_write(3, 0, Write::Control(Control::Begin));
    rig.push_write(4, 0, Write::Checkpoint);
    rig.push_write(5, 0, Write::Restore(0));
    assert_eq!(failing_within(&mut rig, millis(4000) - TICK), []);
    assert_eq!(failing_within(&mut rig, TICK), [2]);
    assert_eq!(failing_within(&mut rig, millis(1000)), [3, 4, 5]);
    assert!(!rig.scheduler.has_work_ahead());
}

#[test]
fn a_busy_transaction_is_waited_for_however_long_it_takes() {
    let (mut rig, holder) = behind_transaction();
    rig.execute([2]);
    for id in 3..6 {
        assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
        push_as(&mut rig, &holder, id, 1, execute());
        assert_eq!(failing_within(&mut rig, TIMEOUT), []);
        let statement = rig.take(&format!("write {id}"));
        assert_eq!(failing_within(&mut rig, 10 * TIMEOUT), []);
        rig.finish(statement);
    }
    assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
    assert_eq!(failing_within(&mut rig, TICK), [2]);
}

#[test]
fn other_work_on_the_writer_does_not_make_a_transaction_busy() {
    let (mut rig, holder) = behind_transaction();
    rig.execute([2]);
    assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
    push_as(&mut rig, &holder, 3, 0, Write::Refresh);
    rig.scheduler.look_in(Duration::ZERO);
    rig.scheduler.wake();
    assert_eq!(rig.drain(), ["look", "write 3"]);
    assert_eq!(failing_within(&mut rig, TICK), [2]);
}

#[test]
fn the_wait_starts_anew_behind_the_next_transaction() {
    let (mut rig, holder) = behind_transaction();
    push_as(&mut rig, &holder, 2, 0, Write::Control(Control::Begin));
    rig.execute([3]);
    assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
    push_as(&mut rig, &holder, 4, 1, Write::Control(Control::Commit));
    rig.perform("write 4");
    rig.perform("write 2");
    assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
    assert_eq!(failing_within(&mut rig, TICK), [3]);
}

#[test]
fn the_transactions_own_handle_waits_unless_the_call_comes_from_its_body() {
    let (mut rig, holder) = behind_transaction();
    rig.client = holder;
    rig.execute([2]);
    let mut from_body = rig.job(3, 0, Work::Write(execute()));
    from_body.responder.is_beside_transaction = true;
    rig.scheduler.push_write(from_body);
    assert_eq!(failing_within(&mut rig, 100 * TIMEOUT), [3]);
    assert_eq!(rig.scheduler.alarm(), None);
}

#[test]
fn without_a_timeout_a_call_still_outlasts_the_gap_between_two_statements() {
    let (mut rig, _) = behind_transaction();
    rig.client = client_with(Duration::ZERO);
    rig.execute([2]);
    assert_eq!(failing_within(&mut rig, MIN_IDLE_TIME - TICK), []);
    assert_eq!(failing_within(&mut rig, TICK), [2]);
}

#[test]
fn a_sessions_later_calls_fail_with_the_one_that_may_have_been_their_begin() {
    let ((mut rig, _), session) = (behind_transaction(), Arc::default());
    run(&mut rig, &session, &[(2, "BEGIN")]);
    assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
    run(&mut rig, &session, &[(3, WRITE), (4, READ)]);
    assert_eq!(failing_within(&mut rig, TICK), [2, 3, 4]);
    run(&mut rig, &session, &[(5, READ), (6, WRITE)]);
    assert_eq!(rig.drain(), ["read 5"]);
    assert_eq!(failing_within(&mut rig, TIMEOUT), [5, 6]);
}

#[test]
fn a_sessions_transaction_is_busy_while_it_gets_calls() {
    let (mut rig, session) = (Rig::new(2), Arc::default());
    let (holder, other) = (rig.client.clone(), client_with(TIMEOUT));
    run(&mut rig, &session, &[(1, "BEGIN")]);
    push_as(&mut rig, &other, 2, 0, execute());
    rig.perform("write 1");
    rig.client = other.clone();
    assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
    rig.client = holder;
    run(&mut rig, &session, &[(3, READ)]);
    rig.perform("write 3");
    rig.client = other;
    assert_eq!(failing_within(&mut rig, TIMEOUT - TICK), []);
    assert_eq!(failing_within(&mut rig, TICK), [2]);
}

#[test]
fn a_read_that_only_the_writer_can_do_fails_too_but_a_live_query_waits() {
    let (mut rig, holder) = behind_transaction();
    rig.read(2, MEDIUM);
    rig.rerun(3, MEDIUM);
    for name in ["read 2", "rerun 3"] {
        let task = rig.take(name);
        rig.pass_to_writer(task);
    }
    assert_eq!(failing_within(&mut rig, TIMEOUT), [2]);
    push_as(&mut rig, &holder, 4, 1, Write::Control(Control::Commit));
    rig.perform("write 4");
    assert_eq!(rig.drain(), ["writer-only rerun 3"]);
}
