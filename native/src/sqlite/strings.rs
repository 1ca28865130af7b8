//! Text on its way to and from SQLite.

use std::ffi::{CStr, CString, c_char};

use super::{Error, Result, sys};

pub(super) const UTF8: u8 = sys::SQLITE_UTF8 as u8;

/// A text or a blob, as SQLite's functions take one.
#[inline]
pub(super) fn pointer_and_length<T>(bytes: &[u8]) -> (*const T, u64) {
    (bytes.as_ptr().cast(), bytes.len() as u64)
}

/// Quotes an identifier.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// # Safety
/// `text` is null or NUL-terminated.
pub(super) unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: by the contract.
    let text = unsafe { (!text.is_null()).then(|| CStr::from_ptr(text)) }?;
    Some(text.to_string_lossy().into_owned())
}

/// `what` names the text in the error, as in "A path".
pub(super) fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::argument(format!("{what} cannot contain U+0000.")))
}
