//! A query that is bound and printed gives the rows of the original, for the same arguments.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRng};

use super::{BoundQuery, Expr, Unbound, UseColumn, parse};
use crate::sqlite::{Connection, Result, Row, Value};
use crate::tuning::STACK_BYTES;

const SCHEMA: &str = r#"
    CREATE TABLE t(id INTEGER PRIMARY KEY, a INT, b TEXT COLLATE NOCASE, "c ""d" REAL, key);
    CREATE TABLE u(id INTEGER PRIMARY KEY, a TEXT, "left");
    CREATE INDEX "by a" ON t(a);
    INSERT INTO t VALUES (1, 1, 'a', 0.5, NULL), (2, 2, 'A', -1, x'61'), (3, NULL, 'b ', 2, '[1]'),
      (4, 2, NULL, NULL, 0);
    INSERT INTO u VALUES (1, '1', 1), (2, 'A', NULL), (5, NULL, 'it''s');
    CREATE VIEW plain AS SELECT * FROM t WHERE b IS NOT "none";
    CREATE VIEW renamed(b, a) AS SELECT a AS x, b FROM t ORDER BY x, id LIMIT 1, 2;
    CREATE VIEW unnamed AS SELECT a+1, id, id, rowid FROM t;
    CREATE VIRTUAL TABLE search USING fts5(body);
    INSERT INTO search VALUES ('a b'), ('b c');"#;

/// A pattern's `#` is replaced by a random expression over the columns of `t`.
const QUERIES: &[&str] = &[
    "SELECT #, # AS x FROM t WHERE # ORDER BY # DESC NULLS FIRST, id",
    "SELECT DISTINCT # FROM t NOT INDEXED ORDER BY 1 COLLATE NOCASE NULLS LAST LIMIT 1, ?",
    "SELECT ALL *, # FROM t INDEXED BY [by a] WHERE a > 0 LIMIT(2),(SELECT 1 LIMIT 0, 1) -- end",
    "SELECT count(*), count(DISTINCT #), group_concat(b, '' ORDER BY # DESC) FILTER (WHERE #) FROM t GROUP BY a HAVING #",
    "SELECT sum(#) OVER w, rank() OVER (v ORDER BY #), max(id) OVER (ORDER BY id ROWS 1 PRECEDING EXCLUDE CURRENT ROW)
       FROM t WINDOW v AS (PARTITION BY a), w AS (v ORDER BY id GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 FOLLOWING)",
    "SELECT # x FROM t UNION SELECT a FROM u EXCEPT VALUES (1), (?) UNION ALL SELECT * FROM (SELECT 2 INTERSECT SELECT 2) ORDER BY x",
    "SELECT *, # FROM plain AS t",
    "SELECT main.plain.a, (SELECT main.plain.b) FROM main.plain",
    "SELECT * FROM renamed WHERE a = 'A' OR b",
    "SELECT *, \"a+1\", \"id:1\" FROM unnamed",
    "SELECT * FROM (SELECT #, a, a FROM t)",
    "WITH t AS (SELECT 7 AS a), c(x, y) AS MATERIALIZED (SELECT id, # FROM main.t) SELECT * FROM c, t, c d, plain",
    "WITH n AS (SELECT 1 i UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n, n m",
    "WITH o AS (SELECT a FROM u) SELECT # IN o, # NOT IN o, (b, a) IN renamed FROM t",
    "SELECT * FROM t LEFT JOIN u USING (id) CROSS JOIN u v ON v.left",
    "SELECT * FROM t NATURAL FULL JOIN u",
    "SELECT * FROM t RIGHT JOIN u USING (id)",
    "SELECT t.*, v.* FROM t JOIN (u LEFT JOIN u v ON v.id = u.left) ON u.id = t.a",
    "SELECT * FROM u, json_each('[1, 2]') j, search('b') WHERE search MATCH 'c'",
];

