//! Hashes under which values that SQLite finds equal are equal. A collision
//! costs a needless re-run, and nothing else.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use crate::sqlite::catalog::Affinity;
use crate::sqlite::{Connection, Value};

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

/// A way to take a key from a row.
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

    /// The key of a value as it is stored.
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
                self.hash_text(text, &mut hasher);
            }
            Value::Blob(blob) => (4u8, blob).hash(&mut hasher),
            // SQLite binds NaN as NULL.
            Value::Null | Value::Real(_) => hasher.write_u8(0),
        }
        hasher.finish()
    }

    fn hash_text(self, text: &[u8], hasher: &mut impl Hasher) {
        match self {
            Self::Rowid | Self::Column(_, Collation::Binary) => text.hash(hasher),
            Self::Column(_, Collation::NoCase) => {
                for byte in text {
                    hasher.write_u8(byte.to_ascii_lowercase());
                }
            }
            Self::Column(_, Collation::RightTrim) => trim_right(text).hash(hasher),
            Self::Column(_, Collation::Unknown) => {}
        }
    }
}

pub fn trim_right(text: &[u8]) -> &[u8] {
    let padding = text.iter().rev().take_while(|&&byte| byte == b' ').count();
    &text[..text.len() - padding]
}

/// Gives `each` every value that a column's affinity may make of `operand`
/// before they are compared. `None` if they cannot be told.
pub fn convert(
    connection: &Connection,
    affinity: Affinity,
    operand: Value<'_>,
    each: &mut dyn FnMut(Value<'_>),
) -> Option<()> {
    match (affinity, operand) {
        (_, Value::Text(text)) if !is_plain_text(text) => return None,
        (Affinity::Text, Value::Integer(value)) => each(itoa::Buffer::new().format(value).into()),
        (Affinity::Text, Value::Real(_)) => {
            let sql = "SELECT CAST(? AS TEXT)";
            connection
                .query(sql, &[operand], |row| each(row.get(0)))
                .ok()?;
        }
        (Affinity::Numeric | Affinity::Real, Value::Text(text)) => {
            let numbers = numbers_spelt_by(connection, text)?;
            if numbers.len() != 1 {
                each(operand);
            }
            for number in numbers {
                convert(connection, affinity, number, each)?;
            }
        }
        // SQLite may round a wide integer before it compares it with a REAL column.
        (Affinity::Real, Value::Integer(value)) => {
            each(operand);
            each(Value::Real(value as f64));
        }
        _ => each(operand),
    }
    Some(())
}

/// Whether text compares by its bytes in every encoding and collation. NOCASE
/// stops at U+0000, and a UTF-16 file replaces what is not a character.
fn is_plain_text(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| !text.contains(['\0', '\u{fffe}', '\u{ffff}']))
}

/// Numbers that include the one, if any, that numeric affinity makes of `text`.
/// A lone number is certain.
fn numbers_spelt_by(connection: &Connection, text: &[u8]) -> Option<Vec<Value<'static>>> {
    if let Some(integer) = str::from_utf8(text).ok().and_then(|text| text.parse().ok()) {
        return Some(vec![Value::Integer(integer)]);
    }
    let is_numeric = |byte: &u8| b"0123456789+-.eE \t\n\x0b\x0c\r".contains(byte);
    if !text.iter().all(is_numeric) {
        return Some(Vec::new());
    }
    // SQLite's own conversion, whose rounding need not be Rust's.
    let sql = "SELECT CAST(?1 AS REAL), CAST(?1 AS INTEGER) WHERE CAST(?1 AS NUMERIC) = ?1 \
               OR abs(CAST(?1 AS REAL)) > 1e15";
    let rows = connection.query(sql, &[Value::Text(text)], |row| {
        match (row.get(0), row.get(1)) {
            (Value::Real(real), Value::Integer(integer)) if real.abs() > 1e15 => {
                vec![Value::Real(real), Value::Integer(integer)]
            }
            (Value::Real(real), _) => vec![Value::Real(real)],
            _ => Vec::new(),
        }
    });
    Some(rows.ok()?.concat())
}
