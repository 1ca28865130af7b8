//! Hashes under which values that SQLite finds equal are equal. A collision
//! costs a needless re-run, and nothing else.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use crate::sqlite::Value;

pub type ValueHash = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Collation {
    Binary,
    NoCase,
    RightTrim,
    /// UNICODE, LOCALIZED or an extension's: any two texts may be equal.
    Unknown,
}

impl Collation {
    pub fn named(name: &str) -> Self {
        match name.to_ascii_uppercase().as_str() {
            "BINARY" => Self::Binary,
            "NOCASE" => Self::NoCase,
            "RTRIM" => Self::RightTrim,
            _ => Self::Unknown,
        }
    }
}

/// The value of a row that a filter looks at, and the collation by which it compares that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    Rowid,
    Column(usize, Collation),
}

impl Probe {
    pub fn column(self) -> Option<usize> {
        match self {
            Self::Rowid => None,
            Self::Column(column, _) => Some(column),
        }
    }

    pub(super) fn collation(self) -> Collation {
        match self {
            Self::Rowid => Collation::Binary,
            Self::Column(_, collation) => collation,
        }
    }

    /// The hash of a value as it is stored.
    pub fn key(self, value: Value<'_>) -> ValueHash {
        let mut hasher = FixedState::default().build_hasher();
        self.hash(&mut hasher);
        match value {
            Value::Integer(value) => (1u8, value).hash(&mut hasher),
            Value::Real(value) if value == value as i64 as f64 => {
                (1u8, value as i64).hash(&mut hasher);
            }
            Value::Real(value) if !value.is_nan() => (2u8, value.to_bits()).hash(&mut hasher),
            Value::Text(text) => {
                hasher.write_u8(3);
                match self.collation() {
                    Collation::Binary => text.hash(&mut hasher),
                    Collation::NoCase => {
                        (text.iter()).for_each(|it| hasher.write_u8(it.to_ascii_lowercase()))
                    }
                    Collation::RightTrim => trim_right(text).hash(&mut hasher),
                    Collation::Unknown => {}
                }
            }
            Value::Blob(blob) => (4u8, blob).hash(&mut hasher),
            // SQLite binds NaN as NULL.
            Value::Null | Value::Real(_) => hasher.write_u8(0),
        }
        hasher.finish()
    }
}

pub fn trim_right(text: &[u8]) -> &[u8] {
    let padding = text.iter().rev().take_while(|&&byte| byte == b' ').count();
    &text[..text.len() - padding]
}
