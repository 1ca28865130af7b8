//! What a column's affinity makes of the value that it is compared with.

use crate::sqlite::catalog::Affinity;
use crate::sqlite::{Connection, Value};

/// Gives `each` every value that a column's affinity may make of `operand`
/// before they are compared. Returns `None` if they cannot be told.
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
/// If there is only one number, the text is certain to become that.
fn numbers_spelt_by(connection: &Connection, text: &[u8]) -> Option<Vec<Value<'static>>> {
    if let Some(integer) = str::from_utf8(text).ok().and_then(|text| text.parse().ok()) {
        return Some(vec![Value::Integer(integer)]);
    }
    let is_numeric = |byte: &u8| b"0123456789+-.eE \t\n\x0b\x0c\r".contains(byte);
    if !text.iter().all(is_numeric) {
        return Some(Vec::new());
    }
    // SQLite converts the text, since its rounding need not be Rust's.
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
