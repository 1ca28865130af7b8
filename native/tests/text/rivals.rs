//! An extension that took one of these names before livelite did keeps it.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use livelite::sqlite::{Connection, sys};

unsafe extern "C" fn seven(
    context: *mut sys::sqlite3_context,
    _: c_int,
    _: *mut *mut sys::sqlite3_value,
) {
    // SAFETY: SQLite passes the context of the call.
    unsafe { sys::sqlite3_result_int(context, 7) };
}

unsafe extern "C" fn by_length(
    _: *mut c_void,
    a: c_int,
    _: *const c_void,
    b: c_int,
    _: *const c_void,
) -> c_int {
    a - b
}

/// ICU's extension defines its collations so, and SQLite then refuses to replace anything.
fn inside_a_statement(define: impl Fn(*mut sys::sqlite3) -> c_int) -> Connection {
    let connection = Connection::open_scratch().unwrap();
    let codes = connection.query("SELECT 1", &[], |_| define(connection.raw()));
    assert_eq!(codes.unwrap(), [sys::SQLITE_OK]);
    connection
}

fn define_function(db: *mut sys::sqlite3, name: &CStr, count: c_int, encoding: c_int) -> c_int {
    // SAFETY: the connection is open, and the function takes no data.
    unsafe {
        sys::sqlite3_create_function_v2(
            db,
            name.as_ptr(),
            count,
            encoding,
            null_mut(),
            Some(seven),
            None,
            None,
            None,
        )
    }
}

#[test]
fn its_functions_come_first() {
    for encoding in [sys::SQLITE_UTF8, sys::SQLITE_UTF16] {
        for count in [1, -1] {
            let connection = inside_a_statement(|db| define_function(db, c"fold", count, encoding));
            assert_eq!(connection.query_integer("SELECT fold('A')").unwrap(), 7);
        }
    }
    let connection = Connection::open_scratch().unwrap();
    define_function(connection.raw(), c"regexp", 2, sys::SQLITE_UTF8);
    assert_eq!(
        connection.query_integer("SELECT 'a' REGEXP 'b'").unwrap(),
        7
    );
}

#[test]
fn its_collations_come_first_and_are_not_taken_for_ours() {
    for encoding in [sys::SQLITE_UTF8, sys::SQLITE_UTF16] {
        for (name, other) in [(c"unicode", "LOCALIZED"), (c"LOCALIZED", "unicode")] {
            // SAFETY: the connection is open, and the collation takes no data.
            let connection = inside_a_statement(|db| unsafe {
                sys::sqlite3_create_collation_v2(
                    db,
                    name.as_ptr(),
                    encoding,
                    null_mut(),
                    Some(by_length),
                    None,
                )
            });
            for (name, is_ours) in [(name.to_str().unwrap(), false), (other, true)] {
                assert_eq!(connection.order_named(name).is_some(), is_ours);
                let sql = format!("SELECT 'aa' < 'z' COLLATE {name}");
                assert_eq!(connection.query_integer(&sql).unwrap(), is_ours.into());
            }
        }
    }
}

#[test]
fn its_tokenizer_comes_first() {
    let connection = Connection::open_scratch().unwrap();
    // SAFETY: the connection is open, and the methods are those of a built-in tokenizer.
    unsafe {
        let (api, mut data, mut methods) = (
            sys::llsql_fts5(connection.raw()),
            null_mut(),
            std::mem::zeroed(),
        );
        (*api).xFindTokenizer.unwrap()(api, c"trigram".as_ptr(), &mut data, &mut methods);
        (*api).xCreateTokenizer.unwrap()(api, c"fold".as_ptr(), data, &mut methods, None);
    }
    let sql =
        "CREATE VIRTUAL TABLE f USING fts5(v, tokenize = fold); INSERT INTO f VALUES ('kiwis')";
    connection.execute(sql).unwrap();
    assert_eq!(
        connection.query_texts("SELECT v FROM f('iwi')").unwrap(),
        ["kiwis"]
    );
}
