use super::Fixture;
use crate::sqlite::Value::Integer;
use crate::tuning::MAX_ROW_VERSIONS;

const SCHEMA: &str = "CREATE TABLE t(owner, a, b); CREATE TABLE Other(v);
    INSERT INTO t VALUES (1, 0, 0), (2, 0, 0)";

#[test]
fn a_huge_commit_keeps_its_distinct_keys() {
    let mut fixture = Fixture::new(SCHEMA);
    fixture.watch(1, "SELECT a FROM t WHERE owner = 1", &[]);
    fixture.watch(2, "SELECT b FROM t WHERE owner = 1", &[]);
    fixture.watch(3, "SELECT a FROM t WHERE owner = 2", &[]);
    fixture.watch(4, "SELECT a FROM t WHERE rowid = 1", &[]);
    fixture.watch(5, "SELECT a FROM t WHERE rowid < 2 OR b > 5", &[]);
    let insert = |count: usize| {
        format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
             INSERT INTO t SELECT 2, 0, 0 FROM n"
        )
    };
    for count in [MAX_ROW_VERSIONS - 1, MAX_ROW_VERSIONS, 100_000] {
        let then = |last: &str| format!("{}; {last}", insert(count));
        assert_eq!(
            fixture.affected_by(&then("INSERT INTO t VALUES (3, 0, 0)")),
            [3]
        );
        assert_eq!(
            fixture.affected_by(&then("INSERT INTO t VALUES (1, 0, 6)")),
            [1, 2, 3, 5]
        );
    }
    let update = "UPDATE t SET a = a + 1 WHERE owner = 2";
    assert_eq!(fixture.affected_by(update), [3]);
    let changes = fixture.changes();
    assert_eq!(changes.tables()[0].row_versions().len(), MAX_ROW_VERSIONS);
    drop(changes);
    assert_eq!(fixture.affected_by("UPDATE t SET a = a + 1"), [1, 3, 4, 5]);
    let moved = format!("{update}; UPDATE t SET owner = 7 WHERE rowid = 1");
    assert_eq!(fixture.affected_by(&moved), [1, 2, 3, 4, 5]);
    assert_eq!(
        fixture.affected_by("UPDATE t SET a = 0 WHERE rowid = 2"),
        [3]
    );
}

#[test]
fn a_watch_newer_than_the_transaction_is_affected() {
    let queries = [
        "SELECT a FROM t WHERE owner = 2",
        "SELECT b FROM t",
        "SELECT a FROM t WHERE a = 1",
        "SELECT a FROM t WHERE rowid < 2",
        "SELECT a FROM t WHERE b > 0",
        "SELECT * FROM other",
    ];
    for earlier in queries {
        for later in &queries[1..5] {
            let mut fixture = Fixture::new(SCHEMA);
            fixture.watch(1, earlier, &[]);
            let write = "UPDATE t SET a = 1, b = 1 WHERE owner = 1";
            fixture.write(write).unwrap();
            fixture.watch(2, later, &[]);
            assert!(fixture.affected().contains(&2), "{later} after {earlier}");
            fixture.index.interest();
            assert!(fixture.affected().contains(&2), "{later} after {earlier}");
        }
    }
}

#[test]
fn names_the_statement_that_caused_each_rerun() {
    let mut fixture = Fixture::new(SCHEMA);
    fixture.watch(1, "SELECT a FROM t WHERE owner = ?", &[Integer(1)]);
    fixture.watch(2, "SELECT a FROM t WHERE owner = ?", &[Integer(2)]);
    fixture.watch(3, "SELECT b FROM t", &[]);
    fixture.write("").unwrap();
    for (cause, write) in [
        (10, "UPDATE t SET a = 1 WHERE owner = 1"),
        (30, "UPDATE t SET b = 1"),
        (20, "UPDATE t SET a = 1 WHERE owner = 2"),
    ] {
        fixture.hooks.observer().begin_statement(cause);
        fixture.connection.execute(write).unwrap();
    }
    let mut found = Vec::new();
    let changes = fixture.changes();
    fixture
        .index
        .affected(&changes, |id, by| found.push((id, by)));
    found.sort_unstable();
    assert_eq!(found, [(1, 10), (2, 20), (3, 30)]);
}

#[test]
fn touches_and_forgets_whole_tables() {
    let mut fixture = Fixture::new(SCHEMA);
    fixture.watch(1, "SELECT a FROM t WHERE owner = 9", &[]);
    fixture.watch(2, "SELECT v FROM other", &[]);
    fixture.write("INSERT INTO other VALUES (1)").unwrap();
    let run = |sql| fixture.connection.execute(sql).unwrap();
    run("SAVEPOINT s");
    fixture
        .hooks
        .observer()
        .follow_savepoints(&fixture.connection);
    fixture.changes().touch("MAIN", "T");
    assert_eq!(fixture.affected(), [1, 2]);
    run("ROLLBACK TO s");
    fixture
        .hooks
        .observer()
        .roll_back_to_savepoint(&fixture.connection);
    assert_eq!(fixture.affected(), [2]);
    fixture.hooks.observer().clear();
    assert!(fixture.changes().tables().is_empty());
}

#[test]
fn names_tables_as_their_users_know_them() {
    let mut fixture = Fixture::new(
        "CREATE TABLE Box(id INTEGER PRIMARY KEY AUTOINCREMENT); CREATE TEMP TABLE scratch(v);
         CREATE VIRTUAL TABLE My_Text USING fts5(body); CREATE TABLE My_Text_log(v);
         ATTACH ':memory:' AS Aux; CREATE TABLE aux.far(v)",
    );
    let script = "INSERT INTO BOX DEFAULT VALUES; INSERT INTO scratch VALUES (1);
        INSERT INTO my_text VALUES ('a'); INSERT INTO my_text_log VALUES (1);
        INSERT INTO far VALUES (1); ANALYZE";
    fixture.write(script).unwrap();
    fixture.changes().touch("main", "box");
    fixture.changes().touch("main", "dropped");
    let names = crate::changes::PublicNames::default().of(&fixture.changes(), &fixture.connection);
    assert_eq!(
        names.join(" "),
        "Aux.far Box My_Text My_Text_log dropped scratch"
    );
}
