//! The formats that cross between Dart and the core. Numbers are little-endian.

pub mod buffer;
pub mod bytes;
pub mod encoder;
pub mod fingerprint;
pub mod json;
pub mod options;
pub mod paging;
pub mod parameters;
pub mod reply;
pub mod request;
pub mod rows;
pub mod segments;
pub mod transfer;
mod words;
