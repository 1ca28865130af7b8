//! Random schemas, queries and writes: whenever a result changes, its watch is affected.

use proptest::prelude::*;
use proptest::test_runner::TestRng;

use super::{Fixture, seeded};
use crate::live::{Outline, Tokens};
use crate::sqlite::Value::{self, Blob, Integer, Null, Real, Text};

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
}

impl Generator {
    fn below(&mut self, count: usize) -> usize {
        self.random.next_u32() as usize % count
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn literal(&mut self) -> &'static str {
        self.pick(&VALUES).0
    }

    fn table(&mut self, name: &str) -> String {
        let [a, b, c, late] =
            [(); 4].map(|()| format!("{} {}", self.pick(&TYPES), self.pick(&COLLATIONS)));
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
        format!(
            "PRAGMA encoding = '{}'; {} {} CREATE VIEW v AS SELECT * FROM u WHERE c NOTNULL;
             CREATE TRIGGER echo AFTER UPDATE OF c ON t
             BEGIN UPDATE u SET a = new.c WHERE id = new.id; END;",
            self.pick(&["UTF-8", "UTF-8", "UTF-16le"]),
            self.table("t"),
            self.table("u"),
        )
    }

    fn operand(&mut self) -> &'static str {
        let (literal, value) = self.pick(&VALUES);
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
        match self.below(12) {
            0 | 1 => format!("{column} = {} {collate}", self.operand()),
            2 => format!("{} = {column} {collate}", self.operand()),
            3 => format!("{column} IS {}", self.operand()),
            4 | 5 => format!(
                "{column} {collate} IN ({}, {})",
                self.operand(),
                self.operand()
            ),
            6 => {
                let operator = self.pick(&["<", "<=", ">", ">="]);
                format!("{alias}.id {operator} {}", self.operand())
            }
            7 => format!(
                "{alias}.id BETWEEN {} AND {}",
                self.operand(),
                self.operand()
            ),
            8 => format!("{column} = {}", self.column(aliases)),
            9 => format!("({} OR {})", self.term(aliases), self.term(aliases)),
            10 => format!(
                "{column} IN (SELECT b FROM {})",
                self.pick(&["t", "u", "v"])
            ),
            _ => format!("{column} {}", self.pick(&["ISNULL", "IS TRUE", "= true"])),
        }
    }

    fn condition(&mut self, aliases: &[&str]) -> String {
        let terms: Vec<_> = (0..=self.below(2)).map(|_| self.term(aliases)).collect();
        terms.join(" AND ")
    }

    fn query(&mut self) -> (String, Vec<Value<'static>>) {
        let aliases = &["x", "y"][..=self.below(2)];
        let mut from = format!("{} x", self.pick(&["t", "u"]));
        if aliases.len() == 2 {
            let join = self.pick(&["", "", "LEFT", "LEFT", "RIGHT", "FULL"]);
            let table = self.pick(&["t", "u", "u", "v"]);
            let [left, right] = [(); 2].map(|()| self.pick(&COLUMNS));
            let constraint = match self.below(4) {
                0 => format!("USING ({left})"),
                1 => format!("ON {}", self.condition(aliases)),
                2 => format!("ON x.{left} = y.{right} AND {}", self.term(aliases)),
                _ => format!("ON x.{left} = y.{right}"),
            };
            from += &format!(" {join} JOIN {table} y {constraint}");
        }
        let column = self.column(aliases);
        let result = match self.below(6) {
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
        let sql = format!("SELECT {result} FROM {from} WHERE {condition} {order}");
        (sql, std::mem::take(&mut self.arguments))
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
        let mut generator = Generator { random, arguments: Vec::new() };
        let schema = generator.schema();
        let mut fixture = Fixture::new(&schema);
        let queries: Vec<_> = (0..30).map(|_| generator.query()).collect();
        let mut results = Vec::new();
        for (id, (sql, values)) in (0..).zip(&queries) {
            fixture.watch(id, sql, values);
            results.push(fixture.rows(sql, values));
        }
        let mut history = Vec::new();
        for _ in 0..40 {
            let write = generator.write();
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

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_outlined_or_refused(
        text in r#"(SELECT \* FROM t WHERE )?(v|IN|AND|x|0x|1e|[ ()=?:$@.,;'"`\[\]*/0-9_é-]){0,20}"#
    ) {
        if let Some(outline) = Tokens::new(&text).and_then(|tokens| Outline::new(&tokens)) {
            prop_assert!(!outline.sources.is_empty());
        }
    }
}
