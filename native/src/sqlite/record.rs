//! One row's record, read and written in parts.
//!
//! SQLite's own blob handles refuse tables with a generated column or an index on an
//! expression, and cannot make room for a blob unless it is the record's last field.
//! A record is a header, of its own length and a *serial type* for each field, then the fields.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr;

use super::connection::c_string;
use super::{Connection, Error, Result, Statement, Value, sys};
use crate::tuning::BLOB_CHUNK_BYTES;

/// Stands in a row until [`Record::replace`] puts the real blob there.
pub const PLACEHOLDER: &[u8] = b"\x9d\x11\xe5\x00livelite placeholder\x00\xc4\x7a\x38";

/// The serial types from here on are blobs and texts, in turns, by length.
const EMPTY_BLOB: u64 = 12;

/// Its statement stays on the row, and so keeps the snapshot.
pub struct Record {
    statement: Statement,
    rowid: i64,
    size: usize,
}

pub struct Field {
    serial_type: u64,
    /// Where the record has the serial types, this one, and the value.
    types: Range<usize>,
    own_type: Range<usize>,
    pub bytes: Range<usize>,
}

impl Field {
    pub fn is_blob(&self) -> bool {
        self.serial_type >= EMPTY_BLOB && self.serial_type.is_multiple_of(2)
    }

    pub fn is_text(&self) -> bool {
        self.serial_type > EMPTY_BLOB && !self.is_blob()
    }
}

impl Record {
    /// `table` is quoted, and has records. `rowid_name` is what it calls its rowid.
    pub fn find(
        connection: &Connection,
        table: &str,
        rowid_name: &str,
        rowid: i64,
    ) -> Result<Option<Self>> {
        let sql = format!("SELECT 1 FROM {table} NOT INDEXED WHERE {rowid_name} = ?");
        let mut statement = connection.prepare(&sql)?;
        statement.bind_copies([Value::Integer(rowid)].into_iter())?;
        if !statement.step()? {
            return Ok(None);
        }
        // SAFETY: the statement is live.
        let size = unsafe { sys::llsql_record_open(statement.raw(), rowid) };
        Ok(size.try_into().ok().map(|size| Self {
            statement,
            rowid,
            size,
        }))
    }

    /// `None` if the row is older than the column.
    pub fn field(&self, index: usize) -> Result<Option<Field>> {
        let (header_size, start) = varint(&self.load(0..self.size.min(9))?)?;
        let types = start..usize::try_from(header_size).map_err(|_| damaged())?;
        let header = self.load(0..types.end)?;
        let (mut at, mut offset) = (types.start, types.end);
        for current in 0.. {
            if at >= types.end {
                break;
            }
            let (serial_type, width) = varint(&header[at..])?;
            let end = (offset as u64).saturating_add(length_of(serial_type));
            if end > self.size as u64 {
                return Err(damaged());
            }
            if current == index {
                return Ok(Some(Field {
                    serial_type,
                    types,
                    own_type: at..at + width,
                    bytes: offset..end as usize,
                }));
            }
            (at, offset) = (at + width, end as usize);
        }
        Ok(None)
    }

    pub fn read(&self, offset: usize, out: &mut [u8]) -> Result<()> {
        let (statement, length) = (self.statement.raw(), out.len() as u32);
        // SAFETY: the statement is live, and `out` is writable for `length` bytes.
        match unsafe { sys::llsql_record_read(statement, offset as u32, length, out.as_mut_ptr()) }
        {
            sys::SQLITE_ABORT => Err(Error::state(
                "The row changed while its blob was being read.",
            )),
            code => check(code),
        }
    }

