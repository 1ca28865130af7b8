//! The tests of `patches/leaf-totals`.

use livelite_sqlite_sys as sys;

use crate::pair::{BUILDS, Pair};
use crate::random::{Choices, for_each_seed};
use crate::rows::{COLLATIONS, fill_table, sort_terms};
use crate::sqlite::{Build, Value};

const TOTALS: [&str; 9] = [
    "count(*)",
    "count(*)",
    "count(*)",
    "sum(c)",
    "avg(c)",
    "total(b)",
    "count(c)",
    "sum(DISTINCT c)",
    "count(*), sum(b)",
];

/// Each `$a`, `$b` or `$i` takes a value of that column, or an id.
const RANGES: [&str; 20] = [
    "1",
    "a = $a",
    "a IS $a",
    "a < $a",
    "a <= $a",
    "a > $a",
    "a BETWEEN $a AND $a",
    "a IN ($a, $a, $a)",
    "a = $a AND b < $b",
    "a = $a AND b >= $b",
    "(a, b) <= ($a, $b)",
    "a IS NOT NULL",
    "a LIKE 'a1%'",
    "b = $b",
    "id < $i",
    "id <= $i",
    "id < $i + 0.5",
    "id <= $a",
    "id >= $i AND id < $i",
    "id BETWEEN $i AND $i",
];

#[test]
fn totals_and_their_steps_are_alike() {
    for_each_seed(0..40, |mut random| {
        let (mut pair, random) = (Pair::new(&mut random), &mut random);
        let [a, b, _] = fill_table(&mut pair, random, 1200);
        let terms = sort_terms(random, &["a", "b", "c"], &["", "", "DESC"]);
        pair.expect(&format!("CREATE INDEX i ON t({terms})"), &[]);
        if random.bool() {
            pair.expect("ANALYZE", &[]);
        }
        for _ in 0..80 {
            let range = random.pick(&RANGES);
            let value = |name: &str| match &name[..1] {
                "a" => a.next(random),
                "b" => b.next(random),
                _ => random.i64(0..1200).into(),
            };
            let values: Vec<_> = range.split('$').skip(1).map(value).collect();
            let parameter = format!("? {}", random.pick(&COLLATIONS));
            let range = range.replace("$a", &parameter).replace("$b", "?");
            let range = range.replace("$i", "?");
            let total = format!("SELECT {} FROM t WHERE {range}", random.pick(&TOTALS));
            let sql = match random.u8(..16) {
                0 => format!("SELECT ({total} AND a >= o.a) FROM t AS o LIMIT 3"),
                1 => format!("{total} GROUP BY a"),
                2 => total.replace("FROM t", "FROM (SELECT 1 UNION SELECT 2) LEFT JOIN t"),
                3 => format!("DELETE FROM t WHERE id % 9 = ({total}) % 40"),
                4..8 => format!(
                    "SELECT {} FROM t WHERE {range} LIMIT 2 OFFSET {}",
                    random.pick(&["a, b", "id", "*", "DISTINCT a"]),
                    random.u32(..700)
                ),
                _ => total,
            };
            if pair.run(&sql, &values).is_done() && !pair.has_assertions() {
                for counter in [
                    sys::SQLITE_STMTSTATUS_VM_STEP,
                    sys::SQLITE_STMTSTATUS_FULLSCAN_STEP,
                ] {
                    let counts = BUILDS.map(|it| pair.only(it).take_count(&sql, counter));
                    assert_eq!(counts[0], counts[1]);
                }
            }
        }
    });
}

fn numbers() -> Pair {
    let mut pair = Pair::with_settings(vec!["synchronous = off".into()]);
    let sql = "CREATE TABLE t AS WITH RECURSIVE c(n) AS
        (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 2000) SELECT n FROM c";
    pair.expect(sql, &[]);
    pair
}

#[test]
fn a_sum_overflows_and_takes_defaults_alike() {
    let mut pair = numbers();
    pair.expect("ALTER TABLE t ADD late DEFAULT 3", &[]);
    pair.expect("UPDATE t SET late = 1 WHERE n % 50 < 25", &[]);
    assert_eq!(
        pair.expect("SELECT sum(late) FROM t", &[]),
        [[Value::Integer(4000)]]
    );
    pair.expect("UPDATE t SET n = ? WHERE n = 1000", &[i64::MAX.into()]);
    assert_eq!(
        pair.run("SELECT sum(n) FROM t", &[]).code,
        sys::SQLITE_ERROR
    );
    pair.expect("SELECT total(n) FROM t", &[]);
}

#[test]
fn a_range_of_rowids_may_end_anywhere_in_a_leaf() {
    let mut pair = numbers();
    for end in 0..1000_i64 {
        for test in ["<", "<="] {
            let rows = format!("FROM t WHERE rowid {test} ?");
            pair.expect(&format!("SELECT sum(n) {rows}"), &[end.into()]);
            pair.expect(
                &format!("SELECT n {rows} LIMIT 1 OFFSET ?1 - 1"),
                &[end.into()],
            );
        }
    }
}

#[test]
fn a_total_can_be_interrupted() {
    let mut pair = numbers();
    let patched = pair.only(Build::Patched);
    patched.interrupt_after(2000);
    let answer = patched.start("SELECT sum(n) FROM t", &[], 1);
    assert_eq!((answer.code, answer.rows.len()), (sys::SQLITE_INTERRUPT, 0));
}
