//! `livelite_list(?)`: a table-valued function over the members of an encoded
//! list, so that `IN` can take more of them than SQLite allows parameters.
//!
//! A member may be a list in turn, such as a row. `livelite_field(list, n)` gives one value of that.

use std::ffi::{c_char, c_int, c_void};

use super::functions::{Invocation, PURE, bytes, set_result};
use super::{Connection, Result, Value, sys};

/// Takes the first member off an encoded list.
pub type NextMember = for<'a> fn(&mut &'a [u8]) -> Option<Value<'a>>;

const LIST_COLUMN: c_int = 1;

#[repr(C)]
struct Table {
    base: sys::sqlite3_vtab,
    next_member: NextMember,
}

#[repr(C)]
struct Cursor {
    base: sys::sqlite3_vtab_cursor,
    next_member: NextMember,
    list: Vec<u8>,
    position: usize,
}

impl Cursor {
    /// The current member, and where the next one starts.
    fn current(&self) -> Option<(Value<'_>, usize)> {
        let mut rest = &self.list[self.position..];
        let member = (self.next_member)(&mut rest)?;
        Some((member, self.list.len() - rest.len()))
    }
}

static MODULE: sys::sqlite3_module = sys::sqlite3_module {
    xConnect: Some(connect),
    xBestIndex: Some(best_index),
    xDisconnect: Some(free::<_, Table>),
    xOpen: Some(open),
    xClose: Some(free::<_, Cursor>),
    xFilter: Some(filter),
    xNext: Some(next),
    xEof: Some(is_at_end),
    xColumn: Some(column),
    xRowid: Some(rowid),
    // SAFETY: the rest are a version number and optional functions.
    ..unsafe { std::mem::zeroed() }
};

impl Connection {
    pub fn register_list_table(&self, next_member: NextMember) -> Result<()> {
        self.add_function(c"livelite_field", 2, PURE, move |call: Invocation<'_>| {
            let (mut list, at) = (call.blob(0), call.integer(1) as usize);
            let field = std::iter::from_fn(|| next_member(&mut list)).nth(at);
            call.answer(field.unwrap_or(Value::Null))
        })?;
        let (name, data) = (c"livelite_list".as_ptr(), next_member as *mut c_void);
        // SAFETY: the module and the name are static, and `connect` expects this data.
        self.check(unsafe { sys::sqlite3_create_module_v2(self.raw(), name, &MODULE, data, None) })
    }
}

unsafe extern "C" fn connect(
    db: *mut sys::sqlite3,
    data: *mut c_void,
    _: c_int,
    _: *const *const c_char,
    out: *mut *mut sys::sqlite3_vtab,
    _: *mut *mut c_char,
) -> c_int {
    // SAFETY: `data` is the registered function, a zeroed base is what SQLite
    // asks for, and `free` frees the box.
    unsafe {
        let code = sys::sqlite3_declare_vtab(db, c"CREATE TABLE x(member, list HIDDEN)".as_ptr());
        if code == sys::SQLITE_OK {
            let next_member = std::mem::transmute::<*mut c_void, NextMember>(data);
            let base = std::mem::zeroed();
            *out = Box::into_raw(Box::new(Table { base, next_member })).cast();
        }
        code
    }
}

/// Frees a table or a cursor, whose first field SQLite knows as a `Base`.
unsafe extern "C" fn free<Base, T>(base: *mut Base) -> c_int {
    // SAFETY: SQLite passes, once, the box that `connect` or `open` made.
    drop(unsafe { Box::from_raw(base.cast::<T>()) });
    sys::SQLITE_OK
}

unsafe extern "C" fn best_index(
    _: *mut sys::sqlite3_vtab,
    plan: *mut sys::sqlite3_index_info,
) -> c_int {
    // SAFETY: both arrays of the plan have `nConstraint` entries.
    unsafe {
        for index in 0..(*plan).nConstraint as usize {
            let constraint = &*(*plan).aConstraint.add(index);
            if constraint.iColumn == LIST_COLUMN
                && constraint.usable != 0
                && c_int::from(constraint.op) == sys::SQLITE_INDEX_CONSTRAINT_EQ
            {
                let usage = &mut *(*plan).aConstraintUsage.add(index);
                (usage.argvIndex, usage.omit) = (1, 1);
                (*plan).estimatedCost = 1.0;
                return sys::SQLITE_OK;
            }
        }
    }
    sys::SQLITE_CONSTRAINT
}

unsafe extern "C" fn open(
    table: *mut sys::sqlite3_vtab,
    out: *mut *mut sys::sqlite3_vtab_cursor,
) -> c_int {
    // SAFETY: `connect` made the table, SQLite fills the base in, and `free` frees the box.
    unsafe {
        let cursor = Cursor {
            base: std::mem::zeroed(),
            next_member: (*table.cast::<Table>()).next_member,
            list: Vec::new(),
            position: 0,
        };
        *out = Box::into_raw(Box::new(cursor)).cast();
    }
    sys::SQLITE_OK
}

unsafe extern "C" fn filter(
    cursor: *mut sys::sqlite3_vtab_cursor,
    _: c_int,
    _: *const c_char,
    _: c_int,
    arguments: *mut *mut sys::sqlite3_value,
) -> c_int {
    // SAFETY: `open` made the cursor, `best_index` accepts only plans with one
    // argument, and its bytes are copied at once.
    unsafe {
        let cursor = &mut *cursor.cast::<Cursor>();
        let start = sys::sqlite3_value_blob(*arguments);
        let list = bytes(start, sys::sqlite3_value_bytes(*arguments));
        cursor.list.clear();
        cursor.position = 0;
        if cursor.list.try_reserve(list.len()).is_err() {
            return sys::SQLITE_NOMEM;
        }
        cursor.list.extend_from_slice(list);
    }
    sys::SQLITE_OK
}

unsafe extern "C" fn next(cursor: *mut sys::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made the cursor.
    let cursor = unsafe { &mut *cursor.cast::<Cursor>() };
    cursor.position = cursor.current().map_or(cursor.list.len(), |(_, next)| next);
    sys::SQLITE_OK
}

unsafe extern "C" fn is_at_end(cursor: *mut sys::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made the cursor.
    let cursor = unsafe { &*cursor.cast::<Cursor>() };
    cursor.current().is_none().into()
}

unsafe extern "C" fn column(
    cursor: *mut sys::sqlite3_vtab_cursor,
    context: *mut sys::sqlite3_context,
    _: c_int,
) -> c_int {
    // SAFETY: `open` made the cursor, and the context is this call's.
    unsafe {
        let current = (*cursor.cast::<Cursor>()).current();
        set_result(context, current.map_or(Value::Null, |(member, _)| member));
    }
    sys::SQLITE_OK
}

unsafe extern "C" fn rowid(cursor: *mut sys::sqlite3_vtab_cursor, out: *mut i64) -> c_int {
    // SAFETY: `open` made the cursor, and SQLite passes a writable output.
    unsafe { *out = (*cursor.cast::<Cursor>()).position as i64 };
    sys::SQLITE_OK
}
