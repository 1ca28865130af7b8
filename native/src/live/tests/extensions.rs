//! What only an extension can do.

use std::ffi::{c_int, c_void};
use std::ptr;

use super::Fixture;
use crate::sqlite::sys;

extern "C" fn compare_lengths(
    _: *mut c_void,
    first_length: c_int,
    _: *const c_void,
    second_length: c_int,
    _: *const c_void,
) -> c_int {
    first_length - second_length
}

#[test]
fn any_text_may_match_under_an_unknown_collation() {
    let mut fixture = Fixture::new("");
    // SAFETY: the connection is open, and the name is NUL-terminated.
    unsafe {
        sys::sqlite3_create_collation_v2(
            fixture.connection.raw(),
            c"length".as_ptr(),
            sys::SQLITE_UTF8,
            ptr::null_mut(),
            Some(compare_lengths),
            None,
        )
    };
    fixture.write("CREATE TABLE t(v COLLATE length)").unwrap();
    let query = "SELECT v FROM t WHERE v = 'a'";
    fixture.watch(1, query, &[]);
    assert_eq!(fixture.affected_by("INSERT INTO t VALUES (1)"), []);
    assert_eq!(fixture.affected_by("INSERT INTO t VALUES ('b')"), [1]);
    assert_eq!(fixture.rows(query, &[]).len(), 1);
}

#[test]
fn a_write_into_a_blob_may_match_anything() {
    let mut fixture = Fixture::new("CREATE TABLE t(v); INSERT INTO t VALUES (x'61')");
    let query = "SELECT v FROM t WHERE v = x'62'";
    fixture.watch(1, query, &[]);
    fixture.write("").unwrap();
    let [schema, table, column] = [c"main", c"t", c"v"].map(|name| name.as_ptr());
    let (db, mut blob) = (fixture.connection.raw(), ptr::null_mut());
    // SAFETY: the names are NUL-terminated, and the handle is closed once.
    unsafe {
        sys::sqlite3_blob_open(db, schema, table, column, 1, 1, &mut blob);
        sys::sqlite3_blob_write(blob, b"b".as_ptr().cast(), 1, 0);
        sys::sqlite3_blob_close(blob);
    }
    assert_eq!(fixture.rows(query, &[]).len(), 1);
    assert_eq!(fixture.affected(), [1]);
}
