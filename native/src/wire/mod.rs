//! The formats that cross between Dart and the core. Numbers are little-endian.

pub mod bytes;
pub mod parameters;
pub mod rows;
