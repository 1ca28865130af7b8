//! UNICODE and LOCALIZED. Each is defined when SQL first needs it, unless an extension has
//! done so, in whichever encoding.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use crate::platform::survives;
use crate::sqlite::functions::bytes;
use crate::sqlite::sys::{SQLITE_UTF8 as UTF8, sqlite3_create_collation_v2 as create};
use crate::sqlite::{Connection, Result, sys};
use crate::text::{Locale, Order};

const UNICODE: &CStr = c"UNICODE";
const LOCALIZED: &CStr = c"LOCALIZED";
/// Names the connection's `&'static Order` for LOCALIZED.
const CHOICE: &CStr = c"livelite order";

type Compare =
    unsafe extern "C" fn(*mut c_void, c_int, *const c_void, c_int, *const c_void) -> c_int;

impl Connection {
    pub(super) fn offer_collations(&self) -> Result<()> {
        // Without a function, this only lets REINDEX know the names.
        self.undefine(UNICODE)?;
        self.undefine(LOCALIZED)?;
        // SAFETY: the connection is open, and the callback takes no data.
        self.check(unsafe {
            sys::sqlite3_collation_needed(self.raw(), ptr::null_mut(), Some(define))
        })?;
        self.choose(Some(Locale::root().order))
    }

    /// Has LOCALIZED mean `order`, or nothing. No statement may be running.
    pub fn set_localized(&self, order: Option<&'static Order>) -> Result<()> {
        // SAFETY: the connection is open, and the name is NUL-terminated.
        let is_defined = unsafe { sys::llsql_has_collation(self.raw(), LOCALIZED.as_ptr()) != 0 };
        if is_defined && self.localized().is_some_and(|old| Some(old) != order) {
            self.undefine(LOCALIZED)?;
        }
        self.choose(order)
    }

    /// The order of LOCALIZED, or `None` if an extension has taken the name.
    pub fn localized(&self) -> Option<&'static Order> {
        self.order_of(LOCALIZED)
    }

    /// The order of a collation, if it is one of ours.
    pub fn order_named(&self, name: &str) -> Option<&'static Order> {
        self.order_of(&CString::new(name).ok()?)
    }

    fn order_of(&self, name: &CStr) -> Option<&'static Order> {
        let ours = compare as Compare as *const c_void;
        // SAFETY: the connection is open, and only `define` gives `compare` its data.
        unsafe {
            sys::llsql_collation_data(self.raw(), name.as_ptr(), ours)
                .cast::<Order>()
                .as_ref()
        }
    }

    fn choose(&self, order: Option<&'static Order>) -> Result<()> {
        let data = order.map_or(ptr::null(), ptr::from_ref).cast_mut().cast();
        // SAFETY: the connection is open, and the data is static.
        self.check(unsafe { sys::sqlite3_set_clientdata(self.raw(), CHOICE.as_ptr(), data, None) })
    }

    fn undefine(&self, name: &CStr) -> Result<()> {
        // SAFETY: the connection is open, and the name is NUL-terminated.
        self.check(unsafe { create(self.raw(), name.as_ptr(), UTF8, ptr::null_mut(), None, None) })
    }
}

unsafe extern "C" fn define(_: *mut c_void, db: *mut sys::sqlite3, _: c_int, name: *const c_char) {
    // SAFETY: SQLite passes an open connection and a NUL-terminated name. Both orders are static.
    unsafe {
        let given = CStr::from_ptr(name).to_bytes();
        let is = |ours: &CStr| given.eq_ignore_ascii_case(ours.to_bytes());
        let order = if is(UNICODE) {
            ptr::from_ref(Order::unicode()).cast_mut().cast()
        } else if is(LOCALIZED) {
            sys::sqlite3_get_clientdata(db, CHOICE.as_ptr())
        } else {
            return;
        };
        if !order.is_null() && sys::llsql_has_collation(db, name) == 0 {
            // If this fails, SQLite says that the collation is missing.
            create(db, name, UTF8, order, Some(compare), None);
        }
    }
}

unsafe extern "C" fn compare(
    order: *mut c_void,
    left_length: c_int,
    left: *const c_void,
    right_length: c_int,
    right: *const c_void,
) -> c_int {
    // SAFETY: `define` registered an order, and SQLite passes two texts with their lengths.
    unsafe {
        let (left, right) = (bytes(left, left_length), bytes(right, right_length));
        let ordering = survives(|| (*order.cast::<Order>()).compare(left, right));
        // A collation has no way to fail.
        ordering.unwrap_or_else(|| left.cmp(right)) as c_int
    }
}
