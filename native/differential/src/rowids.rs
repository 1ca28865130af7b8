//! The test of `patches/rowid-guess`.

use crate::pair::Pair;
use crate::random::{Choices, Rng, for_each_seed};

/// Near one of the places where a span of keys could overflow, or be too wide for a guess.
fn key(random: &mut Rng) -> i64 {
    let base = random.pick(&[0, 0, 0, i64::MIN, i64::MAX, -1 << 31, 1 << 32]);
    let distance = match random.one_in(4) {
        true => random.skewed(1 << 40) as i64,
        false => random.i64(0..3000),
    };
    base.saturating_add(distance * random.pick(&[1, -1]))
}

#[test]
fn look_ups_find_the_same_rows_and_gaps() {
    for_each_seed(0..8, |mut random| {
        let (mut pair, random) = (Pair::new(&mut random), &mut random);
        pair.expect("CREATE TABLE t(id INTEGER PRIMARY KEY, pad)", &[]);
        let fill = "WITH RECURSIVE c(id) AS (SELECT ?1 UNION ALL SELECT id + ?2 FROM c LIMIT 500)
            REPLACE INTO t SELECT id, zeroblob(abs(id % 60)) FROM c WHERE typeof(id) = 'integer'";
        for _ in 0..12 {
            let step = random.pick(&[1, 1, -1, 2, 7, 1 << 20, 1 << 30]);
            pair.expect(fill, &[key(random).into(), i64::into(step)]);
            for _ in 0..100 {
                let sql = random.pick(&[
                    "SELECT id FROM t WHERE id = ?",
                    "SELECT id FROM t WHERE id > ? LIMIT 2",
                    "SELECT id FROM t WHERE id <= ? ORDER BY id DESC LIMIT 2",
                    "REPLACE INTO t VALUES (?, 'one')",
                    "DELETE FROM t WHERE id BETWEEN ?1 AND ?1 + 9",
                ]);
                pair.expect(sql, &[key(random).into()]);
            }
        }
        pair.swap_files();
        pair.expect("SELECT b.id FROM t a JOIN t b ON b.id = a.id + 0", &[]);
        pair.expect_sound();
    });
}
