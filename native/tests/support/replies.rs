//! Reads what `wire::reply` writes.

use livelite::protocol::ReplyKind;
use livelite::protocol::constants::REPLY_HEADER_BYTES;
use livelite::sqlite::{Error, ErrorKind, Result};
use livelite::wire::buffer::Buffer;
use livelite::wire::bytes::Decoder;
use livelite::wire::reply::measure;
use livelite::wire::rows::{Cell, Rows};

#[derive(Debug)]
pub struct Answer {
    pub first: i64,
    pub data: Vec<u8>,
}

impl Answer {
    /// The first column.
    pub fn integers(self) -> Vec<i64> {
        self.column(|cell| match cell {
            Cell::Integer(value) => value,
            _ => panic!("not an integer"),
        })
    }

    /// The first column.
    pub fn texts(self) -> Vec<String> {
        self.column(|cell| match cell {
            Cell::Latin1(bytes) => bytes.iter().copied().map(char::from).collect(),
            _ => panic!("not Latin-1 text"),
        })
    }

    fn column<T>(self, read: impl Fn(Cell<'_>) -> T) -> Vec<T> {
        let rows = Rows(self.data.into());
        let cells = (0..rows.row_count()).map(|row| rows.cell(row, 0));
        cells.map(read).collect()
    }
}

/// The replies in `frames` with their ids, without the events that accompany them.
pub fn parse(mut frames: &[u8], shared: Vec<Buffer>) -> Result<Vec<(u32, Result<Answer>)>> {
    let (mut shared, mut replies) = (shared.into_iter(), Vec::new());
    while let Some((length, is_shared)) = measure(frames) {
        let mut header = Decoder::new(&frames[4..]);
        let (id, kind) = (header.u32()?, header.u64()? as u8);
        let (first, second, size) = (header.u64()? as i64, header.u64()?, header.u64()?);
        let data = match is_shared {
            true => shared.next().unwrap().to_vec(),
            false => frames[REPLY_HEADER_BYTES..][..size as usize].to_vec(),
        };
        if kind == ReplyKind::Done as u8 {
            replies.push((id, Ok(Answer { first, data })));
        } else if kind == ReplyKind::Failed as u8 {
            use ErrorKind::*;
            let kind = [Sql, Argument, State, Closed, Cancelled, NewerFile][first as usize];
            let message = Decoder::new(&data).text()?;
            replies.push((id, Err(Error::new(kind, second as i32, message))));
        }
        frames = &frames[length..];
    }
    Ok(replies)
}
