use crate::patch::label::{SortTerm, TextOrder};
use crate::sqlite::Connection;

const VALUES: &str = "NULL, 0, -0.0, 1, 1.0, 1.5, -1, -1.5, -0.5, 0.5, 255, 256, -256, -257, 65536,
    9007199254740993, 9007199254740992.0, 9223372036854775807, 9223372036854775808.0,
    -9223372036854775808, -9223372036854775808.0, -1e19, -2e19, 1e19, 1e999, -1e999, 1e-300, -1e-300,
    '', ' ', 'a', 'A', 'a ', 'a  b', 'ab', 'B', '_', 'é', 'É', '1', 'a' || char(1), 'a' || char(0), char(0, 1),
    x'', x'00', x'0000', x'0001', x'01', x'ff', x'ff00'";

#[test]
fn labels_compare_as_sqlite_sorts() {
    let connection = Connection::open_scratch().unwrap();
    let rows = VALUES
        .replace("char(0, 1)", "char(0) || 'a'")
        .replace(',', "),(");
    connection
        .execute(&format!("CREATE TABLE t(v); INSERT INTO t VALUES ({rows})"))
        .unwrap();
    for name in ["BINARY", "NOCASE", "RTRIM", "UNICODE", "LOCALIZED"] {
        for (order, is_descending, has_high_nulls) in [
            ("", false, false),
            ("DESC", true, false),
            ("NULLS LAST", false, true),
            ("DESC NULLS FIRST", true, true),
        ] {
            let collation = TextOrder::named(name, &connection).unwrap();
            let term = SortTerm {
                at: 0,
                collation,
                is_descending,
                has_high_nulls,
            };
            let sql =
                format!("SELECT v, dense_rank() OVER (ORDER BY v COLLATE {name} {order}) FROM t");
            let ranked = connection.query(&sql, &[], |row| {
                let mut label = Vec::new();
                let outcome = term.append(row.get(0), &mut label);
                outcome.ok().map(|()| (label, row.get(1).integer()))
            });
            let ranked: Vec<_> = ranked.unwrap().into_iter().flatten().collect();
            assert!(ranked.len() >= 48);
            for (a, b) in ranked
                .iter()
                .flat_map(|a| ranked.iter().map(move |b| (a, b)))
            {
                assert_eq!(a.0.cmp(&b.0), a.1.cmp(&b.1), "{name} {order}: {a:?} {b:?}");
                assert!(a.0 == b.0 || !a.0.starts_with(&b.0));
            }
        }
    }
}