const OPERANDS: &[&str] = &[
    "a",
    "t.b",
    "[c \"d]",
    "\"c \"\"d\"",
    "`key`",
    "key",
    "rowid",
    "\"no column\"",
    "'it''s'",
    "''",
    "'A'",
    "x'41'",
    "NULL",
    "true",
    "FALSE",
    "0",
    "1",
    "-1",
    "2.",
    ".5e1",
    "0x10",
    "1_000",
    "-9223372036854775808",
    "?",
    "?2",
    ":a",
    "@b",
    "$c",
];

const OPERATIONS: &[&str] = &[
    "(#)",
    "# + #",
    "# - #",
    "# * #",
    "# / #",
    "# % #",
    "# || #",
    "# & #",
    "# | #",
    "# << #",
    "# >> #",
    "# = #",
    "# == #",
    "# != #",
    "# < #",
    "# <= #",
    "# > #",
    "# >= #",
    "# AND #",
    "# OR #",
    "NOT #",
    "- #",
    "+#",
    "~#",
    "# IS #",
    "# IS NOT #",
    "# IS DISTINCT FROM #",
    "# IS NOT DISTINCT FROM #",
    "# IS NOT DISTINCT FROM NOT #",
    "# ISNULL",
    "# NOT NULL",
    "# BETWEEN # AND #",
    "# NOT BETWEEN # AND #",
    "# IN ()",
    "# IN (#, #)",
    "# NOT IN (#)",
    "(#, #) IN (VALUES (1, 'a'), (a, ?))",
    "(#, #) < (#, #)",
    "# LIKE #",
    "# NOT GLOB #",
    "# LIKE # ESCAPE '!'",
    "# COLLATE NOCASE",
    "# COLLATE 'rtrim'",
    "CAST(# AS VARCHAR(1))",
    "CAST(# AS UNSIGNED BIG INT)",
    "CASE # WHEN # THEN # END",
    "CASE WHEN # THEN # ELSE # END",
    "\"max\"(#, #)",
    "json_array(1) -> 0 ->> '$'",
    "(SELECT #)",
    "/* , */ #",
    "EXISTS (SELECT 1 FROM u WHERE u.id = #)",
    "# IN (SELECT a FROM u)",
];

fn database() -> Connection {
    let connection = Connection::open_scratch().unwrap();
    connection.allow_double_quoted_strings(true);
    connection.execute(SCHEMA).unwrap();
    connection
}

fn fill(pattern: &str, depth: u32, random: &mut TestRng) -> String {
    let mut parts = pattern.split('#');
    let mut sql = parts.next().unwrap().to_owned();
    for after in parts {
        let choices = if random.next_u32() % 4 < depth {
            OPERATIONS
        } else {
            OPERANDS
        };
        let choice = choices[random.next_u32() as usize % choices.len()];
        sql += &fill(choice, depth.saturating_sub(1), random);
        sql += after;
    }
    sql
}

/// Each parameter is given its own number, so that one which changes its number shows.
fn rows(connection: &Connection, sql: &str) -> Result<Vec<String>> {
    let count = connection.prepare(sql)?.parameter_names().len();
    let values: Vec<_> = (1..=count as i64).map(Value::Integer).collect();
    let spell = |row: &Row<'_>| format!("{:?}", Vec::from_iter(row.values()));
    connection.query(sql, &values, spell)
}

/// Returns whether SQLite accepts `sql`.
fn check(connection: &Connection, sql: &str) -> bool {
    let Ok(expected) = rows(connection, sql) else {
        return false;
    };
    let query = BoundQuery::new(connection, sql).unwrap_or_else(|why| panic!("{sql}: {why:?}"));
    let printed = query.select.to_string();
    assert_eq!(
        rows(connection, &printed),
        Ok(expected),
        "\n{sql}\n{printed}"
    );
    true
}

