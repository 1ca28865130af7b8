//! What a patch costs, in the thread's own time and in memory.

use super::Rig;
use crate::patch::{Proof, in_snapshot};
use crate::platform::work_timer::Stopwatch;
use crate::sql::Sql;
use crate::sqlite::Value;
use crate::wire::parameters::Argument;

pub fn fill(table: &str, values: &str, first: usize, count: usize) -> String {
    let last = first + count - 1;
    format!(
        "WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last})
         INSERT INTO {table} SELECT {values} FROM n"
    )
}

#[test]
fn thousands_of_parameters_are_prepared_and_bound_once() {
    for owners in [4000, 30_000] {
        let rows = fill("t", "i, i % 5000", 1, 20_000);
        let mut rig = Rig::new(&format!(
            "CREATE TABLE t(id INTEGER PRIMARY KEY, owner INTEGER); {rows}"
        ));
        let marks = vec!["?"; owners].join(", ");
        let sql = format!("SELECT id FROM t WHERE owner IN ({marks}) ORDER BY id");
        let values: Vec<_> = (0..owners as i64).map(Value::Integer).collect();
        let arguments: Vec<_> = values.iter().copied().map(Argument::Value).collect();
        let runner = &mut rig.runner;
        let proof = in_snapshot(runner, &arguments, |it| Proof::attempt(it, &Sql::new(&sql)))
            .unwrap()
            .unwrap();
        let mut parts = in_snapshot(runner, &arguments, |it| proof.read(it)).unwrap();
        let log = rig.write(&proof.needs, "DELETE FROM t WHERE id <= 800");

        let stopwatch = Stopwatch::start();
        let selected = rig.runner.connection.query(&sql, &values, |_| ()).unwrap();
        let (full_run, stopwatch) = (stopwatch.read(), Stopwatch::start());
        let patched = in_snapshot(&mut rig.runner, &arguments, |reading| {
            parts.patch(reading, &[log])?;
            parts.result(reading)
        });
        let patch = stopwatch.read();
        assert_eq!(patched.unwrap().row_count(), selected.len());
        assert!(patch < 2 * full_run, "{patch:?} against {full_run:?}");
    }
}

#[test]
fn a_total_keeps_nothing_for_the_rows_that_have_left_a_queue() {
    let sql = "SELECT count(*), min(id), sum(size) FILTER (WHERE size > 5) FROM queue";
    // All rows leave, oldest or newest first; or one in a hundred stays for good.
    for (leaving, most_ranges) in [
        ("id <= (SELECT max(id) - 300 FROM queue)", 9),
        ("id > 300", 9),
        (
            "id <= (SELECT max(id) - 300 FROM queue) AND id % 100 <> 0",
            16,
        ),
    ] {
        let mut rig = Rig::new("CREATE TABLE queue(id INTEGER PRIMARY KEY, size INTEGER)");
        let proof = rig.proof(sql).unwrap();
        let mut parts = rig.read(&proof).unwrap();
        let (range_bytes, mut passed) = (parts.bytes(), 0);
        for round in 0..100 {
            let count = [1, 700, 40, 300][round % 4];
            let arrivals = fill("queue", "i, i % 9", passed + 1, count);
            passed += count;
            for write in [arrivals, format!("DELETE FROM queue WHERE {leaving}")] {
                let log = rig.write(&proof.needs, &write);
                rig.patch(&mut *parts, &log).unwrap();
                assert!(rig.result(&*parts).unwrap() == rig.select(sql), "{write}");
            }
            let ranges = parts.bytes() / range_bytes;
            assert!(ranges <= most_ranges, "{ranges} after {passed}: {leaving}");
        }
    }
}
