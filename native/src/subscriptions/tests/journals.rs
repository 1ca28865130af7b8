use super::*;
use crate::patch::{CommitRange, Kept, PatchBudget};
use crate::sqlite::CommitNumber;

const FULL_RUN: Duration = millis(80);
const ID: u64 = 1;

/// Has listener 1 on a query whose first run has kept its parts. Also returns the commit that they show.
pub fn patched() -> (Rig, CommitNumber) {
    let (mut rig, sql) = (Rig::new(), LIST);
    rig.listen(1, sql);
    let (mut run, proof) = (rig.start(), rig.database.proof(sql).unwrap());
    rig.subscriptions
        .lock()
        .open_journal(ID, &proof.needs, run.start.news);
    let commit = rig.commit_number();
    run.start.upkeep.kept = Some(Box::new(Kept {
        parts: rig.database.read(&proof).ok().unwrap(),
        rows: run.outcome.clone().unwrap(),
        commits: CommitRange::only(commit),
        budget: PatchBudget::after_full_run(0, FULL_RUN),
        cost: Duration::ZERO,
    }));
    advance(FULL_RUN);
    rig.finish(run);
    (rig, commit)
}

/// What a patch gets that goes from `from` to the latest commit.
pub fn backlog(rig: &Rig, from: CommitNumber) -> String {
    match rig
        .subscriptions
        .lock()
        .backlog(ID, CommitRange::only(from).including(rig.commit_number()))
    {
        Backlog::Logs(logs, rows) => format!("{} logs, {rows} rows", logs.len()),
        Backlog::Unpublished => "unpublished".into(),
        Backlog::Lost => "lost".into(),
    }
}

#[test]
fn a_journal_has_each_commit_until_the_kept_result_shows_it() {
    let (mut rig, first) = patched();
    rig.write("UPDATE t SET v = v + 1");
    rig.write(ADD_TO_A);
    assert_eq!(backlog(&rig, first), "2 logs, 3 rows");
    let (mut run, second) = (rig.start(), rig.commit_number());
    run.start.upkeep.kept.as_mut().unwrap().commits = CommitRange::only(second);
    rig.write(ADD_TO_B);
    rig.finish(run);
    assert_eq!(backlog(&rig, second), "1 logs, 1 rows");
}

#[test]
fn a_patch_waits_for_a_commit_that_is_visible_but_not_published() {
    let (rig, first) = patched();
    assert_eq!(backlog(&rig, first), "0 logs, 0 rows");
    rig.database.runner.connection.execute(ADD_TO_A).unwrap();
    assert_eq!(backlog(&rig, first), "unpublished");
}

#[test]
fn an_unknown_commit_leaves_a_gap_that_only_a_later_result_is_past() {
    let (mut rig, first) = patched();
    rig.write_with(ADD_TO_A, |news| news.is_incomplete = true);
    assert_eq!(rig.queue[0].cost, Some(FULL_RUN));
    let second = rig.commit_number();
    rig.write(ADD_TO_A);
    assert_eq!(backlog(&rig, first), "lost");
    assert_eq!(backlog(&rig, second), "1 logs, 1 rows");
}

#[test]
fn a_patch_is_expected_to_cost_what_the_last_did_unless_it_follows_a_bulk_write() {
    let (mut rig, _) = patched();
    rig.write(ADD_TO_A);
    assert_eq!(rig.queue[0].cost, Some(PATCH_TIME_PER_ROW));
    for (is_bulk, expected) in [(false, millis(2)), (true, FULL_RUN)] {
        let mut run = rig.start();
        run.start.way = Way::Patch;
        advance(millis(2));
        rig.finish(run);
        rig.write_with(ADD_TO_A, |news| news.is_bulk = is_bulk);
        assert_eq!(rig.queue[0].cost, Some(expected));
    }
}

#[test]
fn the_writer_stops_logging_for_a_journal_that_has_ended() {
    let endings: [fn(&mut Rig); 3] = [
        |rig| rig.change_schema(),
        |rig| rig.unlisten(1),
        |rig| {
            rig.write(ADD_TO_A);
            rig.fail(error());
        },
    ];
    let is_logging = |rig: &Rig| {
        let interest = rig.subscriptions.interest();
        !std::sync::Arc::ptr_eq(&interest, &rig.subscriptions.lock().index.interest())
    };
    for end in endings {
        let (mut rig, first) = patched();
        assert!(is_logging(&rig));
        end(&mut rig);
        rig.write(ADD_TO_B);
        assert_eq!(backlog(&rig, first), "lost");
        assert!(!is_logging(&rig));
    }
}
