//! Random schemas, queries and writes: whenever a result changes, its watch is affected.

use proptest::prelude::*;
use proptest::test_runner::TestRng;

use super::{Fixture, seeded};
use crate::sqlite::Value::{self, Blob, Integer, Null, Real, Text};
use crate::tuning::MAX_ROW_VERSIONS;

/// Few, so that they often meet, and equal in different ways.
const VALUES: [(&str, Value<'static>); 18] = [
    ("NULL", Null),
    ("0", Integer(0)),
    ("1", Integer(1)),
    ("2", Integer(2)),
    ("-1", Integer(-1)),
    ("1.0", Real(1.0)),
    ("1.5", Real(1.5)),
    ("'1'", Text(b"1")),
    ("'1.0'", Text(b"1.0")),
    ("' 2 '", Text(b" 2 ")),
    ("'1.5'", Text(b"1.5")),
    ("'a'", Text(b"a")),
    ("'A'", Text(b"A")),
    ("'a '", Text(b"a ")),
    ("x'61'", Blob(b"a")),
    ("9007199254740993", Integer(9007199254740993)),
    ("9007199254740992.0", Real(9007199254740992.0)),
    ("'9007199254740993'", Text(b"9007199254740993")),
];
const TYPES: [&str; 6] = ["", "INT", "INT", "TEXT", "REAL", "NUMERIC"];
const COLLATIONS: [&str; 6] = ["", "", "", "", "COLLATE NOCASE", "COLLATE RTRIM"];
const COLUMNS: [&str; 6] = ["id", "a", "b", "c", "g", "late"];

struct Generator {
    random: TestRng,
    arguments: Vec<Value<'static>>,
    /// How many more subqueries the query may have.
    subqueries: usize,
    /// The views and common tables that it may use.
    named: Vec<&'static str>,
    /// This world's columns and values are mostly alike, so that equalities carry.
    usual_type: String,
    usual_values: [usize; 3],
}

impl Generator {
    fn below(&mut self, count: usize) -> usize {
        self.random.next_u32() as usize % count
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn value(&mut self) -> (&'static str, Value<'static>) {
        let at = self.below(6);
        match self.usual_values.get(at) {
            Some(&usual) => VALUES[usual],
            None => self.pick(&VALUES),
        }
    }

    fn literal(&mut self) -> &'static str {
        self.value().0
    }

    fn column_type(&mut self) -> String {
        if self.usual_type.is_empty() || self.below(2) == 0 {
            return format!("{} {}", self.pick(&TYPES), self.pick(&COLLATIONS));
        }
        self.usual_type.clone()
    }

    fn table(&mut self, name: &str) -> String {
        let [a, b, c, late] = [(); 4].map(|()| self.column_type());
        let storage = self.pick(&["VIRTUAL", "STORED"]);
        let (id, layout) = self.pick(&[
            ("INTEGER PRIMARY KEY", ""),
            ("INTEGER PRIMARY KEY", ""),
            ("INTEGER PRIMARY KEY DESC", ""),
            ("INT", ""),
            ("INTEGER PRIMARY KEY", "WITHOUT ROWID"),
            ("TEXT PRIMARY KEY", "WITHOUT ROWID"),
        ]);
        let mut sql = format!(
            "CREATE TABLE {name}(a {a}, g AS (b || '') {storage}, id {id}, b {b}, c {c}) {layout};"
        );
        for id in 0..4 {
            let [a, b, c] = [(); 3].map(|()| self.literal());
            sql += &format!("INSERT INTO {name} VALUES ({a}, {id}, {b}, {c});");
        }
        // In a UTF-16 file, SQLite casts a blob default to other text once a row stores it.
        let default = self.literal().trim_start_matches('x');
        sql += &format!("ALTER TABLE {name} ADD late {late} DEFAULT {default};");
        for number in 0..self.below(3) {
            let [first, second] = [(); 2].map(|()| self.pick(&COLUMNS));
            let index = match self.below(4) {
                0 => format!("({first})"),
                1 => format!("({first}, {second} || '')"),
                2 => format!("({first}) WHERE {second} = {}", self.literal()),
                _ => format!("({first}, {second} DESC)"),
            };
            sql += &format!("CREATE INDEX {name}{number} ON {name}{index};");
        }
        sql
    }

    fn schema(&mut self) -> String {
        self.usual_type = self.column_type();
        let first = self.below(VALUES.len() - 2);
        self.usual_values = [first, first + 1, first + 2];
        (self.subqueries, self.named) = (1, vec!["v"]);
        // A view takes no parameters.
        let view = self.derived().replace('?', "1");
        self.arguments.clear();
        format!(
            "PRAGMA encoding = '{}'; {} {} CREATE VIEW v AS SELECT * FROM u WHERE c NOTNULL;
             CREATE VIEW w AS {view};
             CREATE TRIGGER echo AFTER UPDATE OF c ON t
             BEGIN UPDATE u SET a = new.c WHERE id = new.id; END;",
            self.pick(&["UTF-8", "UTF-8", "UTF-16le"]),
            self.table("t"),
            self.table("u"),
        )
    }

    fn operand(&mut self) -> &'static str {
        let (literal, value) = self.value();
        if self.below(2) == 0 {
            return literal;
        }
        self.arguments.push(value);
        "?"
    }

    fn column(&mut self, aliases: &[&str]) -> String {
        format!("{}.{}", self.pick(aliases), self.pick(&COLUMNS))
    }

    fn term(&mut self, aliases: &[&str]) -> String {
        let (column, alias) = (self.column(aliases), self.pick(aliases));
        let collate = self.pick(&COLLATIONS);
        let order = self.pick(&["<", "<=", ">", ">="]);
        match self.below(20) {
            0 | 1 => format!("{column} = {} {collate}", self.operand()),
            2 => format!("{} = {column} {collate}", self.operand()),
            3 => format!("{column} IS {}", self.operand()),
            4 | 5 => format!(
                "{column} {collate} IN ({}, {})",
                self.operand(),
                self.operand()
            ),
            6 => format!("{alias}.id {order} {}", self.operand()),
            7 => format!(
                "{alias}.id BETWEEN {} AND {}",
                self.operand(),
                self.operand()
            ),
            8 => format!("{column} = {}", self.column(aliases)),
            9 => format!("({} OR {})", self.term(aliases), self.term(aliases)),
            10 => format!("{column} IN (SELECT b FROM {})", self.source()),
            11 => format!("{column} {order} {} {collate}", self.operand()),
            12 => format!(
                "{column} {collate} BETWEEN {} AND {}",
                self.operand(),
                self.operand()
            ),
            13 => {
                let (second, operator) =
                    (self.column(aliases), self.pick(&[order, order, "=", "IS"]));
                let [a, b] = [(); 2].map(|()| self.operand());
                format!("({column}, {second} {collate}) {operator} ({a}, {b})")
            }
            14 => {
                let second = self.column(aliases);
                let [a, b, c, d] = [(); 4].map(|()| self.operand());
                format!("({column}, {second}) IN (VALUES ({a}, {b}), ({c}, {d}))")
            }
            15 => format!("{} {column}", self.pick(&["", "NOT"])),
            16 => format!(
                "{} EXISTS {}",
                self.pick(&["", "NOT"]),
                self.correlated(aliases)
            ),
            17 => format!("({} OR {})", self.condition(aliases), self.term(aliases)),
            18 => format!(
                "{column} IS {} {}",
                self.pick(&["", "NOT"]),
                self.pick(&["NULL", "TRUE", "FALSE"])
            ),
            _ => format!("{column} {}", self.pick(&["ISNULL", "NOTNULL", "= true"])),
        }
    }

    /// Something with all the columns.
    fn source(&mut self) -> String {
        match self.below(6) {
            0 | 1 if self.subqueries > 0 => {
                self.subqueries -= 1;
                format!("({})", self.derived())
            }
            2 => self.pick(&self.named.clone()).into(),
            _ => self.pick(&["t", "u"]).into(),
        }
    }

    /// A subquery of one value. Its own alias may hide an outer one.
    fn correlated(&mut self, outer: &[&str]) -> String {
        let (link, alias) = (self.column(outer), self.pick(&["z", "z", "z", "x"]));
        let (own, bare) = (self.column(&[alias]), self.pick(&COLUMNS));
        let result = match self.below(8) {
            0..4 => "count(*)".into(),
            _ => self.column(&[alias]),
        };
        let source = self.source();
        let condition = match self.below(6) {
            0 => format!("{link} = {bare}"),
            1 => format!(
                "{own} = {link} {} {}",
                self.pick(&["AND", "OR"]),
                self.term(&[alias, outer[0]])
            ),
            2 => format!("{own} IS {link}"),
            _ => format!("{own} = {link}"),
        };
        format!("(SELECT {result} FROM {source} {alias} WHERE {condition})")
    }

    /// A query with all the columns, through which an outer term may or may not reach.
    fn derived(&mut self) -> String {
        let (aliases, from) = self.from();
        let mut results = COLUMNS.map(|name| format!("{}.{name}", self.pick(aliases)));
        let (at, column) = (self.below(results.len()), self.column(aliases));
        let (mut distinct, mut end) = ("", String::new());
        let filter = match self.below(3) {
            0 => format!("WHERE {}", self.term(aliases)),
            _ => String::new(),
        };
        match self.below(14) {
            0 => results[at] = column,
            1 => results[at] += " COLLATE NOCASE",
            2 => results[at] = format!("count(*) OVER (ORDER BY {column})"),
            3 => results[at] = self.pick(&["count(*)", "(SELECT max(x.id))"]).into(),
            4 | 5 => {
                results[at] = "count(*)".into();
                end = format!("GROUP BY {column}");
            }
            6 => {
                results = results.map(|_| column.clone());
                distinct = "DISTINCT";
            }
            7 | 12 => end = format!("ORDER BY {column} LIMIT 2"),
            8 => results[at] = self.correlated(aliases),
            9 | 10 => {
                let operator = self.pick(&["UNION", "UNION ALL", "EXCEPT", "INTERSECT"]);
                end = format!(
                    "{operator} SELECT {} FROM {}",
                    COLUMNS.join(", "),
                    self.source()
                );
            }
            11 if aliases.len() == 1 => return format!("SELECT * FROM {from} {filter}"),
            _ => {}
        }
        let named = results
            .iter()
            .zip(COLUMNS)
            .map(|(value, name)| format!("{value} AS {name}"));
        let results = Vec::from_iter(named).join(", ");
        format!("SELECT {distinct} {results} FROM {from} {filter} {end}")
    }

    fn condition(&mut self, aliases: &[&str]) -> String {
        let terms: Vec<_> = (0..=self.below(2)).map(|_| self.term(aliases)).collect();
        terms.join(" AND ")
    }

    fn from(&mut self) -> (&'static [&'static str], String) {
        let aliases = &["x", "y"][..=self.below(3) / 2];
        let mut from = format!("{} x", self.source());
        if aliases.len() == 2 {
            let join = self.pick(&["", "", "LEFT", "LEFT", "RIGHT", "FULL"]);
            let table = self.source();
            let [left, right] = [(); 2].map(|()| self.pick(&COLUMNS));
            let constraint = match self.below(4) {
                0 => format!("USING ({left})"),
                1 => format!("ON {}", self.condition(aliases)),
                2 => format!("ON x.{left} = y.{right} AND {}", self.term(aliases)),
                _ => format!("ON x.{left} = y.{right}"),
            };
            from += &format!(" {join} JOIN {table} y {constraint}");
        }
        (aliases, from)
    }

    /// A query that hangs on one term, which has to travel to reach a table.
    fn carried(&mut self) -> String {
        self.subqueries = 0;
        let (key, link) = (self.column(&["x"]), self.column(&["y"]));
        let equality = match self.below(2) {
            0 => format!("{key} = {link}"),
            _ => format!("{link} = {key}"),
        };
        let start = match self.below(4) {
            0 => format!("SELECT (SELECT count(*) FROM u y WHERE {equality}) FROM t x"),
            1 => format!(
                "SELECT y.b FROM t x LEFT JOIN ({}) y ON {equality}",
                self.derived()
            ),
            _ => format!("SELECT * FROM ({}) x", self.derived()),
        };
        let operator = self.pick(&["=", "=", "IS", "<", ">="]);
        format!("{start} WHERE {key} {operator} {}", self.operand())
    }

    fn query(&mut self) -> (String, Vec<Value<'static>>) {
        (self.subqueries, self.named) = (2, vec!["v", "w"]);
        if self.below(3) == 0 {
            return (self.carried(), std::mem::take(&mut self.arguments));
        }
        let mut with = String::new();
        if self.below(6) == 0 {
            with = format!(
                "WITH k AS {} ({})",
                self.pick(&["", "MATERIALIZED"]),
                self.derived()
            );
            self.named = vec!["k"];
        }
        let (aliases, from) = self.from();
        let column = self.column(aliases);
        let result = match self.below(6) {
            3 => self.correlated(aliases),
            0 => "count(*)".into(),
            1 => "*".into(),
            2 => format!("group_concat({column})"),
            _ => column,
        };
        let order = match self.below(4) {
            0 => format!("ORDER BY {} LIMIT 2", self.column(aliases)),
            1 => "ORDER BY x.id".into(),
            _ => String::new(),
        };
        let condition = match self.below(8) {
            // With a LEFT JOIN, this finds the rows that have no match.
            0 => format!("{}.id IS NULL", aliases[aliases.len() - 1]),
            _ => self.condition(aliases),
        };
        let sql = format!("{with} SELECT {result} FROM {from} WHERE {condition} {order}");
        (sql, std::mem::take(&mut self.arguments))
    }

    /// Changes that come to nothing, and leave no room for the next to be kept as rows.
    fn ballast(&mut self) -> String {
        let (table, count) = (self.pick(&["t", "u"]), MAX_ROW_VERSIONS / 2);
        format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
             INSERT INTO {table}(id, a, b, c) SELECT 900000 + i, 7, 7, 7 FROM n;
             DELETE FROM {table} WHERE a = 7;"
        )
    }

    fn write(&mut self) -> String {
        let table = self.pick(&["t", "u"]);
        let [id, other_id] = [(); 2].map(|()| self.below(7) as i64 - 1);
        let [a, b, c] = [(); 3].map(|()| self.literal());
        let column = self.pick(&["a", "b", "c", "late"]);
        let insert = format!("INTO {table}(id, a, b, c) VALUES ({id}, {a}, {b}, {c})");
        match self.below(12) {
            0 | 1 => format!("REPLACE {insert}"),
            2 => format!("INSERT {insert} ON CONFLICT DO UPDATE SET {column} = {a}"),
            3 => format!("DELETE FROM {table} WHERE id = {id}"),
            4 => format!("UPDATE OR REPLACE {table} SET id = {other_id} WHERE id = {id}"),
            5 => format!("UPDATE {table} SET {column} = {a} WHERE id > {id}"),
            6 => format!("{}; {}", self.write(), self.write()),
            _ => format!("UPDATE {table} SET {column} = {a} WHERE id = {id}"),
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_changed_result_is_always_affected(random in Just(()).prop_perturb(|(), random| random)) {
        let mut generator = Generator {
            random,
            arguments: Vec::new(),
            subqueries: 0,
            named: Vec::new(),
            usual_type: String::new(),
            usual_values: [0; 3],
        };
        let schema = generator.schema();
        let mut fixture = Fixture::new(&schema);
        let queries: Vec<_> = (0..45).map(|_| generator.query()).collect();
        let mut results = Vec::new();
        for (id, (sql, values)) in (0..).zip(&queries) {
            fixture.watch(id, sql, values);
            results.push(fixture.rows(sql, values));
        }
        let mut history = Vec::new();
        for step in 0..40 {
            let ballast = if step == 20 { generator.ballast() } else { String::new() };
            let write = ballast + &generator.write();
            let affected = fixture.affected_by(&write);
            history.push(write);
            for ((id, (sql, values)), result) in (0..).zip(&queries).zip(&mut results) {
                let before = std::mem::replace(result, fixture.rows(sql, values));
                prop_assert!(
                    before == *result || affected.contains(&id),
                    "{sql} with {values:?} went from {before:?} to {result:?} after\n{schema}\n{}",
                    history.join(";\n")
                );
            }
        }
    }
}
