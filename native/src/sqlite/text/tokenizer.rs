//! The FTS5 tokenizer `fold`.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{self, NonNull};

use crate::platform::survives;
use crate::sqlite::functions::bytes;
use crate::sqlite::{Connection, Error, Result, sys};
use crate::text::{for_each_word, other_spellings};

/// Once a phrase of a query has had this many other spellings, its further words get none.
const MAX_SYNONYMS: usize = 512;

type Emit = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, c_int, c_int, c_int) -> c_int;

impl Connection {
    /// A tokenizer that an extension adds under the same name hides this one.
    pub(super) fn add_tokenizer(&self) -> Result<()> {
        let mut methods = sys::fts5_tokenizer {
            xCreate: Some(create),
            xDelete: Some(delete),
            xTokenize: Some(tokenize),
        };
        // SAFETY: the connection is open, and FTS5 copies the name and the methods.
        self.check(unsafe {
            let api = sys::llsql_fts5(self.raw());
            let add = api.as_ref().and_then(|api| api.xCreateTokenizer);
            let add = add.ok_or_else(Error::out_of_memory)?;
            add(api, c"fold".as_ptr(), ptr::null_mut(), &mut methods, None)
        })
    }
}

unsafe extern "C" fn create(
    _: *mut c_void,
    _: *mut *const c_char,
    option_count: c_int,
    out: *mut *mut sys::Fts5Tokenizer,
) -> c_int {
    if option_count != 0 {
        return sys::SQLITE_ERROR;
    }
    // SAFETY: FTS5 passes a writable output. It has no state, so nothing follows the pointer.
    unsafe { *out = NonNull::dangling().as_ptr() };
    sys::SQLITE_OK
}

unsafe extern "C" fn delete(_: *mut sys::Fts5Tokenizer) {}

unsafe extern "C" fn tokenize(
    _: *mut sys::Fts5Tokenizer,
    context: *mut c_void,
    purpose: c_int,
    text: *const c_char,
    length: c_int,
    emit: Option<Emit>,
) -> c_int {
    let Some(emit) = emit else {
        return sys::SQLITE_MISUSE;
    };
    // SAFETY: FTS5 passes a text with its length.
    let text = unsafe { bytes(text, length) };
    let is_query = purpose & sys::FTS5_TOKENIZE_QUERY != 0;
    let mut synonyms = 0;
    let outcome = survives(|| {
        for_each_word(text, |word, place| {
            let (start, end) = (place.start as c_int, place.end as c_int);
            let give = |word: &str, flags| {
                let length = c_int::try_from(word.len()).map_err(|_| sys::SQLITE_TOOBIG)?;
                // SAFETY: the context is the callback's own, and the word lasts for the call.
                match unsafe { emit(context, flags, word.as_ptr().cast(), length, start, end) } {
                    sys::SQLITE_OK => Ok(()),
                    code => Err(code),
                }
            };
            give(word, 0)?;
            if is_query && synonyms < MAX_SYNONYMS {
                for spelling in other_spellings(word) {
                    give(&spelling, sys::FTS5_TOKEN_COLOCATED)?;
                    synonyms += 1;
                }
            }
            Ok(())
        })
    });
    match outcome {
        // DONE is how a callback asks to stop.
        Some(Ok(()) | Err(sys::SQLITE_DONE)) => sys::SQLITE_OK,
        Some(Err(code)) => code,
        None => sys::SQLITE_INTERNAL,
    }
}
