use std::sync::Arc;

use proptest::prelude::*;

use super::{Fixture, seeded};
use crate::changes::{Collation, Probe, Rank, RankSpan};
use crate::live::ranges::Ranges;
use crate::live::{Plan, Region};
use crate::sqlite::Value::Integer;
use crate::wire::parameters::Argument;

#[test]
fn finds_one_of_ten_thousand_watches() {
    for condition in [
        "done = 0 AND owner = ?1",
        "rowid BETWEEN ?1 AND ?1 AND done = 0",
        "NOT done AND owner >= ?1 AND owner <= ?1",
        "owner = ?1 OR rowid = ?1",
    ] {
        let mut fixture = Fixture::new("CREATE TABLE t(owner, done)");
        let sql = format!("SELECT * FROM t WHERE {condition}");
        let plan = Plan::new(&fixture.connection, &sql).unwrap();
        for id in 0..10_000 {
            let watch = plan.region(&fixture.connection, &[Argument::Value(Integer(id))]);
            fixture.index.insert(id as u64, watch);
        }
        let write = "REPLACE INTO t(rowid, owner, done) VALUES (777, 777, 0)";
        assert_eq!(fixture.affected_by(write), [777]);
        fixture.index.remove(777);
        assert_eq!(fixture.affected_by(write), []);
        (0..10_000).for_each(|id| fixture.index.remove(id));
        assert!(fixture.index.interest().tables.is_empty());
    }
}

#[test]
fn replaces_a_watch() {
    let mut fixture = Fixture::new("CREATE TABLE t(v)");
    fixture.index.insert(1, Region(None));
    assert_eq!(fixture.affected_by(""), [1]);
    fixture.watch(1, "SELECT v FROM t WHERE v = 1", &[]);
    fixture.watch(1, "SELECT v FROM t WHERE v = 2", &[]);
    assert_eq!(fixture.affected_by("INSERT INTO t VALUES (1)"), []);
    assert_eq!(fixture.affected_by("INSERT INTO t VALUES (2)"), [1]);
}

#[test]
fn keeps_its_interest_until_a_watch_needs_more() {
    let mut fixture = Fixture::new("CREATE TABLE t(v, w)");
    fixture.watch(1, "SELECT v FROM t WHERE v = 1", &[]);
    let interest = fixture.index.interest();
    fixture.watch(2, "SELECT v FROM t WHERE v = 2", &[]);
    assert!(Arc::ptr_eq(&interest, &fixture.index.interest()));
    fixture.watch(3, "SELECT v FROM t WHERE w = 2", &[]);
    assert!(!Arc::ptr_eq(&interest, &fixture.index.interest()));
}

fn rank(rowid: i64) -> Rank {
    Rank::of(Probe::Rowid, Integer(rowid))
}

fn rowid() -> impl Strategy<Value = i64> {
    prop_oneof![-20..20i64, any::<i64>(), Just(i64::MIN), Just(i64::MAX)]
}

/// As SQL. Many are alike up to where a rank ends.
fn stored() -> impl Strategy<Value = String> {
    prop_oneof![
        "-?(0|1|900719925474099[1-5]|922337203685477580[6-7])(\\.0|\\.5|e999)?",
        "'(x{28})?[aA_ é]{0,4}'",
        "x'((61){28})?(00|61|ff){0,4}'",
    ]
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn ranks_sort_as_sqlite_does(first in stored(), second in stored(), collation in 0..3usize) {
        let name = ["BINARY", "NOCASE", "RTRIM"][collation];
        let probe = Probe::Column(0, Collation::named(name));
        let sql = format!("SELECT a, b, a < b COLLATE {name}, a = b COLLATE {name} \
                           FROM (SELECT {first} a, {second} b)");
        let checks = Fixture::new("").connection.query(&sql, &[], |row| {
            let [a, b] = [0, 1].map(|at| Rank::of(probe, row.get(at)));
            match [2, 3].map(|at| row.get(at) == Integer(1)) {
                [true, _] => a.above() <= b && a <= b.below(),
                [_, true] => a == b,
                _ => b.above() <= a && b <= a.below(),
            }
        });
        prop_assert_eq!(checks.unwrap(), [true]);
    }

    #[test]
    fn ranges_agree_with_a_scan(ends in prop::collection::vec((rowid(), rowid()), 0..30), at in rowid()) {
        let mut ranges = Ranges::default();
        let mut expected = Vec::new();
        for (id, (a, b)) in (0..).zip(ends) {
            let range = a.min(b)..=a.max(b);
            let span = RankSpan::new(rank(a.min(b)), rank(a.max(b)));
            ranges.insert(Probe::Rowid, span, id);
            if id % 4 == 3 {
                ranges.remove(Probe::Rowid, span, id);
            } else if range.contains(&at) {
                expected.push(id);
            }
        }
        let mut found: Vec<_> = ranges.containing(Probe::Rowid, rank(at)).collect();
        found.sort_unstable();
        prop_assert_eq!(found, expected);
    }
}
