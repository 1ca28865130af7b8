//! `fold` and `regexp`, which every connection has.

use std::ffi::{CStr, c_void};
use std::ptr;

use crate::platform::IS_WEB;
use crate::sqlite::functions::{Invocation, PURE, failure};
use crate::sqlite::{Connection, Error, Result, Value, sys};
use crate::text::{self, Pattern};

/// SQLite's compiler recurses for each group, and a browser's stack is small.
const MAX_WEB_GROUPS: usize = 500;

impl Connection {
    pub(super) fn add_text_functions(&self) -> Result<()> {
        // SQLite picks the function that fits a call best. With any number of arguments
        // and an unusual encoding, ours loses to an extension's, and never blocks its definition.
        let flags = PURE & !sys::SQLITE_UTF8 | sys::SQLITE_UTF16BE;
        self.add_function(c"fold", -1, flags, fold)?;
        self.add_function(c"regexp", 2, PURE, regexp)
    }
}

fn fold(call: Invocation) -> Result<()> {
    if call.count() != 1 {
        return Err(failure("wrong number of arguments to function fold()"));
    }
    let folded = call.bytes(0).map(text::fold);
    call.answer(folded.as_deref().map_or(Value::Null, Value::Text))
}

fn regexp(call: Invocation<Compiled>) -> Result<()> {
    let (Some(pattern), text) = (call.c_text(0), call.c_text(1)) else {
        return Ok(());
    };
    let is_too_big = call.bytes(0).map(<[u8]>::len) > Some(call.pattern_limit());
    let db = call.db();
    let compile = || match is_too_big {
        true => Err(failure("REGEXP pattern too big")),
        // SAFETY: the connection is open, and is the one that is calling.
        false => unsafe { Compiled::new(db, pattern) },
    };
    call.answer_with_kept(
        |_| true,
        compile,
        |it| text.map_or(Ok(Value::Null), |text| it.answer(text)),
    )
}

/// SQLite's engine gets every pattern that it accepts, so their answers are SQLite's.
enum Compiled {
    BySqlite(*mut c_void),
    ByRegexLite(Pattern),
}

impl Compiled {
    /// # Safety
    /// `db` is an open connection that no other thread is using.
    unsafe fn new(db: *mut sys::sqlite3, pattern: &CStr) -> Result<Self> {
        let mut compiled = ptr::null_mut();
        let groups = || pattern.to_bytes().iter().filter(|&&it| it == b'(').count();
        let may_overflow = IS_WEB && groups() > MAX_WEB_GROUPS;
        // SAFETY: by the contract; the pattern is NUL-terminated.
        let mut compile =
            || unsafe { sys::llsql_regexp_compile(db, pattern.as_ptr(), &mut compiled) };
        if !may_overflow && compile().is_null() {
            return Ok(Self::BySqlite(compiled));
        }
        Pattern::new(&pattern.to_string_lossy())
            .map(Self::ByRegexLite)
            .map_err(|cause| failure(format!("The REGEXP pattern is malformed: {cause}.")))
    }

    fn answer(&self, text: &CStr) -> Result<Value<'static>> {
        match self {
            // SAFETY: the pattern lives until `drop`, and the text is NUL-terminated.
            Self::BySqlite(it) => match unsafe { sys::llsql_regexp_match(*it, text.as_ptr()) } {
                ..0 => Err(Error::out_of_memory()),
                answer => Ok(Value::Integer(answer.into())),
            },
            Self::ByRegexLite(pattern) => Ok(pattern.is_match(&text.to_string_lossy()).into()),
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

/// The error of a dialect's REGEXP for a pattern that it cannot run.
pub(super) fn unusable_pattern(cause: String) -> Error {
    failure(format!("The REGEXP pattern cannot be used: {cause}."))
}
