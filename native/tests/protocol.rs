//! Generates `lib/src/wire/protocol.dart` from `src/protocol.rs`.

use std::fs;

use livelite::protocol::*;
use livelite::sqlite::sys;

const DART_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../lib/src/wire/protocol.dart");

const HEAD: &str = "\
// Generated from native/src/protocol.rs, which explains each name. To renew it, run
// LIVELITE_GENERATE=1 cargo test --manifest-path native/Cargo.toml --test protocol
// ignore_for_file: public_member_api_docs
";

/// SQLite's result codes for the errors that arise in Dart.
const RESULT_CODES: Listing = &[
    ("INTERNAL", sys::SQLITE_INTERNAL as i64),
    ("BUSY", sys::SQLITE_BUSY as i64),
    ("NO_MEMORY", sys::SQLITE_NOMEM as i64),
    ("IO_ERROR", sys::SQLITE_IOERR as i64),
    ("CANNOT_OPEN", sys::SQLITE_CANTOPEN as i64),
    ("TOO_BIG", sys::SQLITE_TOOBIG as i64),
    ("OUTCOME_UNKNOWN", sys::SQLITE_IOERR_COMMIT_ATOMIC as i64),
    ("WORK_LOST", sys::SQLITE_IOERR_ROLLBACK_ATOMIC as i64),
];

/// Both `NEWER_FILE` and `NewerFile` become `newerFile`.
fn dart_name(name: &str) -> String {
    if name == "NULL" {
        return "none".to_owned();
    }
    let has_lower_case = name.contains(char::is_lowercase);
    let words = name.split('_').map(|word| match has_lower_case {
        true => word.to_owned(),
        false => word[..1].to_owned() + &word[1..].to_lowercase(),
    });
    let joined: String = words.collect();
    joined[..1].to_lowercase() + &joined[1..]
}

/// An enum whose indexes are the codes, laid out as `dart format` would.
fn dart_enum(name: &str, listing: Listing) -> String {
    assert!(listing.iter().map(|it| it.1).eq(0..listing.len() as i64));
    let names: Vec<_> = listing.iter().map(|it| dart_name(it.0)).collect();
    let one_line = format!("enum {name} {{ {} }}\n", names.join(", "));
    match one_line.len() {
        ..=81 => one_line,
        _ => format!("enum {name} {{\n  {},\n}}\n", names.join(",\n  ")),
    }
}

fn dart_constants(prefix: &str, listing: Listing) -> String {
    let line = |&(name, value)| format!("{prefix}const int {} = {value};\n", dart_name(name));
    listing.iter().map(line).collect()
}

fn dart_class(name: &str, listing: Listing) -> String {
    let members = dart_constants("  static ", listing);
    format!("abstract final class {name} {{\n{members}}}\n")
}

#[test]
fn the_dart_file_is_current() {
    let expected = [
        HEAD.to_owned(),
        dart_enum("Operation", operation::LISTING),
        dart_class("RequestFlag", request_flag::LISTING),
        dart_enum("ListenerKind", listener_kind::LISTING),
        dart_enum("MoveKind", move_kind::LISTING),
        dart_enum("ParameterType", parameter_type::LISTING),
        dart_enum("ReplyKind", ReplyKind::LISTING),
        dart_class("ReplyFlag", reply_flag::LISTING),
        dart_enum("ErrorKind", ErrorKind::LISTING),
        dart_enum("ChangeKind", change_kind::LISTING),
        // A `switch` on a cell's code needs constants, which an enum's indexes are not.
        dart_class("CellType", cell_type::LISTING),
        dart_class("ResultCode", RESULT_CODES),
        dart_constants("", constants::LISTING),
    ]
    .join("\n");
    if std::env::var_os("LIVELITE_GENERATE").is_some() {
        fs::write(DART_FILE, &expected).unwrap();
    }
    let found = fs::read_to_string(DART_FILE).unwrap().replace('\r', "");
    assert!(found == expected, "protocol.dart is out of date.\n{HEAD}");
}
