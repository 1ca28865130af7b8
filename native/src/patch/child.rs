//! The parts of a query within a query, as the shape around them holds them.

use std::sync::Arc;

use encoding_rs::mem;

use super::reading::Reading;
use super::setback::{Attempt, Setback};
use super::shape::{Effect, Parts, Shape};
use crate::changes::Log;
use crate::sqlite::Value;
use crate::wire::rows::Cell;
use crate::wire::segments::Segments;

pub struct Child {
    pub parts: Box<dyn Parts>,
    /// The result that the shape around it has last taken.
    pub rows: Segments,
    /// A patch that is repeated after a stop may find nothing left to do, though `rows` are behind.
    is_ahead: bool,
}

impl Child {
    pub fn read(shape: &Arc<dyn Shape>, reading: &mut Reading<'_>) -> Attempt<Self> {
        let parts = shape.clone().read(reading)?;
        Ok(Self {
            rows: parts.result(reading)?,
            parts,
            is_ahead: false,
        })
    }

    /// Patches all `children`, and gives their results, or `None` if one is outdated.
    /// Each stays ahead until the caller has used its result, and calls [`Self::take`].
    pub fn patch_all(
        children: &mut [Self],
        reading: &mut Reading<'_>,
        logs: &[Arc<Log>],
    ) -> Attempt<Option<Vec<Segments>>> {
        let mut results = Vec::with_capacity(children.len());
        for child in children {
            match child.parts.patch(reading, logs)? {
                Effect::Outdated => return Ok(None),
                effect => child.is_ahead |= effect == Effect::Patched,
            }
            results.push(match child.is_ahead {
                true => child.parts.result(reading)?,
                false => child.rows.clone(),
            });
        }
        Ok(Some(results))
    }

    /// Notes that `results` have been used, and says whether any of them was new.
    pub fn take(children: &mut [Self], results: Vec<Segments>) -> Effect {
        let is_any_new = children.iter().any(|it| it.is_ahead);
        for (child, rows) in children.iter_mut().zip(results) {
            (child.rows, child.is_ahead) = (rows, false);
        }
        match is_any_new {
            true => Effect::Patched,
            false => Effect::Unconcerned,
        }
    }
}

/// The value that SQLite gave for a cell of a child's result. `buffer` holds a converted text.
pub fn value_of<'a>(cell: Cell<'a>, buffer: &'a mut Vec<u8>) -> Attempt<Value<'a>> {
    Ok(match cell {
        Cell::Null => Value::Null,
        Cell::Integer(value) => Value::Integer(value),
        Cell::Real(bits) => Value::Real(f64::from_bits(bits)),
        Cell::Blob(bytes) => Value::Blob(bytes),
        Cell::Utf8(bytes) => Value::Text(bytes),
        Cell::Latin1(bytes) if bytes.is_ascii() => Value::Text(bytes),
        Cell::Latin1(bytes) => {
            buffer.resize(2 * bytes.len(), 0);
            let length = mem::convert_latin1_to_utf8(bytes, buffer);
            Value::Text(&buffer[..length])
        }
        Cell::Utf16(bytes) => {
            buffer.clear();
            let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            for character in char::decode_utf16(units) {
                // A result has this character in place of bytes that were not UTF-8.
                let known = character
                    .ok()
                    .filter(|&it| it != char::REPLACEMENT_CHARACTER);
                let character = known.ok_or(Setback::MalformedText)?;
                buffer.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            Value::Text(buffer)
        }
    })
}
