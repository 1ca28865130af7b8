//! The test of `patches/lazy-zeroblob.patch`.

use crate::pair::Pair;
use crate::random::{Choices, for_each_seed};

/// Some of each kind fit in a row's own page, and some overflow it.
const VALUES: [&str; 12] = [
    "zeroblob(0)",
    "zeroblob(3)",
    "zeroblob(700)",
    "zeroblob(9000)",
    "zeroblob(id * 150)",
    "NULL",
    "1",
    "70000 + id",
    "2.5",
    "'text' || id",
    "printf('%.5000c', 'x')",
    "b",
];

#[test]
fn updates_store_the_same_rows() {
    for_each_seed(0..8, |mut random| {
        let mut pair = Pair::new(&mut random);
        let columns = random.pick(&[
            "a ANY, b ANY, c ANY, d ANY",
            "a ANY, b ANY, c ANY, d ANY UNIQUE",
            "a ANY, b ANY, g INT AS (length(b)) STORED, c ANY, d ANY",
        ]);
        let options = random.pick(&["", "", "STRICT", "WITHOUT ROWID"]);
        pair.expect(
            &format!("CREATE TABLE t(id INTEGER PRIMARY KEY, {columns}) {options}"),
            &[],
        );
        pair.expect(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
             INSERT INTO t(id) SELECT i FROM n",
            &[],
        );
        if random.one_in(3) {
            pair.expect(
                "CREATE TRIGGER g AFTER UPDATE ON t BEGIN UPDATE t SET a = new.c WHERE id = 1; END",
                &[],
            );
        }
        for _ in 0..40 {
            let [a, b, c, d] = [(); 4].map(|()| random.pick(&VALUES));
            let id = random.pick(&["", "", "id = 21 - id,"]);
            let set = format!("SET {id} a = {a}, b = {b}, c = {c}, d = {d}");
            let sql = match random.pick(&["id = 7", "id % 3 = 0", "true", "upsert"]) {
                "upsert" => format!("INSERT INTO t(id) VALUES (5) ON CONFLICT DO UPDATE {set}"),
                filter => format!("UPDATE OR REPLACE t {set} WHERE {filter} RETURNING length(b)"),
            };
            // The second run overwrites rows of the same size in place.
            pair.run(&sql, &[]);
            pair.run(sql.trim_end_matches("RETURNING length(b)"), &[]);
            pair.expect("SELECT * FROM t", &[]);
            pair.run("INSERT OR IGNORE INTO t(id) VALUES (3), (7), (12)", &[]);
        }
        pair.swap_files();
        pair.expect("PRAGMA integrity_check", &[]);
    });
}
