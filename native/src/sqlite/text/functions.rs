//! `fold` and `regexp`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use super::{bytes, guarded};
use crate::platform::IS_WEB;
use crate::sqlite::{Connection, Result, sys};
use crate::text::{self, Pattern};

pub(super) type Function =
    unsafe extern "C" fn(*mut sys::sqlite3_context, c_int, *mut *mut sys::sqlite3_value);

impl Connection {
    pub(super) fn add_text_functions(&self) -> Result<()> {
        // SQLite picks the function that fits a call best. With any number of arguments
        // and an unusual encoding, ours loses to an extension's, and never blocks its definition.
        self.add_function(c"fold", -1, sys::SQLITE_UTF16BE, fold)?;
        self.add_function(c"regexp", 2, sys::SQLITE_UTF8, regexp)
    }

    pub(super) fn add_function(
        &self,
        name: &CStr,
        count: c_int,
        encoding: c_int,
        body: Function,
    ) -> Result<()> {
        let flags = encoding | sys::SQLITE_DETERMINISTIC | sys::SQLITE_INNOCUOUS;
        self.create_function(name, count, flags, body)
    }

    pub(super) fn create_function(
        &self,
        name: &CStr,
        count: c_int,
        flags: c_int,
        body: Function,
    ) -> Result<()> {
        let (db, name) = (self.raw(), name.as_ptr());
        // SAFETY: the connection is open, and the function takes no data.
        self.check(unsafe {
            sys::sqlite3_create_function_v2(
                db,
                name,
                count,
                flags,
                ptr::null_mut(),
                Some(body),
                None,
                None,
                None,
            )
        })
    }
}

/// # Safety
/// `context` is that of the running function.
pub(super) unsafe fn fail(context: *mut sys::sqlite3_context, message: &str) {
    // SAFETY: by the contract; SQLite copies the message.
    unsafe { sys::sqlite3_result_error(context, message.as_ptr().cast(), message.len() as c_int) };
}

unsafe extern "C" fn fold(
    context: *mut sys::sqlite3_context,
    count: c_int,
    values: *mut *mut sys::sqlite3_value,
) {
    // SAFETY: SQLite passes `count` values, whose text lasts for the call, and copies the result.
    unsafe {
        if count != 1 {
            return fail(context, "wrong number of arguments to function fold()");
        }
        let start = sys::sqlite3_value_text(*values);
        if start.is_null() {
            return;
        }
        match guarded(|| text::fold(bytes(start, sys::sqlite3_value_bytes(*values)))) {
            Some(folded) => sys::sqlite3_result_text64(
                context,
                folded.as_ptr().cast(),
                folded.len() as u64,
                sys::SQLITE_TRANSIENT(),
                sys::SQLITE_UTF8 as u8,
            ),
            None => fail(context, "fold() has panicked"),
        }
    }
}

/// SQLite's compiler recurses for each group, and a browser's stack is small.
const MAX_WEB_GROUPS: usize = 500;

/// SQLite's engine gets every pattern that it accepts, so their answers are SQLite's.
enum Compiled {
    BySqlite(*mut c_void),
    Fuller(Pattern),
}

impl Compiled {
    /// # Safety
    /// `db` is the open connection that is calling.
    unsafe fn new(
        db: *mut sys::sqlite3,
        pattern: &CStr,
        length: c_int,
    ) -> std::result::Result<Self, String> {
        let mut compiled = ptr::null_mut();
        let groups = || pattern.to_bytes().iter().filter(|&&it| it == b'(').count();
        let may_overflow = IS_WEB && groups() > MAX_WEB_GROUPS;
        // SAFETY: by the contract; the pattern is NUL-terminated.
        unsafe {
            if length > sys::sqlite3_limit(db, sys::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, -1) {
                return Err("REGEXP pattern too big".to_owned());
            }
            if !may_overflow
                && sys::llsql_regexp_compile(db, pattern.as_ptr(), &mut compiled).is_null()
            {
                return Ok(Self::BySqlite(compiled));
            }
        }
        Pattern::new(&pattern.to_string_lossy())
            .map(Self::Fuller)
            .map_err(|cause| format!("The REGEXP pattern is malformed: {cause}."))
    }

    /// Negative without memory.
    fn answer(&self, text: &CStr) -> c_int {
        match self {
            // SAFETY: it lives until `drop`, and the text is NUL-terminated.
            Self::BySqlite(compiled) => unsafe {
                sys::llsql_regexp_match(*compiled, text.as_ptr())
            },
            Self::Fuller(pattern) => pattern.is_match(&text.to_string_lossy()).into(),
        }
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        if let Self::BySqlite(compiled) = self {
            // SAFETY: `new` made it, and nothing else frees it.
            unsafe { sys::llsql_regexp_free(*compiled) };
        }
    }
}

unsafe extern "C" fn free_compiled(compiled: *mut c_void) {
    // SAFETY: `regexp` made the box.
    drop(unsafe { Box::from_raw(compiled.cast::<Compiled>()) });
}

unsafe extern "C" fn regexp(
    context: *mut sys::sqlite3_context,
    _: c_int,
    values: *mut *mut sys::sqlite3_value,
) {
    // SAFETY: SQLite passes two values, whose text is NUL-terminated and lasts for the call.
    // The first's auxiliary data is a box from an earlier call, and SQLite may free a new one at once.
    unsafe {
        let text_of = |at| {
            let start = sys::sqlite3_value_text(*values.add(at)).cast::<c_char>();
            (!start.is_null()).then(|| CStr::from_ptr(start))
        };
        let answer = |compiled: &Compiled| match text_of(1).map(|text| compiled.answer(text)) {
            Some(..0) => sys::sqlite3_result_error_nomem(context),
            Some(answer) => sys::sqlite3_result_int(context, answer),
            None => {}
        };
        let outcome = guarded(|| {
            if let Some(compiled) = sys::sqlite3_get_auxdata(context, 0)
                .cast::<Compiled>()
                .as_ref()
            {
                answer(compiled);
            } else if let Some(pattern) = text_of(0) {
                let (db, length) = (
                    sys::sqlite3_context_db_handle(context),
                    sys::sqlite3_value_bytes(*values),
                );
                let compiled = Box::new(Compiled::new(db, pattern, length)?);
                answer(&compiled);
                sys::sqlite3_set_auxdata(
                    context,
                    0,
                    Box::into_raw(compiled).cast(),
                    Some(free_compiled),
                );
            }
            Ok(())
        });
        if let Err(message) = outcome.unwrap_or_else(|| Err("REGEXP has panicked".to_owned())) {
            fail(context, &message);
        }
    }
}
