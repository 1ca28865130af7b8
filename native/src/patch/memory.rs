//! Lets a list find the kept rows that were joined to a row, without an index.
//!
//! In `messages m LEFT JOIN users u ON u.id = m.sender`, each kept row has a *memo*: the hash of
//! its `sender`, and its own key. A renamed user then leads to the keys of the rows that show that
//! user. A memo says nothing of rows that are not kept, so it serves only for changes that cannot
//! bring a row into the result.

use super::block::key_hash;
use super::label::SortTerm;
use super::setback::Attempt;
use crate::sqlite::Value;

/// How one join is remembered.
#[derive(Clone, Copy)]
pub struct Memory {
    /// The column of the kept rows that the other table is joined to, and the join's collation.
    pub term: SortTerm,
    /// Which of a route's values is the other side of the join.
    pub value_at: usize,
    /// That side is numeric and this has no type, so any text in it may spell a number.
    pub may_convert: bool,
}

impl Memory {
    /// What a memo holds for the value of a kept row.
    pub fn hash(&self, value: Value<'_>, buffer: &mut Vec<u8>) -> Attempt<u64> {
        buffer.clear();
        buffer.extend(self.term.at.to_le_bytes());
        match value {
            Value::Text(_) if self.may_convert => {}
            _ => self.term.append(value, buffer)?,
        }
        Ok(key_hash(buffer))
    }

    /// The hashes of all values that may equal `value`, which a changed row has.
    pub fn matches(&self, value: Value<'_>) -> Attempt<Vec<u64>> {
        let any_text = self.may_convert.then_some(Value::Text(b""));
        let values = [value].into_iter().chain(any_text);
        values.map(|it| self.hash(it, &mut Vec::new())).collect()
    }
}
