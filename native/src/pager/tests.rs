//! Shows by SQLite's count of instructions that a move costs no more in a larger table.

use super::PagerState;
use crate::patch::in_snapshot;
use crate::patch::tests::Rig;
use crate::sql::Sql;
use crate::sqlite::{Result, Value, sys};
use crate::wire::paging::{Bookmark, Move, Paging, SortValues};
use crate::wire::parameters::write_value;

/// `few` has three values, and `sparse` is null in half of the rows.
fn rig(rows: i64) -> Rig {
    Rig::new(&format!(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, chat INT NOT NULL, at INT NOT NULL, few, sparse, name TEXT UNIQUE);
         CREATE TABLE u(id INTEGER PRIMARY KEY, at INT);
         CREATE VIRTUAL TABLE f USING fts5(body);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
           INSERT INTO t SELECT i, 1, i, i % 3, iif(i % 2, i, NULL), printf('n%05d', i) FROM n;
         INSERT INTO u SELECT id, at FROM t;
         INSERT INTO f(rowid, body) SELECT id, 'tea' FROM t;
         CREATE INDEX by_time ON t(chat, at);
         CREATE INDEX by_few ON t(few);
         CREATE INDEX mixed ON t(few, sparse DESC);
         CREATE INDEX by_sparse ON t(sparse);
         CREATE INDEX by_name ON t(name COLLATE NOCASE);
         CREATE INDEX by_sum ON t(at + 1);
         CREATE INDEX u_by_time ON u(at);
         CREATE VIEW joined AS SELECT t.*, u.at AS other FROM t LEFT JOIN u ON u.id = t.few"
    ))
}

/// Sums one of SQLite's counters over the connection's statements, and resets it.
fn take(rig: &Rig, counter: i32) -> i64 {
    let (connection, mut statement, mut steps) =
        (rig.runner.connection.raw(), std::ptr::null_mut(), 0);
    // SAFETY: the connection is open, this thread has it, and SQLite lists only live statements.
    unsafe {
        loop {
            statement = sys::sqlite3_next_stmt(connection, statement);
            if statement.is_null() {
                return steps;
            }
            steps += i64::from(sys::sqlite3_stmt_status(statement, counter, 1));
        }
    }
}

/// The cost of each move of a tour. `None` reads the window again, as after a commit.
fn costs(rig: &mut Rig, sql: &str, target: Value<'_>, counter: i32) -> Vec<i64> {
    let paging = Paging {
        key: "id".into(),
        pager: 1,
        page_size: 10,
        max_rows: 30,
        bookmark: Bookmark::default(),
    };
    let (mut state, mut values) = (PagerState::new(paging), SortValues::default());
    write_value(&mut values.0, target);
    let loads = [Some(Move::LoadAfter), Some(Move::LoadBefore), None];
    let jumps = [
        Move::Jump(SortValues::default()),
        Move::Jump(values),
        Move::JumpToEnd,
    ];
    let tour = jumps
        .into_iter()
        .flat_map(|jump| [Some(jump)].into_iter().chain(loads.clone()));
    let cost = |step: Option<Move>| {
        let advance = in_snapshot(&mut rig.runner, &[], |reading| -> Result<_> {
            state.plan(reading, &Sql::new(sql))?;
            state.advance(reading, step.as_ref(), step.is_some())
        });
        assert!(state.keep(advance.unwrap()).row_count() >= 10, "{sql}");
        take(rig, counter)
    };
    tour.map(cost).skip(1).collect()
}

#[test]
fn with_an_index_no_move_costs_more_in_a_larger_table() {
    let (mut small, mut large) = (rig(300), rig(3000));
    let (middle, tie, name) = (
        Value::Integer(150),
        Value::Integer(1),
        Value::from("n00150"),
    );
    let mut faults = Vec::new();
    for (sql, target) in [
        ("SELECT * FROM t ORDER BY id DESC", middle),
        ("SELECT * FROM t WHERE chat = 1 ORDER BY at DESC", middle),
        ("SELECT * FROM t ORDER BY few DESC", tie),
        ("SELECT * FROM t ORDER BY few, sparse DESC", tie),
        ("SELECT * FROM t ORDER BY few DESC, sparse, id DESC", tie),
        ("SELECT * FROM t ORDER BY sparse", middle),
        ("SELECT * FROM t ORDER BY sparse NULLS LAST", Value::Null),
        ("SELECT * FROM t ORDER BY sparse DESC NULLS FIRST", middle),
        ("SELECT * FROM t ORDER BY name COLLATE NOCASE", name),
        ("SELECT name AS id FROM t ORDER BY name DESC", name),
        ("SELECT id FROM t ORDER BY at + 1", middle),
        (
            "SELECT * FROM joined WHERE chat = 1 ORDER BY at DESC",
            middle,
        ),
        (
            "SELECT u.id FROM u JOIN t ON t.id = u.id ORDER BY u.at",
            middle,
        ),
        (
            "SELECT id, (SELECT at FROM u WHERE u.id = t.id ORDER BY -at) FROM t ORDER BY few",
            tie,
        ),
        (
            "SELECT at AS id, count(*) FROM u GROUP BY at ORDER BY at DESC",
            middle,
        ),
        ("SELECT DISTINCT at AS id FROM u ORDER BY at", middle),
        (
            "SELECT id, at FROM t WHERE chat = 1 UNION ALL SELECT -id, at FROM u ORDER BY at DESC",
            middle,
        ),
        (
            "SELECT id FROM t UNION SELECT id FROM u ORDER BY id",
            middle,
        ),
        (
            "SELECT rowid AS id FROM f('tea') ORDER BY rowid DESC",
            middle,
        ),
        (
            "SELECT t.* FROM f JOIN t ON t.id = f.rowid WHERE f MATCH 'tea' ORDER BY f.rowid DESC",
            middle,
        ),
    ] {
        let [few, many] = [&mut small, &mut large]
            .map(|rig| costs(rig, sql, target, sys::SQLITE_STMTSTATUS_VM_STEP));
        if few.iter().zip(&many).any(|(few, many)| *many > few * 3 / 2) {
            faults.push(format!("{sql}\n  {few:?}\n  {many:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn without_one_a_page_reads_the_table_once() {
    let mut rig = rig(3000);
    let sql = "SELECT id FROM t ORDER BY few + 0, sparse + 0 NULLS LAST";
    let scanned = costs(
        &mut rig,
        sql,
        Value::Integer(1),
        sys::SQLITE_STMTSTATUS_FULLSCAN_STEP,
    );
    assert_eq!(scanned[0], 2999);
}
