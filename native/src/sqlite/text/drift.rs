//! The functions that drift's SQL calls, and that its files may name in a default or a trigger.

use std::borrow::Cow;
use std::ffi::{CStr, c_int, c_void};

use super::functions::{Function, fail};
use super::{bytes, guarded};
use crate::platform::clock;
use crate::sqlite::{Connection, Result, sys};
use crate::text::{DartPattern, Flags};

/// As an extension's path, this stands for a REGEXP that reads patterns as Dart does.
pub const DART_REGEXP: &str = ":dart-regexp:";

impl Connection {
    pub(super) fn add_drift_functions(&self) -> Result<()> {
        self.add_function(c"regexp_moor_ffi", 3, sys::SQLITE_UTF8, regexp)?;
        self.add_function(c"moor_contains", 2, sys::SQLITE_UTF8, contains)?;
        self.add_function(c"moor_contains", 3, sys::SQLITE_UTF8, contains)?;
        self.add_clock(c"current_time_millis", current_time_millis)
    }

    pub fn use_dart_regexp(&self) -> Result<()> {
        self.add_function(c"regexp", 2, sys::SQLITE_UTF8, regexp)
    }

    /// Not deterministic, so that a live query which reads it is never patched.
    fn add_clock(&self, name: &CStr, body: Function) -> Result<()> {
        self.create_function(name, 0, sys::SQLITE_UTF8 | sys::SQLITE_INNOCUOUS, body)
    }
}

/// The two texts and the optional integer of a call. `None` if a text is null.
///
/// # Safety
/// `values` are the `count` arguments of the running function, at least two.
unsafe fn arguments<'a>(
    count: c_int,
    values: *mut *mut sys::sqlite3_value,
) -> Option<(Cow<'a, str>, Cow<'a, str>, i64)> {
    // SAFETY: by the contract; a value's text lasts for the call.
    unsafe {
        let text = |at| {
            let value = *values.add(at);
            let start = sys::sqlite3_value_text(value);
            let length = sys::sqlite3_value_bytes(value);
            (!start.is_null()).then(|| String::from_utf8_lossy(bytes(start, length)))
        };
        let option = (count > 2).then(|| sys::sqlite3_value_int64(*values.add(2)));
        Some((text(0)?, text(1)?, option.unwrap_or(0)))
    }
}

unsafe extern "C" fn contains(
    context: *mut sys::sqlite3_context,
    count: c_int,
    values: *mut *mut sys::sqlite3_value,
) {
    // Letter by letter, as Dart does it: a final sigma is no special case, and İ is i.
    let lower = |text: &str| -> String {
        let letters = text.chars().filter_map(|it| it.to_lowercase().next());
        letters.collect()
    };
    // SAFETY: SQLite passes `count` values, and the context of this call.
    unsafe {
        let found = guarded(|| {
            arguments(count, values).map(|(text, part, option)| match option {
                1 => text.contains(&*part),
                _ => lower(&text).contains(&lower(&part)),
            })
        });
        match found {
            Some(Some(found)) => sys::sqlite3_result_int(context, found.into()),
            Some(None) => {}
            None => fail(context, "moor_contains() has panicked"),
        }
    }
}

unsafe extern "C" fn free_pattern(pattern: *mut c_void) {
    // SAFETY: `regexp` made the box.
    drop(unsafe { Box::from_raw(pattern.cast::<DartPattern>()) });
}

unsafe extern "C" fn regexp(
    context: *mut sys::sqlite3_context,
    count: c_int,
    values: *mut *mut sys::sqlite3_value,
) {
    // SAFETY: SQLite passes `count` values. The first's auxiliary data is a box from an
    // earlier call, and SQLite may free a new one at once.
    unsafe {
        let outcome = guarded(|| {
            let Some((source, text, flags)) = arguments(count, values) else {
                return Ok(());
            };
            let answer =
                |it: &DartPattern| sys::sqlite3_result_int(context, it.is_match(&text).into());
            let known = sys::sqlite3_get_auxdata(context, 0).cast::<DartPattern>();
            if let Some(known) = known.as_ref().filter(|it| it.flags == Flags(flags)) {
                answer(known);
                return Ok(());
            }
            let pattern = Box::new(DartPattern::new(&source, Flags(flags))?);
            answer(&pattern);
            sys::sqlite3_set_auxdata(
                context,
                0,
                Box::into_raw(pattern).cast(),
                Some(free_pattern),
            );
            Ok::<_, String>(())
        });
        match outcome {
            Some(Ok(())) => {}
            Some(Err(cause)) => fail(
                context,
                &format!("The REGEXP pattern cannot be used: {cause}."),
            ),
            None => fail(context, "REGEXP has panicked"),
        }
    }
}

unsafe extern "C" fn current_time_millis(
    context: *mut sys::sqlite3_context,
    _: c_int,
    _: *mut *mut sys::sqlite3_value,
) {
    // SAFETY: the context is that of this call.
    unsafe { sys::sqlite3_result_int64(context, clock::unix_millis()) };
}
