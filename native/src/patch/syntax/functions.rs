//! Which functions sum up rows, and which can change without a write.

use foldhash::HashMap;

use crate::sqlite::{Connection, Result, sys};

const ABOUT_TIME: [&str; 7] = [
    "date",
    "time",
    "datetime",
    "julianday",
    "unixepoch",
    "strftime",
    "timediff",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Function {
    Steady,
    /// Steady, unless it is asked about the present.
    AboutTime,
    Aggregate,
    Unsteady,
}

/// By name. Of several with one name, the least predictable counts.
pub fn functions(connection: &Connection) -> Result<HashMap<String, Function>> {
    let all = connection.query("PRAGMA function_list", &[], |row| {
        let name = row.get(0).lossy_text().to_ascii_lowercase();
        let is_built_in = row.get(1).integer() == Some(1);
        let flags = row.get(5).integer().unwrap_or(0);
        let function = match row.get(2) == "s".into() {
            true if ABOUT_TIME.contains(&&*name) => Function::AboutTime,
            true if flags & i64::from(sys::SQLITE_DETERMINISTIC) != 0 => Function::Steady,
            false if is_built_in => Function::Aggregate,
            _ => Function::Unsteady,
        };
        (name, function)
    })?;
    let mut functions = HashMap::default();
    for (name, function) in all {
        let known = functions.entry(name).or_insert(function);
        *known = function.max(*known);
    }
    Ok(functions)
}

/// Whether a function about time reads the clock, or the time zone, when it is given `text`.
pub fn names_the_present(text: &[u8]) -> bool {
    ["now", "localtime", "utc", "subsec", "subsecond"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}
