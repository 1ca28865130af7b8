//! The order of a session's calls.

use std::sync::Arc;

use super::rig::{Rig, call};
use crate::client::{Session, SessionCall};
use crate::exec::Work;
use crate::tuning::MAX_GROUP;
use crate::wire::request::Place;

pub const READ: &str = "SELECT 1";
pub const WRITE: &str = "PRAGMA user_version = 1";

pub fn run(rig: &mut Rig, session: &Arc<Session>, calls: &[(u32, &str)]) {
    for &(id, sql) in calls {
        let work = Work::Session(SessionCall::new(session.clone(), call(sql), Place::Alone));
        let job = rig.job(id, 0, work);
        rig.scheduler.push_write(job);
    }
}

#[test]
fn reads_run_together_between_the_writes_around_them() {
    let (mut rig, session) = (Rig::new(4), Arc::default());
    let calls = [(1, READ), (2, READ), (3, WRITE), (4, READ), (5, WRITE)];
    run(&mut rig, &session, &calls);
    let (first, second) = (rig.take("read 1"), rig.take("read 2"));
    rig.finish(second);
    rig.assert_no_task();
    rig.finish(first);
    rig.perform("write 3 4 5");
    let read = rig.take("read 4");
    rig.assert_no_task();
    rig.finish(read);
    assert_eq!(rig.drain(), ["write 5"]);
}

#[test]
fn a_transaction_takes_its_sessions_calls_past_the_writes_that_wait() {
    let (mut rig, session, other) = (Rig::new(4), Arc::default(), Arc::default());
    run(&mut rig, &session, &[(1, "BEGIN")]);
    rig.execute([2]);
    run(&mut rig, &other, &[(3, READ), (4, WRITE), (5, READ)]);
    rig.perform("write 1");
    assert_eq!(rig.drain(), ["read 3"]);
    run(&mut rig, &session, &[(6, READ), (7, "COMMIT"), (8, WRITE)]);
    rig.perform("write 6 7 8");
    assert_eq!(rig.answered(), [1, 3, 6, 7, 8]);
    assert_eq!(rig.drain(), ["write 2", "write 4 5"]);
}

#[test]
fn a_long_backlog_lets_other_writes_in() {
    let (mut rig, session) = (Rig::new(4), Arc::default());
    let ids = 1..=MAX_GROUP as u32;
    let calls: Vec<_> = ids.clone().chain([5000]).map(|id| (id, "")).collect();
    run(&mut rig, &session, &calls);
    rig.execute([6000]);
    let name = ids.fold("write".to_owned(), |name, id| format!("{name} {id}"));
    rig.perform(&format!("{name} 5000"));
    assert_eq!(rig.drain(), ["write 6000", "write 5000"]);
}

#[test]
fn the_transaction_of_a_client_that_is_gone_is_abandoned() {
    let (mut rig, session) = (Rig::new(4), Arc::default());
    run(&mut rig, &session, &[(1, "SAVEPOINT a")]);
    rig.perform("write 1");
    run(&mut rig, &session, &[(2, "RELEASE a")]);
    rig.leave();
    let forget = rig.take("forget");
    rig.finish(forget);
    rig.perform("abandon");
    rig.perform("write 2");
    assert_eq!(rig.answered(), [1]);
    rig.assert_no_task();
}