#[test]
fn printed_sql_gives_the_same_rows() {
    let (connection, mut random) = (database(), TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let asked = std::env::var("PROPTEST_CASES")
        .ok()
        .and_then(|it| it.parse().ok());
    for pattern in QUERIES {
        let cases = if pattern.contains('#') {
            asked.unwrap_or(150)
        } else {
            1
        };
        let accepted = (0..cases).filter(|_| check(&connection, &fill(pattern, 3, &mut random)));
        assert!(accepted.count() * 2 > cases, "{pattern}");
    }
}

/// The crate has a grammar of its own, which must know every name that SQLite's does.
#[test]
fn a_keyword_may_be_a_name() {
    let connection = database();
    let mut accepted = 0;
    for word in "abort action after always analyze asc attach before begin by cascade column conflict
        cross current database deferred desc detach do each end exclude exclusive explain fail filter
        first following for full generated glob groups if ignore immediate indexed initially inner
        instead key last left like match materialized natural no nulls of offset others outer over
        partition plan pragma preceding query range recursive regexp reindex release rename replace
        restrict right rollback row rows savepoint temp temporary ties trigger unbounded vacuum view
        virtual window with within without"
        .split_whitespace()
    {
        for pattern in [
            "SELECT #, #.#, 1 + # FROM (SELECT a AS # FROM t) AS # WHERE # ORDER BY # DESC",
            "SELECT max(a) # FROM t #",
        ] {
            accepted += usize::from(check(&connection, &pattern.replace('#', word)));
        }
    }
    assert!(accepted > 150, "{accepted}");
}

#[test]
fn the_deepest_query_needs_under_half_of_a_workers_stack() {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES / 2);
    thread
        .spawn(bind_long_runs_and_deep_nests)
        .unwrap()
        .join()
        .unwrap();
}

fn bind_long_runs_and_deep_nests() {
    let connection = database();
    let select = |value: String| format!("SELECT {value} FROM t");
    for sign in [" OR ", " AND ", " || ", " + 1 - "] {
        assert!(check(&connection, &select(["a"; 400].join(sign))));
        let longest = BoundQuery::new(&connection, &select(["a"; 10_000].join(sign)));
        assert!(longest.unwrap().select.to_string().len() > 40_000);
    }
    let nest =
        |open: &str, close: &str, depth| select(open.repeat(depth) + "a" + &close.repeat(depth));
    for (open, close, fits, too_deep) in [
        ("(", ")", 100, 101),
        ("(SELECT ", ")", 100, 101),
        ("NOT ", "", 310, 10_000),
        ("", " = a", 310, 10_000),
        ("CASE WHEN 1 THEN ", " END", 310, 10_000),
    ] {
        let query = BoundQuery::new(&connection, &nest(open, close, fits)).unwrap();
        assert!(query.select.clone().to_string().len() > fits);
        let refused = BoundQuery::new(&connection, &nest(open, close, too_deep));
        assert!(matches!(refused, Err(Unbound::Syntax | Unbound::TooLarge)));
    }
}

#[test]
fn views_that_multiply_are_refused() {
    let connection = database();
    let doubled = |levels| {
        let next = |at| {
            format!(
                ", v{} AS (SELECT * FROM v{at} UNION SELECT * FROM v{at})",
                at + 1
            )
        };
        let rest: String = (0..levels).map(next).collect();
        BoundQuery::new(
            &connection,
            &format!("WITH v0 AS (SELECT 1 a){rest} SELECT * FROM v{levels}"),
        )
    };
    assert!(doubled(9).is_ok());
    assert!(matches!(doubled(40), Err(Unbound::TooLarge)));
}

#[test]
fn a_column_is_reached_through_views_and_ctes() {
    let connection = database();
    let sql =
        "WITH c(x) AS (SELECT b FROM plain WHERE a = 1 OR a = 2) SELECT x FROM c WHERE 0 OR 1";
    let mut select = BoundQuery::new(&connection, sql).unwrap().select;
    let arm = select.arm_mut();
    let rowid = arm.reach(UseColumn { of: 0, at: None }).unwrap();
    arm.restrict(Expr::Words(format!("{rowid} = 2")));
    assert_eq!(connection.query_texts(&select.to_string()).unwrap(), ["A"]);
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_text_makes_parsing_panic(
        text in r#"(SELECT \* FROM t WHERE )?(v|IN|AND|LIMIT|x|0x|1e|[ ()=?:$@.,;'"`\[\]*/0-9_é-]){0,20}"#
    ) {
        let is_query = parse(&text, |_| ()).is_some();
        prop_assert!(!is_query || text.contains("SELECT"));
    }
}