    pub fn load(&self, range: Range<usize>) -> Result<Vec<u8>> {
        if range.end > self.size {
            return Err(damaged());
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(range.len())?;
        bytes.resize(range.len(), 0);
        self.read(range.start, &mut bytes).map(|()| bytes)
    }

    /// Makes `field` a blob of `length` bytes, which `fill` gives by their offset. No hook,
    /// index, constraint or trigger hears of it. After an error, the caller must roll back.
    pub fn replace(
        self,
        field: &Field,
        length: usize,
        mut fill: impl FnMut(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let before = self.load(0..field.bytes.start)?;
        let after = self.load(field.bytes.end..self.size)?;
        let mut types = before[field.types.start..field.own_type.start].to_vec();
        put_varint(&mut types, EMPTY_BLOB + 2 * length as u64);
        types.extend(&before[field.own_type.end..field.types.end]);
        let mut start = with_own_length(&types);
        start.try_reserve(before.len())?;
        start.extend(&before[field.types.end..]);

        let count =
            |bytes: usize| c_int::try_from(bytes).or(Err(Error::of_code(sys::SQLITE_TOOBIG)));
        let (known, zeros) = (count(start.len())?, count(length + after.len())?);
        let (statement, mut cursor) = (self.statement.raw(), WriteCursor(ptr::null_mut()));
        // SAFETY: the statement is live, and outlives the cursor. `start` has `known` bytes.
        check(unsafe {
            sys::llsql_record_replace(
                statement,
                self.rowid,
                start.as_ptr(),
                known,
                zeros,
                &mut cursor.0,
            )
        })?;
        let mut chunk = vec![0; BLOB_CHUNK_BYTES];
        for offset in (0..length).step_by(BLOB_CHUNK_BYTES) {
            let chunk = &mut chunk[..BLOB_CHUNK_BYTES.min(length - offset)];
            fill(offset, chunk)?;
            cursor.write(start.len() + offset, chunk)?;
        }
        match after.is_empty() {
            true => Ok(()),
            false => cursor.write(start.len() + length, &after),
        }
    }
}

struct WriteCursor(*mut std::ffi::c_void);

impl WriteCursor {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let (offset, length) = (offset as u32, bytes.len() as u32);
        // SAFETY: the cursor is open, and `bytes` is readable for `length` bytes.
        check(unsafe { sys::llsql_record_write(self.0, offset, length, bytes.as_ptr()) })
    }
}

impl Drop for WriteCursor {
    fn drop(&mut self) {
        // SAFETY: the cursor is null, or is closed once.
        unsafe { sys::llsql_record_close(self.0) };
    }
}

impl Connection {
    /// Whether the triggers of `update`, or any that they fire, read or set the column.
    pub fn do_triggers_use(&self, update: &str, table: &str, column: &str) -> Result<bool> {
        let [sql, table, column] = [update, table, column].map(|it| c_string(it, "A name"));
        let (sql, table, column) = (sql?, table?, column?);
        // SAFETY: the connection is open, and the strings are NUL-terminated.
        Ok(0 != unsafe {
            sys::llsql_triggers_use_column(
                self.raw(),
                sql.as_ptr(),
                table.as_ptr(),
                column.as_ptr(),
            )
        })
    }
}

fn check(code: c_int) -> Result<()> {
    match code {
        sys::SQLITE_OK => Ok(()),
        _ => Err(Error::of_code(code)),
    }
}

fn damaged() -> Error {
    Error::of_code(sys::SQLITE_CORRUPT)
}

fn length_of(serial_type: u64) -> u64 {
    match serial_type {
        0..=4 => serial_type,
        5 => 6,
        6 | 7 => 8,
        _ => serial_type.saturating_sub(EMPTY_BLOB) / 2,
    }
}

/// The number, and its width. No record is long enough to need the form of nine bytes.
fn varint(bytes: &[u8]) -> Result<(u64, usize)> {
    let last = bytes.iter().take(8).position(|byte| byte & 0x80 == 0);
    let digits = &bytes[..=last.ok_or_else(damaged)?];
    let value = (digits.iter()).fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f));
    Ok((value, digits.len()))
}

fn put_varint(out: &mut Vec<u8>, value: u64) {
    let higher = (1..8).rev().map(|place| value >> (7 * place));
    out.extend(higher.filter(|&it| it != 0).map(|it| it as u8 | 0x80));
    out.push(value as u8 & 0x7f);
}

/// A header's length counts the bytes that it takes itself.
fn with_own_length(types: &[u8]) -> Vec<u8> {
    let mut header = Vec::new();
    for width in 1.. {
        header.clear();
        put_varint(&mut header, (width + types.len()) as u64);
        if header.len() == width {
            break;
        }
    }
    header.extend(types);
    header
}
