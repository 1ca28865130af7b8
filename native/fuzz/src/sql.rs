//! Any text, through the analysis that precedes running it or watching it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use livelite::query::parse;
use livelite::sql::analyse;

fuzz_target!(|sql: &str| {
    if let Ok(traits) = analyse(sql) {
        let commented = analyse(&format!("/* ; */ -- ;\n{sql}"));
        let kind = commented.map(|traits| traits.kind);
        assert_eq!(kind, Ok(traits.kind), "a comment changed the statement");
    }
    parse(sql, |_| ());
});
